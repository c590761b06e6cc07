"""A trained placement model: scoring given points, and finding new ones."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from solvsite.model_file import BUNDLED, ModelFile, hash_arrays, read_model_file, under_prefix, with_prefix
from solvsite.probes.placement.field import find_lookups
from solvsite.probes.placement.network import BLOCK, NUMPY, ROUNDS, Network, weight_shapes
from solvsite.probes.placement.scene import Scene, build_scene
from solvsite.probes.placement.search import decide, describe_conditions, hydration, propose
from solvsite.structure import Structure, Surroundings

TASK = "placement"
ROOM_FOR_MORE = 1.15  # even a model with many waters is taken to lack some


class Reading(NamedTuple):
    """What the field says of some points."""

    logits: np.ndarray  # (n, 3): a water within 1 Å; within 0.5 Å; within 1 Å and well ordered
    shifts: np.ndarray  # (n, 3) toward the likeliest position

    @property
    def probabilities(self) -> np.ndarray:
        return NUMPY.sigmoid(self.logits.astype(float))


@dataclass(frozen=True)
class PlacementModel:
    field_weights: dict[str, np.ndarray]
    network_weights: dict[str, np.ndarray]
    typical_hydration: float  # waters per polar atom in the training crystals
    calibration: tuple[float, float] = (1.0, 0.0)  # slope and intercept on the network's logit
    min_probability: float = 0.0  # the default cut-off
    trained_on: tuple[str, ...] = ()

    @cached_property
    def field(self) -> Network:
        return Network({name: array.astype(np.float32) for name, array in self.field_weights.items()})

    @cached_property
    def network(self) -> Network:
        return Network({name: array.astype(np.float32) for name, array in self.network_weights.items()})

    @cached_property
    def field_hash(self) -> str:
        """Stored with whatever was computed from the field."""
        return hash_arrays(self.field_weights)

    def read(self, scene: Scene, points: np.ndarray, own_rows: np.ndarray | None = None) -> Reading:
        """`own_rows` are the points' rows in the structure if they are its waters, which must not see themselves."""
        parts = []
        for begin in range(0, max(len(points), 1), BLOCK):
            block = slice(begin, begin + BLOCK)
            state = self.field.encode(find_lookups(scene, points[block], None if own_rows is None else own_rows[block]))
            parts.append(self.field.decode(state))
        return Reading(*map(np.concatenate, zip(*parts, strict=True)))

    def place(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        """Every unfilled site, best first and at least 2 Å apart, with its probability."""
        conditions = describe_conditions(scene, max(self.typical_hydration, ROOM_FOR_MORE * hydration(scene)))
        xyz, logits = decide(self.network, scene, propose(self.field, scene), conditions)
        return xyz, NUMPY.sigmoid(self.calibration[0] * logits + self.calibration[1])

    def to_file(self) -> ModelFile:
        metadata = {name: value for name, value in vars(self).items() if name in _METADATA}
        return ModelFile(
            TASK, metadata, with_prefix("field", self.field_weights) | with_prefix("network", self.network_weights)
        )

    @classmethod
    def from_file(cls, file: ModelFile) -> "PlacementModel":
        field, network = under_prefix("field", file.arrays), under_prefix("network", file.arrays)
        for weights, rounds in ((field, 0), (network, ROUNDS)):
            if {name: array.shape for name, array in weights.items()} != weight_shapes(rounds):
                raise ValueError("the weights do not fit the networks")
        return cls(field, network, **{name: file.metadata[name] for name in _METADATA})


_METADATA = ("typical_hydration", "calibration", "min_probability", "trained_on")


@cache
def bundled_placement(path: Path = BUNDLED / "placement.npz") -> PlacementModel:
    return PlacementModel.from_file(read_model_file(path))


def score_waters(structure: Structure) -> np.ndarray:
    """(waters, 2): given all else in the structure, the chance of a water within 1 Å, and 0.5 Å, of each one."""
    scene = build_scene(Surroundings(structure))
    return bundled_placement().read(scene, structure.waters.xyz, structure.water_rows).probabilities[:, :2]
