import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from solvsite import evolve
from solvsite.evolve.protocols import tuning_split
from solvsite.evolve.synthetic import SETS


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=40))
def test_measures_agree_with_scikit_learn(pairs):
    labels, decisions = np.transpose(pairs)
    result = evolve.measure(labels, decisions, 4)
    assert result.accuracy == pytest.approx(metrics.accuracy_score(labels, decisions))
    assert result.mean_class_accuracy == pytest.approx(metrics.balanced_accuracy_score(labels, decisions))
    assert result.matthews == pytest.approx(metrics.matthews_corrcoef(labels, decisions))
    precision = metrics.precision_score(labels, decisions, labels=range(4), average=None, zero_division=np.nan)
    np.testing.assert_allclose(result.precision, precision)


def test_bootstrap_spread_is_binomial_for_rows_and_wider_for_groups():
    labels, decisions = np.zeros(1000, int), (np.arange(1000) >= 800).astype(int)
    rows = evolve.bootstrap(labels, decisions, 400, size=100).accuracy
    assert (rows.mean(), rows.std()) == pytest.approx((0.8, 0.04), abs=0.005)
    groups = evolve.bootstrap(labels, decisions, 400, groups=np.arange(1000) // 100).accuracy
    assert groups.std() == pytest.approx(np.sqrt(0.16 / 10), abs=0.015)


def test_the_reject_curve_counts_votes_at_the_threshold():
    votes = np.array([[3, 2], [1, 4], [4, 1], [3.5, 1.5]])
    curve = evolve.reject_curve([1, 1, 0, 0], votes)
    assert curve.min_votes.tolist() == [3, 4, 5]
    assert curve.share_decided.tolist() == [1, 0.5, 0]
    np.testing.assert_array_equal(curve.accuracy, [0.75, 1, np.nan])
    assert evolve.decide_or_reject(votes, 4).tolist() == [-1, 1, 0, -1]


def test_each_run_counts_equally_in_the_weight_summary():
    summary = evolve.summarise_weights([[100, 0], [1, 1]])
    assert (summary.mean.tolist(), summary.share_kept.tolist()) == ([0.75, 0.25], [1, 0.5])


def test_a_balanced_partition_uses_every_row_once():
    labels = np.repeat([0, 1], [8, 20])
    parts = evolve.balanced_partition(labels, 4, 3)
    assert [np.bincount(labels[part]).tolist() for part in parts] == [[4, 4], [3, 3], [1, 13]]
    assert sorted(np.concatenate(parts)) == list(range(28))
    with pytest.raises(ValueError, match="smallest class has 8"):
        evolve.balanced_partition(labels, 5, 4)


@given(st.integers(0, 999), st.floats(0.05, 0.95))
def test_no_split_divides_a_group(seed, fraction):
    rng = np.random.default_rng(seed)
    labels, groups = rng.integers(3, size=90), rng.integers(12, size=90)
    splits = [evolve.hold_out(labels, fraction, seed, groups), tuning_split(labels, None, rng, groups)]
    for kept, held in splits + evolve.folds(labels, 4, seed, groups):
        assert len(kept)
        assert len(held)
        assert sorted([*kept, *held]) == list(range(90))
        assert not set(groups[kept]) & set(groups[held])


def test_a_large_table_is_sampled_without_losing_its_rare_class():
    labels = np.repeat([0, 1], [50_000, 40])
    train, tune = tuning_split(labels, None, np.random.default_rng(0))
    assert [np.bincount(labels[part]).tolist() for part in (train, tune)] == [[2998, 20], [999, 20]]
    assert not set(train) & set(tune)


@pytest.mark.parametrize("name", SETS)
def test_synthetic_classes_differ_as_specified(name):
    gaps = {
        "G10.1": [5] * 10,
        "G10.2": [3] * 10,
        "G5": [5, 4, 3, 2, 1],
        "G6": [5, 4, 3, 2, 1, 0],
        "M6": [2, 1, 2, 1, 2, 2],
    }
    rows, labels = evolve.make_synthetic(name, 20_000)
    np.testing.assert_allclose(
        rows[labels == 1].mean(axis=0) - rows[labels == 0].mean(axis=0), gaps.get(name, 2), atol=0.2
    )
