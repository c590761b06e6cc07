"""NEAT as a classifier, and backward elimination by mean substitution around it or any other."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from scipy.stats import binom
from sklearn.base import clone
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from solvsite.evolve.base import Classifier, Progress, seeded_clone
from solvsite.evolve.neat import evolve_networks
from solvsite.evolve.search import Generation
from solvsite.evolve.settings import check_number
from solvsite.evolve.wrappers import Wrapper, usable_folds

ENOUGH_TUNING_ROWS = 600


class NEATClassifier(Classifier):
    """A network whose weights and structure evolve from one without hidden nodes.

    After `fit`: `network_`, `n_hidden_`, `cost_` (penalised log loss per row) and `history_`.
    """

    def __init__(
        self,
        *,
        population_size: int = 150,
        generations: int = 150,
        add_node_rate: float = 0.03,
        add_connection_rate: float = 0.05,
        random_state: Any = None,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.add_node_rate = add_node_rate
        self.add_connection_rate = add_connection_rate
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, progress: Progress | None = None) -> Self:
        check_number("population_size", self.population_size, 2, whole=True)
        check_number("generations", self.generations, 0, whole=True)
        check_number("add_node_rate", self.add_node_rate, 0, 1)
        check_number("add_connection_rate", self.add_connection_rate, 0, 1)
        rows, labels = self._check_training(X, y)
        scaled = self.scaling_.transform(rows)
        self.mean_, self.deviation_ = scaled.mean(axis=0), np.where(self.scaling_.span > 0, scaled.std(axis=0), 1)
        rates, rng, n_inputs = (self.add_node_rate, self.add_connection_rate), self._own_generator(), rows.shape[1]
        networks = evolve_networks(self._inputs(rows), labels, len(self.classes_), self.population_size, *rates, rng)
        self.history_ = []
        for number in range(self.generations + 1):
            self.network_, costs, _ = next(networks)
            self.cost_ = float(costs.min())
            self.history_.append(
                Generation(number, self.cost_, float(costs.mean()), n_inputs, (number + 1) * len(costs))
            )
            if progress and progress(number, self.generations) is True:
                break
        self.n_hidden_ = int(np.count_nonzero(np.unique(self.network_.targets) > n_inputs + len(self.classes_)))
        return self

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        return (self.scaling_.transform(rows) - self.mean_) / self.deviation_

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        inputs = self._inputs(self._check_rows(X))
        return softmax(self.network_.outputs(inputs), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        decisions = self.predict_proba(X).argmax(axis=1)
        return self.classes_[decisions]


def make_mlp(units: int = 25) -> Pipeline:
    """The baseline for NEAT: a perceptron with one hidden layer of 25 or 50 units, on standardised features."""
    return make_pipeline(
        StandardScaler(), MLPClassifier((units,), alpha=0.3, learning_rate_init=0.01, max_iter=1000, tol=1e-3)
    )


class MeanSubstitution(Wrapper):
    """Backward elimination: drop the feature whose replacement by its mean hurts least, retrain, and repeat.

    `estimator` is `NEATClassifier()` by default. A set is acceptable unless it does worse on held-out rows than
    the best set so far, by a one-sided McNemar test at `significance`. The search ends after `patience`
    unacceptable sets in a row, and keeps the last acceptable one.

    After `fit`: `weights_` (0 or 1), `estimator_`, `cost_` (held-out error), `path_` (size: held-out accuracy)
    and `removed_` (feature indices, first removed first).
    """

    def __init__(
        self, estimator: Any = None, *, significance: float = 0.05, patience: int = 3, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.significance = significance
        self.patience = patience
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, progress: Progress | None = None
    ) -> Self:
        check_number("significance", self.significance, 0, 1)
        check_number("patience", self.patience, 1, whole=True)
        rows, labels = self._check_training(X, y)
        rows, rng, y = self.scaling_.fill(rows), self._own_generator(), self.classes_[labels]
        estimator = seeded_clone(NEATClassifier() if self.estimator is None else self.estimator, rng)
        # A small table needs every fold for the test to have any power.
        splits = usable_folds(labels, 3, rng, groups)
        splits = splits[: -(-ENOUGH_TUNING_ROWS // len(splits[0][1]))]
        on, failures = np.ones(rows.shape[1], bool), 0
        removed: list[int] = []
        best = np.zeros(sum(len(test) for _, test in splits), bool)
        self.path_: dict[int, float] = {}
        while on.any() and failures < self.patience:
            kept = rows[:, on]
            models = [clone(estimator).fit(kept[train], y[train]) for train, _ in splits]
            right = np.concatenate(
                [model.predict(kept[test]) == y[test] for model, (_, test) in zip(models, splits, strict=True)]
            )
            self.path_[int(on.sum())] = float(right.mean())
            lost, gained = np.sum(best & ~right), np.sum(right & ~best)
            failures = failures + 1 if binom.cdf(gained, gained + lost, 0.5) < self.significance else 0
            if not failures:
                self.weights_, self.cost_, self.removed_ = on.astype(float), float(1 - right.mean()), removed.copy()
            if gained >= lost:
                best = right
            accuracies = sum(substituted_accuracies(model, kept, y) for model in models)
            removed.append(int(np.flatnonzero(on)[np.argmax(accuracies)]))
            on[removed[-1]] = False
            if progress:
                progress(len(removed), len(on))
        return self._refit(estimator, rows, labels)


def substituted_accuracies(model: Any, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A fitted model's accuracy with each feature in turn replaced by its mean."""
    accuracies, changed = np.empty(rows.shape[1]), np.array(rows, np.float64)
    for feature in range(rows.shape[1]):
        changed[:, feature] = rows[:, feature].mean()
        accuracies[feature] = np.mean(model.predict(changed) == y)
        changed[:, feature] = rows[:, feature]
    return accuracies
