"""The thesis's scaling of each feature to 1–10 by its training range."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

LOW, HIGH = 1.0, 10.0
FARTHEST = 1e9  # A value this far outside the training range is as good as infinite.


@dataclass(frozen=True)
class Scaling:
    """Three (features,) arrays. Store with `np.savez(path, **vars(scaling))`, and restore with `Scaling(**arrays)`."""

    minimum: np.ndarray
    span: np.ndarray
    median: np.ndarray

    @classmethod
    def fit(cls, train: ArrayLike) -> "Scaling":
        """Learn from (rows, features), where NaN means missing. A column with no values counts as constant."""
        train = np.array(train, np.float64)
        if train.ndim != 2 or not len(train) or np.isinf(train).any():
            raise ValueError("training rows must be a non-empty (rows, features) array without infinite values")
        train[:, np.isnan(train).all(axis=0)] = 0
        minimum = np.nanmin(train, axis=0)
        return cls(minimum, np.nanmax(train, axis=0) - minimum, np.nanmedian(train, axis=0))

    def fill(self, rows: ArrayLike) -> np.ndarray:
        """Replace missing values by the training median."""
        rows = np.asarray(rows, np.float64)
        if rows.ndim != 2 or rows.shape[1] != len(self.median):
            raise ValueError(f"expected an array of shape (rows, {len(self.median)}), not {rows.shape}")
        return np.where(np.isnan(rows), self.median, rows)

    def transform(self, rows: ArrayLike) -> np.ndarray:
        """Fill and scale. New values may fall outside 1–10; a feature that was constant is always 1."""
        rows = self.fill(rows)
        share = np.divide(rows - self.minimum, self.span, out=np.zeros_like(rows), where=self.span > 0)
        return LOW + (HIGH - LOW) * share.clip(-FARTHEST, FARTHEST)
