"""The whole workflow, with the bundled models."""

import csv
import io

import numpy as np
import pytest

from solvsite import annotate, predict, read_structure
from solvsite.export import BUILT_IN
from solvsite.structure.edit import Edit, write_model
from solvsite.structure.symmetry import find_neighbours

FLAP_WATER = 201  # between the inhibitor and the protease's flaps


@pytest.fixture(scope="module")
def spoiled(structure, tmp_path_factory):
    """The example without its flap water, and with water 281 inside the protein."""
    edit = Edit(structure.water_rows[structure.waters.resnum == FLAP_WATER], structure.atoms.xyz[300:301] + 0.7)
    path = tmp_path_factory.mktemp("spoiled") / "spoiled.pdb"
    path.write_text(write_model(structure, "pdb", edit))
    return path


def miss(xyz, structure):
    """How far the nearest of the points, or of their copies, is from the flap water."""
    pairs, _ = find_neighbours(structure.waters.xyz[structure.waters.resnum == FLAP_WATER], xyz, 5, structure.crystal)
    return pairs.distance.min(initial=np.inf)


def test_the_bad_water_comes_first_and_the_missing_one_is_a_candidate(spoiled, structure):
    result = annotate(spoiled)
    columns, water = result.columns, result.is_water
    assert (result.labels[0], columns["action"][0]) == ("HOH 281", "delete") and "clash with" in columns["flags"][0]
    assert water[:80].all() and set(columns["action"][~water]) == {"candidate"} and "density" not in columns
    sound = columns["flags"][water] == ""
    assert (sound == (columns["action"][water] == "keep")).all() and (sound == np.sort(sound)).all()
    assert miss(result.xyz[~water][:10], structure) < 1
    assert not len(result.edit.remove) and not len(result.edit.add)


def test_each_water_keeps_its_own_prediction_and_contacts(example):
    annotated, predicted = annotate(example), predict(example, sites=False)
    rows = np.argsort(annotated.atom_rows[annotated.is_water])
    for name, column in predicted.columns.items():
        np.testing.assert_array_equal(annotated.columns[name][rows], column)
    (contacts,) = annotated.columns["contacts"][annotated.labels == f"HOH {FLAP_WATER}"]
    assert "A/ILE 50/N" in contacts and "B/ILE 50/N" in contacts


def test_a_map_puts_the_missing_water_on_top_and_on_its_peak(spoiled, structure, maps):
    result = annotate(spoiled, map=maps / "a.mtz")
    sites = np.flatnonzero(~result.is_water)
    assert miss(result.xyz[sites[:1]], structure) < 0.2 and result.columns["p_site"][sites[0]] > 0.2
    assert result.columns["action"][sites].tolist() == ["add", *["candidate"] * (len(sites) - 1)]
    assert miss(result.xyz[sites[1:]], structure) > 2


def test_a_water_without_density_goes_only_with_a_map(structure, maps, tmp_path):
    candidates = annotate(structure, map=maps / "a.ccp4")
    empty = candidates.xyz[~candidates.is_water & (candidates.columns["density"] < 0.2)][:1]
    (tmp_path / "a.pdb").write_text(write_model(structure, "pdb", Edit(add=empty)))
    with_map, without = annotate(tmp_path / "a.pdb", map=maps / "a.ccp4"), annotate(tmp_path / "a.pdb")
    (row,) = np.flatnonzero(with_map.labels == "HOH 281")
    assert with_map.columns["action"][row] == "delete" and with_map.columns["flags"][row].startswith("no density")
    assert without.columns["action"][without.labels == "HOH 281"] != "delete"


def test_the_command_repairs_the_model_and_writes_every_format(cli, spoiled, structure, maps, tmp_path):
    formats = [word for format in BUILT_IN for word in ("--format", format)]
    run = cli("annotate", spoiled, "--map", maps / "a.mtz", "--add-sites", "--remove-bad", "-o", tmp_path, *formats)
    assert run.status == 0 and "HOH 281" in run.out and "add 1 site" in run.out
    table = list(csv.DictReader(io.StringIO((tmp_path / "spoiled.csv").read_text(encoding="utf-8"))))
    deleted = {int(row["resnum"]) for row in table if row["action"] == "delete"}
    for suffix in ("pdb", "cif"):
        waters = read_structure(tmp_path / f"spoiled.{suffix}").waters
        assert 281 in deleted and set(waters.resnum.tolist()) == set(range(202, 283)) - deleted
        assert miss(waters.xyz, structure) < 0.2


def test_added_candidates_pass_the_checks_for_clashes(example, cli, tmp_path):
    assert cli("annotate", example, "--add-sites", "-o", tmp_path, "--format", "pdb").status == 0
    again = annotate(tmp_path / "1hpv.pdb")
    added = again.is_water & (again.atom_rows > read_structure(example).water_rows[-1])
    assert added.sum() > 5 and not any("clash" in flags for flags in again.columns["flags"][added])


def test_a_dry_model_is_an_ordinary_result(structure, maps):
    result = annotate(structure.without_waters(), map=maps / "a.mtz", add_sites=True, remove_bad=True)
    pairs, _ = find_neighbours(result.edit.add, structure.waters.xyz, 0.5, structure.crystal)
    assert not result.is_water.any() and len(result.edit.add) > 20 and np.diff(pairs.start).all()


def test_without_symmetry_the_mates_density_is_not_taken_for_water(structure, maps):
    assert not len(annotate(structure, map=maps / "a.mtz", symmetry=False, add_sites=True).edit.add)


def test_labels_without_a_map_are_an_error(cli, example):
    run = cli("annotate", example, "--map-labels", "FWT,PHWT")
    assert run.status == 1 and "with --map" in run.err


def test_another_crystals_map_is_an_error(cli, data):
    run = cli("annotate", data / "maps/1dmm/1dmm.pdb.gz", "--map", data / "maps/2apb/2apb_map.mtz")
    assert run.status == 1 and "does not fit 1dmm" in run.err and run.err.count("\n") == 1
