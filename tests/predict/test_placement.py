from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from small_files import Atom, cell, fragment, pdb, save, water

import solvsite
from solvsite.features import Setting
from solvsite.probes.placement import atom_types, build_scene, bundled_placement
from solvsite.structure import Surroundings, read_structure
from solvsite.structure.symmetry import find_neighbours

FLAP_WATER = 0


@pytest.fixture(scope="module")
def protease(example):
    return read_structure(example)


def sites(source, **options):
    result = solvsite.predict(source, **options)
    return result.xyz[~result.is_water], result.columns["p_site"][~result.is_water]


def test_the_flap_water_is_found_on_the_dry_complex(protease):
    xyz, probability = sites(protease, ignore_waters=True)
    distance = np.linalg.norm(xyz - protease.waters.xyz[FLAP_WATER], axis=1)
    assert distance.min() < 0.5
    assert probability[distance.argmin()] > 0.7


def test_the_ligand_is_seen(protease):
    inhibitor = protease.atoms.resname == "478"
    with_it, without_it = (sites(model, ignore_waters=True)[0] for model in (protease, protease.subset(~inhibitor)))
    ligand = KDTree(protease.atoms.xyz[inhibitor])
    assert ligand.query(with_it)[0].min() > 2.2 > ligand.query(without_it)[0].min()


def test_a_magnesium_ion_holds_waters_at_its_own_distance(tmp_path):
    dry = [atom for atom in fragment() if not atom.is_water and atom.resname != "CA"]
    carboxylate = {atom.name: np.array(atom.xyz) for atom in dry if (atom.resname, atom.resnum) == ("GLU", 65)}
    outward = carboxylate["OE1"] - carboxylate["CD"]
    position = carboxylate["OE1"] + 2.1 * outward / np.linalg.norm(outward)
    ion = Atom("MG", "MG", 500, tuple(position), "MG", "L", "HETATM")
    xyz, _ = sites(save(tmp_path / "ion.pdb", pdb([*dry, ion], header="")))
    distance = np.sort(np.linalg.norm(xyz - position, axis=1))[:2]
    assert distance == pytest.approx([2.15, 2.15], abs=0.3)


def test_ignoring_waters_is_the_same_as_having_none(protease):
    ignored, dry = solvsite.predict(protease, ignore_waters=True), solvsite.predict(protease.without_waters())
    assert not ignored.is_water.any()
    assert ignored.to_dataframe().equals(dry.to_dataframe())


@pytest.mark.parametrize("model", ["default", "thesis"])
def test_sites_keep_clear_of_waters_and_each_other_in_the_crystal(protease, model):
    xyz, probability = sites(protease, model=model, min_probability=0)
    assert len(xyz) > 100
    assert (np.diff(probability) <= 0).all()
    assert not len(find_neighbours(xyz, protease.waters.xyz, 2.19, protease.crystal)[0].index)
    assert len(find_neighbours(xyz, xyz, 2.0, protease.crystal)[0].index) == len(xyz)


def test_no_site_lies_inside_an_atom(protease):
    xyz, _ = sites(protease, ignore_waters=True, min_probability=0)
    assert not len(find_neighbours(xyz, protease.without_waters().atoms.xyz, 1.6, protease.crystal)[0].index)


@given(st.integers(0, 2**32 - 1))
def test_sites_turn_with_the_model(protease, seed):
    model = protease.subset(protease.atoms.chain == "A").without_symmetry()
    turn, shift = Rotation.random(random_state=seed), np.random.default_rng(seed).uniform(-50, 50, 3)
    turned = replace(model, atoms=replace(model.atoms, xyz=turn.apply(model.atoms.xyz) + shift))
    xyz, probability = sites(model)
    distance, _ = KDTree(sites(turned)[0]).query(turn.apply(xyz[probability > 0.5]) + shift)
    assert len(distance) > 5
    assert np.mean(distance < 0.3) >= 0.95


def test_sites_do_not_depend_on_b_factors(protease):
    flat = replace(protease, atoms=replace(protease.atoms, b=np.full(len(protease.atoms), 90.0)))
    one, other = (solvsite.predict(model, ignore_waters=True).to_dataframe() for model in (protease, flat))
    assert one.equals(other)


def test_a_water_never_sees_itself_its_conformer_or_its_copy(tmp_path):
    dry = [atom for atom in fragment() if not atom.is_water]
    first = next(atom for atom in fragment() if atom.is_water)

    def score(*waters, header=""):
        setting = Setting(read_structure(save(tmp_path / "model.pdb", pdb([*dry, *waters], header))))
        return setting.read_waters(setting.field).probabilities[0, :2]

    alone = score(first)
    scene = build_scene(Surroundings(read_structure(save(tmp_path / "dry.pdb", pdb(dry, "")))))
    assert alone == pytest.approx(bundled_placement().field.read(scene, np.array([first.xyz])).probabilities[0, :2])
    assert score(first._replace(altloc="A"), first.moved(2.4, 0, 0, altloc="B")) == pytest.approx(alone)
    assert score(first, first.moved(2.4, 0, 0, resnum=999)) != pytest.approx(alone)

    big = cell(200, 200, 200, 90, 90, 90, group="P 1 2 1")
    beside_axis, far_from_axis = (score(water(1, x, 100, 0), header=big) for x in (1.4, 50))
    assert beside_axis == pytest.approx(far_from_axis)


def test_ligand_atoms_are_typed_by_their_geometry(protease):
    types, atoms = build_scene(Surroundings(protease.without_symmetry())).types, protease.atoms
    classes = np.array(list(atom_types.CLASSES))[atom_types.CLASS_OF_TYPE[types]]
    found = dict(zip(atoms.name[atoms.resname == "478"], classes[atoms.resname == "478"], strict=True))
    assert [found[name] for name in ("O1", "O2", "O3", "O4", "N1", "N2")] == [
        *("O ether", "O carbonyl", "O hydroxyl", "O phosphate", "N secondary", "N tertiary")
    ]


def test_the_bundled_model_never_saw_the_test_sets(data):
    import pandas as pd

    entries = pd.read_csv(data / "structures" / "entries.csv", dtype={"id": str}).set_index("id")
    used = entries.loc[list(bundled_placement().trained_on)]
    assert len(used) > 1000
    assert (used["split"] == "train").all() and not used["chains92_homolog"].any()
