"""The rows that one pair adds to the training database."""

from typing import Any

import numpy as np

from solvsite.classify.database import Columns
from solvsite.features.thesis import thesis_features
from solvsite.pairs import PairFit, label_points
from solvsite.probes.surface import non_sites, surface_probes
from solvsite.structure.symmetry import find_neighbours

ROWS_VERSION = 1  # raise it whenever the rows change, so that old and new ones never share a database
SURFACE_SAMPLE = 400  # dots per pair
SITE_RADIUS = 1.0  # Å


def row_settings() -> dict[str, Any]:
    """All that the rows depend on, beside the two structures and the seed."""
    return {"rows_version": ROWS_VERSION, "surface_sample": SURFACE_SAMPLE}


def training_rows(fit: PairFit, seed: int) -> dict[str, Columns]:
    """Columns of equal length for each kind of point. Their names must differ by more than case."""
    structure = fit.unbound
    waters = structure.waters

    labels = label_points(fit, waters.xyz)
    rows = structure.water_rows[labels.labelled & labels.first_shell & (waters.occ > 0)]
    water_xyz = structure.atoms.xyz[rows]

    probes = _on_fitted_chains(fit, non_sites(structure, seed))

    dry = structure.without_waters()
    dots = _on_fitted_chains(fit, surface_probes(dry))
    dots = dots[np.sort(np.random.default_rng(seed).permutation(len(dots))[:SURFACE_SAMPLE])]
    near_water, _ = find_neighbours(dots, waters.xyz[waters.occ > 0], SITE_RADIUS, structure.crystal)

    return {
        "water": _labelled(fit, water_xyz) | thesis_features(structure, water_xyz, rows),
        "probe": _labelled(fit, probes) | thesis_features(structure, probes),
        "surface": _labelled(fit, dots) | {"site": np.diff(near_water.start) > 0} | thesis_features(dry, dots),
    }


def _on_fitted_chains(fit: PairFit, xyz: np.ndarray) -> np.ndarray:
    return xyz[label_points(fit, xyz).labelled]


def _labelled(fit: PairFit, xyz: np.ndarray) -> Columns:
    labels = label_points(fit, xyz)
    position = dict(zip("xyz", xyz.T, strict=True))
    return position | {
        "conserved": labels.conserved,
        "pocket": labels.pocket,
        "ligand_distance": labels.ligand_distance,
    }
