"""Evolving one classifier: several GA runs on subsamples, then the weights and k that do best on all the rows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from solvsite.classify.classifier import BAYES_VOTES, Classifier, to_bytes
from solvsite.classify.scores import auc
from solvsite.errors import SolvsiteError
from solvsite.evolve.scaling import Scaling
from solvsite.evolve.search import Evolution, evolve_weights
from solvsite.evolve.settings import Settings

FOLDS = 5
LEAST_PER_CLASS = 10
MOST_JUDGED = 16_000  # rows that each choice of weights or k is judged on
K_GROWTH, K_TOLERANCE = 1.5, 0.0003  # the factor between values tried, and the AUC that counts as a gain

Mapper = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]  # like `map`, wherever it runs


@dataclass(frozen=True)
class Plan:
    settings: Settings
    runs: int
    sample: int  # rows per class that each run trains on, and tunes on
    most_rows: int  # kept in the model
    k: int | None = None  # None has it chosen
    by_family: bool = True  # False splits by water, as the thesis does


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, np.ndarray]
    labels: np.ndarray
    families: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Table":
        return Table(
            {name: column[rows] for name, column in self.columns.items()}, self.labels[rows], self.families[rows]
        )

    def matrix(self, tags: Iterable[str]) -> np.ndarray:
        return np.column_stack([self.columns[tag] for tag in tags]).astype(float)


class Fit(NamedTuple):
    classifier: Classifier  # not yet calibrated
    runs: list[Evolution]
    tested: np.ndarray  # rows of the table that have a fair vote: without their family, or never trained on
    votes: np.ndarray  # of those rows


def fit_classifier(table: Table, tags: tuple[str, ...], plan: Plan, wanted: np.ndarray, mapper: Mapper = map) -> Fit:
    """`wanted` masks the rows whose held-out votes are needed; they also judge the choice of weights and k."""
    random = np.random.default_rng(plan.settings.seed)
    scaling = Scaling.fit(table.matrix(tags))
    scaled, labels = scaling.transform(table.matrix(tags)), table.labels.astype(np.uint8)
    splits = [_train_and_tune(table, plan, random) for _ in range(plan.runs)]
    jobs = [
        (
            scaled[train],
            labels[train],
            scaled[tune],
            labels[tune],
            replace(plan.settings, seed=int(random.integers(2**31))),
        )
        for train, tune in splits
    ]
    runs = list(mapper(_evolve, jobs))

    def build(weights: np.ndarray, k: int, rows: np.ndarray) -> Classifier:
        on, method = np.flatnonzero(weights), plan.settings.classifier
        return Classifier(
            tags=tuple(tags[feature] for feature in on),
            weights=weights[on] / weights.sum(),
            scaling=Scaling(*(values[on] for values in vars(scaling).values())),
            rows=to_bytes(scaled[rows][:, on]),
            labels=labels[rows],
            method=method,
            k=min(k, len(rows) - 1) if method == "knn" else BAYES_VOTES,
        )

    if not plan.by_family:
        best = min(range(len(runs)), key=lambda run: runs[run].cost)
        classifier = build(runs[best].weights, plan.k or runs[best].k, splits[best][0])
        tested = np.setdiff1d(np.flatnonzero(wanted), np.concatenate(splits[best]))
        return Fit(classifier, runs, tested, classifier.votes(table[tested].columns))

    stored = _balanced_sample(table, np.arange(len(labels)), plan.most_rows // 2, random)
    fold = family_folds(table.families, random)
    tested = np.flatnonzero(wanted)
    judged = np.sort(random.permutation(tested)[:MOST_JUDGED])

    def held_out_votes(weights: np.ndarray, k: int, rows: np.ndarray) -> np.ndarray:
        votes = np.zeros(len(rows), int)
        for number in np.unique(fold[rows]):
            here, others = fold[rows] == number, stored[fold[stored] != number]
            without_fold, whole_k = build(weights, k, others), build(weights, k, stored).k
            votes[here] = np.rint(without_fold.votes(table[rows[here]].columns) * whole_k / without_fold.k)
        return votes

    def judge(weights: np.ndarray, k: int) -> float:
        return float(np.nan_to_num(auc(table.labels[judged], held_out_votes(weights, k, judged))))

    fewest = len(stored) - int(np.bincount(fold[stored]).max())
    k = min(int(np.sqrt(len(stored))), fewest - 1) | 1
    weights = max(_candidate_weights(runs), key=lambda candidate: judge(candidate, k))
    k = plan.k or _choose_k(lambda k: judge(weights, k), k, fewest)
    return Fit(build(weights, k, stored), runs, tested, held_out_votes(weights, k, tested))


def family_folds(families: np.ndarray, random: np.random.Generator, n_folds: int = FOLDS) -> np.ndarray:
    """A fold for each row, with whole families together and the folds of similar size."""
    _, family, sizes = np.unique(families, return_inverse=True, return_counts=True)
    fold, filled = np.empty(len(sizes), int), np.zeros(n_folds)
    for one in random.permutation(len(sizes)):
        fold[one] = filled.argmin()
        filled[fold[one]] += sizes[one]
    return fold[family]


def _evolve(job: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Settings]) -> Evolution:
    return evolve_weights(*job)


def _train_and_tune(table: Table, plan: Plan, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    # By water, a third stays out of both sets, so that even a small database has rows to test on.
    part = family_folds(table.families, random, 2) if plan.by_family else random.integers(3, size=len(table.labels))
    train, tune = (_balanced_sample(table, np.flatnonzero(part == side), plan.sample, random) for side in (0, 1))
    if min(len(train), len(tune)) < 2 * LEAST_PER_CLASS:
        raise SolvsiteError(
            f"it has too few rows: training and tuning each need {LEAST_PER_CLASS} of both classes"
            + (", from different families. Add pairs, or pass --protocol thesis." if plan.by_family else ". Add pairs.")
        )
    return train, tune


def _balanced_sample(table: Table, rows: np.ndarray, per_class: int, random: np.random.Generator) -> np.ndarray:
    """As many rows of each class. Rows of large families, which are largely repeats, are the first to be left out."""
    _, family, sizes = np.unique(table.families[rows], return_inverse=True, return_counts=True)
    ordered = rows[np.argsort(random.exponential(np.sqrt(sizes[family])))]
    classes = [ordered[table.labels[ordered] == label] for label in (False, True)]
    count = min(per_class, *map(len, classes))
    return np.sort(np.concatenate([members[:count] for members in classes]))


def _candidate_weights(runs: list[Evolution]) -> list[np.ndarray]:
    """Each run's weights, and their consensus over the features that ever more of the runs kept."""
    shares = np.array([run.weights / run.weights.sum() for run in runs])
    # Distances add in squares, so weights are averaged that way too.
    pooled, kept_by = np.sqrt((shares**2).mean(axis=0)), (shares > 0).sum(axis=0)
    consensus = [pooled * (kept_by >= least) for least in np.unique(kept_by) if least > len(runs) / 4]
    return [*consensus[::-1], *shares]


def _choose_k(judge: Callable[[int], float], start: int, most: int) -> int:
    """Walk up from below `start` until two steps in a row gain nothing, and take the least k that is as good as any."""
    k = start // 2 | 1
    scores = {k: judge(k)}
    while (k := int(k * K_GROWTH + 1) | 1) <= most:
        scores[k] = judge(k)
        *earlier, before_last, last = -1.0, *scores.values()
        if max(before_last, last) < max(earlier) + K_TOLERANCE:
            break
    return min(k for k, score in scores.items() if score >= max(scores.values()) - K_TOLERANCE)
