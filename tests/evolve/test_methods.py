"""Each method on a problem whose answer is known."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from solvsite import evolve
from solvsite.evolve.intervals import cut, least_correlated_first
from solvsite.evolve.neat import Genomes, Network, _in_blocks, _log_losses
from solvsite.evolve.wrappers import floating_search


def test_g6_loses_its_noise_feature():
    kept = [
        evolve.EvolvedKNN(population_size=60, generations=40, random_state=seed)
        .fit(*evolve.make_synthetic("G6", 200, seed))
        .get_support()
        for seed in range(10)
    ]
    assert np.sum(kept, axis=0)[0] == 10
    assert np.sum(kept, axis=0)[5] <= 2


@pytest.mark.parametrize(
    "selector",
    [
        evolve.EvolvedBayes(),
        evolve.GeneticSelector(),
        evolve.GeneticSelector(LogisticRegression(), scoring="roc_auc", cv=2, population_size=12, generations=6),
        evolve.SFFS(),
        evolve.MeanSubstitution(LogisticRegression()),
    ],
    ids=repr,
)
def test_two_useful_features_among_noise(selector):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    rows = rng.normal(size=(600, 6)) + np.outer(labels, [0, 3, 0, 0, 3, 0])
    kept = selector.set_params(random_state=0).fit(rows, labels).get_support()
    assert kept[[1, 4]].all()
    assert kept.sum() <= 3


def test_rejecting_close_votes_raises_accuracy():
    rows, labels = evolve.make_synthetic("N5", 500)
    model = evolve.PlainKNN(15).fit(rows[:500], labels[:500])
    calls = model.predict_or_reject(rows[500:], 13)
    assert 0.2 < calls.mask.mean() < 0.8
    assert (calls == labels[500:]).mean() > model.score(rows[500:], labels[500:]) + 0.03


def test_probabilities_follow_a_drawn_vote():
    model = evolve.PlainKNN(2).fit([[0], [1]], ["a", "b"])
    assert model.predict([[0.9], [0.1]]).tolist() == ["b", "a"]
    assert model.predict_proba([[0.9], [0.1]]).argmax(axis=1).tolist() == [1, 0]


def test_floating_drops_the_feature_that_was_best_alone():
    scores = {(0,): 0.7, (0, 1): 0.75, (0, 1, 2): 0.8, (1, 2): 0.9}
    best = floating_search(lambda subsets: [scores.get(tuple(sorted(one)), 0.5) for one in subsets], 4, 4, 10)
    assert best[1] == (0.7, {0})
    assert best[2] == (0.9, {1, 2})


def test_selection_inside_the_folds_finds_nothing_in_noise():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(60, 150)), np.arange(60) % 2
    selector = evolve.SFFS(max_features=3, random_state=0)
    during_selection = max(selector.fit(rows, labels).path_.values())
    assert evolve.judge_selector(selector, rows, labels, n_folds=5)["1-NN"] < 0.6 < 0.7 < during_selection


def test_neat_grows_hidden_nodes_for_xor_and_needs_them():
    rows = np.random.default_rng(0).normal(size=(600, 2))
    labels = rows.prod(axis=1) > 0
    grown, flat = (
        evolve.NEATClassifier(add_node_rate=rate, random_state=0).fit(rows[:300], labels[:300]) for rate in (0.05, 0)
    )
    assert grown.n_hidden_ > 0 == flat.n_hidden_
    assert grown.score(rows[300:], labels[300:]) > 0.8 > flat.score(rows[300:], labels[300:])


def test_the_compiled_loss_is_that_of_the_networks():
    rng = np.random.default_rng(0)
    rows, labels, genomes = rng.normal(size=(301, 4)), rng.integers(3, size=301), Genomes(6, 4, 3, rng)
    for _ in range(15):
        genomes.mutate(0, 0.5, 0.9)
    sources, targets, weights = genomes.expressed()
    blocks, truth = _in_blocks(np.column_stack([rows, np.ones(301)])), _in_blocks(np.eye(3)[labels])
    outputs = np.array([Network(3, sources, targets, one).outputs(rows) for one in weights])
    expected = (np.log(np.exp(outputs).sum(axis=2)) - outputs[:, np.arange(301), labels]).sum(axis=1)
    np.testing.assert_allclose(
        _log_losses(blocks, truth, sources, targets, weights, len(genomes.depths)), expected, rtol=1e-4
    )


def test_neat_elimination_keeps_the_led_segments():
    network = evolve.NEATClassifier(population_size=80, generations=70)
    kept = evolve.MeanSubstitution(network, random_state=0).fit(*evolve.make_led(2400, 6)).get_support()
    assert kept[:7].sum() >= 6
    assert not kept[7:].any()


def test_both_ways_of_cutting():
    values = np.array([0, 1, 2, 3, 12.0])
    assert cut(values, 4, "width").tolist() == [3, 6, 9]
    assert cut(values, 4, "probability").tolist() == [1, 2, 3]
    assert cut(np.array([0, 1, 1, 1, 1, 1.0]), 4, "probability").tolist() == [0]


def test_the_least_correlated_feature_is_visited_first():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    assert least_correlated_first(np.column_stack([a, b, -a]))[0] == 1


@pytest.mark.parametrize("cutting", ["width", "probability"])
def test_intervals_keep_the_range_that_marks_a_class(cutting):
    rows = np.column_stack(
        [np.r_[np.linspace(0, 7, 150), np.linspace(8, 10, 50)], np.random.default_rng(0).random(200)]
    )
    labels = rows[:, 0] > 7.5
    model = evolve.IntervalSVM(cutting, remove_ties=True, random_state=0).fit(rows, labels)
    assert model.get_support().tolist() == [True, False]
    assert model.intervals_[0] == [(pytest.approx(7.4, abs=0.2), 10)]
    assert model.predict([[9, 0.5], [6.5, 0.5]]).tolist() == [True, False]


def test_the_guide_runs(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs" / "engine.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", guide, re.DOTALL):
        exec(block, names)
    assert names["model"].score(names["X_test"], names["y_test"]) > 0.85
