"""The terminal summary of `predict` and `annotate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from solvsite.export.wording import MEANINGS, counted, one_line
from solvsite.results import Result

ROWS_SHOWN = 8
POCKET_ROWS_SHOWN = 30
SITES_SHOWN = 5
CALLS = ("conserved", "unsure", "displaced")
EFFECTS = ("displaced", "bridges", "stays", "unsure")
ACTIONS = ("delete", "possible ion", "possible alternate", "check", "keep")


def summarise(result: Result) -> str:
    """A screenful: counts, the rows that matter most, and what the numbers mean. No trailing newline."""
    if "explanation" in result.details:
        body = [_explanation(result.details["explanation"])]
    elif result.is_annotation:
        body = [_doubtful_waters(result), _sites(result)]
    else:
        body = [_waters(result), _sites(result)]
    sections = [[result.structure.name + _subtitle(result), *overview(result)], *body, _legend(result)]
    return "\n\n".join("\n".join(one_line(line).rstrip() for line in section) for section in sections if section)


def overview(result: Result) -> list[str]:
    """The counts, a line each."""
    columns, details, water = result.columns, result.details, result.is_water
    lines = [f"Pocket: {details['pocket']}"] if details.get("pocket") else []
    waters = counted(int(water.sum()), "water")
    if result.is_annotation:
        lines.append(waters + _tally(columns["action"][water], ACTIONS))
    else:
        lines.append(waters + _tally(columns["call"][water], CALLS))
    if not water.all() or result.is_annotation:
        lines.append(counted(int((~water).sum()), site_noun(result)) + _site_rule(result))
    if "ligand_effect" in columns:
        lines.append(
            f"Effect of {details.get('ligand', 'the ligand')} on these" + _tally(columns["ligand_effect"], EFFECTS)
        )
    if result.edit is not None and (len(result.edit.remove) or len(result.edit.add)):
        removed, added = counted(len(result.edit.remove), "water"), counted(len(result.edit.add), "site")
        lines.append(f"The pdb and cif formats remove {removed} and add {added}")
    return lines


def site_noun(result: Result) -> str:
    if not result.is_annotation:
        return "predicted site"
    return "suggested site" if "density" in result.columns else "candidate site"


def _subtitle(result: Result) -> str:
    title = result.structure.title
    return f": {title if len(title) <= 90 else title[:87] + '...'}" if title else ""


def _site_rule(result: Result) -> str:
    if "density" in result.columns:
        return f", {np.count_nonzero(result.columns['action'] == 'add')} with density to add"
    if result.is_annotation:
        return "; --map checks them against density"
    least = result.details.get("min_probability")
    return f" with p_site of at least {least:g}" if least else ""


def _tally(column: np.ndarray, values: Sequence[str]) -> str:
    counts = [f"{count:,} {value}" for value in values if (count := np.count_nonzero(column == value))]
    return ": " + ", ".join(counts) if counts else ""


def _waters(result: Result) -> list[str]:
    columns, rows = result.columns, np.flatnonzero(result.is_water)
    names = ["p_conserved", "p_pocket", "votes", "call"]
    if "ligand_effect" in columns:
        rows = rows[np.argsort(columns["ligand_distance"][rows], kind="stable")]
        names += ["ligand_distance", "ligand_effect"]
        return _listing(result, "Waters nearest the ligand", rows, names, POCKET_ROWS_SHOWN)
    if result.details.get("pocket"):
        rows = rows[np.argsort(-columns["p_pocket"][rows], kind="stable")]
        return _listing(result, "Pocket waters, most likely to stay first", rows, names, POCKET_ROWS_SHOWN)
    rows = rows[np.argsort(-columns["p_conserved"][rows], kind="stable")]
    return _listing(result, "Most conserved waters", rows, names, ROWS_SHOWN)


def _doubtful_waters(result: Result) -> list[str]:
    rows = np.flatnonzero(result.is_water & (result.columns["flags"] != ""))
    return _listing(result, "Doubtful waters, worst first", rows, ["b", "density", "action", "flags"], 2 * ROWS_SHOWN)


def _sites(result: Result) -> list[str]:
    names = ["x", "y", "z", "p_site", "density", "p_conserved", "p_pocket", "call", "ligand_effect"]
    if result.is_annotation:
        names = ["x", "y", "z", "p_site", "density", "contacts"]
    return _listing(result, f"Best {site_noun(result)}s", np.flatnonzero(~result.is_water), names, SITES_SHOWN)


def _listing(result: Result, heading: str, rows: np.ndarray, names: list[str], most: int) -> list[str]:
    if not len(rows):
        return []
    shown = rows[:most]
    table: dict[str, Sequence[Any]] = {"": result.labels[shown].tolist()}
    table |= {name: result.columns[name][shown].tolist() for name in names if name in result.columns}
    if "votes" in table:
        table["votes"] = [f"{votes}/{k}" for votes, k in zip(table["votes"], result.columns["k"][shown], strict=True)]
    more = [f"  and {len(rows) - most:,} more; --format csv lists all"] if len(rows) > most else []
    return [heading, *align_table(table), *more]


def _explanation(explanation: dict[str, Any]) -> list[str]:
    features = sorted(explanation["features"], key=lambda feature: -feature["weight"])
    keys = {"feature": "tag", "value": "value", "weight": "weight"}
    keys |= {"conserved": "typical_conserved", "displaced": "typical_displaced", "meaning": "meaning"}
    partners = [f"  {partner['atom']} at {partner['distance']:.2f} Å" for partner in explanation["partners"]]
    return [
        f"{explanation['water']} is called {explanation['call']} by the {explanation['model']} model",
        f"  {explanation['votes']} of the {explanation['k']} most similar training waters were conserved",
        f"  p_conserved {explanation['p_conserved']:.2f}, p_pocket {explanation['p_pocket']:.2f}",
        "",
        "Its features, heaviest first, beside a typical conserved and a typical displaced water's",
        *align_table({heading: [feature[key] for feature in features] for heading, key in keys.items()}),
        "",
        "Hydrogen-bond partners",
        *(partners or ["  none"]),
    ]


def _legend(result: Result) -> list[str]:
    meanings = {"p_site": MEANINGS["p_site"]} if result.is_annotation else dict(MEANINGS)
    if "density" in result.columns:
        meanings["density"] = "height of the map, in units of its rmsd"
    if not result.is_annotation and "model" in result.columns:
        follows = "p_pocket" if result.is_for_pocket else "p_conserved"
        models = ", ".join(np.unique(result.columns["model"]).tolist())
        meanings["call"] = f"follows {follows}; models used: {models}"
    return [f"{name:<12} {meaning}" for name, meaning in meanings.items()] if len(result) else []


def align_table(table: dict[str, Sequence[Any]]) -> list[str]:
    """Numbers to the right and text to the left, under their headings."""
    columns = []
    for heading, values in table.items():
        cells = [heading, *(f"{value:.2f}" if isinstance(value, float) else str(value) for value in values)]
        justify = str.ljust if all(isinstance(value, str) for value in values) else str.rjust
        columns.append([justify(cell, max(map(len, cells))) for cell in cells])
    return ["  " + "  ".join(row) for row in zip(*columns, strict=True)]
