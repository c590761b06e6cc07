"""From gemmi's hierarchy to the atom table."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gemmi
import numpy as np

from solvsite.errors import SolvsiteError
from solvsite.structure import limits
from solvsite.structure.atoms import Atoms, Kind, number_runs
from solvsite.structure.elements import CARBON, HYDROGEN, NITROGEN, OXYGEN, PHOSPHORUS, SULFUR
from solvsite.structure.neighbours import Grid
from solvsite.structure.residues import (
    element_after_moiety,
    element_by_name,
    element_of_ion,
    join_polymers,
    kind_by_name,
)

GEMMI_DEUTERIUM = 119
NO_RESIDUE_NUMBER = -(2**31)


def tabulate(parsed: gemmi.Structure) -> Atoms:
    """Every heavy atom of a one-model structure, in all conformers."""
    flat, long_chain_ids = _flatten(parsed)
    names, name_of = _distinct(flat.atom_names)
    resnames, resname_of = _distinct(flat.residue_names)
    chains, chain_of = _distinct(flat.chain_ids)
    xyz, resnum = np.array(flat.pos), np.array(flat.resnums, np.int64)
    name, resname = names[name_of], resnames[resname_of]
    _check_numbers(flat)
    residue = number_runs(chain_of, resnum, flat.icodes, resname_of)

    by_name = _apply(element_by_name, names)[name_of]
    kind = _apply(kind_by_name, resnames)[resname_of]
    # SOL and its like are ligand codes too.
    organic = np.bincount(residue, np.isin(by_name, [CARBON, NITROGEN, PHOSPHORUS, SULFUR])) > 0
    kind[(kind == Kind.WATER) & organic[residue]] = Kind.OTHER
    element = np.where(flat.elements == GEMMI_DEUTERIUM, HYDROGEN, flat.elements).astype(np.uint8)
    standard = (kind != Kind.OTHER) & (by_name > 0)
    # Elements guessed from misaligned names show in the standard residues, and are then wrong everywhere.
    misread = np.count_nonzero(standard & (element != by_name)) > 0.05 * np.count_nonzero(standard)
    element = np.where(standard | misread | (element == 0), by_name, element)
    if "AC5*" in names:
        after_moiety = _apply(element_after_moiety, names)[name_of]
        element = np.where(np.isin(residue, residue[name == "AC5*"]) & (after_moiety > 0), after_moiety, element)
    for row in np.flatnonzero((kind == Kind.OTHER) & (np.bincount(residue)[residue] == 1)):
        element[row] = element_of_ion(str(resname[row]), str(name[row]), element[row])
    virtual_site = (kind == Kind.WATER) & ((element != OXYGEN) | (name == "OM"))

    atoms = Atoms(
        xyz=xyz,
        element=element,
        name=name,
        resname=resname,
        chain=np.array([long_chain_ids.get(chain, chain) for chain in chains])[chain_of],
        resnum=np.where(resnum == NO_RESIDUE_NUMBER, 0, resnum),
        icode=_characters(flat.icodes),
        altloc=_characters(flat.altlocs),
        # Simulation programs write zero for every atom, and mean nothing by it.
        occ=np.round(flat.occ.astype(np.float64), 4) if flat.occ.any() else np.ones(len(xyz)),
        b=np.round(flat.b_iso.astype(np.float64), 4),
        kind=join_polymers(kind, name, xyz, residue, flat.het_flags == ord("H")),
        residue=residue,
    )[np.flatnonzero((element != HYDROGEN) & ~virtual_site)]
    if not len(atoms):
        raise SolvsiteError("it has only hydrogen atoms.")
    if Grid(atoms.xyz, 2.0).count(atoms.xyz[:: 1 + len(atoms) // 500], 2.0).max() > limits.MAX_CROWDING:
        raise SolvsiteError("its atoms lie on top of each other. Coordinates must be in Å, one model at a time.")
    # Waters that share a number are still separate residues.
    return replace(atoms, residue=number_runs(atoms.residue, np.cumsum(atoms.is_water)))


def in_main_conformer(atoms: Atoms) -> np.ndarray:
    """Mask of each residue's most occupied conformer, and of every water position."""
    keep = np.ones(len(atoms), bool)
    rows = np.flatnonzero((atoms.altloc != "") & ~atoms.is_water)
    if len(rows):
        # By sequence position, because the alternatives can be different residues.
        position = number_runs(atoms.chain[rows], atoms.resnum[rows], atoms.icode[rows])
        letters, letter = np.unique(atoms.altloc[rows], return_inverse=True)
        conformer, size = position * len(letters) + letter, (position[-1] + 1) * len(letters)
        count = np.bincount(conformer, minlength=size)
        occupancy = np.where(count, np.bincount(conformer, atoms.occ[rows], size) / np.maximum(count, 1), -np.inf)
        keep[rows] = letter == occupancy.round(4).reshape(-1, len(letters)).argmax(axis=1)[position]
    return keep


def _flatten(parsed: gemmi.Structure) -> tuple[Any, dict[str, str]]:
    """gemmi's flat table, with stand-ins for the ids that are too long for it."""
    stand_ins: dict[str, str] = {}
    if any(len(chain.name) > 3 for chain in parsed[0]) or any(len(entity.name) > 7 for entity in parsed.entities):
        parsed = parsed.clone()
        for chain in parsed[0]:
            chain.name = stand_ins.setdefault(chain.name, str(len(stand_ins)))
            for residue in chain:
                residue.subchain = residue.entity_id = ""
    return gemmi.FlatStructure(parsed), {stand_in: name for name, stand_in in stand_ins.items()}


def _check_numbers(flat: Any) -> None:
    if not np.isfinite(flat.pos).all():
        raise SolvsiteError("some coordinates are missing or not numbers (NaN). Repair or remove those atoms.")
    if np.abs(flat.pos).max() > limits.MAX_COORDINATE:
        raise SolvsiteError(f"it has coordinates beyond {limits.MAX_COORDINATE:,.0f} Å. Repair or remove those atoms.")
    if not (np.isfinite(flat.b_iso).all() and np.isfinite(flat.occ).all()):
        raise SolvsiteError("some B-factors or occupancies are not numbers (NaN). Repair or remove those atoms.")


def _distinct(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct strings of an (n, 8) byte column, and which one each row holds."""
    keys, which = np.unique(np.ascontiguousarray(column).view(np.uint64).ravel(), return_inverse=True)
    return np.array([key.split(b"\0")[0].decode(errors="replace") for key in keys.view("S8")]), which


def _apply(function: Callable[[str], int], strings: np.ndarray) -> np.ndarray:
    return np.array([function(string) for string in strings.tolist()], np.uint8)


def _characters(codes: np.ndarray) -> np.ndarray:
    return np.where(codes <= ord(" "), 0, codes).astype(np.uint32).view("U1")
