"""Protein chains as a sequence with main-chain coordinates, and their superposition."""

from dataclasses import dataclass
from functools import cache

import gemmi
import numpy as np

from solvsite.errors import SolvsiteError
from solvsite.pairs.align import Alignment, align
from solvsite.structure import Atoms
from solvsite.structure.residues import STANDARD_NAME

MAIN_CHAIN = ("N", "CA", "C", "O")
MIN_RESIDUES = 10  # a shorter chain cannot fix a frame for the waters around it
PEPTIDE_RESIDUES = 30  # a shorter chain may be a ligand


@dataclass(frozen=True)
class Chain:
    id: str
    sequence: str  # of the modelled residues
    main_chain: np.ndarray  # (residues, 4, 3) Å; NaN for a missing atom

    def __len__(self) -> int:
        return len(self.sequence)


@dataclass(frozen=True)
class Superposition:
    matrix: np.ndarray  # 4 × 4; takes the moving chain onto the fixed one
    rmsd: float  # Å, over the main-chain atoms of aligned residues
    alignment: Alignment


def protein_chains(atoms: Atoms) -> list[Chain]:
    """Every protein chain, in file order."""
    alphas = np.flatnonzero(atoms.is_protein & (atoms.name == "CA"))
    position = np.full((atoms.residue.max(initial=0) + 1, len(MAIN_CHAIN), 3), np.nan)
    for slot, name in enumerate(MAIN_CHAIN):
        rows = np.flatnonzero(atoms.name == name)
        position[atoms.residue[rows], slot] = atoms.xyz[rows]
    chains = []
    for chain in dict.fromkeys(atoms.chain[alphas].tolist()):
        rows = alphas[atoms.chain[alphas] == chain]
        sequence = "".join(map(_one_letter, atoms.resname[rows].tolist()))
        chains.append(Chain(chain, sequence, position[atoms.residue[rows]]))
    return chains


def main_chains(chains: list[Chain]) -> list[Chain]:
    """The chains that are not peptides; of peptides alone, those that are long enough to superpose."""
    proteins = [chain for chain in chains if len(chain) >= PEPTIDE_RESIDUES]
    return proteins or [chain for chain in chains if len(chain) >= MIN_RESIDUES]


def choose_chains(chains: list[Chain], wanted: str | None) -> list[Chain]:
    """The chain with the id `wanted`, or else the main chains."""
    usable = [chain for chain in chains if len(chain) >= MIN_RESIDUES]
    if not usable:
        raise SolvsiteError(f"it has no protein chain of {MIN_RESIDUES} or more residues to superpose.")
    chosen = main_chains(usable) if wanted is None else [chain for chain in usable if chain.id == wanted]
    if not chosen:
        ids = ", ".join(repr(chain.id) for chain in usable)
        raise SolvsiteError(f"it has no protein chain {wanted!r}. Choose from {ids}.")
    return chosen


def superpose(fixed: Chain, moving: Chain, min_identity: float) -> Superposition | None:
    """The least-squares fit of `moving` on `fixed`, or None if their sequences are less alike than `min_identity`."""
    alignment = align(fixed.sequence, moving.sequence)
    if alignment.identity < min_identity or len(alignment.first) < MIN_RESIDUES:
        return None
    target = fixed.main_chain[alignment.first].reshape(-1, 3)
    source = moving.main_chain[alignment.second].reshape(-1, 3)
    present = np.isfinite(target[:, 0] + source[:, 0])
    return Superposition(*fit_points(target[present], source[present]), alignment)


def fit_points(target: np.ndarray, source: np.ndarray) -> tuple[np.ndarray, float]:
    """The rigid motion that takes `source` nearest to `target`, and the RMSD that is left (Kabsch, 1976)."""
    target_centre, source_centre = target.mean(axis=0), source.mean(axis=0)
    target, source = target - target_centre, source - source_centre
    left, _, right = np.linalg.svd(target.T @ source)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))  # never a mirror image
    matrix = np.eye(4)
    matrix[:3, :3] = rotation = left @ right
    matrix[:3, 3] = target_centre - rotation @ source_centre
    return matrix, float(np.sqrt(np.square(source @ rotation.T - target).sum() / len(target)))


@cache
def _one_letter(resname: str) -> str:
    info = gemmi.find_tabulated_residue(STANDARD_NAME.get(resname, resname))
    letter = info.one_letter_code.upper() if info is not None and info.is_amino_acid() else "X"
    return letter if letter in "ACDEFGHIKLMNPQRSTVWY" else "X"
