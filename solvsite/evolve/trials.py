"""Testing a method on rows that its selection never saw, over many partitions and runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from solvsite.evolve.base import draw_seed, seeded_clone
from solvsite.evolve.estimators import HistogramBayes, PlainKNN
from solvsite.evolve.measures import Measures, measure
from solvsite.evolve.protocols import folds
from solvsite.evolve.scaling import Scaling


@dataclass(frozen=True)
class Trial:
    partition: int
    model: Any  # fitted
    measures: Measures  # on the partition's test rows


def run_trials(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    partitions: Iterable[tuple[np.ndarray, np.ndarray]],
    runs: int = 5,
    seed: int | None = 0,
) -> list[Trial]:
    """Fit `runs` differently seeded copies on each (training, test) pair of row indices, and test them."""
    rows, y, rng, trials = np.asarray(X), np.asarray(y), np.random.default_rng(seed), []
    classes, labels = np.unique(y, return_inverse=True)
    for partition, (train, test) in enumerate(partitions):
        for _ in range(runs):
            model = seeded_clone(estimator, rng)
            if "random_state" in model.get_params():
                model.set_params(random_state=draw_seed(rng))
            decisions = np.searchsorted(classes, model.fit(rows[train], y[train]).predict(rows[test]))
            trials.append(Trial(partition, model, measure(labels[test], decisions, len(classes))))
    return trials


def judge_selector(
    selector: Any,
    X: ArrayLike,
    y: ArrayLike,
    judges: Mapping[str, Any] | None = None,
    n_folds: int = 10,
    seed: int | None = 0,
) -> dict[str, float]:
    """Cross-validated accuracy of other classifiers on the selected features, with selection inside each fold.

    The default judges are naive Bayes, a decision tree and 1-NN. The key "features" gives the mean number kept.
    """
    judges = judges or {"naive Bayes": HistogramBayes(), "tree": DecisionTreeClassifier(), "1-NN": PlainKNN(1)}
    rows, y, rng = np.asarray(X, np.float64), np.asarray(y), np.random.default_rng(seed)
    splits, results = folds(y, n_folds, rng), dict.fromkeys([*judges, "features"], 0.0)
    judges = {name: seeded_clone(judge, rng) for name, judge in judges.items()}
    for train, test in splits:
        filled = Scaling.fit(rows[train]).fill(rows)
        kept = filled[:, seeded_clone(selector, rng).fit(filled[train], y[train]).get_support()]
        results["features"] += kept.shape[1] / len(splits)
        for name, judge in judges.items():
            results[name] += clone(judge).fit(kept[train], y[train]).score(kept[test], y[test]) * len(test) / len(y)
    return results
