"""The `xtalview` format, for Xfit: a PDB file of the waters and sites, and a `.vu` file of line segments."""

import numpy as np

from solvsite.export import scene
from solvsite.results import Result

CROSS = 0.4 * np.stack([-np.eye(3), np.eye(3)], axis=1)  # three segments through the origin, Å


def render(result: Result) -> dict[str, str]:
    colours = np.array([scene.COLOURS[group].name for group in scene.groups(result).tolist()], str)
    bond_rows, bonds = scene.bond_segments(result)
    segments = np.concatenate([(result.xyz[:, None, None] + CROSS).reshape(-1, 6), bonds.reshape(-1, 6)])
    rows = np.concatenate([np.repeat(np.arange(len(result)), len(CROSS)), bond_rows])
    line = "{:.3f} " * 6 + "{}\n"
    return {
        ".waters.pdb": scene.viewing_pdb(result, scene.viewing_points(result)),
        ".vu": "".join(
            line.format(*ends, colour) for ends, colour in zip(segments.tolist(), colours[rows], strict=True)
        ),
    }
