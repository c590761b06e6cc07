"""What a classifier knows about a point."""

from solvsite.features.b_factors import RELATIVE_B
from solvsite.features.geometry import GEOMETRY
from solvsite.features.learned import DRY_FIELD, WET_FIELD
from solvsite.features.ligand import COMPLEX_FIELD, LIGAND_GEOMETRY, ligand_features
from solvsite.features.points import Features, all_features, site_features, water_features
from solvsite.features.setting import Setting
from solvsite.features.thesis import THESIS
from solvsite.features.water_network import WATER_NETWORK

__all__ = ["Features", "Setting", "all_features", "ligand_features", "site_features", "water_features"]

MEANINGS = THESIS | GEOMETRY | DRY_FIELD | WET_FIELD | WATER_NETWORK | RELATIVE_B | LIGAND_GEOMETRY | COMPLEX_FIELD
FIELD_TAGS = frozenset({*DRY_FIELD, *WET_FIELD, *COMPLEX_FIELD, "WATF"})  # those that need the placement field
