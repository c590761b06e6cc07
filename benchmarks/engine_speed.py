"""The engine's speed on one thread, in CPU time, beside SciPy's cKDTree. `--memory` adds a 20,000 × 100 table."""

import resource
import sys

import numpy as np
from engine_common import load, timed
from scipy.spatial import cKDTree

from solvsite.evolve import EvolvedBayes, EvolvedKNN, NeighbourIndex, Scaling, balanced_partition, make_synthetic
from solvsite.evolve.fitness import Fitness


def tree_votes(train, labels, queries, k):
    return labels[cKDTree(train).query(queries, k)[1]].sum(axis=1)


def fitness_speed(rng) -> None:
    rows, labels = make_synthetic("G6", 2000)
    rows = Scaling.fit(rows).transform(rows)
    train, tune = rows[:2000], rows[2000:]
    fitness = Fitness(train, labels[:2000], tune, labels[2000:])
    weights, ks = rng.uniform(1, 100, (200, 6)), np.full(200, 45)
    fitness(weights[:1], ks[:1])
    ours, plain, weighted = [], [], []
    for _ in range(5):
        ours.append(200 / timed(fitness, weights, ks)[1])
        plain.append(1 / timed(tree_votes, train, labels, tune, 45)[1])
        weighted.append(20 / sum(timed(tree_votes, train * one, labels, tune * one, 45)[1] for one in weights[:20]))
    ours, plain, weighted = np.median([ours, plain, weighted], axis=1)
    print(f"2,000 × 2,000 rows, 6 features all on, k = 45: {ours:.0f} weight sets a second")
    print(
        f"  cKDTree, unweighted: {plain:.0f} ({ours / plain:.1f}×); "
        f"same weights: {weighted:.0f} ({ours / weighted:.1f}×)"
    )
    model, seconds = timed(EvolvedKNN(generations=20, tuning_fraction=0.5, random_state=0).fit, rows, labels)
    rate = model.n_evaluations_ / seconds
    print(f"  inside EvolvedKNN.fit, where masks and k vary: {rate:.0f} ({rate / plain:.1f}×)")


def vote_speed(rng) -> None:
    train, labels, queries = rng.normal(size=(40_000, 10)), rng.integers(2, size=40_000), rng.normal(size=(400, 10))
    index, prepare = timed(NeighbourIndex, train, labels, 2)
    ours = np.median([timed(index.vote, queries, 300)[1] for _ in range(15)])
    tree = cKDTree(train)
    theirs = timed(tree.query, queries, 300)[1]
    print(
        f"400 queries × 40,000 rows × 10 features, k = 300: {ours * 1e3:.1f} ms, "
        f"after {prepare * 1e3:.1f} ms to prepare; "
        f"a prepared cKDTree {theirs * 1e3:.0f} ms ({theirs / ours:.0f}×)"
    )


def default_runs() -> None:
    rows, labels = load("ionosphere")
    train = balanced_partition(labels, 100).train
    EvolvedBayes(generations=0).fit(rows, labels)
    for model in (EvolvedKNN(), EvolvedKNN(optimiser="ep"), EvolvedBayes("nonlinear"), EvolvedBayes("sum")):
        name = repr(model)
        seconds = timed(model.set_params(random_state=0).fit, rows[train], labels[train])[1]
        print(f"Ionosphere, 200 rows, {name}: {seconds:.2f} s for {model.n_evaluations_} evaluations")


def memory(rng) -> None:
    labels = rng.integers(2, size=20_000)
    rows = rng.normal(size=(20_000, 100)) + np.outer(labels, np.arange(100) < 10)
    whole = EvolvedKNN(tuning_fraction=0, population_size=4, generations=1, random_state=0)
    for name, model in (
        ("defaults", EvolvedKNN(random_state=0)),
        ("Bayes", EvolvedBayes(random_state=0)),
        ("leave-one-out, 4 × 1", whole),
    ):
        seconds = timed(model.fit, rows, labels)[1]
        model.predict(rows)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        kept = model.get_support()
        print(
            f"20,000 × 100, {name}: {seconds:.1f} s, peak {peak:.0f} MB; "
            f"kept {kept[:10].sum()} of 10 useful, {kept[10:].sum()} of 90 noise"
        )


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    fitness_speed(generator)
    vote_speed(generator)
    default_runs()
    if "--memory" in sys.argv:
        memory(generator)
