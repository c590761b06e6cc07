"""Weighted kNN and the Bayes discriminants as scikit-learn classifiers, with their unweighted baselines."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from solvsite.evolve.base import Classifier, Progress, Selector, draw_seed
from solvsite.evolve.bayes import DISCRIMINANTS, Histograms
from solvsite.evolve.fitness import Fitness
from solvsite.evolve.knn import NeighbourIndex, Votes
from solvsite.evolve.protocols import tuning_split
from solvsite.evolve.search import Evolution, minimise
from solvsite.evolve.settings import Settings, check_choice, check_number

ERROR_ONLY = Settings(error_cost=1, feature_cost=0, vote_cost=0, balance_cost=0)


def tuning_fitness(
    rows: np.ndarray, labels: np.ndarray, split: tuple[np.ndarray, np.ndarray | None], settings: Settings
) -> Fitness:
    train, tune = split
    if tune is None:
        return Fitness(rows[train], labels[train], settings=settings)
    return Fitness(rows[train], labels[train], rows[tune], labels[tune], settings)


class Voting(Classifier):
    """Prediction by the vote of `k_` neighbours under `weights_`."""

    k_: int
    weights_: np.ndarray

    def _keep_voters(self, scaled: np.ndarray, labels: np.ndarray) -> None:
        self.index_ = NeighbourIndex(scaled[:, self.weights_ > 0], labels, len(self.classes_))

    def vote(self, X: ArrayLike) -> Votes:
        """Votes per class, in the order of `classes_`, and decisions as indices into it."""
        rows = self._check_rows(X)
        on = self.weights_ > 0
        return self.index_.vote(self.scaling_.transform(rows)[:, on], self.k_, self.weights_[on])

    def predict(self, X: ArrayLike) -> np.ndarray:
        decisions = self.vote(X).decisions
        return self.classes_[decisions]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's share of the votes. The winner of a drawn vote is ahead by a rounding error."""
        votes, decisions = self.vote(X)
        shares = votes / self.k_
        drawn = np.flatnonzero(shares.argmax(axis=1) != decisions)
        shares[drawn, decisions[drawn]] = np.nextafter(shares[drawn].max(axis=1), 1)
        return shares

    def predict_or_reject(self, X: ArrayLike, min_votes: float) -> np.ma.MaskedArray:
        """As `predict`, but masked where the winner has fewer than `min_votes` of the `k_` votes."""
        votes, decisions = self.vote(X)
        return np.ma.masked_array(self.classes_[decisions], votes.max(axis=1) < min_votes)


