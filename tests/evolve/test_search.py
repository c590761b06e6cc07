import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solvsite.evolve import Histograms, NeighbourIndex, Scaling, Settings, evolve_weights, make_synthetic, measure
from solvsite.evolve.fitness import Fitness
from solvsite.evolve.optimisers import choose_parents, cross, decode_weights, play_tournament
from solvsite.evolve.search import minimise


@pytest.fixture(scope="module")
def g6():
    rows, labels = make_synthetic("G6", 100)
    rows = Scaling.fit(rows).transform(rows)
    return rows[:120], labels[:120], rows[120:], labels[120:]


def test_the_core_needs_only_numpy_and_numba():
    code = (
        "import sys, solvsite.evolve.search, solvsite.evolve.measures, solvsite.evolve.protocols;"
        "print({'sklearn', 'pandas', 'matplotlib', 'scipy.special'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_scaling_fills_medians_and_survives_a_file(tmp_path):
    scaling = Scaling.fit([[0, 7, np.nan], [1, 7, np.nan], [9, np.nan, np.nan]])
    np.savez(tmp_path / "scaling.npz", **vars(scaling))
    restored = Scaling(**np.load(tmp_path / "scaling.npz"))
    np.testing.assert_allclose(restored.transform([[np.nan, 8, 3], [18, 7, np.nan]]), [[2, 1, 1], [19, 1, 1]])


def test_histograms_spread_two_bins_and_no_further():
    histograms = Histograms.fit([[5.6], [1.0]], [0, 1], 2)
    bell = np.exp(-(np.arange(-2, 3) ** 2) / 8)
    np.testing.assert_allclose(histograms.smoothed_counts[0, 0, 7:14], [0, *bell / bell.sum(), 0])
    peak = 1 / bell.sum() + 1e-4
    np.testing.assert_allclose(histograms.scores([[5.6]], [3], "sum"), [[3 * peak, 3e-4]])
    np.testing.assert_allclose(histograms.scores([[5.6]], [3], "nonlinear"), 3 * np.log([[peak, 1e-4]]) + np.log(0.5))


@pytest.mark.parametrize("kind", ["nonlinear", "sum"])
def test_bayes_leave_one_out_equals_refitting(g6, kind):
    rows, labels, weights = g6[0][:40], g6[1][:40], np.array([0, 0, 1, 2, 3, 4.0])
    decisions = [
        Histograms.fit(np.delete(rows, row, 0), np.delete(labels, row), 2).scores(rows[[row]], weights, kind).argmax()
        for row in range(40)
    ]
    result = measure(labels, decisions)
    cost = Fitness(rows, labels, settings=Settings(classifier=kind))([weights], [0])
    assert cost == pytest.approx([20 * (1 - result.accuracy) + 4 / 6 + 10 * result.balance])


@pytest.mark.parametrize("leave_one_out", [False, True])
def test_the_cost_has_four_terms(g6, leave_one_out):
    weights, index = np.array([0, 0, 5, 60, 7, 1.0]), NeighbourIndex(*g6[:2], 2)
    votes, decisions = index.vote_leave_one_out(9, weights) if leave_one_out else index.vote(g6[2], 9, weights)
    labels = g6[1] if leave_one_out else g6[3]
    result, wrong_votes = measure(labels, decisions), votes[np.arange(len(labels)), 1 - labels].mean() / 9
    assert min(result.balance, wrong_votes) > 0
    expected = 20 * (1 - result.accuracy) + 4 / 6 + 2 * wrong_votes + 10 * result.balance
    assert Fitness(*g6[: 2 if leave_one_out else 4])([weights], [9]) == pytest.approx([expected])


def test_a_mask_needs_three_of_five_bits():
    full, half = [1] * 32, [1] + [0] * 31
    bits = np.array([[*full, 1, 0, 1, 0, 1, *full, 1, 0, 0, 0, 1, *half, 1, 1, 1, 1, 1]], np.uint8)
    np.testing.assert_allclose(decode_weights(bits, "real"), [[100, 0, 50]])


def test_integer_genes_cover_zero_to_ten():
    assert set(decode_weights(np.unpackbits(np.arange(256, dtype=np.uint8))[None], "integer")[0]) == set(range(11))


@pytest.mark.parametrize(("crossover", "child"), [("xor", [0, 1, 1, 0]), ("or", [0, 1, 1, 1]), ("and", [0, 0, 0, 1])])
def test_logical_crossovers(crossover, child):
    parents, rng = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], np.uint8), np.random.default_rng(0)
    assert cross(parents, Settings(crossover=crossover, crossover_rate=1), rng)[0].tolist() == child
    assert (cross(parents, Settings(crossover=crossover, crossover_rate=0), rng) == parents).all()


