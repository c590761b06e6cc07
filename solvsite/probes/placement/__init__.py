"""Learned water placement. Only `training` and `torch_operations` need PyTorch."""

from solvsite.probes.placement.model import Field, PlacementModel, Reading, bundled_placement
from solvsite.probes.placement.scene import Scene, build_scene

__all__ = ["Field", "PlacementModel", "Reading", "Scene", "build_scene", "bundled_placement"]
