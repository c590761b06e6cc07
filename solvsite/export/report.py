"""The `html` format: one page with the summary, plots, a sortable table and a 3-D view."""

from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from solvsite import __version__
from solvsite.export import scene
from solvsite.export.summary import overview
from solvsite.export.tables import to_rows
from solvsite.export.wording import MEANINGS
from solvsite.results import Result
from solvsite.structure.atoms import Atoms, number_runs
from solvsite.structure.edit.waters import CHAIN_IDS
from solvsite.structure.elements import SYMBOL

VIEWER_URL = "https://cdn.jsdelivr.net/npm/3dmol@2.5.5/build/3Dmol-min.js"
VIEWER_HASH = "sha384-OsczYbldvrHgslr9fFp/i4GiLSeuw9l+QIlv99ITw8soOwXcoGeflFMLg+CU/X1d"

ANNOTATE_COLUMNS = ["action", "flags", "p_site", "density", "b", "occ", "call", "contacts"]
PREDICT_COLUMNS = ["call", "ligand_effect", "ligand_distance", "p_site", "p_conserved", "p_pocket", "votes", "k"]
AXIS_TITLES = {
    "p_site": "p_site: a water is seen here",
    "p_conserved": "p_conserved: ligand binds anywhere",
    "p_pocket": "p_pocket: ligand binds right here",
    "density": "density (rmsd)",
    "b": "B-factor (Å²)",
}


def render(result: Result) -> dict[str, str]:
    environment = Environment(loader=PackageLoader("solvsite.export"), autoescape=True, trim_blocks=True)
    page = environment.get_template("report.html").render(
        name=result.structure.name,
        title=result.structure.title,
        overview=overview(result),
        notes=result.notes,
        meanings=MEANINGS,
        version=__version__,
        viewer_url=VIEWER_URL,
        viewer_hash=VIEWER_HASH,
        data=_page_data(result),
    )
    return {".html": page}


def _page_data(result: Result) -> dict[str, Any]:
    wanted = ANNOTATE_COLUMNS if result.is_annotation else PREDICT_COLUMNS
    shown = {"water": result.labels} | {name: result.columns[name] for name in wanted if name in result.columns}
    second = "density" if "density" in shown else "b"
    bonds = result.bonds
    ends = np.split(bonds.position.round(2), bonds.pairs.start[1:-1])
    return {
        "columns": [name for name in shown if name != "contacts"],  # too wide, so shown for the chosen row
        "rows": to_rows(shown | {"group": scene.groups(result), "is_water": result.is_water}, decimals=3),
        "xyz": result.xyz.round(3).tolist(),
        "bonds": [row.tolist() for row in ends],
        "colours": [[group, scene.COLOURS[group].hex] for group in scene.group_rows(result)],
        "histogram": scene.score_name(result),
        "scatter": ["p_site", second] if result.is_annotation else ["p_conserved", "p_pocket"],
        "titles": AXIS_TITLES,
        "model": _drawing_records(result.structure.without_waters().atoms),
    }


def _drawing_records(atoms: Atoms) -> str:
    """PDB records with stand-in ids, which the page never shows: 3Dmol.js cannot read every mmCIF file."""
    chains = np.array(list(CHAIN_IDS))[number_runs(atoms.chain) % len(CHAIN_IDS)]
    columns = [np.where(atoms.is_polymer, "ATOM", "HETATM"), atoms.name, atoms.resname, chains, atoms.residue % 10_000]
    line = "{:6}    0  {:3.3} {:>3.3} {}{:4d}    {:8.2f}{:8.2f}{:8.2f}" + " " * 22 + "{:>2}\n"
    return "".join(map(line.format, *(column.tolist() for column in [*columns, *atoms.xyz.T, SYMBOL[atoms.element]])))
