"""The columnar atom table."""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from solvsite.structure.elements import IS_METAL


class Kind(IntEnum):
    PROTEIN = 0  # modified residues and caps included
    NUCLEIC = 1
    OTHER = 2  # ligands, cofactors, ions and buffer molecules
    WATER = 3


@dataclass(frozen=True)
class Atoms:
    """Atoms other than hydrogen, one array per column. Indexing by mask or rows gives another table."""

    xyz: np.ndarray  # (n, 3) float64, Å
    element: np.ndarray  # atomic number
    name: np.ndarray
    resname: np.ndarray
    chain: np.ndarray  # author ids; a blank id is ""
    resnum: np.ndarray
    icode: np.ndarray
    altloc: np.ndarray
    occ: np.ndarray
    b: np.ndarray
    kind: np.ndarray  # a Kind
    residue: np.ndarray  # a number shared by the atoms of one residue, rising through the table

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, rows: np.ndarray | slice) -> "Atoms":
        return Atoms(*(getattr(self, column.name)[rows] for column in fields(self)))

    def __add__(self, other: "Atoms") -> "Atoms":
        return Atoms(
            *(np.concatenate([getattr(part, column.name) for part in (self, other)]) for column in fields(self))
        )

    def with_ligand(self, xyz: np.ndarray, element: np.ndarray) -> "Atoms":
        """This table and a nameless molecule."""
        blank, zero, one = np.full(len(xyz), ""), np.zeros(len(xyz), int), np.ones(len(xyz))
        kind, residue = np.full(len(xyz), Kind.OTHER, np.uint8), zero + self.residue.max(initial=0) + 1
        return self + Atoms(
            xyz, element.astype(np.uint8), blank, blank, blank, zero, blank, blank, one, one, kind, residue
        )

    @property
    def is_water(self) -> np.ndarray:
        return self.kind == Kind.WATER

    @property
    def is_protein(self) -> np.ndarray:
        return self.kind == Kind.PROTEIN

    @property
    def is_polymer(self) -> np.ndarray:
        return self.kind <= Kind.NUCLEIC

    @property
    def is_metal(self) -> np.ndarray:
        return IS_METAL[self.element]

    def label(self, row: int) -> str:
        """An atom's name for people, such as `A/ASP 25/OD1`."""
        altloc = f":{self.altloc[row]}" if self.altloc[row] else ""
        return f"{self.chain[row]}/{self.resname[row]} {self.resnum[row]}{self.icode[row]}/{self.name[row]}{altloc}"


def number_runs(*columns: np.ndarray) -> np.ndarray:
    """Number, from 0, the runs of consecutive rows that agree in every column."""
    starts = np.zeros(len(columns[0]), bool)
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return np.cumsum(starts)
