"""The one neighbour search: a cell list over fixed points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from solvsite.compiling import ensure_cache

ensure_cache()

# Columns of cells wrap around in x and y, so far-flung coordinates cost no memory.
WRAP = 128
MAX_LAYERS = 256
NO_LIMIT = 2**62


@dataclass(frozen=True)
class Neighbours:
    """Pairs of a query point and a neighbour. Those of point `i` are `start[i]:start[i + 1]`, in no set order."""

    start: np.ndarray
    index: np.ndarray  # the neighbour's row
    distance: np.ndarray  # Å

    @cached_property
    def point(self) -> np.ndarray:
        """The query point of each pair."""
        return np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))

    def where(self, keep: np.ndarray) -> "Neighbours":
        kept = np.flatnonzero(keep)
        return Neighbours(np.searchsorted(kept, self.start), self.index[kept], self.distance[kept])

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Per point, the sum of a value given per pair. A mask gives a count."""
        return self._reduce(np.add, values, 0.0)

    def min(self, values: np.ndarray, default: float) -> np.ndarray:
        """Per point, the least of a value given per pair, or `default` without neighbours."""
        return self._reduce(np.minimum, values, default)

    def nearest(self) -> np.ndarray:
        """Per point, the row of the nearest neighbour, or -1."""
        closest = np.flatnonzero(self.distance == self.min(self.distance, 0.0)[self.point])
        rows = np.full(len(self.start) - 1, -1)
        rows[self.point[closest]] = self.index[closest]
        return rows

    def _reduce(self, operation: np.ufunc, values: np.ndarray, default: float) -> np.ndarray:
        filled = np.diff(self.start) > 0
        result = np.full((len(filled), *values.shape[1:]), default, np.float64)
        result[filled] = operation.reduceat(values, self.start[:-1][filled], dtype=np.float64)
        return result


class Grid:
    """Finds the points of `xyz` near any others. Searches are fastest with a radius of one to two cells."""

    def __init__(self, xyz: np.ndarray, cell: float = 3.5) -> None:
        self.xyz = _as_points(xyz)
        by_axis = np.ascontiguousarray(self.xyz.T)
        self._origin = by_axis.min(axis=1) if len(xyz) else np.zeros(3)
        extent = by_axis.max(axis=1) - self._origin if len(xyz) else np.zeros(3)
        self._scale = 1 / np.array([cell, cell, max(cell / 2, extent[2] / MAX_LAYERS)])
        self._shape = (extent * self._scale).astype(np.int64) + 1
        self._first, self._order = _sort_into_cells(self.xyz, self._origin, self._scale, self._shape)
        self._sorted = self.xyz.take(self._order, axis=0)

    def neighbours(self, points: np.ndarray, radius: float) -> Neighbours:
        """Every pair no farther apart than `radius`."""
        capacity = int(len(points) * (2 + 0.2 * radius**3))
        start, index, squared = self._search(points, radius, NO_LIMIT, capacity)
        if start[-1] > capacity:
            start, index, squared = self._search(points, radius, NO_LIMIT, start[-1])
        return Neighbours(start, index[: start[-1]], np.sqrt(squared[: start[-1]]))

    def count(self, points: np.ndarray, radius: float) -> np.ndarray:
        return np.diff(self._search(points, radius, NO_LIMIT, 0)[0])

    def any_within(self, points: np.ndarray, radius: float) -> np.ndarray:
        return np.diff(self._search(points, radius, 1, 0)[0]) > 0

    def _search(self, points: np.ndarray, radius: float, enough: int, capacity: int) -> tuple[np.ndarray, ...]:
        start = np.zeros(len(points) + 1, np.int64)
        index, squared = np.empty(capacity + 1, np.int64), np.empty(capacity + 1)
        cells = (self._sorted, self._order, self._first, self._origin, self._scale, self._shape)
        _scan(*cells, _as_points(points), float(radius), enough, start, index, squared)
        return start, index, squared


def thin(xyz: np.ndarray, radius: float, priority: np.ndarray | None = None) -> np.ndarray:
    """Rows of points kept more than `radius` apart, by falling `priority` or else in order."""
    order = np.arange(len(xyz)) if priority is None else np.argsort(-priority, kind="stable")
    return keep_unopposed(order, Grid(xyz, 2 * radius).neighbours(xyz, radius))


