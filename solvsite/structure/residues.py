"""What each residue is, and the elements of its atoms, whatever program wrote the file."""

import gemmi
import numpy as np

from solvsite.structure.atoms import Kind

WATER_NAMES = frozenset("HOH DOD WAT H2O D2O SOL TIP TIP3 TIP4 TIP5 TP3 TP4 TP5 T3P T4P T4E T5P SPC SPCE OPC".split())
AMINO_ACIDS = frozenset("ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL".split())

# Protonation states in the force fields' naming, and selenomethionine.
STANDARD_NAME = {
    **dict.fromkeys("HID HIE HIP HSD HSE HSP".split(), "HIS"),
    **dict.fromkeys(["CYX", "CYM"], "CYS"),
    **{"ASH": "ASP", "GLH": "GLU", "LYN": "LYS", "ARN": "ARG", "MSE": "MET"},
}
ION_NAMES = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "CES": "Cs", "LIT": "Li", "ZN2": "Zn"}
# In a ligand, other two-letter starts (CA, CD, NE, HG, PB ...) are a one-letter element and a position.
TWO_LETTER_ELEMENTS = frozenset("CL BR FE SE ZN MG MN CU NI MO AL SI RU PT".split())
LINK_DISTANCE = 1.9
# An atom that marks a monomer, and the atoms by which it bonds to the next and the previous one.
LINK_ATOMS = {Kind.PROTEIN: ("CA", "C", "N"), Kind.NUCLEIC: ("C4'", "O3'", "P")}


def kind_by_name(resname: str) -> Kind:
    """The kind of a standard residue; anything else is OTHER until its links are known."""
    if resname in WATER_NAMES:
        return Kind.WATER
    if resname == "UNK" or STANDARD_NAME.get(resname, resname) in AMINO_ACIDS:
        return Kind.PROTEIN
    info = gemmi.find_tabulated_residue(resname)
    return Kind.NUCLEIC if info is not None and info.is_nucleic_acid() and info.is_standard() else Kind.OTHER


def element_by_name(name: str) -> int:
    letters = name.lstrip("0123456789*'").upper()
    symbol = letters[:2] if letters[:2] in TWO_LETTER_ELEMENTS else letters[:1]
    return gemmi.Element(symbol).atomic_number


def element_after_moiety(name: str) -> int:
    """For old dinucleotides, whose atom names start with their half: adenine's AN9, nicotinamide's NC4. Else 0."""
    return gemmi.Element(name[1]).atomic_number if len(name) > 1 and name[0] in "ABN" and name[1] in "CHNOP" else 0


def element_of_ion(resname: str, name: str, stated: int) -> int:
    """The element of a one-atom residue: its name where residue and atom agree, as calcium's `CA CA` does."""
    symbol = ION_NAMES.get(resname, resname.rstrip("+-0123456789"))
    agrees = name == resname or name.rstrip("+-0123456789").upper() == symbol.upper()
    return (agrees and len(symbol) <= 2 and gemmi.Element(symbol).atomic_number) or stated


def join_polymers(
    kind: np.ndarray, name: np.ndarray, xyz: np.ndarray, residue: np.ndarray, hetero: np.ndarray
) -> np.ndarray:
    """Kinds by linkage: a modified residue in a chain is polymer, and a free amino acid in HETATM records is not."""
    doubtful = np.flatnonzero((kind == Kind.OTHER) | (hetero & (kind != Kind.WATER)))
    kind = kind.copy()
    kind[doubtful] = Kind.OTHER
    for polymer, (marker, *link_atoms) in LINK_ATOMS.items():
        in_monomer = np.bincount(residue, name == marker)[residue] > 0
        linked = np.zeros(residue[-1] + 1, bool)
        for link_atom, step in zip(link_atoms, (-1, 1), strict=True):
            position = np.full((residue[-1] + 2, 3), np.inf)
            rows = np.flatnonzero(in_monomer & (name == link_atom))
            position[residue[rows]] = xyz[rows]
            bonded = np.linalg.norm(xyz[doubtful] - position[residue[doubtful] + step], axis=1) < LINK_DISTANCE
            linked[residue[doubtful[bonded]]] = True
        kind[doubtful[linked[residue[doubtful]]]] = polymer
    return kind
