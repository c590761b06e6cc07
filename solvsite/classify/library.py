"""Finding and loading models, the bundled ones by name."""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from solvsite.classify.model import WaterModel
from solvsite.model_file import BUNDLED, damaged_model, read_model_file
from solvsite.probes.placement import PlacementModel, bundled_placement

Model = WaterModel | PlacementModel

# Name -> the bundled file for each task.
BUNDLED_FILES = {
    "default": {"conservation": "conservation", "placement": "placement"},
    "thesis": {"conservation": "thesis-conservation", "site": "thesis-site"},
}


@dataclass(frozen=True)
class ModelChoice:
    """What `--model` selects. A file replaces the default model of its own task."""

    conservation: WaterModel
    conservation_name: str
    sites: Model
    sites_name: str


def choose_models(choice: str | os.PathLike[str]) -> ModelChoice:
    if isinstance(choice, str) and choice in BUNDLED_FILES:
        conservation, sites = (load_bundled(choice, task) for task in BUNDLED_FILES[choice])
        assert isinstance(conservation, WaterModel)
        return ModelChoice(conservation, choice, sites, choice)
    model, name, default = load_model(Path(choice)), Path(choice).stem, choose_models("default")
    if isinstance(model, WaterModel) and model.task == "conservation":
        return ModelChoice(model, name, default.sites, default.sites_name)
    return ModelChoice(default.conservation, default.conservation_name, model, name)


def load_bundled(name: str, task: str) -> Model:
    return bundled_placement() if task == "placement" else load_model(BUNDLED / f"{BUNDLED_FILES[name][task]}.npz")


def load_model(path: Path) -> Model:
    """The model in a file, which is read again only when it changes."""
    stat = path.stat() if path.exists() else None
    return _load(path, stat and (stat.st_ino, stat.st_mtime_ns, stat.st_size))


@lru_cache(maxsize=8)
def _load(path: Path, version: object) -> Model:
    file = read_model_file(path)
    try:
        model = (PlacementModel if file.task == "placement" else WaterModel).from_file(file)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise damaged_model(path) from None
    if isinstance(model, WaterModel) and model.field and model.field.hash == bundled_placement().field.hash:
        return replace(model, field=bundled_placement().field)  # one copy of its tables
    return model
