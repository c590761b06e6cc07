"""Conserved or displaced: what the bound structure shows at points of the unbound one (Raymer 2000, 5.2.1)."""

from dataclasses import dataclass

import numpy as np

from solvsite.pairs.fit import CHAIN_REACH, PairFit
from solvsite.structure import Grid

FIRST_SHELL = 3.6  # Å from a protein atom
CONSERVED = 1.2  # Å from a water of the bound structure
POCKET = 3.6  # Å from the ligand
FAR = 12.0  # distances are reported up to this, which also stands for "there is none"


@dataclass(frozen=True)
class Labels:
    """One value per point. Only points that are `labelled` have meaningful distances."""

    chain: np.ndarray  # the nearest protein chain, as an index into PairFit.chains; -1 if it was not fitted
    first_shell: np.ndarray
    water_distance: np.ndarray  # Å to the bound structure's nearest water, at most POCKET
    ligand_distance: np.ndarray  # Å to the superposed ligand, at most FAR

    @property
    def labelled(self) -> np.ndarray:
        return self.chain >= 0

    @property
    def conserved(self) -> np.ndarray:
        return self.water_distance <= CONSERVED

    @property
    def pocket(self) -> np.ndarray:
        return self.ligand_distance <= POCKET


def label_points(fit: PairFit, xyz: np.ndarray) -> Labels:
    """Label any (n, 3) points in the unbound structure's frame, each by the fit of its nearest chain."""
    protein = np.flatnonzero(fit.unbound.atoms.is_protein)
    around = Grid(fit.unbound.atoms.xyz[protein]).neighbours(xyz, CHAIN_REACH)
    nearest = around.nearest()
    chain_id = fit.unbound.atoms.chain[protein[nearest]]
    chain, water_distance, ligand_distance = np.full(len(xyz), -1), np.full(len(xyz), POCKET), np.full(len(xyz), FAR)
    for number, one in enumerate(fit.chains):
        rows = np.flatnonzero((nearest >= 0) & (chain_id == one.unbound_chain))
        chain[rows] = number
        water_distance[rows] = _distance(xyz[rows], one.waters, POCKET)
        ligand_distance[rows] = _distance(xyz[rows], one.ligand.xyz, FAR)
    return Labels(chain, around.min(around.distance, np.inf) <= FIRST_SHELL, water_distance, ligand_distance)


def _distance(points: np.ndarray, xyz: np.ndarray, limit: float) -> np.ndarray:
    pairs = Grid(xyz, limit).neighbours(points, limit)
    return pairs.min(pairs.distance, limit)
