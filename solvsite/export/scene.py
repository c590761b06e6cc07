"""What every viewer shows: the model, and the rows as coloured, described points with their bonds."""

import itertools
from typing import NamedTuple

import gemmi
import numpy as np

from solvsite.export.wording import one_line
from solvsite.results import Result
from solvsite.structure.edit import fits_pdb, write_parsed
from solvsite.structure.edit.pdb import water_line
from solvsite.structure.edit.waters import LAST_NUMBER, NewWater, unused_ids


class Colour(NamedTuple):
    hex: str  # from Okabe and Ito's palette, which colour-blind readers can tell apart
    name: str  # the nearest basic colour, for viewers that take names


BLUE, RED, GREY = Colour("#0072b2", "blue"), Colour("#d55e00", "red"), Colour("#999999", "white")
GREEN, SKY = Colour("#009e73", "green"), Colour("#56b4e9", "cyan")
# Every group that a row can be in, most urgent first.
COLOURS = {
    "delete": RED,
    "possible ion": Colour("#cc79a7", "magenta"),
    "possible alternate": SKY,
    "check": Colour("#e6b800", "yellow"),
    "add": GREEN,
    "candidate": Colour("#8fd3a7", "green"),
    "keep": BLUE,
    "bridges": GREEN,
    "conserved": BLUE,
    "stays": BLUE,
    "unsure": GREY,
    "displaced": RED,
}


def groups(result: Result) -> np.ndarray:
    """Each row's key in `COLOURS`: its action, else a ligand's effect on it, else its call."""
    columns = result.columns
    if result.is_annotation:
        return columns["action"]
    effect = columns.get("ligand_effect", columns["call"])
    return np.where(effect != "", effect, columns["call"])


def group_rows(result: Result) -> dict[str, np.ndarray]:
    """The rows of each group that has any."""
    group = groups(result)
    return {name: rows for name in COLOURS if len(rows := np.flatnonzero(group == name))}


def score_name(result: Result) -> str:
    """The probability that decides most, which viewing files carry, times 100, in place of B."""
    return "p_site" if result.is_annotation else "p_pocket" if result.is_for_pocket else "p_conserved"


def descriptions(result: Result) -> list[str]:
    """A line about each row, for lists and labels."""
    columns = result.columns
    if result.is_annotation:
        templates = {"flags": "{}", "p_site": "p_site {:.2f}", "density": "{:.1f} rmsd"}
    else:
        templates = {"p_site": "p_site {:.2f}", "p_conserved": "p_conserved {:.2f} (ligand anywhere)"}
        templates["p_pocket"] = "p_pocket {:.2f} (ligand here)"
    parts = [map(template.format, columns[name].tolist()) for name, template in templates.items() if name in columns]
    return [
        one_line(f"{label} {group}: {', '.join(filter(None, facts))}")
        for label, group, *facts in zip(result.labels.tolist(), groups(result).tolist(), *parts, strict=True)
    ]


def bond_segments(result: Result) -> tuple[np.ndarray, np.ndarray]:
    """Each bond's row and its (2, 3) ends. A bond between two of the rows' waters is given once."""
    bonds = result.bonds
    row, partner = bonds.pairs.point, bonds.pairs.index
    once = bonds.is_mate | ~np.isin(partner, result.atom_rows) | (result.atom_rows[row] < partner)
    return row[once], np.stack([result.xyz[row], bonds.position], axis=1)[once].round(3)


def dry_model(result: Result) -> tuple[str, str]:
    """The model without waters and hydrogens, as text, and its format: `pdb` where that can hold it, or `cif`."""
    structure = result.structure
    parsed = structure.parsed.clone()
    parsed.remove_hydrogens()
    parsed.remove_waters()
    for resname in np.unique(structure.waters.resname).tolist():
        gemmi.Selection(f"({resname})").remove_selected(parsed)
    parsed.remove_empty_chains()
    parsed.raw_remarks = []
    format = "pdb" if fits_pdb(structure) else "cif"
    return write_parsed(parsed, format), format


def viewing_points(result: Result) -> list[NewWater]:
    """The rows as waters with unique ids that any viewer can select, and with the score as B.

    A water keeps its own id where it can. Sites, and waters whose id repeats or needs more than the PDB format's
    plain columns, are numbered from 1 in chains of their own.
    """
    columns = result.columns
    spare_chains = unused_ids(set(np.unique(result.structure.atoms.chain).tolist()))
    renamed = {
        chain: chain if len(chain) == 1 and chain.isascii() and chain.isalnum() else next(spare_chains)
        for chain in np.unique(columns["chain"][result.is_water]).tolist()
    }
    # Two counters that draw on the same spare chains, so that `site 7` is number 7.
    site_ids, other_ids = (((c, n) for c in spare_chains for n in range(1, LAST_NUMBER + 1)) for _ in range(2))
    points, taken = [], set()
    scores = np.nan_to_num(100 * columns[score_name(result)]).tolist()
    for chain, resnum, xyz, score in zip(columns["chain"], columns["resnum"], result.xyz.tolist(), scores, strict=True):
        name = (renamed[chain], int(resnum)) if resnum else next(site_ids)
        if name in taken or not 0 < name[1] <= LAST_NUMBER:
            name = next(other_ids)
        taken.add(name)
        points.append(NewWater(*name, xyz, score))
    return points


def viewing_pdb(result: Result, points: list[NewWater]) -> str:
    """A PDB file of `viewing_points`."""
    header = f"REMARK   1 FOR VIEWING, NOT FOR REFINEMENT: THE B COLUMN HOLDS 100 X {score_name(result).upper()}\n"
    if result.structure.crystal is not None:
        empty = gemmi.Structure()
        empty.cell, empty.spacegroup_hm = result.structure.parsed.cell, result.structure.parsed.spacegroup_hm
        records = empty.make_pdb_headers().splitlines(keepends=True)
        header += "".join(line for line in records if line.startswith(("CRYST1", "SCALE")))
    return header + "".join(f"{line}\n" for line in map(water_line, itertools.count(1), points)) + "END\n"
