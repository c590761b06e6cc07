"""What `--pocket` and `--ligand` change in a prediction."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from solvsite.classify.calls import POCKET_STAYS
from solvsite.classify.classifier import Columns
from solvsite.errors import SolvsiteError, blaming
from solvsite.features import Features, Setting, ligand_features
from solvsite.features.ligand import LIGAND_REACH
from solvsite.features.thesis import CONTACT
from solvsite.structure import Grid, Structure
from solvsite.structure.contacts import LONGEST_BOND
from solvsite.structure.elements import IS_POLAR
from solvsite.structure.pose import Pose, read_pose
from solvsite.structure.selection import Pocket, select_pocket


@dataclass(frozen=True)
class BindingSite:
    """With neither a pocket nor a pose, it stands for the whole structure."""

    regions: tuple[Pocket, ...] = ()
    pose: Pose | None = None
    details: dict[str, str] = field(default_factory=dict)

    @classmethod
    def choose(cls, structure: Structure, pocket: str | None, ligand: Path | None) -> "BindingSite":
        regions, pose, details = [], None, {}
        if pocket is not None:
            with blaming(structure.path or structure.name):
                regions.append(select_pocket(structure.atoms, pocket))
            details["pocket"] = pocket
        if ligand is not None:
            pose = read_pose(ligand)
            regions.append(Pocket(pose.xyz, LIGAND_REACH))
            details |= {"ligand": ligand.name}
            if not regions[-1].holds(structure.atoms.xyz[~structure.atoms.is_water]).any():
                raise SolvsiteError(
                    f"{ligand}: the pose does not touch {structure.name}. Give both in the same coordinate frame."
                )
        return cls(tuple(regions), pose, details)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.pose.notes if self.pose else ()

    @property
    def curve(self) -> str | None:
        """The calibration that the calls follow, if it is not the overall one."""
        return "ligand" if self.pose else "pocket" if self.regions else None

    def holds(self, xyz: np.ndarray) -> np.ndarray:
        return (
            np.any([region.holds(xyz) for region in self.regions], axis=0) if self.regions else np.ones(len(xyz), bool)
        )

    def features(self, setting: Setting, xyz: np.ndarray) -> Features:
        return ligand_features(setting, xyz, self.pose.xyz, self.pose.element) if self.pose else Features([])

    def effects(
        self, structure: Structure, xyz: np.ndarray, features: Columns, p_pocket: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The ligand's columns. A water that stays bridges if it has hydrogen bonds to both ligand and protein."""
        if self.pose is None:
            return {}
        atoms = structure.atoms
        holds_protein = Grid(atoms.xyz[atoms.is_polymer & IS_POLAR[atoms.element]]).any_within(xyz, LONGEST_BOND)
        bridges = holds_protein & (features["LIGPOL"] <= LONGEST_BOND)
        # A weak water that the ligand does not touch may well go, but not because of the ligand.
        stays, touched = p_pocket >= POCKET_STAYS, features["LIGD"] <= CONTACT
        effect = np.select([stays & bridges, stays, touched], ["bridges", "stays", "displaced"], "unsure")
        distance = np.minimum.reduce([np.linalg.norm(xyz - atom, axis=1) for atom in self.pose.xyz])
        return {"ligand_distance": distance.round(2), "ligand_effect": effect}
