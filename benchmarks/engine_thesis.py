"""Rerun the thesis's table of test accuracies: 5 runs on each of 10 partitions. About five CPU minutes."""

import argparse

import numpy as np
import pandas as pd
from engine_common import load

from solvsite.evolve import EvolvedBayes, EvolvedKNN, HistogramBayes, balanced_partition, hold_out, run_trials

METHODS = {
    "Naive Bayes": HistogramBayes(),
    "GA/kNN": EvolvedKNN(),
    "EP/kNN": EvolvedKNN(optimiser="ep"),
    "Nonlinear": EvolvedBayes("nonlinear"),
    "Sum": EvolvedBayes("sum"),
}
# Raymer (2000), tables 3.6, 4.4 and 4.6: accuracy in percent, and features kept.
PUBLISHED = {
    "hepatitis": ["65.7 (19)", "69.6 (8.1)", "73.1 (8.9)", "79.4 (6.5)", "79.4 (8.2)"],
    "hepatitis-proportional": [None, None, None, "", ""],
    "wine": ["94.7 (13)", "94.8 (6.0)", "93.2 (6.2)", "91.3 (4.5)", "92.3 (7.6)"],
    "ionosphere": ["90.1 (34)", "91.9 (8.5)", "92.3 (13.5)", "87.5 (8.5)", "84.2 (11.2)"],
    "thyroid": ["", "98.4 (3)", "", "97.2 (2.7)", "97.4 (4.2)"],
    "thyroid-ranks": [None, None, None, "", ""],
    "appendicitis": ["", "90.6 (2)", "", "67.0 (2.6)", "74.2 (2.2)"],
}
BEST_OF_RUNS = {("thyroid", "GA/kNN"), ("thyroid", "EP/kNN"), ("appendicitis", "GA/kNN"), ("appendicitis", "EP/kNN")}


def problem(name: str, n_partitions: int):
    """Rows, labels and (training, test) pairs. Every table is small enough for leave-one-out tuning."""
    seeds = range(n_partitions)
    if name.startswith("thyroid"):
        (rows, labels), (test_rows, test_labels) = load("thyroid_train"), load("thyroid_test")
        ill, test = np.concatenate([labels, test_labels]) < 2, len(rows) + np.arange(len(test_rows))
        trains = [balanced_partition(ill[: len(rows)], (labels < 2).sum(), seed=seed).train for seed in seeds]
        both = np.vstack([rows, test_rows])
        if name == "thyroid-ranks":  # Each value becomes its rank in the training file.
            both = np.column_stack([np.searchsorted(np.sort(a), b) for a, b in zip(rows.T, both.T, strict=True)])
        return both, ill, [(train, test) for train in trains]
    rows, labels = load(name.removesuffix("-proportional"))
    if name in ("wine", "ionosphere"):
        parts = [balanced_partition(labels, 40 if name == "wine" else 100, seed=seed) for seed in seeds]
        return rows, labels, [(part.train, part.test) for part in parts]
    if name == "hepatitis":  # The thesis's accuracies per class imply a test set of 12 deaths and 23 survivors.
        deaths, survivors = np.flatnonzero(labels == 0), np.flatnonzero(labels == 1)
        rngs = map(np.random.default_rng, seeds)
        tests = [np.r_[rng.choice(deaths, 12, replace=False), rng.choice(survivors, 23, replace=False)] for rng in rngs]
        return rows, labels, [(np.setdiff1d(np.arange(len(rows)), test), test) for test in tests]
    return rows, labels, [hold_out(labels, 0.5 if name == "appendicitis" else 35 / 155, seed) for seed in seeds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(PUBLISHED))
    parser.add_argument("--partitions", type=int, default=10)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    print("| Table | Method | Accuracy ± SD (features) | Range | Mean class accuracy | Thesis |\n" + "|---" * 6 + "|")
    for name in arguments.tables:
        rows, labels, partitions = problem(name, arguments.partitions)
        for (method, estimator), published in zip(METHODS.items(), PUBLISHED[name], strict=True):
            if published is None:
                continue
            results = pd.DataFrame(
                {
                    "partition": trial.partition,
                    "cost": getattr(trial.model, "cost_", 0),
                    "accuracy": 100 * trial.measures.accuracy,
                    "by_class": 100 * trial.measures.mean_class_accuracy,
                    "features": np.count_nonzero(trial.model.weights_),
                }
                for trial in run_trials(estimator, rows, labels, partitions, arguments.runs)
            )
            if (name, method) in BEST_OF_RUNS:  # Best by tuning cost; the test rows choose nothing.
                results = results.loc[results.groupby("partition")["cost"].idxmin()]
            accuracy = results["accuracy"]
            print(
                f"| {name} | {method} | {accuracy.mean():.1f} ± {accuracy.std():.1f} "
                f"({results['features'].mean():.1f}) "
                f"| {accuracy.min():.1f}–{accuracy.max():.1f} | {results['by_class'].mean():.1f} | {published} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
