"""Which molecules of a structure are ligands."""

from collections.abc import Collection, Iterable
from itertools import pairwise

import numpy as np

from solvsite.errors import SolvsiteError
from solvsite.structure import Atoms, Grid, Kind
from solvsite.structure.residues import AMINO_ACIDS

CHAIN_PREFIX = "chain:"
MIN_ATOMS = 6
BOND = 1.9  # Å

# Chemical component ids of what crystals are grown, buffered and frozen in. Smaller ones fall under MIN_ATOMS.
ADDITIVES = frozenset(
    # Polyols and polyethers
    "GOL CRY MPD MRD HEZ HTO BU1 BU2 BU3 PEG PGE PG0 PG4 PG5 PG6 1PG 1PE 2PE P6G P33 PE3 PE4 PE5 PE8 PEU 7PE 12P "
    "15P XPE P4G P4C AE3 AE4 TOE DIO JEF 144 ETE "
    # Buffers
    "TRS TAM BTB B3P MES EPE MPO PIN NHE CXS BCN 1PS "
    # Salts of organic acids
    "CIT FLC TLA TAR SRT MLI MLA MLT LMR SIN TFA "
    # Reducing agents, detergents and others
    "DTT DTU DTV TCE BOG BNG HTG LDA LMT LMU DMU UMQ C8E SDS CPS BET OCT "
    # Complexes that are soaked in for phasing
    "NCO IRI TBR".split()
)


def find_ligands(atoms: Atoms, ligand_chains: Iterable[str] = ()) -> list[Atoms]:
    """The polymer chains named, and each molecule that is no additive and no sugar on a side chain."""
    rows = np.flatnonzero(atoms.kind == Kind.OTHER)
    residues = [
        one for one in _split_residues(atoms[rows]) if len(one) >= MIN_ATOMS and one.resname[0] not in ADDITIVES
    ]
    chains = [atoms[atoms.is_polymer & (atoms.chain == chain)] for chain in ligand_chains]
    return _without_glycans(residues, atoms) + chains


def named_ligands(atoms: Atoms, names: Collection[str]) -> list[Atoms]:
    """Every copy of the ligands given as residue codes or as `chain:X`."""
    ligands = []
    for name in names:
        if name.lower().startswith(CHAIN_PREFIX):
            in_chain = (atoms.chain == name[len(CHAIN_PREFIX) :]) & ~atoms.is_water
            found = [atoms[rows] for rows in (in_chain & atoms.is_polymer, in_chain) if rows.any()][:1]
        else:
            # An inhibitor's residue may be linked into a chain; a standard residue there is the protein's own.
            free = atoms.kind == Kind.OTHER if name.upper() in AMINO_ACIDS else ~atoms.is_water
            found = _split_residues(atoms[free & (atoms.resname == name.upper())])
        if not found:
            others = " ".join(np.unique(atoms.resname[atoms.kind == Kind.OTHER])) or "none"
            raise SolvsiteError(f"it has no ligand {name}. Give a residue code (it has {others}) or {CHAIN_PREFIX}ID.")
        ligands += found
    return ligands


def ligand_name(ligand: Atoms) -> str:
    """The name by which `named_ligands` finds it."""
    return f"{CHAIN_PREFIX}{ligand.chain[0]}" if ligand.residue[0] != ligand.residue[-1] else str(ligand.resname[0])


def _split_residues(atoms: Atoms) -> list[Atoms]:
    edges = [*np.flatnonzero(np.diff(atoms.residue, prepend=-1)), len(atoms)]
    return [atoms[begin:end] for begin, end in pairwise(edges)]


def _without_glycans(residues: list[Atoms], atoms: Atoms) -> list[Atoms]:
    """Drop the sugar trees that hang on asparagine: they are part of the protein."""
    if not residues:
        return residues
    tree = atoms.xyz[(atoms.name == "ND2") & (atoms.resname == "ASN")]
    while len(tree):
        grid = Grid(tree)
        linked = [grid.any_within(residue.xyz[residue.name == "C1"], BOND).any() for residue in residues]
        tree = np.concatenate([tree[:0], *(one.xyz for one, link in zip(residues, linked, strict=True) if link)])
        residues = [one for one, link in zip(residues, linked, strict=True) if not link]
    return residues
