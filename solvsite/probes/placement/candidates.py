"""Starting points for the search: a shell around each atom that can bind water, fixed in that atom's frame."""

import numpy as np

from solvsite.probes.placement.scene import HIDDEN, Scene, best_two, length, perpendicular, unit
from solvsite.probes.sphere import spiral
from solvsite.structure import Grid, thin
from solvsite.structure.elements import CARBON, IS_METAL

HYDROGEN_BOND = 2.85
METAL_BOND = 2.2
SPACING = 1.1
# How near a starting point may come to an atom. Looser than real contacts, since the point will move.
CLEAR_OF_CARBON, CLEAR_OF_OTHERS, CLEAR_OF_METAL = 2.7, 2.25, 1.7
ATOMS_PER_BLOCK = 2000
DIRECTIONS = spiral(48)


def find_candidates(scene: Scene) -> np.ndarray:
    """Clash-free points about `SPACING` apart, preferring those at hydrogen-bond distance from several atoms."""
    binds_water, visible = scene.binds_water, scene.types != HIDDEN
    parents = np.flatnonzero(binds_water[: scene.n_own])
    metal, carbon = IS_METAL[scene.element], scene.element == CARBON
    carbons = Grid(scene.xyz[visible & carbon], CLEAR_OF_CARBON)
    clearance = np.select([~visible, metal, carbon], [0, CLEAR_OF_METAL, CLEAR_OF_CARBON], CLEAR_OF_OTHERS)
    ideal = np.where(metal, METAL_BOND, HYDROGEN_BOND)
    kept, promise = [np.empty((0, 3))], [np.empty(0)]
    for begin in range(0, len(parents), ATOMS_PER_BLOCK):
        rows = parents[begin : begin + ATOMS_PER_BLOCK]
        offsets = DIRECTIONS @ (_full_frames(scene, rows) * ideal[rows, None, None])
        points = (scene.xyz[rows, None] + offsets).reshape(-1, 3)
        points = points.compress(~carbons.any_within(points, CLEAR_OF_CARBON), axis=0)
        pairs = scene.grid.neighbours(points, 3.6)
        clear = pairs.min(pairs.distance - clearance[pairs.index], 0.0) >= 0
        bonding = np.maximum(0.75 - np.abs(pairs.distance - ideal[pairs.index]), 0) * binds_water[pairs.index]
        crowding = np.maximum(3.4 - pairs.distance, 0) * (visible & carbon)[pairs.index]
        kept.append(points.compress(clear, axis=0))
        # Rounded, so that equally good points keep their order however the model is turned.
        promise.append(pairs.sum(bonding - crowding)[clear].round(2))
    points = np.concatenate(kept)
    return points.take(np.sort(thin(points, SPACING, np.concatenate(promise))), axis=0)


def _full_frames(scene: Scene, rows: np.ndarray) -> np.ndarray:
    """Orthonormal frames. Waters, ions and other atoms whose bonds give none take it from the two nearest atoms."""
    axis, side = scene.frames[rows, 0].astype(float), scene.frames[rows, 1].astype(float)
    lacking = np.flatnonzero(length(side) < 0.2)
    centre = scene.xyz[rows[lacking]]
    pairs = scene.grid.neighbours(centre, 5.0)
    pairs = pairs.where((pairs.distance > 0.5) & (scene.types[pairs.index] != HIDDEN))
    first, second = best_two(pairs, pairs.distance)
    axis[lacking] = np.where(first[:, None] < 0, [1, 0, 0], centre - scene.xyz[first])
    side[lacking] = np.where(second[:, None] < 0, [0.3, 0.5, 0.8], centre - scene.xyz[second])
    axis = unit(axis)
    side = perpendicular(side, axis)
    return np.stack([axis, side, np.cross(axis, side)], axis=1)
