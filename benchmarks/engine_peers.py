"""The engine beside other selectors on ionosphere, on one thread. Needs `pip install sklearn-genetic-opt mlxtend`."""

import contextlib
import io
import random
import time
import warnings

import numpy as np
from engine_common import load, timed
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn_genetic import GAFeatureSelectionCV
from sklearn_genetic.callbacks.base import BaseCallback
from threadpoolctl import threadpool_limits

from solvsite.evolve import SFFS, EvolvedKNN, Scaling, Settings, balanced_partition, evolve_weights, hold_out

K, SECONDS, PARTITIONS = 3, 2.0, 10


class Deadline(BaseCallback):
    def __init__(self) -> None:
        self.end = time.process_time() + SECONDS

    def passed(self, *_) -> bool:
        return time.process_time() > self.end

    def on_step(self, record=None, logbook=None, estimator=None) -> bool:
        return self.passed()


def genetic_opt(rows, labels, seed, cv, generations, callbacks=None):
    """sklearn-genetic-opt's mask, and how many subsets it scored. It seeds only through the global generators."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    scored = []

    def accuracy(model, rows, labels):
        scored.append(1)
        return np.mean(model.predict(rows) == labels)

    search = GAFeatureSelectionCV(
        KNeighborsClassifier(K), cv=cv, scoring=accuracy, generations=generations, verbose=False
    )
    return search.fit(rows, labels, callbacks=callbacks).support_, len(scored)


def same_evaluations(rows, labels) -> None:
    """On/off genes, the same k, and accuracy on the same tuning rows."""
    rows = Scaling.fit(rows).transform(rows)
    train, tune = hold_out(labels, 0.5)
    (_, n_theirs), theirs = timed(genetic_opt, rows, labels, 0, [(train, tune)], 40)
    settings = Settings(genes="binary", min_k=K, max_k=K, feature_cost=0, vote_cost=0, balance_cost=0)
    arrays = (rows[train], labels[train], rows[tune], labels[tune])
    runs = [timed(evolve_weights, *arrays, settings, lambda step: step.n_evaluations >= n_theirs) for _ in range(5)]
    n_ours, ours = runs[0][0].n_evaluations, np.median([seconds for _, seconds in runs])
    print(f"{len(train)} × {len(tune)} rows, 34 features, k = {K}; evaluations a second:")
    print(f"  sklearn-genetic-opt {n_theirs / theirs:.0f} ({n_theirs} in {theirs:.2f} s)")
    print(f"  solvsite {n_ours / ours:.0f} ({n_ours} in {ours:.3f} s): {n_ours / ours / (n_theirs / theirs):.0f}×")


def knn_on(project, rows, labels):
    model = KNeighborsClassifier(K).fit(project(rows), labels)
    return lambda test: model.predict(project(test)), project(rows).shape[1]


def engine(model, rows, labels, progress=None):
    model.fit(rows, labels, progress=progress)
    return model.predict, model.get_support().sum()


def with_genetic_opt(rows, labels, seed):
    mask, _ = genetic_opt(rows, labels, seed, 3, 10_000, [Deadline()])
    return knn_on(lambda some: some[:, mask], rows, labels)


def with_mlxtend(rows, labels, seed):
    deadline = Deadline()

    def accuracy(model, rows, labels):
        if deadline.passed():
            raise KeyboardInterrupt  # mlxtend's way to stop early and keep what it has.
        return np.mean(model.predict(rows) == labels)

    search = SequentialFeatureSelector(KNeighborsClassifier(K), "best", floating=True, scoring=accuracy, cv=3)
    with contextlib.redirect_stderr(io.StringIO()):
        search.fit(rows, labels)
    best = max(search.subsets_.values(), key=lambda subset: subset["avg_score"])
    return knn_on(lambda some: some[:, list(best["feature_idx"])], rows, labels)


CONTESTANTS = {
    "solvsite EvolvedKNN": lambda rows, labels, seed: engine(
        EvolvedKNN(random_state=seed), rows, labels, Deadline().passed
    ),
    "the same, `feature_cost=0`": lambda rows, labels, seed: engine(
        EvolvedKNN(feature_cost=0, random_state=seed), rows, labels, Deadline().passed
    ),
    "solvsite SFFS": lambda rows, labels, seed: engine(SFFS(random_state=seed), rows, labels),
    "sklearn-genetic-opt": with_genetic_opt,
    "mlxtend SFFS": with_mlxtend,
    "scikit-learn NCA": lambda rows, labels, seed: knn_on(
        NeighborhoodComponentsAnalysis(random_state=seed).fit(rows, labels).transform, rows, labels
    ),
    "kNN on all features": lambda rows, labels, seed: knn_on(lambda some: some, rows, labels),
}


def same_time(rows, labels) -> None:
    print(f"\nAt most {SECONDS:g} CPU seconds each, on {PARTITIONS} partitions of 200 training and 151 test rows:")
    print("| Method | Test accuracy ± SD | Features | Seconds |\n|---|---|---|---|")
    for name, contestant in CONTESTANTS.items():
        results = []
        for seed in range(PARTITIONS):
            train, _, test = balanced_partition(labels, 100, seed=seed)
            scaled = Scaling.fit(rows[train]).transform(rows)
            with contextlib.redirect_stdout(io.StringIO()):
                (predict, n_features), seconds = timed(contestant, scaled[train], labels[train], seed)
            results.append((100 * np.mean(predict(scaled[test]) == labels[test]), n_features, seconds))
        (accuracy, n_features, seconds), spread = np.mean(results, axis=0), np.std(results, axis=0, ddof=1)[0]
        print(f"| {name} | {accuracy:.1f} ± {spread:.1f} | {n_features:.1f} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        same_evaluations(*load("ionosphere"))
        same_time(*load("ionosphere"))
