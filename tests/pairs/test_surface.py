from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.spatial.transform import Rotation
from small_files import Atom, water
from twins import structure

from solvsite.probes.surface import molecular_surface, non_sites, surface_probes
from solvsite.structure import Surroundings, read_structure
from solvsite.structure.elements import IS_POLAR, VDW_RADIUS


@pytest.fixture(scope="module")
def wet(example):
    return read_structure(example)


def test_non_sites_follow_their_seed(wet):
    assert np.array_equal(non_sites(wet, 1), non_sites(wet, 1))
    assert not np.array_equal(non_sites(wet, 1), non_sites(wet, 2))


def test_non_sites_match_the_waters_in_number_and_height_but_not_in_place(wet):
    probes, dry, crystal = non_sites(wet, 0), wet.without_waters().atoms, Surroundings(wet).atoms
    shell = wet.waters.xyz[cdist(wet.waters.xyz, dry.xyz[dry.is_protein]).min(axis=1) <= 3.6]
    heights = [np.sort((cdist(xyz, dry.xyz) - VDW_RADIUS[dry.element]).min(axis=1)) for xyz in (probes, shell)]
    assert len(probes) == len(shell)
    assert np.abs(heights[0] - heights[1]).max() < 0.15
    assert cdist(probes, crystal.xyz[crystal.is_water]).min() > 1.2
    assert pdist(probes).min() > 1.2


def test_the_surface_of_two_atoms_fills_their_crevice():
    atoms = structure([Atom("CA", "GLY", 1, (0, 0, 0), "C"), Atom("CA", "GLY", 2, (3.6, 0, 0), "C")]).atoms
    dots, normals = molecular_surface(atoms)
    assert cdist(dots, atoms.xyz).min() >= 1.7 - 1e-6
    assert cdist(dots + 1.2 * normals, atoms.xyz).min(axis=1) == pytest.approx(2.9)
    assert (np.abs(dots[:, 0] - 1.8) < 0.5).any()


def test_surface_probes_lie_where_a_water_could(wet):
    probes, dry = surface_probes(wet), wet.without_waters().atoms
    distance = cdist(probes, dry.xyz)
    assert distance[:, IS_POLAR[dry.element]].min() > 2.5
    assert distance[:, ~IS_POLAR[dry.element]].min() > 3.1
    assert distance[:, dry.is_protein].min(axis=1).max() <= 3.6
    shell = wet.waters.xyz[cdist(wet.waters.xyz, dry.xyz).min(axis=1) <= 3.6]
    assert (cdist(shell, probes).min(axis=1) < 1.5).mean() > 0.9


def test_surface_probes_ignore_waters_and_turn_with_the_structure(wet):
    rotation = Rotation.random(random_state=3)
    moved = replace(wet, atoms=replace(wet.atoms, xyz=rotation.apply(wet.atoms.xyz))).without_waters()
    assert surface_probes(moved) == pytest.approx(rotation.apply(surface_probes(wet)))


def test_nothing_to_probe(wet):
    assert non_sites(wet.without_waters(), 0).shape == (0, 3)
    only_water = structure([water(1, 0, 0, 0)])
    assert non_sites(only_water, 0).shape == surface_probes(only_water).shape == (0, 3)
