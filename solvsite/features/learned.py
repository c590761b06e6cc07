"""What the placement field has learned, as features. Each is a log-odds unless it is a distance."""

import numpy as np

from solvsite.features.setting import Setting
from solvsite.probes.placement import Reading
from solvsite.probes.placement.scene import length

LOG_ODDS_RANGE = (-7, 5)

DRY_FIELD = {
    "FDRY": "placement field: a water within 1 Å, judged from the dry crystal",
    "FDRYX": "placement field: a water within 0.5 Å, judged from the dry crystal",
    "FDRYB": "placement field: a well-ordered water, judged from the dry crystal",
    "FDRYD": "distance to where the dry crystal's field would put the water",
    "FSOLOX": "placement field: a water within 0.5 Å, judged without waters or symmetry mates",
    "FSOLOB": "placement field: a well-ordered water, judged without waters or symmetry mates",
}
WET_FIELD = {
    "FWET": "placement field: a water within 1 Å, given the other waters",
    "FWETX": "placement field: a water within 0.5 Å, given the other waters",
    "FWETB": "placement field: a well-ordered water, given the other waters",
    "FWETD": "distance to where the field would put the water, given the other waters",
}


def read_dry_field(setting: Setting, xyz: np.ndarray, *, mates: bool = True) -> Reading:
    return setting.field.read(setting.scene.hiding(setting.structure.atoms.is_water, mates=not mates), xyz)


def dry_field_features(setting: Setting, xyz: np.ndarray) -> dict[str, np.ndarray]:
    in_crystal = _columns(read_dry_field(setting, xyz))
    alone = in_crystal if setting.scene.crystal is None else _columns(read_dry_field(setting, xyz, mates=False))
    return dict(zip(DRY_FIELD, [*in_crystal, *alone[1:3]], strict=True))


def wet_field_features(setting: Setting) -> dict[str, np.ndarray]:
    return dict(zip(WET_FIELD, _columns(setting.read_waters(setting.field)), strict=True))


def _columns(reading: Reading) -> list[np.ndarray]:
    return [*reading.logits.astype(float).clip(*LOG_ODDS_RANGE).T, length(reading.shifts.astype(float)).clip(max=1.5)]
