"""Crystal symmetry: whether a file's cell is real, and the copies of points that it makes."""

from dataclasses import dataclass

import gemmi
import numpy as np
from numba import njit

from solvsite.errors import SolvsiteError
from solvsite.structure import limits
from solvsite.structure.atoms import Atoms
from solvsite.structure.neighbours import Grid, Neighbours, keep_unopposed

SAME_POSITION = 0.8  # Å; copies of one point that are nearer than this lie on a symmetry axis
CLASH_DISTANCE = 2.0
MIN_VOLUME_PER_ATOM = 10.0  # Å³; a dry protein takes 17
MAX_CELL_EDGE = 5000.0
NOT_CRYSTALS = ("NMR", "MICROSCOPY", "MODEL", "SCATTERING")


@dataclass(frozen=True)
class Crystal:
    """A unit cell and its operations, all as 4 × 4 affine matrices."""

    to_fractional: np.ndarray
    operations: np.ndarray  # (n, 4, 4) in fractional coordinates, the identity first
    space_group: str

    def images(self, xyz: np.ndarray, near: Grid, radius: float) -> tuple[np.ndarray, np.ndarray]:
        """Copies of `xyz`, other than the points themselves, within `radius` of the points of `near`.

        Returns each copy's row in `xyz` and its position. A point on an axis gives each position once.
        """
        rows, copies = self._all_images(xyz, near, radius)
        special = np.flatnonzero(self.multiplicity(xyz) > 1)
        if not len(special):
            return rows, copies
        doubtful = np.flatnonzero(np.isin(rows, special))
        owner, points = np.concatenate([special, rows[doubtful]]), np.concatenate([xyz[special], copies[doubtful]])
        close = Grid(points).neighbours(points, SAME_POSITION)
        distinct = keep_unopposed(np.arange(len(points)), close.where(owner[close.index] == owner[close.point]))
        repeated = np.delete(doubtful, distinct[len(special) :] - len(special))
        return np.delete(rows, repeated), np.delete(copies, repeated, axis=0)

    def multiplicity(self, xyz: np.ndarray) -> np.ndarray:
        """How many operations leave each point in place: n on an n-fold axis, where occupancy 1/n is full."""
        return self._coinciding_images(xyz, SAME_POSITION)[0]

    def snap_to_axes(self, xyz: np.ndarray, radius: float) -> np.ndarray:
        """Move each point with copies of itself within `radius` to their common centre."""
        count, total_offset = self._coinciding_images(xyz, radius)
        return xyz + total_offset / count[:, None]

    def neighbours(self, points: np.ndarray, xyz: np.ndarray, radius: float) -> tuple[Neighbours, np.ndarray]:
        """Neighbours of `points` among `xyz` and its copies, by row of `xyz`, with each pair's neighbour position."""
        rows, copies = self.images(xyz, Grid(points, max(radius, 3.5)), radius)
        grid = Grid(np.concatenate([xyz, copies]))
        pairs = grid.neighbours(points, radius)
        source = np.concatenate([np.arange(len(xyz)), rows])
        return Neighbours(pairs.start, source[pairs.index], pairs.distance), grid.xyz.take(pairs.index, axis=0)

    def _coinciding_images(self, xyz: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
        fractional = transform(self.to_fractional, xyz)
        to_cartesian = np.linalg.inv(self.to_fractional)[:3, :3]
        count, total_offset = np.ones(len(xyz), np.int64), np.zeros((len(xyz), 3))
        for operation in self.operations[1:]:
            step = transform(operation, fractional) - fractional
            offset = (step - np.rint(step)) @ to_cartesian.T
            close = np.flatnonzero(np.einsum("ij,ij->i", offset, offset) < radius**2)
            count[close] += 1
            total_offset[close] += offset[close]
        return count, total_offset

    def _all_images(self, xyz: np.ndarray, near: Grid, radius: float) -> tuple[np.ndarray, np.ndarray]:
        rows, copies = [np.empty(0, np.int64)], [np.empty((0, 3))]
        if len(xyz) and len(near.xyz):
            target = np.ascontiguousarray(transform(self.to_fractional, near.xyz).T)
            margin = radius * np.linalg.norm(self.to_fractional[:3, :3], axis=1)
            low, high = target.min(axis=1) - margin, target.max(axis=1) + margin
            copies_of_one = len(self.operations) * np.prod(high - low)
            if len(xyz) * copies_of_one > limits.MAX_SYMMETRY_IMAGES or np.prod(high - low + 1) > limits.MAX_CELLS:
                raise SolvsiteError(
                    "the model spans so many unit cells that its symmetry images are over solvsite's limit. "
                    "Check the cell and look for stray atoms, or pass --no-symmetry."
                )
            to_cartesian = np.linalg.inv(self.to_fractional)
            block = max(1, int(200_000 / np.prod(high - low + 1)))
            for number, operation in enumerate(self.operations @ self.to_fractional):
                for begin in range(0, len(xyz), block):
                    moved = transform(operation, xyz[begin : begin + block])
                    room = len(moved) * int(np.prod(np.floor(high - low) + 1))
                    row, shifted = np.empty(room, np.int64), np.empty((room, 3))
                    count = _translate_into_box(moved, low, high, number == 0, row, shifted)
                    shifted = transform(to_cartesian, shifted[:count])
                    inside = np.flatnonzero(near.any_within(shifted, radius))
                    rows.append(row[inside] + begin)
                    copies.append(shifted.take(inside, axis=0))
        return np.concatenate(rows), np.concatenate(copies)


def find_neighbours(
    points: np.ndarray, xyz: np.ndarray, radius: float, crystal: Crystal | None
) -> tuple[Neighbours, np.ndarray]:
    """`Crystal.neighbours`, for a structure that may have no crystal."""
    if crystal is not None:
        return crystal.neighbours(points, xyz, radius)
    pairs = Grid(xyz).neighbours(points, radius)
    return pairs, xyz.take(pairs.index, axis=0)


def has_neighbour(points: np.ndarray, xyz: np.ndarray, radius: float, crystal: Crystal | None) -> np.ndarray:
    """Mask of the `points` that have one of `xyz`, or a symmetry copy of one, within `radius`."""
    return np.diff(find_neighbours(points, xyz, radius, crystal)[0].start) > 0


def transform(matrix: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    """Apply a 4 × 4 affine matrix to (n, 3) points."""
    return xyz @ matrix[:3, :3].T + matrix[:3, 3]


def find_crystal(parsed: gemmi.Structure, atoms: Atoms) -> tuple[Crystal | None, str]:
    """The crystal that the model sits in, or None and the reason."""
    cell, group = parsed.cell, parsed.find_spacegroup()
    method = dict(parsed.info).get("_exptl.method", "").upper()
    if any(word in method for word in NOT_CRYSTALS) and "X-RAY" not in method:
        return None, "the model is not a crystal structure"
    if not (cell.is_crystal() and cell.volume > 0 and all(2 < edge < MAX_CELL_EDGE for edge in cell.parameters[:3])):
        return None, "the file has no real unit cell"
    if group is None:
        return None, "the space group is missing or unknown"
    parsed.setup_cell_images()
    operations = np.array([np.eye(4), *map(_affine, cell.images)])
    to_fractional = _affine(cell.frac)
    if not (np.abs(operations) < 1e6).all() or not (np.abs(to_fractional) < 1e6).all():
        return None, "its SCALE or MTRIX records are damaged"
    firm = atoms.is_polymer & (atoms.occ > 0.5)
    polymer = atoms.xyz[firm if firm.any() else atoms.is_polymer]
    scale_fits = abs(abs(np.linalg.det(to_fractional)) * cell.volume - 1) < 0.05
    if not (scale_fits and cell.volume / len(operations) > MIN_VOLUME_PER_ATOM * max(len(polymer), len(atoms) / 4)):
        return None, "the unit cell cannot hold the model"
    rotations = (np.linalg.inv(to_fractional) @ operations @ to_fractional)[:, :3, :3]
    if np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max() > 0.02:
        return None, "the unit cell contradicts the space group"
    crystal = Crystal(to_fractional, operations, group.hm)
    clashes = len(crystal._all_images(polymer, Grid(polymer), CLASH_DISTANCE)[0])
    if clashes > 20 + len(polymer) / 300:
        return None, f"its mates run through the model ({clashes} atoms clash), as in a moved model or an assembly"
    return crystal, ""


def _affine(operation: gemmi.Transform) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = operation.mat.tolist(), operation.vec.tolist()
    return matrix


@njit(cache=True, nogil=True)
def _translate_into_box(
    fractional: np.ndarray, low: np.ndarray, high: np.ndarray, skip_zero: bool, row: np.ndarray, shifted: np.ndarray
) -> int:
    count = 0
    for i in range(len(fractional)):
        x, y, z = fractional[i, 0], fractional[i, 1], fractional[i, 2]
        for a in range(int(np.ceil(low[0] - x)), int(np.ceil(high[0] - x))):
            for b in range(int(np.ceil(low[1] - y)), int(np.ceil(high[1] - y))):
                for c in range(int(np.ceil(low[2] - z)), int(np.ceil(high[2] - z))):
                    if a or b or c or not skip_zero:
                        row[count] = i
                        shifted[count, 0], shifted[count, 1], shifted[count, 2] = x + a, y + b, z + c
                        count += 1
    return count
