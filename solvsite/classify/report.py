"""The figures that `train` and `evaluate` give for one classifier."""

from typing import Any

import numpy as np

from solvsite.classify.classifier import Classifier
from solvsite.classify.fitting import Table
from solvsite.classify.scores import auc, balanced_accuracy, family_interval, reliability, share
from solvsite.evolve.measures import bootstrap

BOOTSTRAP_SETS, BOOTSTRAP_SIZE = 100, 500  # the thesis's


def report_classifier(classifier: Classifier, table: Table, votes: np.ndarray, seed: int = 0) -> dict[str, Any]:
    """Figures for test rows and their votes. Intervals resample families; the bootstrap resamples rows."""
    truth, majority = table.labels, votes > classifier.k / 2
    sets = bootstrap(truth, majority, BOOTSTRAP_SETS, BOOTSTRAP_SIZE, seed=seed).mean_class_accuracy
    figures = {
        "k": classifier.k,
        "weights": dict(
            sorted(zip(classifier.tags, classifier.weights.tolist(), strict=True), key=lambda item: -item[1])
        ),
        "rows": len(truth),
        "families": len(set(table.families)),
        "auc": auc(truth, votes),
        "auc_interval": family_interval(lambda rows: auc(truth[rows], votes[rows]), table.families, seed),
        "balanced_accuracy": balanced_accuracy(truth, majority),
        "balanced_accuracy_interval": family_interval(
            lambda rows: balanced_accuracy(truth[rows], majority[rows]), table.families, seed
        ),
        "bootstrap_balanced_accuracy": {"mean": float(sets.mean()), "deviation": float(sets.std())},
        "calibration_error": reliability(truth, classifier.probability("overall", votes, table.columns)).error,
    }
    if "pocket" in classifier.curves:
        decision, pocket = classifier.decide(votes), table.columns["pocket"]
        for label, name in enumerate(("displaced", "conserved")):
            figures[f"{name}_share"] = share(decision == label)
            figures[f"{name}_precision"] = share(truth[decision == label] == label)
        figures["pocket_rows"] = int(pocket.sum())
        for curve in ("pocket", "ligand"):
            probability = classifier.probability(curve, votes, table.columns)[pocket]
            figures[f"{curve}_auc"] = auc(truth[pocket], probability)
            figures[f"{curve}_calibration_error"] = reliability(truth[pocket], probability).error
    return figures
