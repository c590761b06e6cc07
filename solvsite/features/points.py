"""The feature table of a set of points. Each group of columns is computed when one of them is first read."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from solvsite.features.b_factors import RELATIVE_B, relative_b_features
from solvsite.features.geometry import GEOMETRY, geometry_features
from solvsite.features.learned import DRY_FIELD, WET_FIELD, dry_field_features, wet_field_features
from solvsite.features.setting import Setting
from solvsite.features.thesis import PROBE_TAGS, THESIS, thesis_features
from solvsite.features.water_network import WATER_NETWORK, water_network_features
from solvsite.structure import Structure

Columns = dict[str, np.ndarray]

WATER_TAGS = (*THESIS, *GEOMETRY, *DRY_FIELD, *WET_FIELD, *WATER_NETWORK, *RELATIVE_B)
SITE_TAGS = (*PROBE_TAGS, *GEOMETRY, *DRY_FIELD)
POINTS_PER_BLOCK = 4096


class Features(Mapping[str, np.ndarray]):
    def __init__(self, groups: Iterable[tuple[Iterable[str], Callable[[], Columns]]]) -> None:
        self._makers = {tag: make for tags, make in groups for tag in tags}
        self._columns: Columns = {}

    def __or__(self, other: "Features") -> "Features":
        joined = Features([])
        joined._makers, joined._columns = self._makers | other._makers, self._columns | other._columns
        return joined

    def __getitem__(self, tag: str) -> np.ndarray:
        if tag not in self._columns:
            self._columns |= self._makers[tag]()
        return self._columns[tag]

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def __contains__(self, tag: object) -> bool:
        return tag in self._makers


def water_features(setting: Setting) -> Features:
    """WATER_TAGS, for each of the structure's waters."""
    structure, xyz = setting.structure, setting.structure.waters.xyz
    dry = site_features(setting, xyz)
    return Features(
        [
            (THESIS, lambda: thesis_features(structure, xyz, structure.water_rows)),
            (GEOMETRY, lambda: {tag: dry[tag] for tag in GEOMETRY}),
            (DRY_FIELD, lambda: {tag: dry[tag] for tag in DRY_FIELD}),
            (WET_FIELD, lambda: wet_field_features(setting)),
            (WATER_NETWORK, lambda: water_network_features(setting, dry["FDRYX"])),
            (RELATIVE_B, lambda: relative_b_features(setting)),
        ]
    )


def site_features(setting: Setting, xyz: np.ndarray) -> Features:
    """SITE_TAGS for any (n, 3) points, as if the structure were dry."""

    def geometry() -> Columns:
        blocks = np.array_split(xyz, len(xyz) // POINTS_PER_BLOCK + 1)
        parts = [geometry_features(setting, block) for block in blocks]
        return {tag: np.concatenate([part[tag] for part in parts]) for tag in GEOMETRY}

    return Features(
        [
            (PROBE_TAGS, lambda: thesis_features(setting.dry, xyz)),
            (GEOMETRY, geometry),
            (DRY_FIELD, lambda: dry_field_features(setting, xyz)),
        ]
    )


def all_features(structure: Structure) -> Columns:
    """Every feature of every water."""
    return dict(water_features(Setting(structure))) if len(structure.waters) else dict.fromkeys(WATER_TAGS, np.empty(0))
