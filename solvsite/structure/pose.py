"""A ligand's pose, from SDF, MOL2, PDB or mmCIF."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from solvsite.errors import SolvsiteError, blaming
from solvsite.structure.atoms import Kind
from solvsite.structure.elements import HYDROGEN
from solvsite.structure.read import read_structure
from solvsite.structure.text import read_text

MOST_ATOMS = 600  # more than any peptide or small molecule that is docked


@dataclass(frozen=True)
class Pose:
    xyz: np.ndarray  # of the heavy atoms
    element: np.ndarray
    notes: tuple[str, ...]


def read_pose(path: Path) -> Pose:
    """The first pose in the file, without hydrogens and waters."""
    with blaming(path):
        text = read_text(path)
        is_chemical = "@<TRIPOS>" in text or "M  END" in text or {".sdf", ".mol", ".mol2"} & set(path.suffixes)
        if is_chemical:
            return _checked(*_read_with_rdkit(text))
    structure = read_structure(path, symmetry=False)
    atoms = structure.atoms[~structure.atoms.is_water]
    with blaming(path):
        if len(atoms) > MOST_ATOMS:
            codes = ", ".join(np.unique(atoms.resname[atoms.kind == Kind.OTHER])) or "none"
            raise SolvsiteError(f"it has {len(atoms):,} atoms. Save the ligand by itself (ligands here: {codes}).")
        return _checked(atoms.xyz, atoms.element, bool(structure.notes))


def _checked(xyz: np.ndarray, element: np.ndarray, has_more: bool) -> Pose:
    heavy = element > HYDROGEN
    if not heavy.any() or not np.isfinite(xyz).all():
        raise SolvsiteError("it has no ligand atoms with coordinates.")
    if heavy.sum() > 3 and not xyz[:, 2].any():
        raise SolvsiteError("it is a flat drawing, with every z at 0. Give a 3-D pose in the protein's frame.")
    return Pose(
        xyz[heavy], element[heavy], ("The ligand file has several poses; using the first.",) if has_more else ()
    )


def _read_with_rdkit(text: str) -> tuple[np.ndarray, np.ndarray, bool]:
    from rdkit import Chem, rdBase

    # Only positions and elements matter, so odd valences and atom types must not stop the reading.
    with rdBase.BlockLogs():
        if "@<TRIPOS>" in text:
            molecule = Chem.MolFromMol2Block(text + "\n", sanitize=False, removeHs=False, cleanupSubstructures=False)
            has_more = text.count("@<TRIPOS>MOLECULE") > 1
        else:
            molecule = Chem.MolFromMolBlock(text, sanitize=False, removeHs=False, strictParsing=False)
            has_more = text.count("M  END") > 1
    if molecule is None or not molecule.GetNumConformers():
        raise SolvsiteError("it is empty, truncated or not valid SDF or MOL2. Save the pose again.")
    element = np.array([atom.GetAtomicNum() for atom in molecule.GetAtoms()], int)
    return molecule.GetConformer().GetPositions(), element, has_more
