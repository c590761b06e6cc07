"""An evolved two-class classifier with its training rows, and the curves that turn its votes into probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from solvsite.evolve.bayes import DISCRIMINANTS, Histograms
from solvsite.evolve.knn import NeighbourIndex
from solvsite.evolve.scaling import HIGH, LOW, Scaling
from solvsite.features.ligand import NO_ROOM

Columns = Mapping[str, np.ndarray]
Curve = dict[str, float]  # a logistic regression: the coefficient of each feature, of VOTE and of INTERCEPT

VOTE, INTERCEPT = "vote", "intercept"
METHODS = ("knn", *DISCRIMINANTS)
BAYES_VOTES = 101  # a Bayes discriminant's support is given as this many votes
COVERED_STAYS = 0.04  # 2% of covered training waters are seen again, beside partly occupied ligands
STEP = (HIGH - LOW) / 255  # training rows are stored in a byte per feature


@dataclass(frozen=True)
class Classifier:
    tags: tuple[str, ...]  # the features that evolution kept
    weights: np.ndarray  # summing to 1
    scaling: Scaling
    rows: np.ndarray  # (rows, features) uint8, as many of each class
    labels: np.ndarray
    method: str
    k: int
    # By name: overall, and for conservation also pocket and ligand.
    curves: dict[str, Curve] = field(default_factory=dict)
    # The default reject thresholds: the votes that a call of class 0, and of class 1, needs.
    min_votes: tuple[int, int] = (0, 0)

    def votes(self, features: Columns) -> np.ndarray:
        """Each point's votes for class 1, out of `k`. Votes shared in a tie are rounded."""
        queries = self.scaling.transform(np.column_stack([features[tag] for tag in self.tags]))
        if self.method == "knn":
            return np.rint(self._index.vote(queries, self.k, self.weights).votes[:, 1].round(6)).astype(int)
        return np.rint(self._histograms.shares(queries, self.weights * 100, self.method)[:, 1] * self.k).astype(int)

    def probability(self, curve: str, votes: np.ndarray, features: Columns) -> np.ndarray:
        terms = self.curves[curve]
        inputs = curve_inputs([name for name in terms if name != INTERCEPT], votes, self.k, features)
        log_odds = terms[INTERCEPT] + sum(terms[name] * column for name, column in inputs.items())
        probability = 0.5 + 0.5 * np.tanh(np.asarray(log_odds) / 2)
        if "LIGROOM" in terms:
            # However good its site, a water cannot stay where the ligand leaves it no room.
            return np.minimum(probability, np.where(features["LIGROOM"] < NO_ROOM, COVERED_STAYS, 1))
        return probability

    def decide(self, votes: np.ndarray, min_votes: int | None = None) -> np.ndarray:
        """Class 0 or 1 where the majority reaches the reject threshold, and -1 elsewhere."""
        against, in_favour = self.min_votes if min_votes is None else (min_votes, min_votes)
        majority = votes > self.k / 2
        return np.where(np.where(majority, votes >= in_favour, self.k - votes >= against), majority, -1)

    def typical(self, label: int) -> np.ndarray:
        """The median of each feature over one class's training rows."""
        return self.scaling.minimum + self.scaling.span * np.median(self.rows[self.labels == label], axis=0) / 255

    @property
    def needs(self) -> set[str]:
        """The features that its votes and curves read."""
        return {*self.tags, *(name for curve in self.curves.values() for name in curve)} - {VOTE, INTERCEPT}

    @cached_property
    def _index(self) -> NeighbourIndex:
        return NeighbourIndex(LOW + STEP * self.rows, self.labels, 2)

    @cached_property
    def _histograms(self) -> Histograms:
        return Histograms.fit(LOW + STEP * self.rows, self.labels, 2)

    def to_stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        metadata = {name: getattr(self, name) for name in ("tags", "method", "k", "curves", "min_votes")}
        return metadata, {"weights": self.weights, "rows": self.rows, "labels": self.labels, **vars(self.scaling)}

    @classmethod
    def from_stored(cls, metadata: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Classifier":
        """Raises KeyError, TypeError or ValueError where the parts do not fit together."""
        scaling = Scaling(arrays["minimum"], arrays["span"], arrays["median"])
        tags, method, k, labels = tuple(metadata["tags"]), metadata["method"], int(metadata["k"]), arrays["labels"]
        per_feature = np.array([arrays["weights"], *vars(scaling).values()])
        fits = per_feature.shape == (4, len(tags)) and arrays["rows"].shape == (len(labels), len(tags))
        if not (fits and np.isfinite(per_feature).all() and method in METHODS and labels.max() == 1 and k >= 1):
            raise ValueError("inconsistent classifier")
        if method == "knn" and k > len(labels):
            raise ValueError("more votes than rows")
        against, in_favour = metadata["min_votes"]
        curves = {name: {INTERCEPT: curve[INTERCEPT]} | curve for name, curve in metadata["curves"].items()}
        return cls(tags, arrays["weights"], scaling, arrays["rows"], labels, method, k, curves, (against, in_favour))


def to_bytes(scaled: np.ndarray) -> np.ndarray:
    return np.rint((scaled - LOW) / STEP).clip(0, 255).astype(np.uint8)


def curve_inputs(names: list[str], votes: np.ndarray, k: int, features: Columns) -> dict[str, np.ndarray]:
    return {name: np.log((votes + 1) / (k - votes + 1)) if name == VOTE else features[name] for name in names}
