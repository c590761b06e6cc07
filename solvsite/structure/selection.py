"""Binding sites as users name them: residues, a ligand in the file, or a centre and radius."""

import re
from dataclasses import dataclass

import numpy as np

from solvsite.errors import SolvsiteError
from solvsite.structure.atoms import Atoms, Kind
from solvsite.structure.neighbours import Grid

MARGIN = 4.5  # Å around the selected atoms
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
SPHERE = re.compile(rf"({NUMBER})[, ]+({NUMBER})[, ]+({NUMBER})[, ]+({NUMBER})")
RESIDUES = re.compile(r"(?P<first>-?\d+)(?:(?P<icode>[A-Za-z])|-(?P<last>-?\d+))?")


@dataclass(frozen=True)
class Pocket:
    centres: np.ndarray
    radius: float

    def holds(self, xyz: np.ndarray) -> np.ndarray:
        return Grid(self.centres).any_within(xyz, self.radius)


def select_pocket(atoms: Atoms, selection: str) -> Pocket:
    """`x,y,z,radius`, or residues (`A:25`, `A:27-30`, `:25` in any chain) and ligand codes (`478`, `A:ATP`)."""
    solute = atoms[~atoms.is_water]
    if sphere := SPHERE.fullmatch(selection.strip()):
        *centre, radius = map(float, sphere.groups())
        pocket = Pocket(np.array([centre]), min(radius, 1e6))
        if radius <= 0 or np.linalg.norm(solute.xyz - centre, axis=1).min(initial=np.inf) > radius + MARGIN:
            raise SolvsiteError(
                f"--pocket {selection} is a sphere that touches no atom. Give x,y,z,radius in the model's frame, "
                "or residues with their chain, as A:25,A:27."
            )
        return pocket
    masks = [_select(solute, term) for term in re.split(r"[,\s]+", selection.strip(", "))]
    return Pocket(solute.xyz[np.any(masks, axis=0)], MARGIN)


def _select(atoms: Atoms, term: str) -> np.ndarray:
    chain, colon, what = term.rpartition(":")
    in_chain = atoms.chain == chain if chain else np.ones(len(atoms), bool)
    ligand = in_chain & (atoms.kind == Kind.OTHER) & (atoms.resname == what.upper())
    residues = np.zeros(len(atoms), bool)
    if match := RESIDUES.fullmatch(what):
        first, last = int(match["first"]), int(match["last"] or match["first"])
        residues = in_chain & (atoms.resnum >= first) & (atoms.resnum <= last)
        residues &= bool(match["last"]) | (atoms.icode == (match["icode"] or "").upper())
    # A code can be all digits: by itself it means the ligand, and after a chain the residue.
    for mask in (residues, ligand) if colon else (ligand, residues):
        if mask.any():
            return mask
    chains = ", ".join(name or "(blank)" for name in dict.fromkeys(atoms.chain.tolist()))
    ligands = ", ".join(np.unique(atoms.resname[atoms.kind == Kind.OTHER])) or "none"
    raise SolvsiteError(
        f"--pocket: nothing matches {term!r}. Give residues (A:25,A:27-30), a ligand's code, or x,y,z,radius. "
        f"Chains: {chains}. Ligands: {ligands}."
    )
