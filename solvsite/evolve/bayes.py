"""Histogram Bayes classifiers (Raymer, 2000, sections 3.1.4 and 4.1), on rows scaled to 1–10."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from solvsite.evolve.knn import as_labels, as_rows
from solvsite.evolve.scaling import HIGH, LOW

N_BINS = 20
SMOOTHING = 2  # Both the Gaussian's σ and its reach, in bins.
FLOOR = 1e-4  # Added to every probability, so that one empty bin cannot veto a class.
DISCRIMINANTS = ("nonlinear", "sum")

_offsets = np.subtract.outer(np.arange(N_BINS), np.arange(N_BINS))
_SPREAD = np.exp(-0.5 * (_offsets / SMOOTHING) ** 2) * (abs(_offsets) <= SMOOTHING)
_SPREAD /= _SPREAD[N_BINS // 2].sum()


def _bins(rows: np.ndarray) -> np.ndarray:
    # The nudge keeps a count that lies on a bin's edge on one side of it, however scaling rounded it.
    return ((rows - LOW) * (N_BINS / (HIGH - LOW)) + 1e-9).clip(0, N_BINS - 1).astype(np.intp)


@dataclass(frozen=True)
class Histograms:
    """Smoothed histograms per feature and class. Store with `np.savez(path, **vars(histograms))`.

    `kind` below is "nonlinear", Σ weight × log P(value | class) + log P(class), or "sum", Σ weight × P(value | class).
    Naive Bayes is "nonlinear" with every weight 1.
    """

    smoothed_counts: np.ndarray  # (features, classes, bins)
    class_sizes: np.ndarray  # (classes,)

    @classmethod
    def fit(cls, train: ArrayLike, labels: ArrayLike, n_classes: int) -> "Histograms":
        train = as_rows(train)
        labels = as_labels(labels, len(train), n_classes)
        counts = [np.bincount(labels * N_BINS + bins, minlength=n_classes * N_BINS) for bins in _bins(train).T]
        return cls(np.reshape(counts, (-1, n_classes, N_BINS)) @ _SPREAD, np.bincount(labels, minlength=n_classes))

    def terms(self, rows: ArrayLike, kind: str, own_labels: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's term (features, classes, rows) and the constant term (classes, rows) of the scores.

        Give `own_labels` when the rows are the training rows, to leave each out of its own histograms.
        """
        if kind not in DISCRIMINANTS:
            raise ValueError(f"kind must be one of {', '.join(DISCRIMINANTS)}, not {kind!r}")
        bins = _bins(as_rows(rows, len(self.smoothed_counts)))
        terms = np.take_along_axis(self.smoothed_counts, np.ascontiguousarray(bins.T)[:, None], axis=2)
        sizes = np.repeat(self.class_sizes[:, None], len(bins), axis=1)
        if own_labels is not None:
            own = np.arange(len(sizes))[:, None] == own_labels
            terms -= own * _SPREAD[0, 0]
            sizes -= own
        terms /= np.maximum(sizes, 1)
        terms += FLOOR
        if kind == "sum":
            return terms, np.where(sizes > 0, 0, -np.inf)
        with np.errstate(divide="ignore"):
            return np.log(terms, out=terms), np.log(sizes / np.maximum(sizes.sum(axis=0), 1))

    def scores(self, rows: ArrayLike, weights: ArrayLike, kind: str) -> np.ndarray:
        """(rows, classes) discriminant values; the decision is the `argmax` of each row."""
        terms, total = self.terms(rows, kind)
        for term, weight in zip(terms, np.asarray(weights, np.float64), strict=True):
            total += weight * term
        return total.T

    def shares(self, rows: ArrayLike, weights: ArrayLike, kind: str) -> np.ndarray:
        """(rows, classes) support that sums to 1 and ranks as `scores` does. It is not calibrated."""
        scores = self.scores(rows, weights, kind)
        if kind == "nonlinear":
            # Weights of up to 100 would make every share 0 or 1, so temper the largest down to 1.
            scores = np.exp((scores - scores.max(axis=1, keepdims=True)) / np.max(weights, initial=1.0))
        scores = scores.clip(min=np.finfo(float).tiny)
        return scores / scores.sum(axis=1, keepdims=True)
