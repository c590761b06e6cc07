"""The `coot` format: one script that opens a clickable list in Coot 0.9 (Python 2.7) and in Coot 1."""

import json

from solvsite.export import scene
from solvsite.export.wording import one_line
from solvsite.results import Result

SCRIPT = """\
# Written by solvsite. In Coot, open the model, then Calculate > Run Script.
import json
import os
import tempfile

import coot


def solvsite_list(places):
    if hasattr(coot, "read_interesting_places_json_file"):  # Coot 1.1.14 and later
        handle, path = tempfile.mkstemp(suffix=".json")
        with os.fdopen(handle, "w") as stream:
            json.dump(places, stream)
        try:
            coot.read_interesting_places_json_file(path)
        finally:
            os.remove(path)
        return

    def native(text):  # Python 2's widgets want bytes
        return text if isinstance(text, str) else text.encode("utf-8")

    items = [item for section in places["sections"] for item in section["items"]]
    buttons = [[native(item["label"])] + item["position"] for item in items]
    if "interesting_things_gui" in globals():  # Coot 0.9
        interesting_things_gui(native(places["title"]), buttons)
    else:
        print("solvsite's list needs Coot 0.9, or 1.1.14 or later.")


solvsite_list(json.loads(
{places}
))
"""


def render(result: Result) -> dict[str, str]:
    labels, positions = scene.descriptions(result), result.xyz.round(3).tolist()
    sections = [
        {
            "title": f"{group.capitalize()} ({len(rows)})",
            "items": [
                {"label": labels[row], "position-type": "by-coordinates", "position": positions[row]} for row in rows
            ],
        }
        for group, rows in scene.group_rows(result).items()
        if group != "keep"
    ]
    places = json.dumps({"title": one_line(f"solvsite: {result.structure.name}"), "sections": sections}, indent=1)
    # JSON is ASCII here, so its lines are the same string literals in Python 2 and 3.
    return {".coot.py": SCRIPT.format(places="\n".join(f"    {line!r}" for line in places.split("\n")))}
