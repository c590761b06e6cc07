"""Atoms as the networks see them: a type, a local frame and a depth. No hydrogens, charges or B-factors."""

from dataclasses import dataclass, replace

import numpy as np

from solvsite.probes.placement.atom_types import WATER, assign_types
from solvsite.structure import Crystal, Grid, Neighbours, Surroundings
from solvsite.structure.elements import CARBON, COVALENT_RADIUS, PHOSPHORUS, SULFUR

HIDDEN = -1  # the type of an atom that is left out
LONGEST_BOND = 2.25
BURIAL_RADIUS = 5.5
FULLY_BURIED = 44  # polymer atoms within that radius


@dataclass(frozen=True)
class Scene:
    grid: Grid  # the model's own atoms, then their symmetry mates
    types: np.ndarray
    element: np.ndarray
    source: np.ndarray  # each atom's row in the structure
    # (n, 3, 3): away from the bonded atoms; across that, in their plane; normal to it. Zero where undefined.
    frames: np.ndarray
    burial: np.ndarray  # -1 (exposed) to 1
    n_own: int
    crystal: Crystal | None

    @property
    def xyz(self) -> np.ndarray:
        return self.grid.xyz

    @property
    def is_water(self) -> np.ndarray:
        return self.types == WATER

    @property
    def binds_water(self) -> np.ndarray:
        return (self.types != HIDDEN) & ~np.isin(self.element, [CARBON, PHOSPHORUS, SULFUR])

    def hiding(self, own_atoms: np.ndarray, *, mates: bool = False) -> "Scene":
        """The scene without the masked atoms of the structure and their copies, and optionally without all mates."""
        types = np.where(own_atoms[self.source], np.int32(HIDDEN), self.types)
        if mates:
            types[self.n_own :] = HIDDEN
        return replace(self, types=types, crystal=None if mates else self.crystal)


def build_scene(surroundings: Surroundings) -> Scene:
    atoms, own = surroundings.atoms, surroundings.structure.atoms
    bonds = _find_bonds(surroundings)
    directions = unit(atoms.xyz.take(bonds.point, axis=0) - atoms.xyz.take(bonds.index, axis=0))
    away = bonds.sum(directions)
    bond_sum = length(away)
    # A planar or four-bonded atom has no outward direction, so its axis fades to nothing.
    axis = away / np.maximum(bond_sum, 0.8)[:, None]
    side = perpendicular(_towards_reference(atoms.xyz, atoms.element, bonds), unit(away)) * length(axis)[:, None]
    neighbours = Grid(own.xyz[own.is_polymer]).count(own.xyz, BURIAL_RADIUS)
    return Scene(
        grid=surroundings.grid,
        types=assign_types(atoms, bonds, bond_sum),
        element=atoms.element,
        source=surroundings.source,
        frames=np.stack([axis, side, np.cross(axis, side)], axis=1).astype(np.float32),
        burial=np.minimum(2 * neighbours / FULLY_BURIED - 1, 1).astype(np.float32)[surroundings.source],
        n_own=len(own),
        crystal=surroundings.structure.crystal,
    )


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors; one that is too short to have a direction stays near zero."""
    return vectors / np.maximum(length(vectors), 1e-3)[:, None]


def perpendicular(vectors: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return unit(vectors - axes * np.einsum("ij,ij->i", vectors, axes)[:, None])


def best_two(pairs: Neighbours, rank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's two neighbours of lowest rank (given per pair), or -1."""
    ranked = Neighbours(pairs.start, pairs.index, rank)
    first = ranked.nearest()
    return first, ranked.where(pairs.index != first[pairs.point]).nearest()


def _find_bonds(surroundings: Surroundings) -> Neighbours:
    atoms = surroundings.atoms
    pairs = surroundings.around(atoms.xyz, LONGEST_BOND)
    reach = np.where(atoms.is_water | atoms.is_metal, -np.inf, COVALENT_RADIUS[atoms.element] + 0.2)
    return pairs.where((pairs.distance > 0.9) & (pairs.distance < reach[pairs.point] + reach[pairs.index]))


def _towards_reference(xyz: np.ndarray, element: np.ndarray, bonds: Neighbours) -> np.ndarray:
    """A second direction fixed in each atom's group: to a bonded atom or, for a terminal one, along the next bond."""
    rows, degree = np.arange(len(xyz)), np.diff(bonds.start)
    # Lightest and then most substituted, which makes the choice chemical; the row only settles ties.
    first, second = best_two(bonds, (element * 16.0 - degree + rows / max(len(xyz), 1))[bonds.index])
    beyond = np.where(first[first] == rows, second[first], first[first])
    reference = np.where(degree == 1, beyond, first)
    return (xyz.take(reference, axis=0) - xyz) * ((degree > 0) & (reference >= 0))[:, None]
