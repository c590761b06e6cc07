"""The atom types that the placement networks tell apart. Stored models depend on them."""

import numpy as np

from solvsite.structure import Atoms, Neighbours
from solvsite.structure.elements import IS_HALOGEN, IS_METAL, SYMBOL
from solvsite.structure.residues import STANDARD_NAME

# Chemical class -> amino-acid atoms in it. `*` is any residue, and `|` joins equivalent atoms.
# Each class is also the type of such atoms in ligands, nucleic acids and modified residues.
CLASSES = {
    "C methyl": "ALA:CB VAL:CG1|CG2 LEU:CD1|CD2 ILE:CG2 ILE:CD1 THR:CG2 MET:CE",
    "C methylene": (
        "GLY:CA *:CB SER:CB ASP:CB ASN:CB PRO:CB|CG PRO:CD ILE:CG1 MET:CG GLU:CG GLN:CG LYS:CG|CD LYS:CE ARG:CG ARG:CD"
    ),
    "C branched": "*:CA PRO:CA VAL:CB ILE:CB THR:CB LEU:CG",
    "C ring": "PHE:CD1|CD2|CE1|CE2|CZ TYR:CD1|CD2|CE1|CE2 TRP:CD1 TRP:CE3|CZ2|CZ3|CH2 HIS:CD2 HIS:CE1",
    "C planar": "*:C ASP:CG GLU:CD ASN:CG GLN:CD ARG:CZ PHE:CG TYR:CG TYR:CZ HIS:CG TRP:CG|CD2|CE2",
    "N amine": "LYS:NZ",
    "N amide": "ASN:ND2 GLN:NE2 ARG:NH1|NH2",
    "N secondary": "*:N GLY:N ARG:NE TRP:NE1 HIS:ND1 HIS:NE2",
    "N tertiary": "PRO:N",
    "O carbonyl": "*:O GLY:O PRO:O ASN:OD1 GLN:OE1",
    "O carboxylate": "ASP:OD1|OD2 GLU:OE1|OE2",
    "O hydroxyl": "SER:OG THR:OG1 TYR:OH",
    "O phosphate": "",
    "O ether": "",
    "S terminal": "CYS:SG",
    "S bridging": "MET:SD|SE",
    "P or oxidised S": "",
    "halogen": "",
    "halide": "",
    "transition metal": "",
    "magnesium": "",
    "calcium": "",
    "alkali metal": "",
    "water": "",
}
_SPECIFIC = [(atoms, number) for number, members in enumerate(CLASSES.values()) for atoms in members.split()]
_TYPE_OF_NAME = {
    (atoms.split(":")[0], name): len(CLASSES) + number
    for number, (atoms, _) in enumerate(_SPECIFIC)
    for name in atoms.split(":")[1].split("|")
}
_CLASS = {name: number for number, name in enumerate(CLASSES)}

CLASS_OF_TYPE = np.array([*range(len(CLASSES)), *(chemical_class for _, chemical_class in _SPECIFIC)])
WATER = _CLASS["water"]


def assign_types(atoms: Atoms, bonds: Neighbours, bond_sum: np.ndarray) -> np.ndarray:
    """A type for each atom. `bond_sum` is the length of the sum of its unit bond vectors."""
    by_geometry = _classes_from_geometry(atoms, bonds, bond_sum)
    # One look-up for each distinct residue and atom name.
    _, first, which = np.unique(_hash(atoms.resname) * 31 + _hash(atoms.name), return_index=True, return_inverse=True)
    names = zip(atoms.resname[first].tolist(), atoms.name[first].tolist(), strict=True)
    by_name = np.array([_type_by_name(STANDARD_NAME.get(resname, resname), name) for resname, name in names], int)[
        which
    ]
    terminus = ((atoms.name == "N") & (np.diff(bonds.start) < 2)) | (
        (atoms.name == "O") & (by_geometry == _CLASS["O carboxylate"])
    )
    return np.where(atoms.is_protein & (by_name >= 0) & ~terminus, by_name, by_geometry).astype(np.int32)


def _type_by_name(resname: str, name: str) -> int:
    return _TYPE_OF_NAME.get((resname, name), _TYPE_OF_NAME.get(("*", name), -1))


def _hash(strings: np.ndarray) -> np.ndarray:
    codes = np.ascontiguousarray(strings).view(np.uint32).reshape(len(strings), strings.itemsize // 4)
    return codes @ np.uint64(1_000_003) ** np.arange(1, codes.shape[1] + 1, dtype=np.uint64)


def _classes_from_geometry(atoms: Atoms, bonds: Neighbours, bond_sum: np.ndarray) -> np.ndarray:
    def is_any(*symbols: str) -> np.ndarray:
        return np.isin(SYMBOL, symbols)[atoms.element]

    degree = np.diff(bonds.start)
    mean_length = bonds.sum(bonds.distance) / np.maximum(degree, 1)
    nitrogen, oxygen, sulfur = is_any("N"), is_any("O"), is_any("S", "Se")
    double_bonded_oxygen = oxygen & (degree == 1) & (mean_length < 1.32)
    in_carboxylate = bonds.sum((bonds.sum(double_bonded_oxygen[bonds.index]) > 1)[bonds.index]) > 0
    oxyanion_centre = is_any("P", "As", "V", "W") | (sulfur & (degree > 2))
    rules = {
        "water": atoms.is_water | (oxygen & (degree == 0)),
        "magnesium": is_any("Mg"),
        "calcium": is_any("Ca", "Sr", "Ba"),
        "alkali metal": is_any("Li", "Na", "K", "Rb", "Cs"),
        "transition metal": IS_METAL[atoms.element],
        "halide": IS_HALOGEN[atoms.element] & (degree == 0),
        "halogen": IS_HALOGEN[atoms.element],
        "P or oxidised S": oxyanion_centre,
        "S bridging": sulfur & (degree > 1),
        "S terminal": sulfur,
        "O ether": oxygen & (degree > 1),
        "O phosphate": oxygen & (bonds.sum(oxyanion_centre[bonds.index]) > 0),
        "O carboxylate": double_bonded_oxygen & in_carboxylate,
        "O carbonyl": double_bonded_oxygen,
        "O hydroxyl": oxygen,
        "N tertiary": nitrogen & (degree > 2),
        "N secondary": nitrogen & (degree == 2),
        "N amide": nitrogen & (degree == 1) & (mean_length < 1.4),
        "N amine": nitrogen,
        "C planar": (degree == 3) & (bond_sum < 0.5),
        "C branched": degree > 2,
        "C ring": (degree == 2) & (mean_length < 1.44),
        "C methylene": degree == 2,
    }
    return np.select(list(rules.values()), [_CLASS[name] for name in rules], _CLASS["C methyl"])
