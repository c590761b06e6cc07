"""Our features of a point's place on the dry structure: burial, hydrogen bonds and crystal contacts.

Counts fade in over 0.5 Å, so that no value jumps when an atom moves a little.
"""

import numpy as np

from solvsite.features.setting import Setting
from solvsite.probes.placement.scene import length
from solvsite.structure import Neighbours
from solvsite.structure.elements import CARBON, IS_POLAR, NITROGEN

WIDE, CLOSE = 8.0, 4.75  # Å

GEOMETRY = {
    "BUR4": "atoms within 4.5 Å",
    "BUR6": "atoms within 6 Å",
    "BUR8": "atoms within 8 Å",
    "OPEN": "how much the atoms within 8 Å lie to one side: 0 inside, near 1 on a tip",
    "XTAL4": "atoms of symmetry mates within 4.5 Å",
    "XTAL8": "atoms of symmetry mates within 8 Å",
    "DCAR": "distance to the nearest carbon",
    "DPOL": "distance to the nearest nitrogen or oxygen",
    "HBLEN": "hydrogen bonds, weighted by how near 2.8 Å they are",
    "HBDIR": "hydrogen bonds, weighted also by pointing away from the partner's own bonds",
    "HBDEEP": "hydrogen bonds, weighted also by the partner's burial",
    "HBMAIN": "hydrogen bonds to the main chain",
    "HBNH": "hydrogen bonds to main-chain NH",
    "HBXTAL": "hydrogen bonds to symmetry mates",
    "METAL": "metals within 2.8 Å",
}


def within(distance: np.ndarray, radius: float) -> np.ndarray:
    return np.clip(2 * (radius - distance) + 0.5, 0, 1)


def bond_strength(distance: np.ndarray) -> np.ndarray:
    return np.exp(-(((distance - 2.8) / 0.45) ** 2))


def dry_neighbours(setting: Setting, xyz: np.ndarray, radius: float) -> Neighbours:
    pairs = setting.surroundings.around(xyz, radius)
    return pairs.where(~setting.surroundings.atoms.is_water[pairs.index])


def geometry_features(setting: Setting, xyz: np.ndarray) -> dict[str, np.ndarray]:
    atoms, is_mate, scene = setting.surroundings.atoms, setting.surroundings.is_mate, setting.scene

    def directions(pairs: Neighbours) -> np.ndarray:
        offsets = xyz.take(pairs.point, axis=0) - atoms.xyz.take(pairs.index, axis=0)
        return offsets / np.maximum(pairs.distance, 0.1)[:, None]

    wide = dry_neighbours(setting, xyz, WIDE + 0.25)
    own, in_range = ~is_mate[wide.index], within(wide.distance, WIDE)
    features = {
        "BUR6": wide.sum(within(wide.distance, 6.0) * own),
        "BUR8": wide.sum(in_range * own),
        "XTAL8": wide.sum(in_range * ~own),
    }
    features["OPEN"] = length(wide.sum(directions(wide) * (in_range * own)[:, None])) / (features["BUR8"] + 1)

    close = wide.where(wide.distance < CLOSE)
    distance, own, element = close.distance, ~is_mate[close.index], atoms.element[close.index]
    strength = bond_strength(distance) * IS_POLAR[element]
    bond = strength * own
    main_chain = atoms.is_protein[close.index] & np.isin(atoms.name[close.index], ["N", "O"])
    return features | {
        "BUR4": close.sum(within(distance, 4.5) * own),
        "XTAL4": close.sum(within(distance, 4.5) * ~own),
        "DCAR": close.min(np.where(element == CARBON, distance, CLOSE), CLOSE).clip(2.5, 4.5),
        "DPOL": close.min(np.where(IS_POLAR[element] & own, distance, CLOSE), CLOSE).clip(2.2, 4.0),
        "HBLEN": close.sum(bond),
        "HBDIR": close.sum(bond * np.einsum("ij,ij->i", directions(close), scene.frames[close.index, 0])),
        "HBDEEP": close.sum(bond * (scene.burial[close.index] + 1)),
        "HBMAIN": close.sum(bond * main_chain),
        "HBNH": close.sum(bond * (main_chain & (element == NITROGEN))),
        "HBXTAL": close.sum(strength * ~own),
        "METAL": close.sum(within(distance, 2.8) * atoms.is_metal[close.index]).clip(max=1),
    }
