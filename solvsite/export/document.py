"""The `json` format: the rows with everything known about the run."""

import json
from typing import Any

from solvsite import __version__
from solvsite.export.tables import to_rows
from solvsite.export.wording import MEANINGS
from solvsite.results import Result


def to_document(result: Result) -> dict[str, Any]:
    structure = result.structure
    rows = to_rows(result.columns)
    for row in rows:
        row["resnum"] = int(row["resnum"]) if row["resnum"] else None
    return {
        "solvsite": __version__,
        "name": structure.name,
        "title": structure.title,
        "space_group": structure.crystal.space_group if structure.crystal else None,
        "notes": list(result.notes),
        "meanings": MEANINGS,
        **result.details,
        "rows": rows,
    }


def render(result: Result) -> dict[str, str]:
    return {".json": json.dumps(to_document(result)) + "\n"}
