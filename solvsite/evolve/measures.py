"""Accuracy measures, bootstrap testing, the reject option and weights over runs (Raymer, 2000, 3.1.2 and 3.1.6).

Labels and decisions are class indices from 0.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from solvsite.evolve.knn import as_labels

UNDECIDED = -1


@dataclass(frozen=True)
class Measures:
    """Fractions. A class without rows has NaN accuracy, and counts in neither the mean nor the balance."""

    accuracy: float
    mean_class_accuracy: float
    balance: float  # the best class's accuracy minus the worst's
    matthews: float  # 0 where it is undefined
    class_accuracy: np.ndarray
    precision: np.ndarray  # NaN for a class that is never chosen
    confusion: np.ndarray  # (true class, decided class)


def _divide(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return np.divide(counts, totals, out=np.full(np.shape(counts), np.nan), where=totals > 0)


def _summarise(confusion: np.ndarray) -> Measures:
    right, observed, chosen = (
        confusion.diagonal(),
        confusion.sum(axis=1, dtype=float),
        confusion.sum(axis=0, dtype=float),
    )
    total, class_accuracy = observed.sum(), _divide(right, observed)
    spread = np.sqrt((total**2 - chosen @ chosen) * (total**2 - observed @ observed))
    return Measures(
        accuracy=float(right.sum() / total),
        mean_class_accuracy=float(np.nanmean(class_accuracy)),
        balance=float(np.nanmax(class_accuracy) - np.nanmin(class_accuracy)),
        matthews=float((right.sum() * total - chosen @ observed) / spread) if spread else 0.0,
        class_accuracy=class_accuracy,
        precision=_divide(right, chosen),
        confusion=confusion,
    )


def measure(labels: ArrayLike, decisions: ArrayLike, n_classes: int | None = None) -> Measures:
    labels = as_labels(labels, np.size(labels), n_classes)
    decisions = as_labels(decisions, len(labels), n_classes)
    n_classes = n_classes or int(max(labels.max(), decisions.max())) + 1
    return _summarise(np.bincount(labels * n_classes + decisions, minlength=n_classes**2).reshape(n_classes, -1))


@dataclass(frozen=True)
class Bootstrap:
    """Each measure as a (sets,) array, one value per resampled test set."""

    accuracy: np.ndarray
    mean_class_accuracy: np.ndarray
    balance: np.ndarray
    matthews: np.ndarray

    def interval(self, name: str = "accuracy", level: float = 0.95) -> tuple[float, float]:
        low, high = np.quantile(getattr(self, name), [(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)


def bootstrap(
    labels: ArrayLike,
    decisions: ArrayLike,
    n_sets: int = 100,
    size: int | None = None,
    groups: ArrayLike | None = None,
    seed: int | None = 0,
) -> Bootstrap:
    """Measure `n_sets` test sets of `size` rows, drawn with replacement; by default as many as there are.

    With `groups` (one name per row), whole groups are drawn instead, and `size` counts groups.
    """
    labels, decisions = np.asarray(labels, np.intp), np.asarray(decisions, np.intp)
    n_classes = len(measure(labels, decisions).confusion)
    units = np.arange(len(labels)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    n_units, rng, sets = int(units.max()) + 1, np.random.default_rng(seed), []
    for _ in range(n_sets):
        draws = np.bincount(rng.integers(n_units, size=size or n_units), minlength=n_units)
        confusion = np.bincount(labels * n_classes + decisions, draws[units], n_classes**2)
        sets.append(_summarise(confusion.reshape(n_classes, -1)))
    return Bootstrap(*(np.array([getattr(one, name) for one in sets]) for name in Bootstrap.__dataclass_fields__))


def decide_or_reject(votes: ArrayLike, min_votes: float, decisions: ArrayLike | None = None) -> np.ndarray:
    """Decisions, with UNDECIDED where the leading class has fewer than `min_votes` of the (rows, classes) votes."""
    votes = np.asarray(votes)
    return np.where(votes.max(axis=1) >= min_votes, votes.argmax(axis=1) if decisions is None else decisions, UNDECIDED)


@dataclass(frozen=True)
class RejectCurve:
    """Arrays with one value per threshold. Accuracies are of the rows decided, and NaN where there are none."""

    min_votes: np.ndarray
    share_decided: np.ndarray
    accuracy: np.ndarray
    mean_class_accuracy: np.ndarray


def reject_curve(
    labels: ArrayLike, votes: ArrayLike, decisions: ArrayLike | None = None, thresholds: ArrayLike | None = None
) -> RejectCurve:
    """Accuracy against share decided. The default thresholds run from one that decides every row up to k."""
    votes, labels = np.asarray(votes), np.asarray(labels)
    if thresholds is None:
        k = round(votes[0].sum())
        thresholds = np.arange(min(-(-k // votes.shape[1]), int(votes.max(axis=1).min())), k + 1)
    thresholds, points = np.asarray(thresholds), []
    for threshold in thresholds:
        calls = decide_or_reject(votes, threshold, decisions)
        decided = calls != UNDECIDED
        if decided.any():
            result = measure(labels[decided], calls[decided])
            points.append((decided.mean(), result.accuracy, result.mean_class_accuracy))
        else:
            points.append((0, np.nan, np.nan))
    return RejectCurve(thresholds, *np.transpose(points))


@dataclass(frozen=True)
class WeightSummary:
    """(features,) arrays over runs, after each run's weights are scaled to sum to 1."""

    mean: np.ndarray
    deviation: np.ndarray
    share_kept: np.ndarray
    shares: np.ndarray  # (runs, features)


def summarise_weights(weights: ArrayLike) -> WeightSummary:
    """Summarise (runs, features) weights."""
    weights = np.atleast_2d(np.asarray(weights, np.float64))
    shares = np.nan_to_num(_divide(weights, weights.sum(axis=1, keepdims=True)))
    return WeightSummary(shares.mean(axis=0), shares.std(axis=0), (weights > 0).mean(axis=0), shares)
