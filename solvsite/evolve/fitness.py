"""The thesis's four-term cost of many weight sets at once."""

from queue import Empty, SimpleQueue

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from solvsite.evolve.bayes import Histograms
from solvsite.evolve.knn import NO_ROWS, NeighbourIndex, as_labels, as_rows, unit_scale
from solvsite.evolve.knn_kernel import vote
from solvsite.evolve.lanes import WIDTH
from solvsite.evolve.settings import Settings


@njit(cache=True, nogil=True)
def _tally_knn(
    columns: np.ndarray,
    class_ends: np.ndarray,
    tune: np.ndarray,
    own_rows: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    ks: np.ndarray,
    workspace: tuple,
    correct: np.ndarray,
    right_votes: np.ndarray,
) -> None:
    votes, decisions = np.empty((len(tune), len(class_ends))), np.empty(len(tune), np.int64)
    for member in range(len(weights)):
        vote(columns, class_ends, tune, own_rows, weights[member], ks[member], workspace, votes, decisions)
        total = 0.0
        for row in range(len(labels)):
            correct[member, labels[row]] += decisions[row] == labels[row]
            total += votes[row, labels[row]]
        right_votes[member] = total / (ks[member] * len(labels))


@njit(cache=True, nogil=True)
def _tally_bayes(
    terms: np.ndarray, constant: np.ndarray, labels: np.ndarray, weights: np.ndarray, correct: np.ndarray
) -> None:
    n_features, n_classes, n_rows = terms.shape
    score, top, decisions = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows, np.int64)
    for member in range(len(weights)):
        for label in range(n_classes):
            for row in range(n_rows):
                score[row] = constant[label, row]
            for feature in range(n_features):
                weight = weights[member, feature]
                if weight != 0:
                    for row in range(n_rows):
                        score[row] += weight * terms[feature, label, row]
            for row in range(n_rows):
                if label == 0 or score[row] > top[row]:
                    top[row], decisions[row] = score[row], label
        for row in range(n_rows):
            correct[member, labels[row]] += decisions[row] == labels[row]


def _group_neighbours(rows: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Reorder so that each block of queries lies close together; the kernel then keeps fewer rows per block."""
    if len(order) <= WIDTH:
        return order
    order = order[np.argsort(rows[order, rows[order].var(axis=0).argmax()], kind="stable")]
    half = -(-len(order) // (2 * WIDTH)) * WIDTH
    return np.concatenate([_group_neighbours(rows, order[:half]), _group_neighbours(rows, order[half:])])


class Fitness:
    """Call with (sets, features) weights and (sets,) values of k for their costs. Safe to call from several threads.

    Rows are scaled to 1–10 and labels are class indices. Without tuning rows, each training row is classified by
    all the others.
    """

    def __init__(
        self,
        train: ArrayLike,
        train_labels: ArrayLike,
        tune: ArrayLike | None = None,
        tune_labels: ArrayLike | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.settings = settings or Settings()
        train = as_rows(train)
        train_labels = as_labels(train_labels, len(train))
        self.n_features, self.n_voters = train.shape[1], len(train) - (tune is None)
        if not self.n_voters or not self.n_features or (tune is None) != (tune_labels is None):
            raise ValueError("a search needs a feature, and either two training rows or tuning rows with their labels")
        self._tune = train if tune is None else as_rows(tune, self.n_features)
        self._labels = train_labels if tune_labels is None else as_labels(tune_labels, len(self._tune))
        self.n_classes = int(max(train_labels.max(), self._labels.max())) + 1
        self._class_sizes = np.bincount(self._labels, minlength=self.n_classes)
        if self.settings.classifier == "knn":
            self._index = NeighbourIndex(train, train_labels, self.n_classes)
            order = _group_neighbours(self._tune, np.arange(len(self._tune)))
            self._tune, self._labels = self._tune[order], self._labels[order]
            self._own_rows = self._index.places[order] if tune is None else NO_ROWS
            self._workspaces: SimpleQueue = SimpleQueue()
        else:
            histograms = Histograms.fit(train, train_labels, self.n_classes)
            self._terms = histograms.terms(self._tune, self.settings.classifier, train_labels if tune is None else None)

    def __call__(self, weights: ArrayLike, ks: ArrayLike) -> np.ndarray:
        weights, settings = as_rows(weights, self.n_features), self.settings
        correct, right_votes = np.zeros((len(weights), self.n_classes), np.int64), np.ones(len(weights))
        if settings.classifier == "knn":
            self._vote(weights, np.array(ks, np.int64), correct, right_votes)
        else:
            _tally_bayes(*self._terms, self._labels, weights, correct)
        present = self._class_sizes > 0
        n_on = np.count_nonzero(weights, axis=1)
        return (
            settings.error_cost * (1 - correct.sum(axis=1) / len(self._labels))
            + settings.feature_cost * n_on / self.n_features
            + settings.vote_cost * (1 - right_votes)
            + settings.balance_cost * np.ptp(correct[:, present] / self._class_sizes[present], axis=1)
        )

    def _vote(self, weights: np.ndarray, ks: np.ndarray, correct: np.ndarray, right_votes: np.ndarray) -> None:
        if ks.shape != (len(weights),) or ((ks < 1) | (ks > self.n_voters)).any():
            raise ValueError(f"each weight set needs a k from 1 to the {self.n_voters} rows that can vote")
        try:
            workspace = self._workspaces.get_nowait()
        except Empty:
            workspace = self._index.workspace()
        rows = (self._index.columns, self._index.class_ends, self._tune, self._own_rows, self._labels)
        _tally_knn(*rows, unit_scale(weights), ks, workspace, correct, right_votes)
        self._workspaces.put(workspace)
