"""`annotate`: a model's doubtful waters, worst first, and the missing ones."""

import os
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from solvsite.errors import SolvsiteError
from solvsite.probes.placement.search import suppress
from solvsite.results import Result
from solvsite.structure import Source, read_structure
from solvsite.structure.contacts import SHORTEST_BOND, find_contacts
from solvsite.structure.density import DensityMap, read_map
from solvsite.structure.edit import Edit
from solvsite.structure.symmetry import has_neighbour
from solvsite.workflows.inputs import resolve_input
from solvsite.workflows.predict import predict
from solvsite.workflows.suggestions import describe_peaks, find_free_peaks, is_worth_adding
from solvsite.workflows.water_checks import check_waters, is_clash

WORST_FIRST = ["delete", "possible ion", "possible alternate", "check", "keep"]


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
    """Give each water flags and an action, worst first, and then list the missing ones, best first.

    `map` is a CCP4 map or an MTZ file of map coefficients; `map_labels`, such as "FWT,PHWT", picks other columns.
    `add_sites` and `remove_bad` decide what the pdb and cif formats change. `min_probability` is the cut-off for
    sites that have no peak in a map.
    """
    if map is None and map_labels is not None:
        raise SolvsiteError("--map-labels names columns of an MTZ file. Pass that file with --map.")
    structure = read_structure(resolve_input(source), symmetry=symmetry, model_number=model_number)
    density = None if map is None else read_map(map, structure, map_labels)
    result = _without_clashing_sites(predict(structure, model=model, min_probability=min_probability))
    site_action = np.full(np.count_nonzero(~result.is_water), "candidate")
    if density is not None:
        result, site_action = _with_peaks(result, density, model)
    result = _worst_first(_with_verdicts(result, density, site_action))
    action = result.columns["action"]
    to_add = action == ("candidate" if density is None else "add")
    edit = Edit(remove=result.atom_rows[(action == "delete") & remove_bad], add=result.xyz[to_add & add_sites])
    return replace(result, edit=edit, details=result.details | {"map": map and Path(map).name})


def _take(result: Result, rows: np.ndarray) -> Result:
    columns = {name: column[rows] for name, column in result.columns.items()}
    return replace(result, columns=columns, atom_rows=result.atom_rows[rows])


def _without_clashing_sites(result: Result) -> Result:
    """Only sites that would pass the checks: placement sees no minor conformer, and lets sites come closer."""
    contacts = find_contacts(result.structure, result.xyz)
    free = np.flatnonzero(~result.is_water & (contacts.pairs.sum(is_clash(contacts)) == 0))
    apart = suppress(result.xyz[free], result.columns["p_site"][free], SHORTEST_BOND, result.structure.crystal)
    return _take(result, np.append(np.flatnonzero(result.is_water), free[apart]))


def _with_peaks(result: Result, density: DensityMap, model: str | os.PathLike[str]) -> tuple[Result, np.ndarray]:
    """The map's peaks as the first sites, each replacing any predicted site beside it, and every site's action."""
    structure, peaks = result.structure, find_free_peaks(result.structure, density)
    if len(peaks):
        beside = has_neighbour(result.xyz, peaks, SHORTEST_BOND, structure.crystal)
        result = _take(result, result.is_water | ~beside)
        new, waters, no_ids = describe_peaks(structure, peaks, model), len(structure.waters), np.full(len(peaks), "")
        columns = {
            name: np.concatenate([column[:waters], new.get(name, no_ids), column[waters:]])
            for name, column in result.columns.items()
        }
        result = replace(result, columns=columns, atom_rows=np.append(result.atom_rows, np.full(len(peaks), -1)))
    to_add = np.zeros(np.count_nonzero(~result.is_water), bool)
    to_add[: len(peaks)] = is_worth_adding(density, peaks)
    return result, np.where(to_add, "add", "candidate")


def _with_verdicts(result: Result, density: DensityMap | None, site_action: np.ndarray) -> Result:
    """Adds the columns of an annotation. The rows are still the structure's waters in order, and then the sites."""
    structure, water, bonds = result.structure, result.is_water, result.bonds
    height = np.full(len(result), np.nan) if density is None else density.at(result.xyz)
    flags, action = check_waters(structure, result.columns["p_site"][water], height[water])
    starts, unknown = bonds.pairs.start.tolist(), np.full(len(site_action), np.nan)
    columns = {
        "occ": np.append(structure.waters.occ, unknown),
        "b": np.append(structure.waters.b, unknown),
        **({} if density is None else {"density": height.round(2)}),
        "contacts": np.array([", ".join(map(bonds.describe, range(*ends))) for ends in pairwise(starts)], str),
        "flags": np.append(flags, np.full(len(site_action), "")),
        "action": np.append(action, site_action),
    }
    notes = result.notes
    if density is not None and (outside := np.count_nonzero(np.isnan(height[water]))):
        notes += (f"{outside} of the waters lie outside the map, so their density is not checked.",)
    return replace(result, columns=result.columns | columns, notes=notes)


def _worst_first(result: Result) -> Result:
    """Waters by action, then by their number of flags, then by density or p_site. Sites keep their order."""
    waters = _take(result, result.is_water).columns
    urgency = np.array([WORST_FIRST.index(action) for action in waters["action"].tolist()], int)
    order = np.lexsort((waters.get("density", waters["p_site"]), -np.strings.count(waters["flags"], "; "), urgency))
    return _take(result, np.append(order, np.flatnonzero(~result.is_water)))
