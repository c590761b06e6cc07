"""Evolve feature weights, and k, for a classifier. Needs only NumPy and Numba."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from solvsite.evolve.fitness import Fitness
from solvsite.evolve.optimisers import OPTIMISERS, CostFunction
from solvsite.evolve.settings import Settings, count_threads

__all__ = ["Evolution", "Generation", "Settings", "evolve_weights", "minimise"]

WIDEST_KEY = 128  # With more features, remember a digest of each weight set, or the memory would take gigabytes.


class Generation(NamedTuple):
    number: int  # 0 is the random start
    best_cost: float
    mean_cost: float
    n_features: int  # of the best individual
    n_evaluations: int  # so far


Progress = Callable[[Generation], object]


@dataclass(frozen=True)
class Evolution:
    weights: np.ndarray  # (features,), 0 where a feature is off
    k: int  # 0 for classifiers that have none
    cost: float
    history: list[Generation]
    n_evaluations: int  # costs really computed, without repeats


def evolve_weights(
    train: ArrayLike,
    train_labels: ArrayLike,
    tune: ArrayLike | None = None,
    tune_labels: ArrayLike | None = None,
    settings: Settings | None = None,
    progress: Progress | None = None,
) -> Evolution:
    """Find the weights with which `train` classifies `tune` at least cost; without `tune`, by leave-one-out.

    Rows are (rows, features), already through `Scaling`; labels are class indices from 0. `progress` is called
    for the random start and after each generation, and ends the search early by returning True.
    """
    fitness = Fitness(train, train_labels, tune, tune_labels, settings)
    k_choices = fitness.settings.k_choices(fitness.n_classes, fitness.n_voters)
    return minimise(fitness, fitness.n_features, fitness.settings, k_choices, progress)


def minimise(
    cost_of: CostFunction,
    n_features: int,
    settings: Settings,
    k_choices: np.ndarray | None = None,
    progress: Progress | None = None,
) -> Evolution:
    """Run the optimiser of `settings` on any cost function, which must be deterministic and safe in threads."""
    k_choices = np.zeros(1, np.int64) if k_choices is None else k_choices
    n_threads = count_threads(settings.n_jobs)
    known: dict[bytes, float] = {}
    history: list[Generation] = []

    with ThreadPoolExecutor(n_threads) as pool:

        def remembered_costs(weights: np.ndarray, ks: np.ndarray) -> np.ndarray:
            genes = np.ascontiguousarray(np.column_stack([weights, ks]))
            keys = genes.view(f"V{genes.strides[0]}").ravel().tolist()
            if n_features > WIDEST_KEY:
                keys = [blake2b(key, digest_size=16).digest() for key in keys]
            fresh = {key: member for member, key in enumerate(keys) if key not in known}
            members = np.fromiter(fresh.values(), np.intp, len(fresh))
            if n_threads > 1 and len(members) > 1:
                parts = np.array_split(members, min(n_threads, len(members)))
                costs = np.concatenate(list(pool.map(lambda part: cost_of(weights[part], ks[part]), parts)))
            else:
                costs = cost_of(weights[members], ks[members]) if fresh else np.empty(0)
            known.update(zip(fresh, costs.tolist(), strict=True))
            return np.array([known[key] for key in keys])

        rng = np.random.default_rng(settings.seed)
        populations = OPTIMISERS[settings.optimiser](remembered_costs, n_features, k_choices, settings, rng)
        while True:
            weights, ks, costs = next(populations)
            best = costs.argmin()
            n_on = int(np.count_nonzero(weights[best]))
            history.append(Generation(len(history), float(costs[best]), float(costs.mean()), n_on, len(known)))
            if (progress and progress(history[-1]) is True) or len(history) > settings.generations:
                return Evolution(weights[best].copy(), int(ks[best]), float(costs[best]), history, len(known))
