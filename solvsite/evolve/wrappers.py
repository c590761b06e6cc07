"""Subset searches around any scikit-learn classifier: a binary GA, and floating forward selection."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.utils.metaestimators import available_if

from solvsite.evolve.base import Progress, Selector, seeded_clone
from solvsite.evolve.estimators import ERROR_ONLY, Evolved, HistogramBayes, PlainKNN, tuning_fitness
from solvsite.evolve.protocols import folds, tuning_split
from solvsite.evolve.settings import Settings, check_number, count_threads

K_LADDER = (1, 3, 7, 15, 31, 63)


class Wrapper(Selector):
    """A selector that predicts with `estimator_`, fitted on the kept columns with missing values filled."""

    estimator: Any

    def _refit(self, estimator: Any, rows: np.ndarray, labels: np.ndarray) -> Self:
        self.estimator_ = clone(estimator).fit(rows[:, self.weights_ > 0], self.classes_[labels])
        return self

    def _kept(self, X: ArrayLike) -> np.ndarray:
        rows = self._check_rows(X)
        return self.scaling_.fill(rows)[:, self.weights_ > 0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        rows = self._kept(X)
        return self.estimator_.predict(rows)

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        rows = self._kept(X)
        return self.estimator_.predict_proba(rows)

    def _cross_validator(
        self, estimator: Any, rows: np.ndarray, labels: np.ndarray, groups: ArrayLike | None, rng: np.random.Generator
    ) -> Callable[[np.ndarray], float]:
        """A subset's mean score over folds, which are the same for every subset."""
        scorer, y = check_scoring(estimator, self.scoring), self.classes_[labels]
        splits = usable_folds(labels, self.cv, rng, groups)

        def score(mask: np.ndarray) -> float:
            kept = rows[:, mask]
            scores = [
                scorer(clone(estimator).fit(kept[train], y[train]), kept[test], y[test]) for train, test in splits
            ]
            if np.isnan(scores).any():
                raise ValueError("the score is undefined in some fold; lower cv, or choose another scoring")
            return float(np.mean(scores))

        return score


def usable_folds(
    labels: np.ndarray, n_folds: int, rng: np.random.Generator, groups: ArrayLike | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The folds whose training rows have at least two classes."""
    usable = [(train, test) for train, test in folds(labels, n_folds, rng, groups) if np.ptp(labels[train])]
    if not usable:
        raise ValueError("there are too few rows or groups per class to cross-validate")
    return usable


class GeneticSelector(Wrapper, Evolved):
    """One on/off gene per feature, scored by cross-validating `estimator` (by default `HistogramBayes`).

    The cost is 20 × (1 − score) + `feature_cost` × the share of features on. `crossover` is "one-point", "xor",
    "or" or "and". After `fit`: `weights_` (0 or 1), `estimator_`, `cost_`, `history_` and `n_evaluations_`.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        scoring: Any = None,
        cv: int = 5,
        optimiser: str = "ga",
        population_size: int = 40,
        generations: int = 40,
        feature_cost: float = 1.0,
        crossover: str = "one-point",
        crossover_rate: float = 0.8,
        mutation_rate: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.optimiser = optimiser
        self.population_size = population_size
        self.generations = generations
        self.feature_cost = feature_cost
        self.crossover = crossover
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, progress: Progress | None = None
    ) -> Self:
        rows, labels = self._check_training(X, y)
        rows, rng = self.scaling_.fill(rows), self._own_generator()
        settings = self._settings(rng, genes="binary")
        estimator = seeded_clone(HistogramBayes() if self.estimator is None else self.estimator, rng)
        if self.estimator is None and self.scoring is None:
            # Naive Bayes needs no refitting: it is the nonlinear discriminant with weights of 0 and 1.
            scaled, error_only = self.scaling_.transform(rows), replace(ERROR_ONLY, classifier="nonlinear")
            by_fold = [
                tuning_fitness(scaled, labels, split, error_only)
                for split in usable_folds(labels, self.cv, rng, groups)
            ]

            def errors_of(masks: np.ndarray) -> np.ndarray:
                return sum((fitness(masks, ()) for fitness in by_fold), np.zeros(len(masks))) / len(by_fold)
        else:
            score = self._cross_validator(estimator, rows, labels, groups, rng)

            def errors_of(masks: np.ndarray) -> np.ndarray:
                return 1 - np.array([score(mask > 0) for mask in masks])

        def cost_of(masks: np.ndarray, _: np.ndarray) -> np.ndarray:
            return settings.error_cost * errors_of(masks) + settings.feature_cost * masks.mean(axis=1)

        self._search(cost_of, settings, None, progress)
        return self._refit(estimator, rows, labels)


