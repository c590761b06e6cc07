"""A receptor for docking: the input with only the waters worth keeping."""

import os
from pathlib import Path
from typing import Literal

import numpy as np

from solvsite.errors import SolvsiteError
from solvsite.files import write_atomically
from solvsite.results import Result
from solvsite.structure.edit import Edit, write_model

FORMATS: dict[str, Literal["pdb", "cif"]] = {".pdb": "pdb", ".ent": "pdb", ".cif": "cif", ".mmcif": "cif"}


def write_receptor(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the model as PDB or mmCIF with only the waters called conserved; all else stays, in the same frame.

    Where the prediction saw no crystal water, the conserved sites go in instead.
    """
    path, structure = Path(path), result.structure
    if path.suffix.lower() not in FORMATS:
        raise SolvsiteError(f"{path}: a receptor's name must end in .pdb or .cif.")
    worth_keeping = result.columns["call"] == "conserved"
    was_dry = not len(structure.waters) or result.details.get("ignore_waters", False)
    edit = Edit(
        remove=np.setdiff1d(structure.water_rows, result.atom_rows[worth_keeping]),
        add=result.xyz[worth_keeping & ~result.is_water & was_dry],
    )
    write_atomically(path, write_model(structure, FORMATS[path.suffix.lower()], edit), filter(None, [structure.path]))
