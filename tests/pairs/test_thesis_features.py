import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from small_files import Atom, cell, water
from twins import apo, protease, structure, write

import solvsite
from solvsite.features.thesis import PROBE_TAGS, THESIS_TAGS, thesis_features
from solvsite.structure import read_structure


def of_first_water(*atoms, header=""):
    features = solvsite.measure_features(structure(atoms, header)).columns
    return {tag: features[tag][0] for tag in THESIS_TAGS}


def test_each_feature_of_a_small_environment():
    features = of_first_water(
        Atom("OD1", "ASP", 1, (2.8, 0, 0), "O", b=10),
        Atom("CB", "ALA", 2, (0, 3.55, 0), "C", b=30),
        Atom("CB", "ALA", 3, (0, -3.65, 0), "C", b=99),
        water(1, 0, 0, 0, b=20),
        water(2, 0, 0, 2.9, b=60, occ=0.5),
    )
    expected = {"ADN": 2, "AHP": 0.511 + 0.078 + 0.528, "BVAL": 20, "HBDP": 1, "HBDW": 1, "ABVAL": 20, "NBVAL": 40}
    assert features == pytest.approx(expected | {"MOB": (20 / 40) / (1 / 0.75)})


@pytest.mark.parametrize(
    ("name", "resname", "element", "distance", "bonds", "hydrophilicity"),
    [
        ("O", "GLY", "O", 3.5, 1, 0.528),
        ("O", "GLY", "O", 3.501, 0, 0.528),
        ("O", "GLY", "O", 3.601, 0, 0),
        ("OXT", "GLY", "O", 3, 1, 0.511),
        ("OD1", "ASN", "O", 3, 1, 0.528),
        ("N", "GLY", "N", 3, 1, 0.351),
        ("N", "PRO", "N", 3, 0, 0.351),
        ("NE2", "HSD", "N", 3, 1, 0.444),
        ("NE2", "GLN", "N", 3, 1, 0.351),
        ("SG", "CYS", "S", 4.0, 1, 0),
        ("SG", "CYS", "S", 4.001, 0, 0),
        ("CL", "CL", "CL", 3, 1, 0.511),
        ("ZN", "ZN", "ZN", 2, 0, 0.444),
    ],
)
def test_kinds_of_neighbour(name, resname, element, distance, bonds, hydrophilicity):
    features = of_first_water(Atom(name, resname, 1, (distance, 0, 0), element), water(1, 0, 0, 0))
    assert (features["HBDP"], features["AHP"]) == (bonds, hydrophilicity)


def test_conformers_of_a_water_are_not_neighbours():
    first = water(1, 0, 0, 0, altloc="A", occ=0.5)
    assert of_first_water(first, first.moved(1.5, 0, 0, altloc="B"))["HBDW"] == 0
    assert of_first_water(first, first.moved(2.8, 0, 0, resnum=2))["HBDW"] == 1


def test_half_occupancy_on_a_twofold_axis_is_full():
    header, other = cell(30, 30, 30, 90, 90, 90, group="P 1 2 1"), water(2, 7, 7, 7)
    on_axis = of_first_water(water(1, 0, 5, 0, occ=0.5), other, header=header)["MOB"]
    assert of_first_water(water(1, 2, 5, 0, occ=0.5), other, header=header)["MOB"] == 2 * on_axis


def test_zero_b_and_zero_occupancy_give_numbers():
    assert np.isfinite(list(of_first_water(water(1, 0, 0, 0, b=0, occ=0)).values())).all()


def test_a_probe_in_a_waters_place_sees_what_the_water_saw(example):
    wet = read_structure(example)
    row = wet.water_rows[:1]
    as_water = thesis_features(wet, wet.atoms.xyz[row], row)
    as_probe = thesis_features(wet.subset(np.arange(len(wet.atoms)) != row[0]), wet.atoms.xyz[row])
    assert as_probe == {tag: as_water[tag] for tag in PROBE_TAGS}
    assert not thesis_features(wet.without_waters(), wet.waters.xyz)["HBDW"].any()


@given(st.integers(0, 2**31))
def test_rotation_changes_no_bit(seed):
    on_the_cut_offs = [water(900, 50, 0, 0), water(901, 52.1, 2.8, 0), Atom("O", "GLY", 1, (50, 0, 3.6), "O", "Z")]
    before = structure([*protease(), *on_the_cut_offs])
    xyz = Rotation.random(random_state=seed).apply(before.atoms.xyz) + 17.3
    after = replace(before, atoms=replace(before.atoms, xyz=xyz))
    first, second = (thesis_features(one, one.waters.xyz, one.water_rows) for one in (before, after))
    assert all(np.array_equal(first[tag], second[tag]) for tag in THESIS_TAGS)


def test_agrees_with_consolv(data, cli):
    with (data / "benchmarks/conservation/consolv_features.csv").open() as table:
        expected = list(csv.DictReader(table))
    ours = {
        (entry, row["chain"], row["resnum"]): row
        for entry in {row["id"] for row in expected}
        for row in csv.DictReader(io.StringIO(cli("features", data / f"structures/{entry}.pdb.gz", "-f", "csv").out))
    }
    for tag in THESIS_TAGS:
        values = [(float(ours[row["id"], row["chain"], row["resnum"]][tag]), float(row[tag])) for row in expected]
        assert np.isclose(*np.transpose(values), rtol=1e-3).mean() >= 0.99, tag


def test_the_command_summarises_prints_and_writes(example, cli, tmp_path):
    assert "80 waters, 8 features" in cli("features", example).out
    printed = cli("features", example, "--format", "csv").out
    assert printed.splitlines()[0] == "chain,resnum,icode,altloc,x,y,z," + ",".join(THESIS_TAGS)
    assert cli("features", example, "-o", tmp_path, "-f", "csv", "-f", "json").status == 0
    assert (tmp_path / "1hpv.csv").read_text() == printed
    assert json.loads((tmp_path / "1hpv.json").read_text())["rows"][0]["BVAL"] == 25.63


def test_all_features_include_the_thesis_set(example):
    thesis, everything = (solvsite.measure_features(example, name).to_dataframe() for name in ("thesis", "all"))
    assert everything.shape[1] > thesis.shape[1]
    assert everything[thesis.columns].equals(thesis)


def test_no_waters_is_an_ordinary_result(cli, tmp_path):
    dry = write(tmp_path / "dry.pdb", [atom for atom in apo() if not atom.is_water])
    assert "0 waters" in cli("features", dry).out
    assert len(cli("features", dry, "-f", "csv").out.splitlines()) == 1


@pytest.mark.parametrize("options", [["--set", "some"], ["-f", "pymol"], ["-f", "csv", "-f", "json"]])
def test_wrong_options_get_one_line(example, cli, options):
    run = cli("features", example, *options)
    assert (run.status, run.out, len(run.err.splitlines())) == (1, "", 1)
    assert "Pass" in run.err
