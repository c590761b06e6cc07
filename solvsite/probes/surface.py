"""Points on the surface: the thesis's non-sites (Raymer 2000, section 5.2.2), and dots to score as sites."""

import numpy as np

from solvsite.probes.sphere import spiral
from solvsite.structure import Atoms, Grid, Structure, thin
from solvsite.structure.elements import IS_METAL, IS_POLAR, VDW_RADIUS
from solvsite.structure.symmetry import has_neighbour

FIRST_SHELL = 3.6  # Å from a protein atom
PROBE_RADIUS = 1.2
OVERLAP = 1.2
DOTS_PER_SQUARE_ANGSTROM = 1.0
BLOCK = 4096  # spheres dotted at a time, which bounds memory

# By atomic number, in Å. A metal's van der Waals radius would swallow the waters bound to it.
_RADIUS = np.where(IS_METAL, 1.0, np.minimum(VDW_RADIUS, 1.8)).round(1)
_WATER_DISTANCE = np.where(IS_POLAR, 2.8, 3.5)
_CLOSEST_APPROACH = np.select([IS_METAL, IS_POLAR], [2.0, 2.55], 3.2)
DOTS_PER_ATOM = 40
PROBE_SPACING = 1.4


def surface_probes(structure: Structure) -> np.ndarray:
    """(n, 3) dots at water distance from the polymer and clear of every atom but water, PROBE_SPACING apart.

    They are the same on every call, and move with the structure.
    """
    atoms = structure.atoms[~structure.atoms.is_water]
    obstacles = _Spheres(atoms.xyz, _CLOSEST_APPROACH[atoms.element])
    # Thinning keeps the earlier dot, and water prefers the polar atoms.
    rows = np.flatnonzero(atoms.is_polymer)
    rows = rows[np.argsort(~IS_POLAR[atoms.element[rows]], kind="stable")]
    frames = _local_frames(atoms.xyz)[rows]
    dots = obstacles.exposed_dots(atoms.xyz[rows], _WATER_DISTANCE[atoms.element[rows]], frames, DOTS_PER_ATOM)
    return dots[thin(dots, PROBE_SPACING)]


def non_sites(structure: Structure, seed: int) -> np.ndarray:
    """(n, 3) points with no water: as many as the first-shell waters, and as far from the surface."""
    random = np.random.default_rng(seed)
    atoms, waters = structure.atoms[~structure.atoms.is_water], structure.waters
    protein = Grid(atoms.xyz[atoms.is_protein])
    sites = waters.xyz[protein.any_within(waters.xyz, FIRST_SHELL) & (waters.occ > 0)]
    if not len(sites):
        return np.empty((0, 3))
    wanted = _height_above_surface(atoms, sites)

    dots, normals = molecular_surface(atoms)
    points = dots + normals * random.uniform(wanted.min(), wanted.max(), (len(dots), 1))
    points = points[protein.any_within(points, wanted.max() + _RADIUS.max())]  # not those on a ligand or DNA alone
    points = points[~has_neighbour(points, waters.xyz, OVERLAP, structure.crystal)]
    points = points[thin(points, OVERLAP, random.random(len(points)))]
    return points[_match_values(_height_above_surface(atoms, points), wanted)]


def molecular_surface(atoms: Atoms) -> tuple[np.ndarray, np.ndarray]:
    """Dots on the surface that a rolling probe traces, crevices included, and their outward unit normals."""
    reach = _RADIUS[atoms.element] + PROBE_RADIUS
    out_of_reach = _Spheres(atoms.xyz, reach)
    centres = out_of_reach.exposed_dots(atoms.xyz, reach, _local_frames(atoms.xyz), _dot_count(reach.max()))
    # The surface is the side of these probes that faces the atoms and lies in no other probe.
    probes = _Spheres(centres, np.full(len(centres), PROBE_RADIUS))
    directions = spiral(_dot_count(PROBE_RADIUS))
    frames = _local_frames(centres)
    dots, normals = [np.empty((0, 3))], [np.empty((0, 3))]
    for begin in range(0, len(centres), BLOCK):
        outward = (directions @ frames[begin : begin + BLOCK]).reshape(-1, 3)
        points = np.repeat(centres[begin : begin + BLOCK], len(directions), axis=0) - PROBE_RADIUS * outward
        rows = probes.outside(points)
        rows = np.delete(rows, out_of_reach.outside(points[rows]))
        dots.append(points[rows])
        normals.append(outward[rows])
    return np.concatenate(dots), np.concatenate(normals)


class _Spheres:
    """A union of spheres of a few different radii."""

    def __init__(self, xyz: np.ndarray, radius: np.ndarray) -> None:
        # A little smaller, so that a dot is never inside the sphere that it lies on.
        self.groups = [(Grid(xyz[radius == size], 2 * size), size - 1e-6) for size in np.unique(radius)]
        self.groups.sort(key=lambda group: -len(group[0].xyz))

    def outside(self, points: np.ndarray) -> np.ndarray:
        """Rows of the points that are in no sphere."""
        rows = np.arange(len(points))
        for grid, radius in self.groups:
            free = np.flatnonzero(~grid.any_within(points, radius))
            rows, points = rows[free], points.take(free, axis=0)
        return rows

    def exposed_dots(self, centres: np.ndarray, radius: np.ndarray, frames: np.ndarray, count: int) -> np.ndarray:
        """Of `count` dots around each centre, those that are in no sphere."""
        directions, exposed = spiral(count), [np.empty((0, 3))]
        for begin in range(0, len(centres), BLOCK):
            block = slice(begin, begin + BLOCK)
            dots = (directions @ (frames[block] * radius[block, None, None]) + centres[block, None]).reshape(-1, 3)
            exposed.append(dots[self.outside(dots)])
        return np.concatenate(exposed)


def _dot_count(radius: float) -> int:
    return round(4 * np.pi * radius**2 * DOTS_PER_SQUARE_ANGSTROM)


def _local_frames(xyz: np.ndarray) -> np.ndarray:
    """(n, 3, 3) axes, as rows, set by the two points before each one, so that dots turn with the structure."""
    first = np.roll(xyz, 1, axis=0) - xyz
    second = np.cross(first, np.roll(xyz, 2, axis=0) - xyz)
    frames = np.stack([first, second, np.cross(first, second)], axis=1)
    frames[np.linalg.norm(second, axis=1) < 1e-6] = np.eye(3)
    return frames / np.linalg.norm(frames, axis=2, keepdims=True)


def _height_above_surface(atoms: Atoms, points: np.ndarray) -> np.ndarray:
    """Distance of first-shell points from the nearest van der Waals sphere."""
    pairs = Grid(atoms.xyz).neighbours(points, FIRST_SHELL + 0.5)
    return pairs.min(pairs.distance - _RADIUS[atoms.element[pairs.index]], FIRST_SHELL)


def _match_values(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Distinct rows of `values`, one close to each of `wanted`, or all of them if there are too few."""
    order = np.argsort(values, kind="stable")
    spare = len(values) - len(wanted)
    if spare <= 0:
        return order
    rank = np.arange(len(wanted))
    skipped = np.maximum.accumulate(np.searchsorted(values[order], np.sort(wanted)) - rank)
    return order[rank + np.clip(skipped, 0, spare)]
