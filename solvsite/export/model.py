"""The `pdb` and `cif` formats: the model for refinement, with real B-factors and occupancies."""

from solvsite.results import Result
from solvsite.structure.edit import Edit, fits_pdb, write_model


def render_pdb(result: Result) -> dict[str, str]:
    """A model whose names or numbers the PDB format cannot hold comes back as mmCIF."""
    if not fits_pdb(result.structure):
        return render_cif(result)
    return {".pdb": write_model(result.structure, "pdb", _edit(result))}


def render_cif(result: Result) -> dict[str, str]:
    return {".cif": write_model(result.structure, "cif", _edit(result))}


def _edit(result: Result) -> Edit:
    return result.edit or Edit(add=result.xyz[~result.is_water])
