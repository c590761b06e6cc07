"""The `chimerax` format: a command script, with the model, the points, their attributes and their bonds beside it."""

import re

import numpy as np

from solvsite.export import scene
from solvsite.export.wording import MEANINGS
from solvsite.results import Result

POINTS = "##name=solvsite_points"
NUMBERS = ("p_site", "p_conserved", "p_pocket", "density")
# ChimeraX has no escapes that hold in every command, but `open` takes wildcards.
UNSAFE_IN_NAME = re.compile(r"[^\w .,+()=-]|^\W")


def render(result: Result) -> dict[str, str]:
    model, format = scene.dry_model(result)
    stem = UNSAFE_IN_NAME.sub("?", result.structure.name)
    files = {f".chimerax.{format}": model}
    commands = [
        "# Written by solvsite. Keep the files that it opens in its folder.",
        *(f"# {name}: {meaning.replace(';', ',').replace('Å', 'A')}" for name, meaning in MEANINGS.items()),
        f'open "{stem}.chimerax.{format}" name solvsite_model',
    ]
    if len(result):
        points = scene.viewing_points(result)
        specs = [f"{POINTS}/{point.chain}:{point.resnum}" for point in points]
        files |= {".waters.pdb": scene.viewing_pdb(result, points), ".defattr": _attributes(result, specs)}
        commands += [
            f'open "{stem}.waters.pdb" name solvsite_points autoStyle false',
            f'open "{stem}.defattr"',
            f"style {POINTS} sphere",
            f"size {POINTS} atomRadius 0.6",
            f"size {POINTS}::solvsite_kind=site atomRadius 0.35",
            *(
                f"color {POINTS}::solvsite_group={_word(group)} {scene.COLOURS[group].hex}"
                for group in scene.group_rows(result)
            ),
        ]
    if len(segments := scene.bond_segments(result)[1]):
        lines = (".vector " + " ".join(map(str, ends)) + "\n" for ends in segments.reshape(-1, 6).tolist())
        files[".bild"] = ".color 0.6 0.6 0.6\n" + "".join(lines)
        commands.append(f'open "{stem}.bild" name solvsite_bonds')
    return {".cxc": "\n".join([*commands, "view", ""]), **files}


def _attributes(result: Result, specs: list[str]) -> str:
    values = {"solvsite_kind": result.columns["kind"], "solvsite_group": np.array([*map(_word, scene.groups(result))])}
    values |= {name: result.columns[name].astype(float).round(3) for name in NUMBERS if name in result.columns}
    text = ""
    for name, column in values.items():
        known = np.flatnonzero(np.isfinite(column)) if name in NUMBERS else range(len(column))
        if len(known):
            text += f"attribute: {name}\nrecipient: residues\n" + "".join(f"\t{specs[i]}\t{column[i]}\n" for i in known)
    return text


def _word(group: str) -> str:
    return group.replace(" ", "_")
