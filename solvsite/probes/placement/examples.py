"""Training examples: one crystal structure, shown in the many states that users bring."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from solvsite.probes.placement.field import OWN_SPACE
from solvsite.probes.placement.scene import Scene, build_scene
from solvsite.probes.placement.search import hydration
from solvsite.structure import Grid, Kind, Structure, Surroundings

ORDERED_SHARE = 0.35


class View(NamedTuple):
    """What of a structure is shown."""

    mates: bool
    ligands: bool
    waters: float  # their share


class Targets(NamedTuple):
    distance: np.ndarray  # to the nearest water, at most OWN_SPACE
    offset: np.ndarray  # (points, 3) to that water
    row: np.ndarray  # its row in the structure, or -1
    ordered: np.ndarray  # whether its B-factor is among the structure's lowest


@dataclass(frozen=True)
class Example:
    scene: Scene  # with everything in it
    is_ligand: np.ndarray  # per atom of the structure
    water_rows: np.ndarray
    b_rank: np.ndarray  # per water, 0 to 1
    waters: Grid  # with their symmetry copies
    water_source: np.ndarray
    hydration: float

    @classmethod
    def of(cls, structure: Structure) -> "Example":
        structure = structure.subset(~structure.atoms.is_water | (structure.atoms.occ > 0))
        scene = build_scene(Surroundings(structure))
        is_water = structure.atoms.is_water[scene.source]
        return cls(
            scene=scene,
            is_ligand=structure.atoms.kind == Kind.OTHER,
            water_rows=structure.water_rows,
            b_rank=structure.waters.b.argsort(kind="stable").argsort() / len(structure.waters),
            waters=Grid(scene.xyz[is_water]),
            water_source=scene.source[is_water],
            hydration=max(hydration(scene), 0.01),
        )

    def show(self, view: View, random: np.random.Generator) -> Scene:
        hidden = self.is_ligand & (not view.ligands)
        # Poorer data lose the mobile waters first; a model in progress loses any.
        fragility = random.choice([0, 1, 3]) * self.b_rank + random.random(len(self.b_rank))
        hidden[self.water_rows[fragility.argsort()[round(view.waters * len(self.b_rank)) :]]] = True
        return self.scene.hiding(hidden, mates=not view.mates)

    def targets(self, points: np.ndarray) -> Targets:
        pairs = self.waters.neighbours(points, OWN_SPACE)
        nearest = pairs.nearest()
        found = nearest >= 0
        offset = (self.waters.xyz[nearest] - points) * found[:, None]
        row = self.water_source[nearest]
        ordered = self.b_rank[np.searchsorted(self.water_rows, row)] < ORDERED_SHARE
        return Targets(pairs.min(pairs.distance, OWN_SPACE), offset, np.where(found, row, -1), ordered)
