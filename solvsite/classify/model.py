"""A water model: the classifiers of one task, one for each kind of point and of file."""

from dataclasses import dataclass
from typing import Any

from solvsite.classify.classifier import Classifier
from solvsite.features import MEANINGS
from solvsite.model_file import ModelFile, under_prefix, with_prefix
from solvsite.probes.placement import Field

# Task -> its classifiers, with the curves that each must have.
VARIANTS: dict[str, dict[str, tuple[str, ...]]] = {
    "conservation": dict.fromkeys(["water", "no-B", "site"], ("overall", "pocket", "ligand")),
    "site": dict.fromkeys(["non-site", "surface", "surface-no-B"], ("overall",)),
}


@dataclass(frozen=True)
class WaterModel:
    task: str
    classifiers: dict[str, Classifier]
    feature_set: str
    field: Field | None  # the placement field behind its features, if they use one
    trained_on: tuple[str, ...]  # the unbound structures
    min_probability: float  # the default cut-off for sites; 0 for conservation
    settings: dict[str, Any]  # how it was trained

    def to_file(self) -> ModelFile:
        metadata: dict[str, Any] = {name: getattr(self, name) for name in _METADATA} | {"classifiers": {}}
        metadata["field_hash"] = self.field.hash if self.field else ""
        arrays = with_prefix("field", self.field.weights) if self.field else {}
        for name, classifier in self.classifiers.items():
            metadata["classifiers"][name], own = classifier.to_stored()
            arrays |= with_prefix(name, own)
        return ModelFile(self.task, metadata, arrays)

    @classmethod
    def from_file(cls, file: ModelFile) -> "WaterModel":
        classifiers = {}
        for name, curves in VARIANTS[file.task].items():
            classifier = Classifier.from_stored(file.metadata["classifiers"][name], under_prefix(name, file.arrays))
            if not (classifier.needs <= MEANINGS.keys() and classifier.curves.keys() >= set(curves)):
                raise ValueError("unknown features or missing curves")
            classifiers[name] = classifier
        field = Field(under_prefix("field", file.arrays)) if file.metadata["field_hash"] else None
        return cls(file.task, classifiers, field=field, **{name: file.metadata[name] for name in _METADATA})


_METADATA = ("feature_set", "trained_on", "min_probability", "settings")
