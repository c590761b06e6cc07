"""Whether a structure's B-factors measure mobility, and our features from them.

All are relative to the structure, since its overall B says more about the crystal than about any water.
"""

import numpy as np

from solvsite.features.geometry import bond_strength, dry_neighbours, within
from solvsite.features.setting import Setting
from solvsite.features.water_network import neighbouring_waters
from solvsite.structure import Structure

LEAST_WATERS = 5

RELATIVE_B = {
    "BZ": "B-factor, as a z-score among the structure's waters",
    "BLOGZ": "the same for the B-factor's logarithm",
    "BRANK": "share of the structure's waters with a lower B-factor",
    "BPROT": "log of the B-factor over the protein's median",
    "BLOCAL": "log of the B-factor over that of the atoms in contact",
    "BNEAR": "B-factor of the atoms in contact, as a z-score within the protein",
    "BWIDE": "B-factor of the atoms within 7 Å, as a z-score within the protein",
    "BWAT": "B-factor of the hydrogen-bonded waters, as a z-score",
    "OCC": "occupancy",
}
B_TAGS = frozenset({"BVAL", "MOB", "ABVAL", "NBVAL", *RELATIVE_B})


def protein_b_problem(structure: Structure) -> str:
    """Why the polymer's B column is not mobility, or nothing if it is."""
    atoms = structure.atoms
    rows = np.flatnonzero(atoms.is_polymer if atoms.is_polymer.any() else ~atoms.is_water)
    b = atoms.b[rows]
    if _mostly_one_value(b):
        return "the B-factors are constant or missing"
    if b.max() > 100:
        return ""
    header = " ".join([structure.title, *structure.parsed.raw_remarks[:30]]).upper()
    if not structure.parsed.resolution and any(word in header for word in ("PLDDT", "ALPHAFOLD", "ESMFOLD")):
        return "the B column holds pLDDT"
    if not np.diff(b)[np.diff(atoms.residue[rows]) == 0].any():
        return "the B column has one value per residue, as pLDDT does"
    # Confidence falls along a side chain, and mobility rises.
    main_chain = np.isin(atoms.name[rows], ["N", "CA", "C", "O"])
    on_confidence_scale = np.median(b) > 50 or b.max() <= 1
    if on_confidence_scale and 0 < main_chain.sum() < len(b) and b[~main_chain].mean() < b[main_chain].mean():
        return "the B column looks like pLDDT"
    return ""


def water_b_problem(structure: Structure) -> str:
    """Why the waters' B-factors cannot be compared with the protein's and each other, or nothing if they can."""
    if problem := protein_b_problem(structure):
        return problem
    if len(structure.waters) < LEAST_WATERS:
        return f"there are fewer than {LEAST_WATERS} waters to compare B-factors among"
    return "the waters' B-factors are constant or missing" if _mostly_one_value(structure.waters.b) else ""


def relative_b_features(setting: Setting) -> dict[str, np.ndarray]:
    structure, waters = setting.structure, setting.structure.waters
    water_b, atom_b = _log(waters.b), _log(setting.surroundings.atoms.b)
    protein_b = _log(structure.atoms.b[structure.atoms.is_polymer if structure.atoms.is_polymer.any() else slice(None)])
    typical, spread = np.median(protein_b), protein_b.std() + 0.05

    pairs = dry_neighbours(setting, waters.xyz, 7.25)
    excess = atom_b[pairs.index] - typical
    touching, in_range = within(pairs.distance, 4.2), within(pairs.distance, 7.0)
    near = pairs.sum(excess * touching) / (pairs.sum(touching) + 0.1)
    wide = pairs.sum(excess * in_range) / (pairs.sum(in_range) + 0.1)
    log_z, ordered = _z_score(water_b), np.sort(waters.b)
    others = neighbouring_waters(setting)
    bond = bond_strength(others.distance)
    return {
        "BZ": _z_score(waters.b),
        "BLOGZ": log_z,
        "BRANK": (ordered.searchsorted(waters.b) + ordered.searchsorted(waters.b, "right") - 1) / (2 * len(waters)),
        "BPROT": (water_b - typical).clip(-1.5, 2.5),
        "BLOCAL": (water_b - typical - near).clip(-1.5, 2.5),
        "BNEAR": (near / spread).clip(-3, 3.5),
        "BWIDE": (wide / spread).clip(-3, 3.5),
        "BWAT": others.sum(bond * log_z[others.index]) / (others.sum(bond) + 0.5),
        "OCC": waters.occ.clip(0, 1),
    }


def _log(b: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(b, 1))


def _z_score(values: np.ndarray) -> np.ndarray:
    return ((values - values.mean()) / (values.std() + 1e-6)).clip(-3, 3.5)


def _mostly_one_value(values: np.ndarray) -> bool:
    return not len(values) or bool(np.mean(values == np.median(values)) > 0.5)
