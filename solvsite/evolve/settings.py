"""What a search can be told. The defaults are the thesis's (Raymer, 2000, tables 3.1 to 3.3)."""

import os
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

CHOICES = {
    "optimiser": ("ga", "ep"),
    "classifier": ("knn", "nonlinear", "sum"),
    "genes": ("real", "integer", "binary"),
    "crossover": ("one-point", "xor", "or", "and"),
}


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_number(name: str, value: object, least: float, most: float = np.inf, whole: bool = False) -> None:
    if not isinstance(value, Integral if whole else Real) or not least <= float(value) <= most or value == np.inf:
        bounds = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a {'whole ' if whole else ''}number {bounds}, not {value!r}")


def count_threads(n_jobs: int | None) -> int:
    """scikit-learn's convention: None is one thread, -1 every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, or -1 for every core, not {n_jobs!r}")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(n_jobs) if n_jobs > 0 else max(1, cores + 1 + int(n_jobs))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The cost is the sum of four fractions, each times its `*_cost`: the error rate, the features on, the
    neighbours' votes that are wrong, and the best class's accuracy minus the worst's.
    """

    optimiser: str = "ga"
    classifier: str = "knn"
    population_size: int = 200
    generations: int = 200
    error_cost: float = 20.0
    feature_cost: float = 1.0
    vote_cost: float = 2.0
    balance_cost: float = 10.0
    min_k: int | None = None  # None: 3 for two classes, otherwise 1
    max_k: int | None = None  # None: 101 for two classes, otherwise 50
    genes: str = "real"  # weights from 0 to 100 with masks; "integer": 0 to 10; "binary": on or off
    crossover: str = "one-point"
    crossover_rate: float = 0.8
    mutation_rate: float | None = None  # per bit; None: 0.001 for real genes, otherwise one bit per chromosome
    sigma_scaling: float = 3.0  # GA: an individual this many standard deviations worse than the mean has no children
    opponents: int = 10  # EP: games per individual
    seed: int | None = 0
    n_jobs: int | None = 1  # threads; the result does not depend on it

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        for name, least in (("population_size", 2), ("generations", 0), ("opponents", 1)):
            check_number(name, getattr(self, name), least, whole=True)
        for name, least in (("min_k", 1), ("max_k", self.min_k or 1), ("seed", 0)):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), least, whole=True)
        for name in ("error_cost", "feature_cost", "vote_cost", "balance_cost", "sigma_scaling"):
            check_number(name, getattr(self, name), 0)
        check_number("crossover_rate", self.crossover_rate, 0, 1)
        if self.mutation_rate is not None:
            check_number("mutation_rate", self.mutation_rate, 0, 1)
        count_threads(self.n_jobs)

    def k_choices(self, n_classes: int, n_voters: int) -> np.ndarray:
        """The values that k may take: odd ones for two classes. Just 0 for classifiers that have no k."""
        if self.classifier != "knn":
            return np.zeros(1, np.int64)
        two = n_classes == 2
        largest = min(self.max_k or max(101 if two else 50, self.min_k or 1), n_voters)
        choices = np.arange(min(self.min_k or (3 if two else 1), largest), largest + 1, dtype=np.int64)
        odd = choices[choices % 2 == 1]
        return odd if two and len(odd) else choices
