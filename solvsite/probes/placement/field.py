"""The field at a point: a sum over nearby atoms of learned tables, read by interpolation.

Each atom type has four tables over distance and one more coordinate. The first, by the angle to the atom's axis,
reaches `REACH`. The others, by the two remaining angles and the atom's burial, cover only close contacts.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from solvsite.probes.placement.atom_types import WATER
from solvsite.probes.placement.scene import HIDDEN, Scene
from solvsite.structure import Neighbours

CHANNELS = 64
CLOSEST, REACH = 1.8, 7.0  # Å
OWN_SPACE = 2.0  # a water this near is the one being asked about, so it is never context
FAR_NODES, NEAR_NODES, ANGLE_NODES = 18, 14, 7
ROWS_PER_TYPE = (FAR_NODES + 3 * NEAR_NODES) * ANGLE_NODES
# Nodes are even in 1/√distance: 0.2 Å apart at hydrogen-bond length, and wider farther out.
NODE_SCALE = (FAR_NODES - 1) / (CLOSEST**-0.5 - REACH**-0.5)


class Lookups(NamedTuple):
    """The table reads for a set of points; those of point `i` are `start[i]:start[i + 1]`."""

    start: np.ndarray
    row: np.ndarray  # the lower corner of the cell
    geometry: np.ndarray  # (n, 5): the two fractions within the cell, and the unit vector from atom to point


def find_lookups(
    scene: Scene, points: np.ndarray, ignored: np.ndarray | None = None, pairs: Neighbours | None = None
) -> Lookups:
    """`ignored` gives each point one structure row that it must not see, in any symmetry copy."""
    points = np.ascontiguousarray(points, np.float64)
    pairs = scene.grid.neighbours(points, REACH) if pairs is None else pairs
    ignored = np.full(len(points), -1) if ignored is None else ignored
    room = 4 * len(pairs.index)
    start, row, geometry = np.zeros(len(points) + 1, np.int64), np.empty(room, np.int32), np.empty((room, 5), "f4")
    atoms = (scene.xyz, scene.types, scene.source, scene.frames, scene.burial)
    _locate(points, ignored, pairs.start, pairs.index, pairs.distance, *atoms, start, row, geometry)
    return Lookups(start, row[: start[-1]], geometry[: start[-1]])


def read_field(table: np.ndarray, lookups: Lookups) -> np.ndarray:
    """(4, points, CHANNELS): each channel's plain sum, then its sum along the x, y and z of the unit vectors."""
    sums = np.zeros((len(lookups.start) - 1, 4, CHANNELS), np.float32)
    _gather(table.reshape(-1), *lookups, sums.reshape(-1))
    return sums.transpose(1, 0, 2)