def keep_unopposed(order: np.ndarray, rivals: Neighbours) -> np.ndarray:
    """Visit points in `order`; each one kept rules out its `rivals`."""
    kept = np.zeros(len(order), np.bool_)
    _mark_unopposed(order, rivals.start, rivals.index, np.zeros_like(kept), kept)
    return order[kept]


def _as_points(xyz: np.ndarray) -> np.ndarray:
    # One array type, so that each kernel compiles once.
    return np.require(xyz, np.float64, ["C", "W"]).reshape(-1, 3)


def _sort_into_cells(
    xyz: np.ndarray, origin: np.ndarray, scale: np.ndarray, shape: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    first = np.zeros(min(shape[0], WRAP) * min(shape[1], WRAP) * shape[2] + 2, np.int32)
    order = np.empty(len(xyz), np.int64)
    _counting_sort(xyz, origin, scale, shape, np.empty_like(order), first, order)
    return first, order


@njit(cache=True, nogil=True)
def _counting_sort(
    xyz: np.ndarray,
    origin: np.ndarray,
    scale: np.ndarray,
    shape: np.ndarray,
    cell: np.ndarray,
    first: np.ndarray,
    order: np.ndarray,
) -> None:
    rows = min(shape[1], WRAP)
    for i in range(len(xyz)):
        x = int((xyz[i, 0] - origin[0]) * scale[0]) % WRAP
        y = int((xyz[i, 1] - origin[1]) * scale[1]) % WRAP
        cell[i] = (x * rows + y) * shape[2] + int((xyz[i, 2] - origin[2]) * scale[2])
        first[cell[i] + 2] += 1
    for c in range(2, len(first)):
        first[c] += first[c - 1]
    for i in range(len(xyz)):
        order[first[cell[i] + 1]] = i
        first[cell[i] + 1] += 1


@njit(cache=True, nogil=True)
def _scan(
    xyz: np.ndarray,
    order: np.ndarray,
    first: np.ndarray,
    origin: np.ndarray,
    scale: np.ndarray,
    shape: np.ndarray,
    points: np.ndarray,
    radius: float,
    enough: int,
    start: np.ndarray,
    index: np.ndarray,
    squared: np.ndarray,
) -> None:
    """Count every pair, and store as many as fit; the last slot takes the overflow."""
    rows, last, found = min(shape[1], WRAP), len(index) - 1, 0
    reach, limit = radius + 1e-6, radius * radius
    for p in range(len(points)):
        px, py, pz = points[p, 0], points[p, 1], points[p, 2]
        x0 = max(int((px - reach - origin[0]) * scale[0]), 0)
        y0 = max(int((py - reach - origin[1]) * scale[1]), 0)
        z0 = max(int((pz - reach - origin[2]) * scale[2]), 0)
        x1 = min(int((px + reach - origin[0]) * scale[0]) + 1, shape[0], x0 + WRAP)
        y1 = min(int((py + reach - origin[1]) * scale[1]) + 1, shape[1], y0 + WRAP)
        z1 = min(int((pz + reach - origin[2]) * scale[2]) + 1, shape[2])
        for x in range(x0, x1 if z0 < z1 else x0):
            for y in range(y0, y1):
                column = ((x % WRAP) * rows + y % WRAP) * shape[2]
                for j in range(np.uint64(first[column + z0]), np.uint64(first[column + z1])):
                    d2 = (xyz[j, 0] - px) ** 2 + (xyz[j, 1] - py) ** 2 + (xyz[j, 2] - pz) ** 2
                    # Storing every candidate and advancing on a hit avoids an unpredictable branch.
                    slot = np.uint64(min(found, last))
                    index[slot] = order[j]
                    squared[slot] = d2
                    found += d2 <= limit
            if found - start[p] >= enough:
                break
        start[p + 1] = found


@njit(cache=True, nogil=True)
def _mark_unopposed(
    order: np.ndarray, start: np.ndarray, index: np.ndarray, ruled_out: np.ndarray, kept: np.ndarray
) -> None:
    for rank in range(len(order)):
        point = order[rank]
        if not ruled_out[point]:
            kept[rank] = True
            for pair in range(start[point], start[point + 1]):
                ruled_out[index[pair]] = True
