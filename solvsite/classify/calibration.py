"""From held-out votes to probabilities and reject thresholds."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from solvsite.classify.classifier import INTERCEPT, VOTE, Columns, Curve, curve_inputs

LEAST_PER_CLASS = 15
# How often a default call of displaced, and of conserved, should be right.
WANTED_PRECISION = (0.76, 0.88)
LEAST_CALLED_SHARE = 0.05


def fit_curve(truth: np.ndarray, votes: np.ndarray, k: int, features: Columns, tags: tuple[str, ...] = ()) -> Curve:
    """A logistic regression on the vote's log-odds and `tags`, mildly shrunk because pocket waters are few."""
    inputs = curve_inputs([VOTE, *tags], votes, k, features)
    matrix = np.column_stack(list(inputs.values()))
    mean, spread = matrix.mean(axis=0), matrix.std(axis=0) + 1e-6
    fit = LogisticRegression(C=0.3).fit((matrix - mean) / spread, truth)
    slopes = fit.coef_[0] / spread
    return {INTERCEPT: float(fit.intercept_[0] - slopes @ mean)} | dict(zip(inputs, slopes.tolist(), strict=True))


def can_calibrate(truth: np.ndarray) -> bool:
    return min(truth.sum(), (~truth).sum()) >= LEAST_PER_CLASS


def fit_thresholds(truth: np.ndarray, votes: np.ndarray, k: int) -> tuple[int, int]:
    """For each class, the fewest votes that make its calls as precise as wanted, while it still makes some."""
    thresholds = []
    for label, support in enumerate((k - votes, votes)):
        for threshold in range(k // 2 + 1, k + 1):
            called = support >= threshold
            nearly_silent = np.mean(support > threshold) < LEAST_CALLED_SHARE
            if nearly_silent or np.mean(truth[called] == label) >= WANTED_PRECISION[label]:
                break
        thresholds.append(threshold)
    return thresholds[0], thresholds[1]
