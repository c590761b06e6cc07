"""How good probabilities and calls are, with intervals from resampling whole families."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

N_BINS = 10


class Reliability(NamedTuple):
    """Per tenth of the probability scale that holds any points."""

    predicted: np.ndarray
    observed: np.ndarray
    size: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.abs(self.predicted - self.observed) @ self.size / max(self.size.sum(), 1))


def reliability(truth: np.ndarray, probability: np.ndarray) -> Reliability:
    bins = np.minimum((probability * N_BINS).astype(int), N_BINS - 1)
    count = np.bincount(bins)
    filled = count > 0
    predicted, observed = (np.bincount(bins, values)[filled] / count[filled] for values in (probability, truth))
    return Reliability(predicted, observed, count[filled])


def auc(truth: np.ndarray, score: np.ndarray) -> float:
    """The area under the ROC curve, or NaN without both classes."""
    negatives, positives = np.sort(score[~truth]), score[truth]
    wins = (negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")).sum() / 2
    return float(wins / (len(negatives) * len(positives))) if len(negatives) and len(positives) else np.nan


def share(mask: np.ndarray) -> float:
    return float(mask.mean()) if len(mask) else np.nan


def balanced_accuracy(truth: np.ndarray, says_true: np.ndarray) -> float:
    return (share(says_true[truth]) + share(~says_true[~truth])) / 2


def family_interval(
    statistic: Callable[[np.ndarray], float], families: np.ndarray, seed: int = 0, n_sets: int = 200
) -> list[float]:
    """The central 95% of `statistic(rows)` over sets of families drawn with replacement."""
    names, family = np.unique(families, return_inverse=True)
    members = np.split(np.argsort(family, kind="stable"), np.cumsum(np.bincount(family))[:-1])
    draws = np.random.default_rng(seed).integers(len(names), size=(n_sets, len(names)))
    values = np.array([statistic(np.concatenate([members[one] for one in draw])) for draw in draws])
    values = values[np.isfinite(values)]
    return np.quantile(values, [0.025, 0.975]).tolist() if len(values) else [np.nan, np.nan]
