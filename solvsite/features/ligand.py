"""Features of a point's contact with a ligand."""

from dataclasses import replace

import numpy as np

from solvsite.features.learned import LOG_ODDS_RANGE
from solvsite.features.points import Columns, Features
from solvsite.features.setting import Setting
from solvsite.probes.placement import build_scene
from solvsite.probes.placement.field import REACH
from solvsite.probes.placement.scene import length
from solvsite.probes.placement.search import move
from solvsite.probes.sphere import spiral
from solvsite.structure import Grid, Surroundings
from solvsite.structure.elements import IS_POLAR

LIGAND_REACH = 6.0  # Å; a ligand has little effect on waters farther away
POLAR_CONTACT, OTHER_CONTACT = 2.6, 3.3  # the closest that a water comes to each kind of atom
# Where a water can go and still count as conserved.
LEEWAY = np.concatenate([1.1 * spiral(90), 0.6 * spiral(30)])
ROOM_OFFSET = 0.02
NO_ROOM = np.log(0.05 + ROOM_OFFSET)  # LIGROOM with under 5% of them free

LIGAND_GEOMETRY = {
    "LIGD": "distance to the ligand",
    "LIGPOL": "distance to the ligand's nearest nitrogen or oxygen",
    "LIGN": "ligand atoms within 4.5 Å",
    "LIGCLASH": "overlap with the ligand's atoms, in Å",
    "LIGROOM": "log of the share of nearby positions that the ligand leaves free",
}
COMPLEX_FIELD = {
    "LIGF": "placement field, with the ligand in: a water within 1 Å of where this one would move",
    "LIGFD": "how far the field would move the water, with the ligand in",
}


def ligand_features(setting: Setting, xyz: np.ndarray, ligand_xyz: np.ndarray, element: np.ndarray) -> Features:
    """For (n, 3) points, and a ligand's heavy atoms in the same frame."""
    return Features(
        [
            (LIGAND_GEOMETRY, lambda: _geometry(xyz, ligand_xyz, IS_POLAR[element])),
            (COMPLEX_FIELD, lambda: _complex_field(setting, xyz, ligand_xyz, element)),
        ]
    )


def _geometry(xyz: np.ndarray, ligand_xyz: np.ndarray, polar: np.ndarray) -> Columns:
    pairs = Grid(ligand_xyz).neighbours(xyz, LIGAND_REACH)
    distance = pairs.min(pairs.distance, LIGAND_REACH)
    overlap = np.maximum(np.where(polar, POLAR_CONTACT, OTHER_CONTACT)[pairs.index] - pairs.distance, 0)
    near, room = distance < LIGAND_REACH, np.ones(len(xyz))
    tries = (xyz[near, None] + LEEWAY).reshape(-1, 3)
    blocked = Grid(ligand_xyz[polar]).any_within(tries, POLAR_CONTACT)
    blocked |= Grid(ligand_xyz[~polar]).any_within(tries, OTHER_CONTACT)
    room[near] -= blocked.reshape(-1, len(LEEWAY)).mean(axis=1)
    return {
        "LIGD": distance,
        "LIGPOL": pairs.min(np.where(polar[pairs.index], pairs.distance, LIGAND_REACH), LIGAND_REACH),
        "LIGN": pairs.sum(pairs.distance < 4.5),
        "LIGCLASH": np.sqrt(pairs.sum(overlap**2)),
        "LIGROOM": np.log(room + ROOM_OFFSET),
    }


def _complex_field(setting: Setting, xyz: np.ndarray, ligand_xyz: np.ndarray, element: np.ndarray) -> Columns:
    """The field's view of the points once the ligand is in, without waters or symmetry mates."""
    ligand, atoms = Grid(ligand_xyz), setting.dry.atoms
    near = ligand.any_within(xyz, LIGAND_REACH)
    log_odds, shift = np.zeros(len(xyz)), np.zeros(len(xyz))
    if near.any():
        # The ligand takes the place of buffer molecules, or of another ligand.
        ousted = atoms.residue[~atoms.is_polymer & ~atoms.is_metal & ligand.any_within(atoms.xyz, 2.0)]
        kept = atoms[ligand.any_within(atoms.xyz, LIGAND_REACH + 2 * REACH) & ~np.isin(atoms.residue, ousted)]
        bound = replace(setting.dry, atoms=kept.with_ligand(ligand_xyz, element), crystal=None)
        scene = build_scene(Surroundings(bound))
        here = setting.field.read(scene, xyz[near])
        moved = setting.field.read(scene, move(xyz[near], here.shifts))
        log_odds[near], shift[near] = moved.logits[:, 0], length(here.shifts + moved.shifts)
    return {"LIGF": log_odds.clip(*LOG_ODDS_RANGE), "LIGFD": shift.clip(max=2)}
