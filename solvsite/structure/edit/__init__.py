"""Writing a model back. The original text is edited, since gemmi's writers drop and reorder much of a file."""

from dataclasses import dataclass, field
from typing import Literal

import gemmi
import numpy as np

from solvsite.errors import SolvsiteError, blaming
from solvsite.structure.edit.cif import edit_cif
from solvsite.structure.edit.pdb import edit_pdb
from solvsite.structure.edit.waters import name_new_waters
from solvsite.structure.read import Structure
from solvsite.structure.text import parse_text, read_text

__all__ = ["Edit", "fits_pdb", "write_model", "write_parsed"]

FORMATS = {"pdb": gemmi.CoorFormat.Pdb, "cif": gemmi.CoorFormat.Mmcif}


@dataclass(frozen=True)
class Edit:
    """Waters to take out of a model and to put in."""

    remove: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # rows of `structure.atoms`
    add: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # (n, 3) positions, Å


def write_model(structure: Structure, format: Literal["pdb", "cif"], edit: Edit | None = None) -> str:
    """The structure's file with `edit` made in its chosen model, and all else as it was.

    A removed water takes its hydrogens, ANISOU, LINK and CONECT entries with it. An added one gets the next free
    number, the waters' median B and full occupancy, which is 1/n on an n-fold axis. Only a change of format goes
    through gemmi's writers.
    """
    edit = edit or Edit()
    with blaming(structure.path or structure.name):
        if format == "pdb" and not fits_pdb(structure):
            raise SolvsiteError("the PDB format cannot hold its names or numbers. Write mmCIF (.cif) instead.")
        if not structure.atoms.is_water[edit.remove].all():
            raise ValueError("only waters can be removed")
        changes = bool(len(edit.remove) or len(edit.add))
        # Bytes that are not UTF-8, as in a Latin-1 remark, go back as they came unless gemmi has to read them.
        verbatim = _is_file_of(structure, FORMATS[format]) and (format == "pdb" or not changes)
        text, written_as, model_number = _original(structure, "surrogateescape" if verbatim else "replace")
        if changes:
            editor = edit_pdb if written_as == "pdb" else edit_cif
            removed = np.isin(structure.water_rows, edit.remove)
            text = editor(text, model_number, structure.waters, removed, name_new_waters(structure, edit.add))
        return text if written_as == format else write_parsed(parse_text(text), format)


def fits_pdb(structure: Structure) -> bool:
    """Whether the PDB format's columns hold every name and number of the model."""
    if _is_file_of(structure, gemmi.CoorFormat.Pdb):
        return True
    return all(
        np.strings.str_len(atoms.chain).max() <= 1
        and np.strings.str_len(atoms.resname).max() <= 3
        and np.strings.str_len(atoms.name).max() <= 4
        and -999 <= atoms.resnum.min() <= atoms.resnum.max() <= 9999
        and -999.999 <= atoms.xyz.min() <= atoms.xyz.max() <= 9999.999
        for atoms in (structure.atoms, structure.alternates)
        if len(atoms)
    )


def _is_file_of(structure: Structure, format: gemmi.CoorFormat) -> bool:
    return structure.path is not None and structure.parsed.input_format == format


def _original(structure: Structure, errors: str) -> tuple[str, str, int]:
    """The text to edit, its format, and which of its models the structure is."""
    for name, format in FORMATS.items():
        if structure.path is not None and _is_file_of(structure, format):
            return read_text(structure.path, errors), name, structure.model_number
    return write_parsed(structure.parsed.clone(), "cif"), "cif", 1


def write_parsed(parsed: gemmi.Structure, format: str) -> str:
    """A gemmi structure, which this changes, as gemmi writes it in `pdb` or `cif`."""
    parsed.setup_entities()
    if format == "pdb":
        return parsed.make_pdb_string()
    parsed.assign_label_seq_id()
    parsed.name = "".join(c if c.isascii() and c.isalnum() else "_" for c in parsed.name) or "model"
    groups = gemmi.MmcifOutputGroups(True, auth_all=True)
    # gemmi leaves a blank chain id unquoted in `_struct_ref_seq`, and no reader accepts that.
    groups.struct_ref = all(chain.name for chain in parsed[0])
    return parsed.make_mmcif_document(groups).as_string()
