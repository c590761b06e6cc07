"""Reading a structure: one model's atoms, its crystal, and notes on anything unusual."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import gemmi
import numpy as np

from solvsite.errors import SolvsiteError, blaming
from solvsite.structure import limits
from solvsite.structure.atoms import Atoms
from solvsite.structure.damage import count_frames
from solvsite.structure.symmetry import Crystal, find_crystal
from solvsite.structure.table import in_main_conformer, tabulate
from solvsite.structure.text import file_stem, parse_text, read_text


@dataclass(frozen=True)
class Structure:
    name: str  # the file's stem
    path: Path | None  # None for a structure that came from memory
    parsed: gemmi.Structure  # the chosen model with the file's header
    model_number: int  # which model of the file that is, from 1
    atoms: Atoms  # the most occupied conformer of each residue, and every water position
    alternates: Atoms  # the other conformers
    crystal: Crystal | None
    notes: tuple[str, ...]

    @cached_property
    def water_rows(self) -> np.ndarray:
        return np.flatnonzero(self.atoms.is_water)

    @cached_property
    def waters(self) -> Atoms:
        return self.atoms[self.water_rows]

    @property
    def title(self) -> str:
        return dict(self.parsed.info).get("_struct.title", "")

    def subset(self, keep: np.ndarray) -> "Structure":
        return replace(self, atoms=self.atoms[keep])

    def without_waters(self) -> "Structure":
        return self.subset(~self.atoms.is_water)

    def without_symmetry(self) -> "Structure":
        return replace(self, crystal=None)


Source = str | os.PathLike[str] | gemmi.Structure | Structure


def read_structure(source: Source, *, symmetry: bool = True, model_number: int | None = None) -> Structure:
    """Read a PDB or mmCIF file, gzipped or not, or take a gemmi structure, which is left unchanged.

    `model_number` counts a file's models from 1. With `symmetry`, the cell is used if it is real.
    """
    if isinstance(source, Structure):
        return source if symmetry else source.without_symmetry()
    if isinstance(source, gemmi.Structure):
        with blaming(source.name or "structure"):
            return _build(source.clone(), source.name or "structure", None, symmetry, model_number)
    path = Path(source)
    with blaming(path):
        text = read_text(path)
        parsed = parse_text(text)
        frames = count_frames(text) if parsed.input_format == gemmi.CoorFormat.Pdb else 1
        del text
        structure = _build(parsed, file_stem(path), path, symmetry, model_number)
    if frames > 1:
        note = f"Using the first of {frames} frames; to pick another, part them by MODEL and ENDMDL instead of END."
        return replace(structure, notes=(note, *structure.notes))
    return structure


def _build(parsed: gemmi.Structure, name: str, path: Path | None, symmetry: bool, number: int | None) -> Structure:
    notes = []
    if not any(model.count_atom_sites() for model in parsed):
        raise SolvsiteError("it has no atoms, so it is truncated or not a PDB or mmCIF coordinate file.")
    if number is not None and not 1 <= number <= len(parsed):
        raise SolvsiteError(f"it has no model {number}. Pass --model-number from 1 to {len(parsed)}.")
    if number is None and len(parsed) > 1:
        notes.append(f"Using the first of {len(parsed)} models; --model-number picks another.")
    number = number or 1
    del parsed[number:]
    del parsed[: number - 1]
    count = parsed[0].count_atom_sites()
    if not count:
        raise SolvsiteError(f"its model {number} has no atoms. Pick another with --model-number.")
    if count > limits.MAX_ATOMS:
        raise SolvsiteError(f"it has {count:,} atoms, and solvsite's limit is {limits.MAX_ATOMS:,}. Split it by chain.")
    parsed.name = name
    parsed.merge_chain_parts()
    try:
        every_atom = tabulate(parsed)
    except RuntimeError as error:
        raise SolvsiteError(f"it has a name that is too long ({error}).") from None
    main = in_main_conformer(every_atom)
    atoms = every_atom if main.all() else every_atom[main]
    crystal, reason = find_crystal(parsed, atoms) if symmetry else (None, "")
    if reason:
        notes.append(f"Symmetry is not used: {reason}.")
    return Structure(name, path, parsed, number, atoms, every_atom[~main], crystal, tuple(notes))
