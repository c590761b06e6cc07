"""`p_site`, for new sites and for the file's own waters, from either kind of site model."""

import numpy as np

from solvsite.classify.library import Model
from solvsite.classify.model import WaterModel
from solvsite.features import Setting, site_features
from solvsite.features.b_factors import protein_b_problem
from solvsite.probes.placement.search import FILLED, SITE_SPACING, suppress
from solvsite.probes.surface import surface_probes
from solvsite.structure.symmetry import find_neighbours


def find_sites(model: Model, setting: Setting, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Positions and probabilities of the unfilled sites with at least this probability, best first."""
    xyz, probability = _probe_surface(model, setting) if isinstance(model, WaterModel) else model.place(setting.scene)
    return xyz[probability >= least], probability[probability >= least]


def score_own_waters(model: Model, setting: Setting) -> np.ndarray:
    if isinstance(model, WaterModel):
        return _score_probes(model, setting, setting.structure.waters.xyz)
    return setting.read_waters(model.field).probabilities[:, 0]


def _probe_surface(model: WaterModel, setting: Setting) -> tuple[np.ndarray, np.ndarray]:
    structure, probes = setting.structure, surface_probes(setting.dry)
    occupants = find_neighbours(probes, structure.atoms.xyz, FILLED, structure.crystal)[0]
    probes = probes[occupants.sum(~structure.atoms.is_metal[occupants.index]) == 0]
    probability = _score_probes(model, setting, probes)
    best = suppress(probes, probability, SITE_SPACING, structure.crystal)
    return probes[best], probability[best]


def _score_probes(model: WaterModel, setting: Setting, xyz: np.ndarray) -> np.ndarray:
    classifier = model.classifiers["surface-no-B" if protein_b_problem(setting.structure) else "surface"]
    return classifier.probability("overall", classifier.votes(site_features(setting, xyz)), {})
