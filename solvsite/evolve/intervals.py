"""Feature-interval selection with a support vector machine (Sohn et al., 2006)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn.svm import SVC

from solvsite.evolve.base import Progress, Selector
from solvsite.evolve.protocols import sample
from solvsite.evolve.scaling import HIGH, LOW
from solvsite.evolve.settings import check_choice, check_number
from solvsite.evolve.wrappers import usable_folds

CUTTINGS = ("width", "probability")
MOST_ROWS = 1000  # Every interval costs a cross-validation of the SVM, so large tables are sampled for the search.


class IntervalSVM(Selector):
    """Cut each feature into intervals, and remove those that an SVM does better without.

    There are `multiple` intervals per class, of equal "width" or equal "probability". Removing one maps its values
    to the feature's mean. With `remove_ties`, an interval also goes if the cross-validated error stays the same.
    A feature is dropped when all its intervals are.

    After `fit`: `intervals_` (per feature, the (low, high) ranges kept), `weights_` (the share of rows in kept
    intervals), `cost_` (cross-validated error) and `estimator_`.
    """

    def __init__(
        self,
        cutting: str = "width",
        *,
        multiple: int = 2,
        remove_ties: bool = False,
        C: float = 1.0,
        kernel: str = "rbf",
        cv: int = 3,
        random_state: Any = None,
    ) -> None:
        self.cutting = cutting
        self.multiple = multiple
        self.remove_ties = remove_ties
        self.C = C
        self.kernel = kernel
        self.cv = cv
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, progress: Progress | None = None
    ) -> Self:
        check_choice("cutting", self.cutting, CUTTINGS)
        check_number("multiple", self.multiple, 1, whole=True)
        rows, labels = self._check_training(X, y)
        rng, signed, n_classes = self._own_generator(), self._signed(rows), len(self.classes_)
        self.neutral_ = signed.mean(axis=0)
        self.edges_ = [cut(column, self.multiple * n_classes, self.cutting) for column in self.scaling_.fill(rows).T]
        self.kept_ = [np.ones(len(edges) + 1, bool) for edges in self.edges_]
        places = self._places(rows)
        # The kernel's width stays fixed, or removing an interval would change two things at once.
        svm = SVC(C=self.C, kernel=self.kernel, gamma=1 / (signed.var(axis=0).sum() or 1), random_state=0)
        chosen = sample(labels, MOST_ROWS, rng)
        splits = usable_folds(labels[chosen], self.cv, rng, None if groups is None else np.asarray(groups)[chosen])

        def error(values: np.ndarray) -> float:
            values, truth = values[chosen], labels[chosen]
            wrong = [
                svm.fit(values[train], truth[train]).predict(values[test]) != truth[test] for train, test in splits
            ]
            return float(np.concatenate(wrong).mean())

        self.cost_ = error(signed)
        for done, feature in enumerate(least_correlated_first(signed), 1):
            kept = self.kept_[feature]
            counts = np.bincount(places[:, feature] * n_classes + labels, minlength=len(kept) * n_classes).reshape(
                -1, n_classes
            )
            kept &= counts.any(axis=1)
            entropy = entr(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).sum(axis=1)
            for interval in np.argsort(-entropy, kind="stable"):
                if not kept[interval] or sum(map(np.count_nonzero, self.kept_)) == 1:
                    continue
                column = signed[:, feature].copy()
                signed[places[:, feature] == interval, feature] = self.neutral_[feature]
                trial = error(signed)
                if trial < self.cost_ or (
                    trial == self.cost_ and (self.remove_ties or not self.scaling_.span[feature])
                ):
                    kept[interval], self.cost_ = False, trial
                else:
                    signed[:, feature] = column
            if progress:
                progress(done, rows.shape[1])
        self.weights_ = (self.cells(X) >= 0).mean(axis=0)
        self.estimator_ = svm.fit(signed, labels)
        return self

    @property
    def intervals_(self) -> list[list[tuple[float, float]]]:
        """Ranges in the feature's own units, with neighbours joined. Each includes its upper end."""
        ranges = []
        for edges, kept, low, span in zip(
            self.edges_, self.kept_, self.scaling_.minimum, self.scaling_.span, strict=True
        ):
            bounds = np.concatenate([[low], edges, [low + span]])[np.diff(kept, prepend=False, append=False)].tolist()
            ranges.append(list(zip(bounds[::2], bounds[1::2], strict=True)))
        return ranges

    def cells(self, X: ArrayLike) -> np.ndarray:
        """(rows, features) numbers of the intervals that the values fall in, or -1 where that was removed."""
        return self._cells(self._check_rows(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        rows = self._check_rows(X)
        return self.classes_[
            self.estimator_.predict(np.where(self._cells(rows) < 0, self.neutral_, self._signed(rows)))
        ]

    def _cells(self, rows: np.ndarray) -> np.ndarray:
        columns = zip(self.kept_, self._places(rows).T, strict=True)
        return np.column_stack([np.where(kept[places], places, -1) for kept, places in columns])

    def _places(self, rows: np.ndarray) -> np.ndarray:
        columns = zip(self.edges_, self.scaling_.fill(rows).T, strict=True)
        return np.column_stack([np.searchsorted(edges, column) for edges, column in columns])

    def _signed(self, rows: np.ndarray) -> np.ndarray:
        return (2 * self.scaling_.transform(rows) - LOW - HIGH) / (HIGH - LOW)


def cut(values: np.ndarray, n_intervals: int, cutting: str) -> np.ndarray:
    """The inner edges of the intervals. Repeated values can leave fewer than asked."""
    shares = np.arange(1, n_intervals) / n_intervals
    edges = np.unique(
        np.quantile(values, shares) if cutting == "probability" else values.min() + shares * np.ptp(values)
    )
    if values.min() < values.max() == edges[-1]:  # The top value is common: give it an interval of its own.
        edges[-1] = values[values < edges[-1]].max()
    return np.unique(edges)


def least_correlated_first(rows: np.ndarray) -> np.ndarray:
    """Features in order of their summed r² with the others."""
    centred = rows - rows.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    return np.argsort(((unit.T @ unit) ** 2).sum(axis=0).round(9), kind="stable")
