"""Accuracy and speed of the conservation models, beside Consolv, the B-factor alone and gradient boosting.

SOLVSITE_DATA=FOLDER python benchmarks/conservation.py [dev] [speed] [boosting] [pockets]

The last two read `water.db` in the working folder, which `solvsite db build solvsite` makes.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scoring import DATA, entry, milliseconds_each, run_parts, score
from sklearn.ensemble import HistGradientBoostingClassifier

from solvsite.classify.calibration import fit_curve
from solvsite.classify.classifier import INTERCEPT, VOTE, to_bytes
from solvsite.classify.fitting import family_folds
from solvsite.classify.library import load_bundled
from solvsite.classify.scores import auc, balanced_accuracy, family_interval, reliability
from solvsite.classify.tasks import read_questions
from solvsite.features.ligand import LIGAND_REACH

LABELS = pd.read_csv(DATA / "benchmarks" / "conservation" / "dev_labels.csv", dtype={"unbound": str})
STRUCTURES = [entry(name) for name in sorted(set(LABELS.unbound))]


@cache
def waters():
    return read_questions(Path("water.db"), "conservation", "all")["water"]


def dev():
    for model in ("default", "thesis"):
        figures = score("conservation", STRUCTURES, "--no-sites", "--model", model)
        print(model, figures.pop("solvsite"))
    print(figures)


def speed():
    for model in ("default", "thesis"):
        print(f"{model}: {milliseconds_each(STRUCTURES, model=model, sites=False):.1f} ms per structure without sites")


def boosting():
    table, tags = waters()
    train = table[table.columns["split"] == "train"]
    test = table[(table.columns["split"] == "dev") & (table.columns["pair_kind"] == "ligand")]
    trees = HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=200, max_leaf_nodes=16, min_samples_leaf=200, max_features=0.3, random_state=0
    ).fit(train.matrix(tags), train.labels)
    boosted = trees.predict_proba(test.matrix(tags))[:, 1]
    knn = load_bundled("default", "conservation").classifiers["water"]
    votes = knn.votes(test.columns)
    print(f"{len(votes):,} waters of the dev ligand pairs, {len(tags)} features")
    for name, values, middle in (("kNN", votes, knn.k / 2), ("boosting", boosted, train.labels.mean())):
        balanced = balanced_accuracy(test.labels, values > middle)
        print(f"  {name}: AUC {auc(test.labels, values):.3f}, balanced accuracy {balanced:.3f}")


def pockets():
    """Ten folds by family over all ligand pairs. The kNN's rows and both curves are refitted without each fold."""
    table, bundled = waters().table, load_bundled("default", "conservation").classifiers["water"]
    random = np.random.default_rng(0)
    fold = family_folds(table.families, random, 10)
    near = table[table.columns["LIGD"] < LIGAND_REACH]
    near_fold, pocket, truth = fold[table.columns["LIGD"] < LIGAND_REACH], near.columns["pocket"], near.labels
    scaled = to_bytes(bundled.scaling.transform(table.matrix(bundled.tags)))
    votes = np.zeros(len(truth), int)
    for number in range(10):
        others = random.permutation(np.flatnonzero(fold != number))
        displaced = others[~table.labels[others]]
        rows = np.concatenate([displaced, others[table.labels[others]][: len(displaced)]])
        knn = replace(bundled, rows=scaled[rows], labels=table.labels[rows].astype(np.uint8))
        votes[near_fold == number] = knn.votes(near[near_fold == number].columns)

    print(
        f"{pocket.sum():,} pocket waters of {len(set(near.families[pocket]))} families; {truth[pocket].mean():.0%} stay"
    )
    for curve, fitted_on, name, baseline in (
        ("pocket", pocket, "B-factor z-score", -near.columns["BZ"]),
        ("ligand", np.ones_like(pocket), "distance to the ligand", near.columns["LIGD"]),
    ):
        tags, probability = (
            tuple(tag for tag in bundled.curves[curve] if tag not in (INTERCEPT, VOTE)),
            np.zeros(len(truth)),
        )
        for number in range(10):
            fit, test = fitted_on & (near_fold != number), near_fold == number
            refitted = replace(
                bundled, curves={curve: fit_curve(truth[fit], votes[fit], bundled.k, near[fit].columns, tags)}
            )
            probability[test] = refitted.probability(curve, votes[test], near[test].columns)
        _compare(curve, name, truth[pocket], probability[pocket], baseline[pocket], near.families[pocket])


def _compare(curve, name, truth, ours, baseline, families):
    low, high = family_interval(lambda rows: auc(truth[rows], ours[rows]) - auc(truth[rows], baseline[rows]), families)
    print(
        f"  {curve}: AUC {auc(truth, ours):.4f}, calibration error {reliability(truth, ours).error:.3f}; "
        f"{name}: {auc(truth, baseline):.4f}; 95% of the gain: {low:.3f} to {high:.3f}"
    )


if __name__ == "__main__":
    run_parts([dev, speed, boosting, pockets])
