"""What waters and sites touch: atoms of every conformer, in the model and in its symmetry mates."""

from dataclasses import dataclass

import numpy as np

from solvsite.structure.atoms import Atoms
from solvsite.structure.elements import IS_POLAR
from solvsite.structure.neighbours import Neighbours
from solvsite.structure.read import Structure
from solvsite.structure.symmetry import find_neighbours

CONTACT_RADIUS = 4.0  # Å, as are the next three
SHORTEST_BOND = 2.2
LONGEST_BOND = 3.5
LONGEST_METAL_BOND = 3.0
FULL_OCCUPANCY = 1.02  # with room for rounding


@dataclass(frozen=True)
class Contacts:
    """Pairs of a point and an atom, each point's nearest first. Every other field has one entry per pair."""

    pairs: Neighbours  # `index` is a row of the structure's atoms, or past their end for a minor conformer
    atoms: Atoms
    position: np.ndarray  # (n, 3), where the atom or its symmetry copy is
    is_mate: np.ndarray

    def where(self, keep: np.ndarray) -> "Contacts":
        return Contacts(self.pairs.where(keep), self.atoms[keep], self.position[keep], self.is_mate[keep])

    @property
    def is_bond(self) -> np.ndarray:
        """Mask of hydrogen bonds, judged by distance, and of bonds to metals."""
        distance = self.pairs.distance
        hydrogen_bond = IS_POLAR[self.atoms.element] & (distance >= SHORTEST_BOND) & (distance <= LONGEST_BOND)
        return hydrogen_bond | (self.atoms.is_metal & (distance <= LONGEST_METAL_BOND))

    def describe(self, pair: int) -> str:
        """Such as `A/ASP 25/OD1 (mate) 2.7 Å`."""
        mate = " (mate)" if self.is_mate[pair] else ""
        return f"{self.atoms.label(pair).removeprefix('/')}{mate} {self.pairs.distance[pair]:.1f} Å"


def find_contacts(structure: Structure, xyz: np.ndarray, rows: np.ndarray | None = None) -> Contacts:
    """Atoms within 4 Å of points. `rows` gives each point's own water in `structure.atoms`, or -1 for a site.

    Atoms that are never there with the water are left out: those of another conformer, and overlapping ones whose
    occupancy and the water's add up to no more than one.
    """
    rows = np.full(len(xyz), -1) if rows is None else rows
    atoms = structure.atoms + structure.alternates
    found, position = find_neighbours(xyz, atoms.xyz, CONTACT_RADIUS, structure.crystal)
    order = np.lexsort((found.distance, found.point))
    pairs, position = Neighbours(found.start, found.index[order], found.distance[order]), position[order]
    partners, water = atoms[pairs.index], rows[pairs.point]
    is_mate = (position != partners.xyz).any(axis=1)
    altloc, occ = np.where(water >= 0, atoms.altloc[water], ""), np.where(water >= 0, atoms.occ[water], np.inf)

    itself = (pairs.index == water) & ~is_mate
    other_conformer = (altloc != "") & (partners.altloc != "") & (altloc != partners.altloc)
    overlap = pairs.distance < np.where(IS_POLAR[partners.element], SHORTEST_BOND, LONGEST_METAL_BOND)
    takes_turns = overlap & ~partners.is_metal & (occ + partners.occ <= FULL_OCCUPANCY)
    return Contacts(pairs, partners, position, is_mate).where(~(itself | other_conformer | takes_turns))
