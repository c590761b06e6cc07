"""A trained placement model: scoring given points, and finding new ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from solvsite.blas import one_blas_thread
from solvsite.model_file import BUNDLED, ModelFile, hash_arrays, read_model_file, under_prefix, with_prefix
from solvsite.probes.placement.field import REACH, Lookups, find_lookups
from solvsite.probes.placement.network import BLOCK, NUMPY, ROUNDS, Network, weight_shapes
from solvsite.probes.placement.scene import Scene
from solvsite.probes.placement.search import decide, describe_conditions, hydration, lookups_by_block, propose
from solvsite.structure import Surroundings

Weights = dict[str, np.ndarray]  # float16, as stored

ROOM_FOR_MORE = 1.15  # even a model with many waters is taken to lack some


class Reading(NamedTuple):
    """What the field says of some points."""

    logits: np.ndarray  # (n, 3): a water within 1 Å; within 0.5 Å; within 1 Å and well ordered
    shifts: np.ndarray  # (n, 3) toward the likeliest position

    @property
    def probabilities(self) -> np.ndarray:
        return NUMPY.sigmoid(self.logits.astype(float))


class Field:
    """The trained field by itself. Conservation models keep a copy, so a later placement model cannot change them."""

    def __init__(self, weights: Weights) -> None:
        self.weights = _checked(weights, 0)
        self.hash = hash_arrays(weights)

    @cached_property
    def network(self) -> Network:
        return _network(self.weights)

    def read(self, scene: Scene, points: np.ndarray) -> Reading:
        return self._read(lookups_by_block(scene, points))

    def read_waters(self, surroundings: Surroundings, scene: Scene) -> Reading:
        """The field at each water of the structure, which sees neither itself, its copies nor other conformers."""
        rows = surroundings.structure.water_rows
        blocks = np.array_split(rows, len(rows) // BLOCK + 1)
        return self._read(
            find_lookups(scene, scene.xyz[own], own, surroundings.around_atoms(own, REACH)) for own in blocks
        )

    def _read(self, blocks: Iterable[Lookups]) -> Reading:
        with one_blas_thread():
            parts = [self.network.decode(self.network.encode(block)) for block in blocks]
        return Reading(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class PlacementModel:
    field: Field
    network_weights: Weights
    typical_hydration: float  # waters per polar atom in the training crystals
    calibration: tuple[float, float] = (1.0, 0.0)  # slope and intercept on the network's logit
    min_probability: float = 0.0  # the default cut-off
    trained_on: tuple[str, ...] = ()

    task = "placement"

    @cached_property
    def network(self) -> Network:
        return _network(self.network_weights)

    def place(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        """Every unfilled site, best first and at least 2 Å apart, with its probability."""
        conditions = describe_conditions(scene, max(self.typical_hydration, ROOM_FOR_MORE * hydration(scene)))
        with one_blas_thread():
            xyz, logits = decide(self.network, scene, propose(self.field.network, scene), conditions)
        return xyz, NUMPY.sigmoid(self.calibration[0] * logits + self.calibration[1])

    def to_file(self) -> ModelFile:
        arrays = with_prefix("field", self.field.weights) | with_prefix("network", self.network_weights)
        return ModelFile(self.task, {name: getattr(self, name) for name in _METADATA}, arrays)

    @classmethod
    def from_file(cls, file: ModelFile) -> "PlacementModel":
        field, network = Field(under_prefix("field", file.arrays)), under_prefix("network", file.arrays)
        return cls(field, _checked(network, ROUNDS), **{name: file.metadata[name] for name in _METADATA})


_METADATA = ("typical_hydration", "calibration", "min_probability", "trained_on")


@cache
def bundled_placement() -> PlacementModel:
    return PlacementModel.from_file(read_model_file(BUNDLED / "placement.npz"))


def _checked(weights: Weights, rounds: int) -> Weights:
    if {name: array.shape for name, array in weights.items()} != weight_shapes(rounds):
        raise ValueError("the weights do not fit the network")
    return weights


def _network(weights: Weights) -> Network:
    with one_blas_thread():
        return Network({name: array.astype(np.float32) for name, array in weights.items()})
