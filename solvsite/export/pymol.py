"""The `pymol` format: one script that holds the model and the results, so that it runs from any folder."""

import json
import re

import numpy as np

from solvsite.export import scene
from solvsite.export.summary import overview
from solvsite.export.wording import MEANINGS, one_line
from solvsite.results import Result

# The data is one `/` line, which PyMOL runs as Python without echoing it. The plug-in runs that line and the block
# too, with `solvsite_object` set to an object that is already loaded.
SCRIPT = """\
# Written by solvsite. Run it with `pymol FILE`, or `@FILE` inside PyMOL.
/solvsite_scene = {data}
python
def solvsite_draw(scene, loaded):
    from chempy import Atom, models
    from pymol import cgo, cmd

    name = loaded or cmd.get_unused_name(scene["name"], 0)
    view = cmd.get_view()
    for suffix in ["waters", "sites", "bonds"] + scene["every_group"]:
        cmd.delete(name + "_" + suffix)
    if not loaded:
        cmd.load_raw(scene["model"], scene["format"], name)
        cmd.color("gray80", "%" + name + " and elem C and polymer")

    for kind, scale in (("waters", 0.4), ("sites", 0.22)):
        points = models.Indexed()
        for fields in scene[kind]:
            atom = Atom()
            atom.chain, atom.resi, atom.alt, atom.coord, atom.b, atom.custom, atom.text_type = fields
            atom.name, atom.symbol, atom.resn, atom.hetatm = "O", "O", "HOH", 1
            points.add_atom(atom)
        if points.atom:
            cmd.load_model(points, name + "_" + kind)
            cmd.show_as("spheres", name + "_" + kind)
            cmd.set("sphere_scale", scale, name + "_" + kind)
    for group, colour in scene["colours"].items():
        selection = name + "_" + group
        cmd.select(selection, "(?%s_waters or ?%s_sites) and custom %s" % (name, name, group), enable=0)
        cmd.color(colour, "%s or (%%%s within 0.01 of %s)" % (selection, name, selection))

    if scene["bonds"]:
        lines = [cgo.BEGIN, cgo.LINES, cgo.COLOR, 0.6, 0.6, 0.6]
        for start, end in scene["bonds"]:
            lines += [cgo.VERTEX] + start + [cgo.VERTEX] + end
        cmd.load_cgo(lines + [cgo.END], name + "_bonds")
    if loaded:
        cmd.set_view(view)
    else:
        cmd.show("lines", "byres (%%%s within 3.5 of (?%s_waters or ?%s_sites))" % (name, name, name))
        cmd.orient("%" + name)
    print(scene["legend"])

import json
solvsite_draw(json.loads(solvsite_scene), globals().get("solvsite_object"))
python end
"""


def render(result: Result) -> dict[str, str]:
    columns, (model, format) = result.columns, scene.dry_model(result)
    word = {group: group.replace(" ", "_") for group in scene.COLOURS}
    site_number = np.cumsum(~result.is_water).astype(str)
    points = list(
        zip(
            columns["chain"].tolist(),
            np.where(result.is_water, columns["resnum"] + columns["icode"], site_number).tolist(),
            columns["altloc"].tolist(),
            result.xyz.round(3).tolist(),
            np.nan_to_num(100.0 * columns[scene.score_name(result)]).round(1).tolist(),
            [word[group] for group in scene.groups(result).tolist()],
            scene.descriptions(result),
            strict=True,
        )
    )
    legend = [*overview(result), *(f"{name}: {meaning}" for name, meaning in MEANINGS.items())]
    legend.append(f"b holds 100 x {scene.score_name(result)}; `label sele, text_type` describes the selected waters")
    data = json.dumps(
        {
            "name": re.sub(r"\W+", "_", result.structure.name, flags=re.ASCII).strip("_") or "structure",
            "model": model,
            "format": format,
            "waters": [points[row] for row in np.flatnonzero(result.is_water)],
            "sites": [points[row] for row in np.flatnonzero(~result.is_water)],
            "bonds": scene.bond_segments(result)[1].tolist(),
            "colours": {word[group]: "0x" + scene.COLOURS[group].hex[1:] for group in scene.group_rows(result)},
            "every_group": list(word.values()),
            "legend": "\n".join(map(one_line, legend)),
        }
    )
    return {".pml": SCRIPT.replace("{data}", repr(data))}
