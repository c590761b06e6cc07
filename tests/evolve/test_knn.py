from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from solvsite.evolve.knn import NeighbourIndex, classify, count_votes


def brute_force(distances, labels, n_classes, k):
    """Votes and decision for one query from its exact distances, in rational arithmetic."""
    kth = np.sort(distances)[k - 1]
    inside = np.bincount(labels[distances < kth], minlength=n_classes).tolist()
    tied = np.bincount(labels[distances == kth], minlength=n_classes).tolist()
    votes = [sure + Fraction(k - sum(inside), sum(tied)) * some for sure, some in zip(inside, tied, strict=True)]
    leaders = [label for label in range(n_classes) if votes[label] == max(votes)]
    return [float(vote) for vote in votes], min(leaders, key=lambda label: distances[labels == label].min())


def assert_matches(result, distances, labels, n_classes, k):
    expected = [brute_force(row, labels, n_classes, k) for row in distances]
    assert result.votes.tolist() == [votes for votes, _ in expected]
    assert result.decisions.tolist() == [decision for _, decision in expected]


def squared_distances(queries, train):
    return ((queries[:, None] - train) ** 2).sum(axis=2)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.integers(1, 900),
    n_features=st.integers(1, 9),
    levels=st.sampled_from([1, 2, 3, 8, 1000]),
    n_classes=st.integers(1, 5),
    k_share=st.floats(0, 1),
)
def test_agrees_with_whole_number_arithmetic_after_scaling(seed, n_rows, n_features, levels, n_classes, k_share):
    rng = np.random.default_rng(seed)
    train, queries = rng.integers(levels, size=(n_rows, n_features)), rng.integers(levels, size=(21, n_features))
    labels, weights = rng.integers(n_classes, size=n_rows), rng.integers(4, size=n_features)
    k = max(1, int(k_share**3 * n_rows))
    # Sevenths are inexact, so equal distances come out a few bits apart.
    result = NeighbourIndex(1 + train * 9 / 7, labels, n_classes).vote(1 + queries * 9 / 7, k, weights * 0.3)
    assert_matches(result, squared_distances(queries * weights, train * weights), labels, n_classes, k)


@pytest.mark.parametrize(("n_rows", "k"), [(2000, 45), (20_000, 600), (5000, 1), (300, 300)])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_agrees_with_float64_where_float32_would_not(n_rows, k, offset):
    rng = np.random.default_rng(0)
    train, queries = (rng.lognormal(size=(rows, 6)) + offset for rows in (n_rows, 70))
    labels = rng.integers(3, size=n_rows)
    assert_matches(classify(train, labels, 3, queries, k), squared_distances(queries, train), labels, 3, k)


@given(seed=st.integers(0, 10**6), n_rows=st.integers(2, 300), levels=st.sampled_from([2, 50]), k=st.integers(1, 30))
def test_leave_one_out_drops_the_row_but_not_its_duplicates(seed, n_rows, levels, k):
    rng = np.random.default_rng(seed)
    train, labels, k = rng.integers(levels, size=(n_rows, 3)), rng.integers(3, size=n_rows), min(k, n_rows - 1)
    distances = squared_distances(train, train) + np.diag(np.full(n_rows, np.inf))
    assert_matches(NeighbourIndex(train, labels, 3).vote_leave_one_out(k), distances, labels, 3, k)


def test_a_tie_is_shared_and_a_near_tie_is_not():
    assert count_votes([[0], [-1], [1]], [0, 0, 1], 2, [[0]], 2).tolist() == [[1.5, 0.5]]
    assert count_votes([[0], [-1], [1 - 1e-8]], [0, 0, 1], 2, [[0]], 2).tolist() == [[1, 1]]


def test_a_drawn_vote_goes_to_the_nearest_of_the_leaders():
    assert classify([[0], [5], [4], [2], [3]], [0, 1, 2, 2, 1], 3, [[0], [9]], 5).decisions.tolist() == [2, 1]


def test_neither_row_order_nor_other_queries_matter():
    rng = np.random.default_rng(1)
    train, labels, queries = rng.integers(2, size=(267, 22)), rng.integers(2, size=267), rng.integers(2, size=(40, 22))
    order = rng.permutation(267)
    singly = [count_votes(train[order], labels[order], 2, [query], 9)[0] for query in queries]
    np.testing.assert_array_equal(count_votes(train, labels, 2, queries, 9), singly)


def test_no_queries_give_no_votes():
    assert count_votes([[0.0]], [0], 2, np.empty((0, 1)), 1).shape == (0, 2)


@pytest.mark.parametrize(
    ("labels", "queries", "k", "message"),
    [
        ([0, 1], [[0]], 3, "k must be"),
        ([0, 1], [[0]], 0, "k must be"),
        ([0, 2], [[0]], 1, "labels must be"),
        ([0], [[0]], 1, "one label"),
        ([0, 1], [[np.nan]], 1, "missing"),
        ([0, 1], [[0, 0]], 1, "shape"),
    ],
)
def test_bad_arguments_never_reach_the_kernel(labels, queries, k, message):
    with pytest.raises(ValueError, match=message):
        count_votes([[0], [1]], labels, 2, queries, k)
