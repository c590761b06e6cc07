"""What all the points of one structure share."""

from functools import cached_property

from solvsite.probes.placement import Field, Reading, Scene, build_scene, bundled_placement
from solvsite.structure import Structure, Surroundings


class Setting:
    """A structure's surroundings, each prepared on first use. Learned features use `field`, or the bundled one."""

    def __init__(self, structure: Structure, field: Field | None = None) -> None:
        self.structure, self._field = structure, field
        self._water_readings: dict[str, Reading] = {}

    @property
    def field(self) -> Field:
        return self._field or bundled_placement().field

    def read_waters(self, field: Field) -> Reading:
        if field.hash not in self._water_readings:
            self._water_readings[field.hash] = field.read_waters(self.surroundings, self.scene)
        return self._water_readings[field.hash]

    @cached_property
    def dry(self) -> Structure:
        return self.structure.without_waters()

    @cached_property
    def surroundings(self) -> Surroundings:
        return Surroundings(self.structure)

    @cached_property
    def scene(self) -> Scene:
        return build_scene(self.surroundings)
