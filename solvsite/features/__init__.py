"""What a classifier knows about a point."""

from solvsite.features.points import MEANINGS, Features, all_features, site_features, water_features
from solvsite.features.setting import Setting

__all__ = ["MEANINGS", "Features", "Setting", "all_features", "site_features", "water_features"]
