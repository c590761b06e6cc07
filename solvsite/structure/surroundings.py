"""A structure with its symmetry mates: the environment of any point."""

from dataclasses import replace

import numpy as np

from solvsite.structure.neighbours import Grid, Neighbours
from solvsite.structure.read import Structure

MATE_RADIUS = 10.0  # Å from any atom of the model


class Surroundings:
    """`atoms` holds the structure's own atoms, in their rows, and then the mates within `radius` of them."""

    def __init__(self, structure: Structure, radius: float = MATE_RADIUS) -> None:
        self.structure = structure
        self.atoms = own = structure.atoms
        self.source = np.arange(len(own))  # each atom's row in the structure
        if structure.crystal is not None:
            rows, copies = structure.crystal.images(own.xyz, Grid(own.xyz, radius / 2 + 1), radius)
            self.source = np.concatenate([self.source, rows])
            self.atoms = replace(own[self.source], xyz=np.concatenate([own.xyz, copies]))
        self.is_mate = np.arange(len(self.atoms)) >= len(own)
        self.grid = Grid(self.atoms.xyz)

    def around(self, xyz: np.ndarray, radius: float) -> Neighbours:
        """Atoms within `radius` of points that are not themselves atoms."""
        return self.grid.neighbours(xyz, radius)

    def around_atoms(self, rows: np.ndarray, radius: float) -> Neighbours:
        """Atoms within `radius` of these atoms, apart from themselves and waters of another conformer."""
        pairs = self.grid.neighbours(self.atoms.xyz[rows], radius)
        centre = rows[pairs.point]
        keep = pairs.index != centre
        has_altloc = self.atoms.altloc != ""
        both = np.flatnonzero(has_altloc[centre] & (has_altloc & self.atoms.is_water)[pairs.index])
        keep[both] &= self.atoms.altloc[centre[both]] == self.atoms.altloc[pairs.index[both]]
        return pairs.where(keep)
