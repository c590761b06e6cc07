"""Features of a point's contact with a ligand."""

import numpy as np

from solvsite.features.geometry import bond_strength
from solvsite.structure import Grid
from solvsite.structure.elements import IS_POLAR

LIGAND_REACH = 6.0  # Å; a ligand has little effect on waters farther away

LIGAND = {
    "LIGD": "distance to the ligand",
    "LIGPOL": "distance to the ligand's nearest nitrogen or oxygen",
    "LIGCLASH": "how far the water is inside the ligand's atoms, in Å, at the worst of them",
    "LIGHB": "hydrogen bonds to the ligand",
}


def ligand_features(xyz: np.ndarray, ligand_xyz: np.ndarray, ligand_element: np.ndarray) -> dict[str, np.ndarray]:
    pairs = Grid(ligand_xyz).neighbours(xyz, LIGAND_REACH)
    distance, polar = pairs.distance, IS_POLAR[ligand_element[pairs.index]]
    # The closest that an undisturbed water comes to each kind of atom.
    room = distance - np.where(polar, 2.8, 3.5)
    return {
        "LIGD": pairs.min(distance, LIGAND_REACH),
        "LIGPOL": pairs.min(np.where(polar, distance, LIGAND_REACH), LIGAND_REACH),
        "LIGCLASH": np.maximum(-pairs.min(room, 0.0), 0),
        "LIGHB": pairs.sum(bond_strength(distance) * polar).clip(max=1.5),
    }