class _Discriminant(Classifier):
    """Prediction from `histograms_` under `weights_`."""

    discriminant = "nonlinear"
    histograms_: Histograms
    weights_: np.ndarray

    def predict(self, X: ArrayLike) -> np.ndarray:
        rows = self._check_rows(X)
        scores = self.histograms_.scores(self.scaling_.transform(rows), self.weights_, self.discriminant)
        return self.classes_[scores.argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Support for each class, summing to 1. It is not calibrated."""
        rows = self._check_rows(X)
        return self.histograms_.shares(self.scaling_.transform(rows), self.weights_, self.discriminant)


class Evolved(Selector):
    """A selector whose parameters are named as in `Settings`."""

    def _settings(self, rng: np.random.Generator, **fixed: Any) -> Settings:
        own = {field.name: getattr(self, field.name) for field in fields(Settings) if hasattr(self, field.name)}
        return Settings(**own, **fixed, seed=draw_seed(rng))

    def _search(
        self, cost_of: Any, settings: Settings, k_choices: np.ndarray | None, progress: Progress | None
    ) -> Evolution:
        report = (lambda generation: progress(generation.number, settings.generations)) if progress else None
        result = minimise(cost_of, self.n_features_in_, settings, k_choices, report)
        self.weights_, self.cost_ = result.weights, result.cost
        self.history_, self.n_evaluations_ = result.history, result.n_evaluations
        return result

    def _evolve(
        self,
        classifier: str,
        scaled: np.ndarray,
        labels: np.ndarray,
        groups: ArrayLike | None,
        progress: Progress | None,
    ) -> Evolution:
        rng = self._own_generator()
        settings = self._settings(rng, classifier=classifier)
        fitness = tuning_fitness(scaled, labels, tuning_split(labels, self.tuning_fraction, rng, groups), settings)
        return self._search(fitness, settings, settings.k_choices(len(self.classes_), fitness.n_voters), progress)


class EvolvedKNN(Evolved, Voting):
    """kNN whose feature weights, feature subset and k are evolved (Raymer et al., 2000).

    `tuning_fraction` is the share of rows on which candidates are scored. 0 scores every row by leave-one-out;
    None does so up to 1,000 rows, and beyond that samples up to 1,000 tuning and 3,000 training rows. The fitted
    model holds every row. The other parameters are those of `Settings`.

    After `fit`: `weights_` (0 for a dropped feature), `k_`, `cost_`, `history_` and `n_evaluations_`.
    """

    def __init__(
        self,
        *,
        optimiser: str = "ga",
        population_size: int = 200,
        generations: int = 200,
        tuning_fraction: float | None = None,
        error_cost: float = 20.0,
        feature_cost: float = 1.0,
        vote_cost: float = 2.0,
        balance_cost: float = 10.0,
        min_k: int | None = None,
        max_k: int | None = None,
        genes: str = "real",
        crossover: str = "one-point",
        crossover_rate: float = 0.8,
        mutation_rate: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.optimiser = optimiser
        self.population_size = population_size
        self.generations = generations
        self.tuning_fraction = tuning_fraction
        self.error_cost = error_cost
        self.feature_cost = feature_cost
        self.vote_cost = vote_cost
        self.balance_cost = balance_cost
        self.min_k = min_k
        self.max_k = max_k
        self.genes = genes
        self.crossover = crossover
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, progress: Progress | None = None
    ) -> Self:
        """Rows of one group stay on one side of the tuning split. `progress(done, total)` may return True to stop."""
        rows, labels = self._check_training(X, y)
        scaled = self.scaling_.transform(rows)
        self.k_ = self._evolve("knn", scaled, labels, groups, progress).k
        self._keep_voters(scaled, labels)
        return self


class EvolvedBayes(Evolved, _Discriminant):
    """A histogram Bayes discriminant, "nonlinear" or "sum", with evolved coefficients (Raymer, 2000, chapter 4).

    Parameters and attributes are as in `EvolvedKNN`, without k.
    """

    def __init__(
        self,
        discriminant: str = "nonlinear",
        *,
        optimiser: str = "ga",
        population_size: int = 200,
        generations: int = 200,
        tuning_fraction: float | None = None,
        error_cost: float = 20.0,
        feature_cost: float = 1.0,
        balance_cost: float = 10.0,
        genes: str = "real",
        crossover: str = "one-point",
        crossover_rate: float = 0.8,
        mutation_rate: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.discriminant = discriminant
        self.optimiser = optimiser
        self.population_size = population_size
        self.generations = generations
        self.tuning_fraction = tuning_fraction
        self.error_cost = error_cost
        self.feature_cost = feature_cost
        self.balance_cost = balance_cost
        self.genes = genes
        self.crossover = crossover
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, progress: Progress | None = None
    ) -> Self:
        check_choice("discriminant", self.discriminant, DISCRIMINANTS)
        rows, labels = self._check_training(X, y)
        scaled = self.scaling_.transform(rows)
        self._evolve(self.discriminant, scaled, labels, groups, progress)
        self.histograms_ = Histograms.fit(scaled, labels, len(self.classes_))
        return self


class PlainKNN(Voting):
    """kNN on all features, scaled to 1–10. With `k=None`, the odd k up to 101 that tunes best."""

    def __init__(self, k: int | None = None, *, random_state: Any = None) -> None:
        self.k = k
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        rows, labels = self._check_training(X, y)
        scaled, self.weights_ = self.scaling_.transform(rows), np.ones(rows.shape[1])
        if self.k is None:
            split = tuning_split(labels, None, self._own_generator(), groups)
            fitness = tuning_fitness(scaled, labels, split, ERROR_ONLY)
            ks = np.arange(1, min(101, fitness.n_voters) + 1, 2)
            self.k_ = int(ks[fitness(np.tile(self.weights_, (len(ks), 1)), ks).argmin()])
        else:
            check_number("k", self.k, 1, len(rows), whole=True)
            self.k_ = self.k
        self._keep_voters(scaled, labels)
        return self


class HistogramBayes(_Discriminant):
    """Naive Bayes on all features, with smoothed 20-bin histograms."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = self._check_training(X, y)
        self.weights_ = np.ones(rows.shape[1])
        self.histograms_ = Histograms.fit(self.scaling_.transform(rows), labels, len(self.classes_))
        return self
