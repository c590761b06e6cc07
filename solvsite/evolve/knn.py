"""Exact k-nearest-neighbour voting (Raymer, 2000, section 3.1), on rows that are already scaled.

Rows tied at the k-th distance share the remaining votes equally, so the order of rows never matters. A drawn
vote goes to the leading class with the nearest row, and if those are equally near, to the lowest class index.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from solvsite.evolve.knn_kernel import TILE, vote
from solvsite.evolve.lanes import aligned_rows

LARGEST_VALUE = 1e15  # Squares must fit in float32.
NO_ROWS = np.empty(0, np.int64)


class Votes(NamedTuple):
    votes: np.ndarray  # (queries, classes) float64; each row sums to k
    decisions: np.ndarray  # (queries,) class indices


def as_rows(rows: ArrayLike, n_features: int | None = None) -> np.ndarray:
    """Checked C-ordered float64 (rows, features)."""
    rows = np.require(rows, np.float64, ["C", "W", "A", "E"])
    if rows.ndim != 2 or n_features not in (None, rows.shape[1]):
        raise ValueError(f"expected an array of shape (rows, {n_features or 'features'}), not {rows.shape}")
    if rows.size and not -LARGEST_VALUE < rows.min() <= rows.max() < LARGEST_VALUE:
        raise ValueError("rows hold missing, infinite or huge values; pass them through Scaling first")
    return rows


def as_labels(labels: ArrayLike, n_rows: int, n_classes: int | None = None) -> np.ndarray:
    """Checked int64 class indices, one per row."""
    labels = np.asarray(labels)
    if labels.shape != (n_rows,) or not n_rows:
        raise ValueError(f"expected one label for each of at least one row, not {labels.shape} for {n_rows} rows")
    if labels.dtype.kind not in "biu" or labels.min() < 0 or (n_classes is not None and labels.max() >= n_classes):
        raise ValueError("labels must be whole numbers from 0 to the number of classes minus 1")
    return labels.astype(np.int64)


def unit_scale(weights: np.ndarray) -> np.ndarray:
    """Bring each weight set's largest near 1. Only ratios matter, and a power of two changes no rounding."""
    return np.ldexp(weights, -np.frexp(np.abs(weights).max(axis=1, keepdims=True, initial=0))[1])


class NeighbourIndex:
    """Training rows laid out once for many votes. It may be used from several threads at once.

    `train` is (rows, features) and `labels` holds class indices from 0 to `n_classes` - 1.
    """

    def __init__(self, train: ArrayLike, labels: ArrayLike, n_classes: int) -> None:
        train = as_rows(train)
        labels = as_labels(labels, len(train), n_classes)
        order = np.argsort(labels.astype(np.min_scalar_type(n_classes)), kind="stable")
        self.columns = np.ascontiguousarray(train.take(order, axis=0).T)
        self.places = np.empty(len(order), np.int64)  # Where each given row went.
        self.places[order] = np.arange(len(order))
        self.class_ends = np.cumsum(np.bincount(labels, minlength=n_classes), dtype=np.int64)

    def vote(self, queries: ArrayLike, k: int, weights: ArrayLike | None = None) -> Votes:
        """Votes and decisions for (queries, features). `weights` multiply both training rows and queries."""
        return self._vote(as_rows(queries, len(self.columns)), NO_ROWS, k, weights)

    def vote_leave_one_out(self, k: int, weights: ArrayLike | None = None) -> Votes:
        """Votes and decisions for each training row, in the order given, by all the others."""
        return self._vote(np.ascontiguousarray(self.columns.T[self.places]), self.places, k, weights)

    def _vote(self, queries: np.ndarray, own_rows: np.ndarray, k: int, weights: ArrayLike | None) -> Votes:
        n_features, n_rows = self.columns.shape
        n_voters = n_rows - (len(own_rows) > 0)
        if not 1 <= k <= n_voters or k != int(k):
            raise ValueError(f"k must be a whole number from 1 to the {n_voters} rows that can vote, not {k}")
        weights = np.ones(n_features) if weights is None else weights
        weights = unit_scale(as_rows(np.reshape(weights, (1, -1)), n_features))[0]
        result = Votes(np.empty((len(queries), len(self.class_ends))), np.empty(len(queries), np.int64))
        vote(self.columns, self.class_ends, queries, own_rows, weights, int(k), self.workspace(), *result)
        return result

    def workspace(self) -> tuple[np.ndarray, ...]:
        """Scratch arrays for one thread's calls of the kernel."""
        n_features, n_rows = self.columns.shape
        n_classes, n_tiles = len(self.class_ends), -(-n_rows // TILE)
        points = np.empty((n_tiles, n_features, TILE), np.float32)
        points[-1] = np.inf  # Rows that only fill the last tile are never near.
        return (
            points,
            aligned_rows(n_features, np.float32),
            aligned_rows(n_features, np.float64),
            *(aligned_rows(rows, np.int32) for rows in (n_tiles * TILE, n_tiles, n_rows, n_classes, n_classes)),
            aligned_rows(n_classes, np.float64),
            *(np.empty(size, np.int64) for size in (n_features, n_rows, n_classes)),
        )


def count_votes(train: ArrayLike, labels: ArrayLike, n_classes: int, queries: ArrayLike, k: int) -> np.ndarray:
    """(queries, n_classes) votes of each query's k nearest rows of `train`; both are already scaled and weighted."""
    return NeighbourIndex(train, labels, n_classes).vote(queries, k).votes


def classify(train: ArrayLike, labels: ArrayLike, n_classes: int, queries: ArrayLike, k: int) -> Votes:
    """As `count_votes`, with each query's decision beside its votes."""
    return NeighbourIndex(train, labels, n_classes).vote(queries, k)
