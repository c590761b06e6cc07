"""The rows that one pair adds to the training database."""

from typing import Any

import numpy as np

from solvsite.classify.database import Columns
from solvsite.features import Setting, ligand_features, site_features, water_features
from solvsite.features.b_factors import B_TAGS, water_b_problem
from solvsite.features.learned import read_dry_field
from solvsite.features.thesis import thesis_features
from solvsite.pairs import PairFit, label_points
from solvsite.probes.placement import bundled_placement
from solvsite.probes.placement.search import move
from solvsite.probes.surface import non_sites, surface_probes
from solvsite.structure.symmetry import has_neighbour

ROWS_VERSION = 1  # raise it whenever the rows change, so that old and new ones never share a database
SURFACE_SAMPLE = 400  # dots per pair
SITE_RADIUS = 1.0  # Å


def row_settings() -> dict[str, Any]:
    """All that the rows depend on, beside the two structures and the seed."""
    return {"rows_version": ROWS_VERSION, "surface_sample": SURFACE_SAMPLE, "field": bundled_placement().field.hash}


def training_rows(fit: PairFit, seed: int) -> dict[str, Columns]:
    """Columns of equal length for each kind of point. Their names must differ by more than case."""
    structure = fit.unbound
    waters = structure.waters

    labels = label_points(fit, waters.xyz)
    rows = np.flatnonzero(labels.labelled & labels.first_shell & (waters.occ > 0))
    water_xyz, setting = waters.xyz[rows], Setting(structure)
    has_b = not water_b_problem(structure)
    water = _labelled(fit, water_xyz) | _near_ligand(fit, setting, water_xyz) | {"has_b": np.full(len(rows), has_b)}
    water |= {tag: column[rows] for tag, column in water_features(setting).items()}

    # A site is a water as placement would find it: at the dry field's nearest peak, and without a B-factor.
    site_xyz = water_xyz
    for _ in range(2):
        site_xyz = move(site_xyz, read_dry_field(setting, site_xyz).shifts)
    found = np.linalg.norm(site_xyz - water_xyz, axis=1) < SITE_RADIUS
    site_xyz = site_xyz[found]
    site = {name: water[name][found] for name in ("conserved", "pocket", "ligand_distance")}
    site |= dict(zip("xyz", site_xyz.T, strict=True)) | _near_ligand(fit, setting, site_xyz)
    site |= {tag: column for tag, column in site_features(setting, site_xyz).items() if tag not in B_TAGS}

    probes = _on_fitted_chains(fit, non_sites(structure, seed))

    dry = setting.dry
    dots = _on_fitted_chains(fit, surface_probes(dry))
    dots = dots[np.sort(np.random.default_rng(seed).permutation(len(dots))[:SURFACE_SAMPLE])]
    on_water = has_neighbour(dots, waters.xyz[waters.occ > 0], SITE_RADIUS, structure.crystal)

    return {
        "water": water,
        "site": site,
        "probe": _labelled(fit, probes) | thesis_features(structure, probes),
        "surface": _labelled(fit, dots) | {"site": on_water} | thesis_features(dry, dots),
    }


def _near_ligand(fit: PairFit, setting: Setting, xyz: np.ndarray) -> Columns:
    """Each point's contact with the ligand of its own chain's partner."""
    chain_of_point = label_points(fit, xyz).chain
    columns = dict(ligand_features(setting, xyz, np.empty((0, 3)), np.empty(0, int)))
    for number, chain in enumerate(fit.chains):
        rows = chain_of_point == number
        for tag, column in ligand_features(setting, xyz[rows], chain.ligand.xyz, chain.ligand.element).items():
            columns[tag][rows] = column
    return columns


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
