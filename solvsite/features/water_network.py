"""Our features of a crystal water's neighbouring waters."""

import numpy as np

from solvsite.features.geometry import bond_strength, within
from solvsite.features.setting import Setting
from solvsite.structure import Neighbours

REACH = 6.0  # Å

WATER_NETWORK = {
    "WATHB": "hydrogen bonds to waters, symmetry copies included",
    "WAT6": "waters within 6 Å",
    "WATD": "distance to the nearest water",
    "WATF": "hydrogen bonds to waters, weighted by how well the field predicts each one",
}


def neighbouring_waters(setting: Setting) -> Neighbours:
    """For each water, the others within reach, by their rows in `structure.waters`."""
    around, rows = setting.surroundings, setting.structure.water_rows
    pairs = around.around_atoms(rows, REACH + 0.25)
    pairs = pairs.where(around.atoms.is_water[pairs.index])
    return Neighbours(pairs.start, np.searchsorted(rows, around.source[pairs.index]), pairs.distance)


def water_network_features(setting: Setting, field_log_odds: np.ndarray) -> dict[str, np.ndarray]:
    pairs = neighbouring_waters(setting)
    bond = bond_strength(pairs.distance)
    return {
        "WATHB": pairs.sum(bond).clip(max=5),
        "WAT6": pairs.sum(within(pairs.distance, REACH)).clip(max=20),
        "WATD": pairs.min(pairs.distance, REACH).clip(2.0, 3.5),
        "WATF": pairs.sum(bond / (1 + np.exp(-field_log_odds[pairs.index]))).clip(max=4),
    }
