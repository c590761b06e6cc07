"""Structures of one protein, made from the example, whose comparison has a known answer."""

from functools import cache

import gemmi
import numpy as np
from scipy.spatial.transform import Rotation
from small_files import EXAMPLE, Atom, pdb, save

from solvsite.structure import Kind, read_structure
from solvsite.structure.elements import SYMBOL

INHIBITOR = "478"
FLAP_WATER = 201  # bridges the inhibitor to both flaps


@cache
def protease():
    """The example's atoms: chains A and B, the inhibitor in chain L and the waters in chain W."""
    atoms = read_structure(EXAMPLE).atoms
    return tuple(
        Atom(
            str(atoms.name[row]),
            str(atoms.resname[row]),
            int(atoms.resnum[row]),
            tuple(atoms.xyz[row]),
            SYMBOL[atoms.element[row]],
            chain={Kind.WATER: "W", Kind.OTHER: "L"}.get(atoms.kind[row], str(atoms.chain[row])),
            record="ATOM" if atoms.kind[row] == Kind.PROTEIN else "HETATM",
            b=float(atoms.b[row]),
        )
        for row in range(len(atoms))
    )


def apo():
    return [atom for atom in protease() if atom.resname != INHIBITOR]


def turned(atoms, seed=0, noise=0.0):
    """Moved as a rigid body, after each coordinate was shaken by `noise` Å."""
    random = np.random.default_rng(seed)
    xyz = np.array([atom.xyz for atom in atoms]) + random.normal(0, noise, (len(atoms), 3))
    xyz = Rotation.random(random_state=seed).apply(xyz) + random.uniform(-30, 30, 3)
    return [atom._replace(xyz=tuple(point)) for atom, point in zip(atoms, xyz, strict=True)]


def another_protein(atoms):
    """The same shape with a shuffled sequence."""
    names = np.random.default_rng(1).choice(sorted({atom.resname for atom in apo() if not atom.is_water}), 100)
    return [atom._replace(resname=names[atom.resnum]) if atom.record == "ATOM" else atom for atom in atoms]


def structure(atoms, header=""):
    return read_structure(gemmi.read_pdb_string(pdb(list(atoms), header)))


def write(path, atoms, header=""):
    return save(path, pdb(list(atoms), header))