def field_gradient(sums_gradient: np.ndarray, lookups: Lookups, table_gradient: np.ndarray) -> None:
    """Add the gradient of `read_field` with respect to its table."""
    _scatter(table_gradient.reshape(-1), *lookups, np.ascontiguousarray(sums_gradient.transpose(1, 0, 2)).reshape(-1))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _locate(
    points: np.ndarray,
    ignored: np.ndarray,
    pair_start: np.ndarray,
    pair_atom: np.ndarray,
    pair_distance: np.ndarray,
    xyz: np.ndarray,
    types: np.ndarray,
    source: np.ndarray,
    frames: np.ndarray,
    burial: np.ndarray,
    start: np.ndarray,
    row: np.ndarray,
    geometry: np.ndarray,
) -> None:
    n = 0
    for p in range(len(points)):
        for pair in range(pair_start[p], pair_start[p + 1]):
            atom, distance = np.uint64(pair_atom[pair]), pair_distance[pair]
            if types[atom] == HIDDEN or source[atom] == ignored[p] or (types[atom] == WATER and distance < OWN_SPACE):
                continue
            inverse = 1 / max(distance, 0.5)
            x = (points[p, 0] - xyz[atom, 0]) * inverse
            y = (points[p, 1] - xyz[atom, 1]) * inverse
            z = (points[p, 2] - xyz[atom, 2]) * inverse
            radial = min(max((CLOSEST**-0.5 - np.sqrt(inverse)) * NODE_SCALE, 0.0), FAR_NODES - 1.001)
            node = int(radial)
            first_row = types[atom] * ROWS_PER_TYPE + node * ANGLE_NODES
            for table in range(4 if node < NEAR_NODES - 1 else 1):
                if table == 3:
                    coordinate = np.float64(burial[atom])
                else:
                    coordinate = x * frames[atom, table, 0] + y * frames[atom, table, 1] + z * frames[atom, table, 2]
                    if table == 2:
                        coordinate = 2 * abs(coordinate) - 1
                angular = min(max((coordinate + 1) * ((ANGLE_NODES - 1) / 2), 0.0), ANGLE_NODES - 1.001)
                slot = np.uint64(n)
                row[slot] = first_row + int(angular)
                geometry[slot, 0], geometry[slot, 1] = radial - node, angular - int(angular)
                geometry[slot, 2], geometry[slot, 3], geometry[slot, 4] = x, y, z
                first_row += (NEAR_NODES if table else FAR_NODES) * ANGLE_NODES
                n += 1
        start[p + 1] = n


# Flat arrays and unsigned offsets let the channel loops below compile to vector instructions.
WIDTH = np.uint64(CHANNELS)
NEXT_ANGLE, NEXT_NODE, NEXT_BOTH = (np.uint64(CHANNELS * rows) for rows in (1, ANGLE_NODES, ANGLE_NODES + 1))
ALONG_X, ALONG_Y, ALONG_Z, PER_POINT = (np.uint64(CHANNELS * part) for part in (1, 2, 3, 4))


@njit(cache=True, nogil=True, fastmath=True)
def _gather(table: np.ndarray, start: np.ndarray, row: np.ndarray, geometry: np.ndarray, sums: np.ndarray) -> None:
    for p in range(len(start) - 1):
        out = np.uint64(p) * PER_POINT
        for n in range(np.uint64(start[p]), np.uint64(start[p + 1])):
            radial, angular, x, y, z = geometry[n, 0], geometry[n, 1], geometry[n, 2], geometry[n, 3], geometry[n, 4]
            at = np.uint64(row[n]) * WIDTH
            for c in range(WIDTH):
                inner = table[at + c] + angular * (table[at + NEXT_ANGLE + c] - table[at + c])
                outer = table[at + NEXT_NODE + c] + angular * (table[at + NEXT_BOTH + c] - table[at + NEXT_NODE + c])
                value = inner + radial * (outer - inner)
                sums[out + c] += value
                sums[out + ALONG_X + c] += value * x
                sums[out + ALONG_Y + c] += value * y
                sums[out + ALONG_Z + c] += value * z


@njit(cache=True, nogil=True, fastmath=True)
def _scatter(table: np.ndarray, start: np.ndarray, row: np.ndarray, geometry: np.ndarray, sums: np.ndarray) -> None:
    for p in range(len(start) - 1):
        out = np.uint64(p) * PER_POINT
        for n in range(np.uint64(start[p]), np.uint64(start[p + 1])):
            radial, angular, x, y, z = geometry[n, 0], geometry[n, 1], geometry[n, 2], geometry[n, 3], geometry[n, 4]
            at = np.uint64(row[n]) * WIDTH
            for c in range(WIDTH):
                value = sums[out + c] + x * sums[out + ALONG_X + c] + y * sums[out + ALONG_Y + c]
                value += z * sums[out + ALONG_Z + c]
                outer = value * radial
                inner = value - outer
                table[at + c] += inner - inner * angular
                table[at + NEXT_ANGLE + c] += inner * angular
                table[at + NEXT_NODE + c] += outer - outer * angular
                table[at + NEXT_BOTH + c] += outer * angular
