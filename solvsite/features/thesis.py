"""The eight features of Raymer's thesis (Michigan State University, 2000, table 5.2)."""

import numpy as np

from solvsite.structure import Atoms, Structure, Surroundings
from solvsite.structure.elements import IS_HALOGEN, IS_METAL, IS_POLAR, NITROGEN, OXYGEN, PHOSPHORUS, SULFUR
from solvsite.structure.residues import STANDARD_NAME

THESIS = {
    "ADN": "atoms within 3.6 Å",
    "AHP": "hydrophilicity of the atoms and waters within 3.6 Å",
    "BVAL": "B-factor",
    "HBDP": "hydrogen bonds to the protein",
    "HBDW": "hydrogen bonds to waters",
    "MOB": "B-factor over occupancy, relative to the other waters",
    "ABVAL": "mean B-factor of the atoms within 3.6 Å",
    "NBVAL": "total B-factor of the atoms within 3.6 Å",
}
THESIS_TAGS = tuple(THESIS)
PROBE_TAGS = ("ADN", "AHP", "HBDP", "HBDW", "ABVAL", "NBVAL")

# Three-decimal coordinates can be exactly a cut-off apart, and the next possible distance is 1e-7 Å farther.
# A margin between the two keeps a rotation's rounding noise from changing a count.
MARGIN = 5e-8
CONTACT = 3.6 + MARGIN
HYDROGEN_BOND = 3.5 + MARGIN
SULFUR_BOND = 4.0 + MARGIN
MIN_OCCUPANCY = 0.01

# Waters bound per atom (Kuhn et al., Proteins 23:536, 1995).
NEUTRAL_O, CHARGED_O, CHARGED_N, NEUTRAL_N, NONPOLAR = 0.528, 0.511, 0.444, 0.351, 0.078
CHARGED_ATOMS = {
    "ASP": ("OD1", "OD2"),
    "GLU": ("OE1", "OE2"),
    "LYS": ("NZ",),
    "ARG": ("NH1", "NH2"),
    "HIS": ("ND1", "NE2"),
}
TERMINAL_OXYGENS = ("OXT", "OT2", "OC2")  # as the wwPDB, CHARMM and GROMACS name it

_ELEMENT = np.arange(len(IS_METAL))
_HYDROPHILICITY = np.select(
    [_ELEMENT == OXYGEN, IS_HALOGEN, IS_METAL, np.isin(_ELEMENT, [NITROGEN, PHOSPHORUS])],
    [NEUTRAL_O, CHARGED_O, CHARGED_N, NEUTRAL_N],
    NONPOLAR,
)
_BOND_REACH = np.select([IS_POLAR | IS_HALOGEN, _ELEMENT == SULFUR], [HYDROGEN_BOND, SULFUR_BOND], -1.0)
_CHARGED_LABELS = [
    f"{resname} {name}"
    for resname in [*CHARGED_ATOMS, *STANDARD_NAME]
    for name in CHARGED_ATOMS.get(STANDARD_NAME.get(resname, resname), ())
]


def thesis_features(
    structure: Structure, xyz: np.ndarray, water_rows: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """One float array per tag for the (n, 3) points `xyz`, without symmetry mates.

    For crystal waters, `water_rows` gives their rows in `structure.atoms`, and all of THESIS_TAGS come back.
    Other points have no B-factor, and get PROBE_TAGS.
    """
    atoms = structure.atoms
    around = Surroundings(structure.without_symmetry())
    pairs = around.around(xyz, SULFUR_BOND) if water_rows is None else around.around_atoms(water_rows, SULFUR_BOND)
    water = atoms.is_water[pairs.index]
    close = pairs.distance <= CONTACT
    bonded = pairs.distance <= _bond_reach(atoms)[pairs.index]
    contact = close & ~water

    count = pairs.sum(contact)
    # Rounding removes the trace of the order of summation, so equal environments give equal values.
    total_b = pairs.sum(atoms.b[pairs.index] * contact).round(6)
    features = {
        "ADN": count,
        "AHP": pairs.sum(hydrophilicity(atoms)[pairs.index] * close).round(6),
        "HBDP": pairs.sum(bonded & ~water),
        "HBDW": pairs.sum(bonded & water),
        "ABVAL": total_b / np.maximum(count, 1),
        "NBVAL": total_b,
    }
    if water_rows is not None:
        features["BVAL"] = atoms.b[water_rows]
        features["MOB"] = mobility(structure)[np.searchsorted(structure.water_rows, water_rows)]
    return {tag: features[tag] for tag in THESIS_TAGS if tag in features}


def hydrophilicity(atoms: Atoms) -> np.ndarray:
    """Each atom's tendency to bind water."""
    values = _HYDROPHILICITY[atoms.element]
    rows = np.flatnonzero(IS_POLAR[atoms.element] & atoms.is_protein & (np.strings.str_len(atoms.name) > 1))
    name = atoms.name[rows]
    charged = rows[np.isin(atoms.resname[rows] + " " + name, _CHARGED_LABELS) | np.isin(name, TERMINAL_OXYGENS)]
    values[charged] = np.where(atoms.element[charged] == OXYGEN, CHARGED_O, CHARGED_N)
    return values


def mobility(structure: Structure) -> np.ndarray:
    """Per water, its B-factor over its occupancy, each relative to the mean of the structure's waters."""
    waters = structure.waters
    if not len(waters):
        return np.empty(0)
    occupancy = np.maximum(waters.occ, MIN_OCCUPANCY)
    mean_occupancy = occupancy.mean()
    partial = np.flatnonzero(occupancy < 1)
    if structure.crystal is not None and len(partial):
        # On an n-fold axis, 1/n is full.
        occupancy[partial] = np.minimum(occupancy[partial] * structure.crystal.multiplicity(waters.xyz[partial]), 1)
    mean_b = waters.b.mean()
    relative_b = waters.b / mean_b if mean_b > 0 else np.ones(len(waters))
    return (relative_b * mean_occupancy / occupancy).round(9)


def _bond_reach(atoms: Atoms) -> np.ndarray:
    """Per atom, the longest hydrogen bond that it makes; negative if it makes none."""
    reach = _BOND_REACH[atoms.element]
    nitrogens = np.flatnonzero(atoms.element == NITROGEN)
    reach[nitrogens[atoms.resname[nitrogens] == "PRO"]] = -1.0
    return reach
