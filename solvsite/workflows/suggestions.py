"""Missing waters from a map: its free peaks at hydrogen-bond distance from the model."""

import os
from dataclasses import replace

import numpy as np

from solvsite.classify.calls import call_points
from solvsite.classify.library import choose_models
from solvsite.features import Setting, site_features
from solvsite.probes.placement.search import suppress
from solvsite.structure import Grid, Structure
from solvsite.structure.contacts import LONGEST_BOND, SHORTEST_BOND, find_contacts
from solvsite.structure.density import DensityMap
from solvsite.workflows.water_checks import WEAK_DENSITY, is_clash

GRID_LOSS = 0.8  # the nearest grid point has at least this share of a peak's height
# In rmsd: Coot's level for adding a water, and how far a water's peak stands above the map around it.
HEIGHT_TO_ADD, PROMINENCE_TO_ADD = 1.4, 1.0


def find_free_peaks(structure: Structure, density: DensityMap) -> np.ndarray:
    """Where a water would have density, a bond and no clash: (n, 3), one of each set of copies.

    The most prominent come first, since height alone would put the blobs of unmodelled ligands on top.
    """
    # The map shows the mates even where the model's symmetry is not used, and their atoms are not missing waters.
    structure = replace(structure, crystal=structure.crystal or density.crystal(structure))
    model = structure.atoms.xyz
    peaks = density.peaks_around(model, LONGEST_BOND + 1, GRID_LOSS * WEAK_DENSITY)
    peaks = density.climb(peaks[Grid(model).any_within(peaks, LONGEST_BOND + 0.4)])
    if structure.crystal is not None:
        peaks = structure.crystal.snap_to_axes(peaks, SHORTEST_BOND)
    contacts = find_contacts(structure, peaks)
    count, own_bond = contacts.pairs.sum, contacts.is_bond & ~contacts.is_mate
    free = (density.at(peaks) >= WEAK_DENSITY) & (count(own_bond) > 0) & (count(is_clash(contacts)) == 0)
    peaks, solute_bonds = peaks[free].round(3), count(own_bond & ~contacts.atoms.is_water)[free]
    # Copies of a peak are equally prominent, so the one with most bonds to the model's own solute wins.
    return peaks[suppress(peaks, density.prominence(peaks) + 0.05 * solute_bonds, SHORTEST_BOND, structure.crystal)]


def is_worth_adding(density: DensityMap, peaks: np.ndarray) -> np.ndarray:
    return (density.at(peaks) >= HEIGHT_TO_ADD) & (density.prominence(peaks) >= PROMINENCE_TO_ADD)


def describe_peaks(structure: Structure, peaks: np.ndarray, model: str | os.PathLike[str]) -> dict[str, np.ndarray]:
    """The columns of `predict` for sites at `peaks`, apart from the empty ids."""
    models = choose_models(model)
    setting = Setting(structure, models.conservation.field)
    return {
        "kind": np.full(len(peaks), "site"),
        **dict(zip("xyz", peaks.T, strict=True)),
        "p_site": (models.sites.field or setting.field).read(setting.scene, peaks).probabilities[:, 0],
        **call_points(models.conservation.classifiers["site"], site_features(setting, peaks)),
        "model": np.full(len(peaks), f"{models.conservation_name}-site"),
    }
