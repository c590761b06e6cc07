import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solvsite.structure import Grid, thin


def distances(points, xyz):
    return np.linalg.norm(points[:, None] - xyz[None], axis=2)


@given(
    seed=st.integers(0, 2**32 - 1),
    count=st.integers(0, 300),
    spread=st.sampled_from([0.0, 3.0, 20.0]),
    # 448 Å is one whole wrap of the default grid, so far clusters fall into the same cells.
    gap=st.sampled_from([0.0, 448.0, 90_000.0]),
    radius=st.sampled_from([0.0, 0.8, 3.5, 12.0, 600.0]),
    cell=st.sampled_from([1.0, 3.5, 9.0]),
)
def test_search_agrees_with_brute_force(seed, count, spread, gap, radius, cell):
    random = np.random.default_rng(seed)
    xyz = random.uniform(-spread, spread, (count, 3)) + gap * random.integers(0, 2, (count, 3))
    points = np.concatenate([xyz[:10], random.uniform(-spread - 15, spread + 15, (20, 3))])
    grid, every = Grid(xyz, cell), distances(points, xyz)
    pairs = grid.neighbours(points, radius)
    assert sorted(zip(pairs.point, pairs.index, strict=True)) == list(zip(*np.nonzero(every <= radius), strict=True))
    assert np.allclose(pairs.distance, every[pairs.point, pairs.index])
    assert np.array_equal(grid.count(points, radius), (every <= radius).sum(axis=1))
    assert np.array_equal(grid.any_within(points, radius), (every <= radius).any(axis=1))


@pytest.mark.parametrize(("x", "found"), [(3.5, 1), (3.5001, 0)])
def test_the_radius_itself_is_inside(x, found):
    assert Grid(np.zeros((1, 3))).count(np.array([[x, 0, 0]]), 3.5).tolist() == [found]


def test_reductions_with_points_that_have_no_neighbours():
    xyz = np.array([[0, 0, 0], [2, 0, 0], [50, 0, 0]])
    pairs = Grid(xyz).neighbours(np.array([[-9, 0, 0], [1.5, 0, 0], [25, 0, 0], [51, 0, 0], [99, 0, 0]]), 3)
    assert pairs.nearest().tolist() == [-1, 1, -1, 2, -1]
    assert pairs.sum(pairs.distance).tolist() == [0, 2, 0, 1, 0]
    assert pairs.min(pairs.distance, 9).tolist() == [9, 0.5, 9, 1, 9]
    assert pairs.where(pairs.index != 1).nearest().tolist() == [-1, 0, -1, 2, -1]


@given(st.integers(0, 2**32 - 1), st.integers(0, 200))
def test_thinning_is_greedy_by_priority(seed, count):
    random = np.random.default_rng(seed)
    xyz, priority = random.uniform(0, 10, (count, 3)), random.integers(0, 20, count)
    kept = []
    for row in sorted(range(count), key=lambda row: -priority[row]):
        if (distances(xyz[[row]], xyz[kept]) > 2).all():
            kept.append(row)
    assert thin(xyz, 2.0, priority).tolist() == kept