@given(st.integers(0, 999))
def test_one_point_crossover_swaps_one_tail(seed):
    parents = np.array([[0] * 9, [1] * 9], np.uint8)
    first, second = cross(parents, Settings(crossover_rate=1), np.random.default_rng(seed))
    assert np.count_nonzero(np.diff(first)) == 1
    assert (first + second == 1).all()


@given(st.integers(0, 999))
def test_selection_favours_low_costs(seed):
    rng = np.random.default_rng(seed)
    costs = rng.random(50)
    fitness = costs.mean() + 3 * costs.std() - costs
    assert abs(np.bincount(choose_parents(costs, 3, rng), minlength=50) - 50 * fitness / fitness.sum()).max() < 1
    winners = play_tournament(costs, 10, rng)
    assert len(set(winners)) == 25
    assert costs.argmin() in winners


def test_the_values_of_k():
    assert Settings().k_choices(2, 999).tolist() == list(range(3, 102, 2))
    assert Settings().k_choices(3, 999).tolist() == list(range(1, 51))
    assert Settings(min_k=100, max_k=600).k_choices(2, 104).tolist() == [101, 103]
    assert Settings().k_choices(2, 2).tolist() == [2]


@pytest.mark.parametrize("optimiser", ["ga", "ep"])
@pytest.mark.parametrize("genes", ["real", "integer", "binary"])
def test_optimisers_find_a_planted_subset_and_k(optimiser, genes):
    wanted, seen = np.arange(12) % 3 == 1, []

    def cost_of(weights, ks):
        seen.extend(map(tuple, np.column_stack([weights, ks])))
        return ((weights > 0) != wanted).sum(axis=1) + abs(ks - 7) / 4

    result = minimise(cost_of, 12, Settings(optimiser=optimiser, genes=genes, generations=80), np.arange(1, 11))
    assert ((result.weights > 0).tolist(), result.k, result.cost) == (wanted.tolist(), 7, 0)
    assert result.n_evaluations == len(seen) == len(set(seen))
    assert (np.diff([generation.best_cost for generation in result.history]) <= 0).all()


@pytest.mark.parametrize("classifier", ["knn", "nonlinear", "sum"])
def test_the_seed_alone_decides_the_result(g6, classifier):
    settings = Settings(classifier=classifier, population_size=21, generations=8)
    one, threaded, other = (
        evolve_weights(*g6, replace(settings, **change)) for change in ({}, {"n_jobs": 4}, {"seed": 1})
    )
    assert (one.weights.tolist(), one.history) == (threaded.weights.tolist(), threaded.history)
    assert one.history != other.history


def test_progress_can_stop_a_search(g6):
    result = evolve_weights(*g6, progress=lambda generation: generation.number == 2)
    assert [generation.number for generation in result.history] == [0, 1, 2]


@pytest.mark.parametrize(
    "bad",
    [{"optimiser": "pso"}, {"population_size": 1}, {"vote_cost": np.nan}, {"n_jobs": 0}, {"max_k": 3, "min_k": 5}],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Settings(**bad)
