"""Ways to divide rows for training, tuning and testing (Raymer, 2000, section 3.1.6). All return row indices."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from solvsite.evolve.settings import check_number

Seed = int | np.random.Generator | None
MOST_FOR_LEAVE_ONE_OUT = 1000
MOST_TUNING_ROWS, MOST_TRAINING_ROWS = 1000, 3000  # A search costs their product.
FEWEST_OF_A_CLASS = 30  # Sampling leaves a rare class at least this many rows.


class Partition(NamedTuple):
    train: np.ndarray
    tune: np.ndarray  # empty for leave-one-out tuning
    test: np.ndarray


def _shuffled_classes(labels: ArrayLike, rng: np.random.Generator) -> list[np.ndarray]:
    labels = np.asarray(labels)
    return [rng.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels)]


def balanced_partition(labels: ArrayLike, n_train: int, n_tune: int = 0, seed: Seed = 0) -> Partition:
    """`n_train` and `n_tune` rows of every class; all the other rows are for testing."""
    classes = _shuffled_classes(labels, np.random.default_rng(seed))
    if (fewest := min(map(len, classes))) < n_train + n_tune:
        raise ValueError(f"{n_train + n_tune} rows of each class are needed, but the smallest class has {fewest}")
    parts = [np.split(rows, [n_train, n_train + n_tune]) for rows in classes]
    return Partition(*(np.sort(np.concatenate(part)) for part in zip(*parts, strict=True)))


def folds(
    labels: ArrayLike, n_folds: int, seed: Seed = 0, groups: ArrayLike | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """(kept, held out) rows for cross-validation, with classes spread evenly and each group in one fold.

    There are fewer folds than asked if there are fewer rows or groups.
    """
    check_number("the number of folds", n_folds, 2, whole=True)
    labels, rng = np.asarray(labels), np.random.default_rng(seed)
    if groups is None:
        fold_of = np.empty(len(labels), np.intp)
        fold_of[np.concatenate(_shuffled_classes(labels, rng))] = np.arange(len(labels)) % n_folds
    else:
        fold_of = _deal_groups(labels, groups, np.full(n_folds, 1 / n_folds), rng)
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]


def hold_out(
    labels: ArrayLike, fraction: float, seed: Seed = 0, groups: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """(kept, held out) rows, with about `fraction` of each class held out and no group on both sides."""
    if not 0 < fraction < 1:
        raise ValueError(f"the fraction to hold out must be between 0 and 1, not {fraction}")
    labels, rng = np.asarray(labels), np.random.default_rng(seed)
    if groups is None:
        held = np.zeros(len(labels), bool)
        for rows in _shuffled_classes(labels, rng):
            held[rows[: min(max(round(fraction * len(rows)), 1), len(rows) - 1)]] = True
    else:
        held = _deal_groups(labels, groups, np.array([1 - fraction, fraction]), rng) == 1
    if not held.any():
        raise ValueError("every class has only one row, so none can be held out")
    return np.flatnonzero(~held), np.flatnonzero(held)


def tuning_split(
    labels: np.ndarray, fraction: float | None, rng: np.random.Generator, groups: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """(training, tuning) rows for a search; no tuning rows means leave-one-out.

    A `fraction` of 0 asks for leave-one-out. None takes it for small tables, and samples of large ones.
    """
    if fraction is not None:
        check_number("tuning_fraction", fraction, 0, 1)
    if fraction == 0 and groups is not None:
        raise ValueError("leave-one-out tuning cannot keep groups apart; give a tuning_fraction above 0")
    if fraction == 0 or (fraction is None and groups is None and len(labels) <= MOST_FOR_LEAVE_ONE_OUT):
        return np.arange(len(labels)), None
    if fraction is not None:
        return hold_out(labels, fraction, rng, groups)
    train, tune = hold_out(labels, 0.5, rng, groups)
    return train[sample(labels[train], MOST_TRAINING_ROWS, rng)], tune[sample(labels[tune], MOST_TUNING_ROWS, rng)]


def sample(labels: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """About `size` rows with the classes in proportion, or all if there are fewer."""
    share = size / len(labels)
    parts = [rows[: max(round(share * len(rows)), FEWEST_OF_A_CLASS)] for rows in _shuffled_classes(labels, rng)]
    return np.sort(np.concatenate(parts))


def _deal_groups(labels: np.ndarray, groups: ArrayLike, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's part. In random order, a group goes to the part that is shortest of its classes."""
    groups = as_group_numbers(groups, len(labels))
    labels = np.unique(labels, return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(counts, (groups, labels), 1)
    counts /= counts.sum(axis=0)
    filled, part_of = np.zeros((len(shares), counts.shape[1])), np.empty(len(counts), np.intp)
    for group in rng.permutation(len(counts)):
        part_of[group] = part = np.lexsort((-shares, filled.sum(axis=1), filled @ counts[group] / shares))[0]
        filled[part] += counts[group]
    return part_of[groups]


def as_group_numbers(groups: ArrayLike, n_rows: int) -> np.ndarray:
    names, numbers = np.unique(np.asarray(groups), return_inverse=True)
    if numbers.shape != (n_rows,) or len(names) < 2:
        raise ValueError("groups must name a group for every row, and there must be at least two")
    return numbers