class SFFS(Wrapper):
    """Sequential floating forward selection (Pudil et al., 1994).

    Without an `estimator` it scores subsets by the engine's kNN, tuned as in `EvolvedKNN`, at the best of several
    k; `scoring` and `cv` are then unused. It stops at `max_features`, or `patience` sizes past the best score,
    and keeps the size of least cost, which is as in `GeneticSelector`.

    After `fit`: `weights_` (0 or 1), `estimator_`, `cost_`, `path_` (size: score) and `n_evaluations_`.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        scoring: Any = None,
        cv: int = 5,
        max_features: int | None = None,
        patience: int = 10,
        feature_cost: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.max_features = max_features
        self.patience = patience
        self.feature_cost = feature_cost
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, progress: Progress | None = None
    ) -> Self:
        rows, labels = self._check_training(X, y)
        rows, rng, n_features = self.scaling_.fill(rows), self._own_generator(), rows.shape[1]
        largest = n_features if self.max_features is None else self.max_features
        check_number("max_features", largest, 1, whole=True)
        check_number("patience", self.patience, 1, whole=True)
        check_number("feature_cost", self.feature_cost, 0)
        if self.estimator is not None:
            estimator = seeded_clone(self.estimator, rng)
            score = self._cross_validator(estimator, rows, labels, groups, rng)
        elif self.scoring is not None:
            raise ValueError("scoring needs an estimator; the built-in kNN is scored by accuracy")
        else:
            split = tuning_split(labels, None, rng, groups)
            fitness = tuning_fitness(self.scaling_.transform(rows), labels, split, ERROR_ONLY)
            ks = [k for k in K_LADDER if k <= fitness.n_voters]

            def score(mask: np.ndarray) -> float:
                return 1 - fitness(np.tile(mask, (len(ks), 1)), ks).min()

        known: dict[frozenset[int], float] = {}
        with ThreadPoolExecutor(count_threads(self.n_jobs)) as pool:

            def scores_of(subsets: list[frozenset[int]]) -> list[float]:
                fresh = [subset for subset in subsets if subset not in known]
                masks = (np.isin(np.arange(n_features), list(subset)) for subset in fresh)
                known.update(zip(fresh, pool.map(score, masks), strict=True))
                return [known[subset] for subset in subsets]

            best = floating_search(scores_of, n_features, min(largest, n_features), self.patience, progress)
        self.path_ = {size: float(value) for size, (value, _) in best.items()}
        costs = {
            size: Settings.error_cost * (1 - value) + self.feature_cost * size / n_features
            for size, value in self.path_.items()
        }
        subset = best[min(costs, key=costs.__getitem__)][1]
        self.weights_ = np.isin(np.arange(n_features), list(subset)).astype(float)
        self.cost_, self.n_evaluations_ = costs[len(subset)], len(known)
        if self.estimator is None:
            estimator = PlainKNN(ks[fitness(np.tile(self.weights_, (len(ks), 1)), ks).argmin()])
        return self._refit(estimator, rows, labels)


def floating_search(
    scores_of: Callable[[list[frozenset[int]]], list[float]],
    n_features: int,
    largest: int,
    patience: int,
    progress: Progress | None = None,
) -> dict[int, tuple[float, frozenset[int]]]:
    """The best (score, subset) found of each size, smallest first."""

    def best_of(subsets: list[frozenset[int]]) -> tuple[float, frozenset[int]]:
        return max(zip(scores_of(subsets), subsets, strict=True), key=lambda entry: entry[0])

    best: dict[int, tuple[float, frozenset[int]]] = {}
    subset: frozenset[int] = frozenset()
    while len(subset) < min(largest, max(best, key=lambda size: best[size][0], default=0) + patience):
        score, subset = best_of([subset | {feature} for feature in range(n_features) if feature not in subset])
        if len(subset) not in best or score > best[len(subset)][0]:
            best[len(subset)] = score, subset
        subset = best[len(subset)][1]
        while len(subset) > 2:
            score, smaller = best_of([subset - {feature} for feature in sorted(subset)])
            if score <= best[len(smaller)][0]:
                break
            best[len(smaller)], subset = (score, smaller), smaller
        if progress:
            progress(len(best), largest)
    return best
