"""From candidates to sites: the field proposes, and the water network decides."""

from collections.abc import Iterator

import numpy as np

from solvsite.probes.placement.candidates import find_candidates
from solvsite.probes.placement.field import Lookups, find_lookups
from solvsite.probes.placement.messages import find_links
from solvsite.probes.placement.network import BLOCK, NUMPY, Network
from solvsite.probes.placement.scene import HIDDEN, Scene, length
from solvsite.structure import Crystal, Grid
from solvsite.structure.neighbours import keep_unopposed
from solvsite.structure.symmetry import find_neighbours

# Each step of the climb: the least probability that goes on, and the distance within which points merge.
CLIMB = ((0.004, 0.7), (0.012, 1.1))
LEAST_LOGIT, SECOND_PASS_SPACING, SECOND_PASS_WEIGHT = -5.5, 1.0, 0.6
LONGEST_SHIFT = 1.5
SITE_SPACING = 2.01  # Å, so that rounded coordinates are still 2 Å apart
FILLED = 2.2  # Å from a water of the model


def lookups_by_block(scene: Scene, points: np.ndarray) -> Iterator[Lookups]:
    for begin in range(0, max(len(points), 1), BLOCK):
        yield find_lookups(scene, points[begin : begin + BLOCK])


def move(points: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    return points + shifts * (LONGEST_SHIFT / np.maximum(length(shifts), LONGEST_SHIFT))[:, None]


def climb(field: Network, scene: Scene, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One step toward the nearest likely water: the new points, and the probability at the old ones."""
    logits, shifts = zip(*(field.decode(field.encode(block)) for block in lookups_by_block(scene, points)), strict=True)
    return move(points, np.concatenate(shifts)), NUMPY.sigmoid(np.concatenate(logits)[:, 0])


def propose(field: Network, scene: Scene) -> np.ndarray:
    """The field's peaks that no water of the scene fills, one of each set of symmetry copies."""
    points = find_candidates(scene)
    for step, (least, spacing) in enumerate(CLIMB, 1):
        points, probability = climb(field, scene, points)
        likely = np.flatnonzero((probability > least) & is_vacant(scene, points))
        crystal = scene.crystal if step == len(CLIMB) else None
        points = points[np.sort(likely[suppress(points[likely], probability[likely], spacing, crystal)])]
    return points


def judge(network: Network, scene: Scene, points: np.ndarray, conditions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One pass of the water network: the moved points, and their logits."""
    if not len(points):
        return points, np.empty(0)
    state = network.join([network.encode(block) for block in lookups_by_block(scene, points)])
    logits, shifts = network.decode(network.exchange(state, find_links(points, scene.crystal), conditions))
    return move(points, shifts), logits[:, 0].astype(float)


def shortlist(scene: Scene, points: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Rows of the points from the network's first pass that go into its second."""
    likely = np.flatnonzero(logits > LEAST_LOGIT)
    return np.sort(likely[suppress(points[likely], logits[likely], SECOND_PASS_SPACING, scene.crystal)])


def decide(network: Network, scene: Scene, points: np.ndarray, conditions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Final positions and logits of the sites, best first."""
    points, logits = judge(network, scene, points, conditions)
    again = shortlist(scene, points, logits)
    first = points[again], logits[again]
    second = judge(network, scene, first[0], conditions)
    points, logits = (one + SECOND_PASS_WEIGHT * (two - one) for one, two in zip(first, second, strict=True))
    if scene.crystal is not None:
        points = scene.crystal.snap_to_axes(points, SITE_SPACING)
    vacant = np.flatnonzero(is_vacant(scene, points))
    best = vacant[suppress(points[vacant], logits[vacant], SITE_SPACING, scene.crystal)]
    return points[best], logits[best]


def is_vacant(scene: Scene, points: np.ndarray) -> np.ndarray:
    return ~Grid(scene.xyz[scene.is_water]).any_within(points, FILLED)


def suppress(points: np.ndarray, score: np.ndarray, spacing: float, crystal: Crystal | None) -> np.ndarray:
    """Rows, best first, of the points with no better kept point or copy of one within `spacing`."""
    return keep_unopposed(np.argsort(-score, kind="stable"), find_neighbours(points, points, spacing, crystal)[0])


def hydration(scene: Scene) -> float:
    """Waters per atom that can bind one."""
    own_waters = int(scene.is_water[: scene.n_own].sum())
    return own_waters / max(int(scene.binds_water[: scene.n_own].sum()) - own_waters, 1)


def describe_conditions(scene: Scene, full_hydration: float) -> np.ndarray:
    """What the water network knows of the whole structure.

    Crystals differ several-fold in how many waters they show. Training states the true figure, which would
    otherwise be noise in every label; prediction asks for a typical one.
    """
    has_mates = bool((scene.types[scene.n_own :] != HIDDEN).any())
    return np.array([has_mates, hydration(scene) / full_hydration, np.log(full_hydration / 0.3)], np.float32)
