"""Checking a model's waters, and suggesting the missing ones."""

import os
from dataclasses import replace

import numpy as np

from solvsite.results import Result
from solvsite.structure import Source
from solvsite.structure.edit import Edit

UNLIKELY = 0.05


def annotate(
    source: Source,
    *,
    map: str | os.PathLike[str] | None = None,
    map_labels: str | None = None,
    add_sites: bool = False,
    remove_bad: bool = False,
    model: str | os.PathLike[str] = "default",
    min_probability: float | None = None,
    symmetry: bool = True,
    model_number: int | None = None,
) -> Result:
    """Flag the doubtful waters of a model, worst first, and list the missing ones.

    `map` is a CCP4 map or an MTZ file of map coefficients; `map_labels`, such as "FWT,PHWT", picks other columns.
    `add_sites` and `remove_bad` decide what the pdb and cif formats change.
    """
    from solvsite.workflows.predict import predict

    result = predict(source, model=model, min_probability=min_probability, symmetry=symmetry, model_number=model_number)
    unlikely = result.is_water & (result.columns["p_site"] < UNLIKELY)
    columns = {
        **result.columns,
        "flags": np.where(unlikely, "unlikely site", ""),
        "action": np.where(unlikely, "check", np.where(result.is_water, "keep", "candidate")),
    }
    return replace(result, columns=columns, edit=Edit(add=result.xyz[~result.is_water & add_sites]))
