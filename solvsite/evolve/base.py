"""What the scikit-learn estimators share: input checks, seeding and the selector interface."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from solvsite.evolve.scaling import Scaling

Progress = Callable[[int, int], object]  # steps done, steps at most


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier of dense numeric tables, in which NaN is a missing value."""

    def _check_training(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Set `classes_` and `scaling_`, and return float rows and class indices."""
        rows, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"{type(self).__name__} needs at least two classes, but y has only one class")
        self.scaling_ = Scaling.fit(rows)
        return rows, labels

    def _check_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)

    def _own_generator(self) -> np.random.Generator:
        """Never NumPy's global generator, not even for `random_state=None`."""
        state = self.random_state
        return np.random.default_rng(state.randint(2**31) if isinstance(state, np.random.RandomState) else state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Selector(SelectorMixin, Classifier):
    """A classifier that also selects: `transform` keeps the columns whose `weights_` are above zero."""

    weights_: np.ndarray

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.weights_ > 0

    @property
    def feature_importances_(self) -> np.ndarray:
        """The weights, scaled to sum to 1."""
        return self._get_support_mask() * self.weights_ / self.weights_.sum()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def seeded_clone(estimator: Any, rng: np.random.Generator) -> Any:
    """A copy in which every unset `random_state`, however deep, is drawn from `rng`."""
    copy = clone(estimator)
    unset = [
        name for name, value in copy.get_params().items() if name.split("__")[-1] == "random_state" and value is None
    ]
    return copy.set_params(**{name: draw_seed(rng) for name in unset})
