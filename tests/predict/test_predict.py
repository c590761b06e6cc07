import json
from dataclasses import replace

import gemmi
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from small_files import pdb, save
from twins import protease as protease_atoms
from twins import turned

import solvsite
from solvsite import SolvsiteError
from solvsite.features import MEANINGS, all_features
from solvsite.structure import read_structure

CONTRACT = "kind chain resnum icode altloc x y z p_site votes k p_conserved p_pocket call".split()


@pytest.fixture(scope="module")
def protease(example):
    return read_structure(example)


def with_b(structure, b):
    return replace(structure, atoms=replace(structure.atoms, b=np.asarray(b, float)))


def calls(source, **options):
    return solvsite.predict(source, sites=False, **options).to_dataframe()


@pytest.mark.parametrize("model", ["default", "thesis"])
def test_every_water_gets_a_call_that_follows_its_votes(example, model):
    table = solvsite.predict(example, model=model).to_dataframe()
    waters, sites = table[table.kind == "water"], table[table.kind == "site"]
    assert list(table)[: len(CONTRACT)] == CONTRACT
    assert waters.resnum.tolist() == list(range(201, 281))
    assert len(sites) and sites.resnum.isna().all()
    assert (set(waters.model), set(sites.model)) == ({model}, {f"{model}-site"})
    assert table[["p_site", "p_conserved", "p_pocket"]].stack().between(0, 1).all()
    assert waters.sort_values("votes").p_conserved.is_monotonic_increasing
    assert waters.p_pocket.mean() < waters.p_conserved.mean() - 0.2
    lowest, highest = waters.groupby("call").votes.min(), waters.groupby("call").votes.max()
    assert highest["displaced"] < lowest["unsure"] and highest["unsure"] < lowest["conserved"]


def test_waters_are_scored_alike_with_and_without_sites_and_from_memory(example):
    whole = solvsite.predict(example).to_dataframe()
    assert whole[:80].equals(calls(example))
    assert whole.equals(solvsite.predict(gemmi.read_pdb(str(example), max_line_length=72)).to_dataframe())


def test_min_votes_sets_the_reject_threshold(protease):
    k = calls(protease).k[0]
    assert "unsure" not in set(calls(protease, min_votes=0).call)
    table = calls(protease, min_votes=int(0.7 * k))
    assert ((table.call == "unsure") == (np.maximum(table.votes, k - table.votes) < int(0.7 * k))).all()
    assert table.call.nunique() == 3
    with pytest.raises(SolvsiteError, match=f"from 0 to the model's k of {k}"):
        calls(protease, min_votes=k + 1)


@given(st.integers(0, 2**32 - 1))
def test_rotation_changes_no_thesis_call(protease, seed):
    model = protease.without_symmetry()
    moved = replace(model, atoms=replace(model.atoms, xyz=Rotation.random(random_state=seed).apply(model.atoms.xyz)))
    assert calls(moved, model="thesis")[["votes", "call"]].equals(calls(model, model="thesis")[["votes", "call"]])


def test_rotation_through_a_rounded_file_changes_hardly_any(tmp_path):
    def thesis_calls(atoms):
        return calls(save(tmp_path / "model.pdb", pdb(atoms, header="")), model="thesis").call

    before = thesis_calls(protease_atoms())
    assert np.mean([thesis_calls(turned(protease_atoms(), seed)) == before for seed in range(8)]) >= 0.99


@pytest.mark.parametrize("model", ["default", "thesis"])
def test_b_factors_are_left_out_where_they_are_not_mobility(protease, model):
    atoms, random = protease.atoms, np.random.default_rng(0)
    confidence = random.uniform(70, 98, len(atoms))
    side_chain = ~np.isin(atoms.name, ["N", "CA", "C", "O"])
    unusable = {
        "constant or missing": np.full(len(atoms), 20),
        "waters' B-factors are constant": np.where(atoms.is_water, 30, atoms.b),
        "one value per residue": confidence[atoms.residue],
        "looks like pLDDT": confidence - 8 * side_chain,
    }
    tables = []
    for reason, b in unusable.items():
        result = solvsite.predict(with_b(protease, b), model=model, sites=False)
        assert set(result.columns["model"]) == {f"{model}-no-B"}
        assert reason in result.notes[-1]
        tables.append(result.to_dataframe()[["votes", "call"]])
    assert all(table.equals(tables[0]) for table in tables)
    assert set(calls(with_b(protease, atoms.b + 40), model=model).model) == {model}


def test_a_lower_b_factor_means_a_more_conserved_water(protease):
    row = protease.water_rows[40]
    low, high = (
        calls(with_b(protease, np.where(np.arange(len(protease.atoms)) == row, b, protease.atoms.b))) for b in (12, 70)
    )
    assert low.p_conserved[40] > high.p_conserved[40] + 0.1


def test_all_features_are_finite_explained_and_free_of_orientation(protease):
    model = protease.without_symmetry()
    moved = replace(model, atoms=replace(model.atoms, xyz=Rotation.random(random_state=1).apply(model.atoms.xyz) + 9))
    before, after = all_features(model), all_features(moved)
    assert before.keys() <= MEANINGS.keys()
    for tag, column in before.items():
        assert after[tag] == pytest.approx(column, abs=2e-3), tag
    assert not before["XTAL8"].any() and all_features(protease)["XTAL8"].any()


def test_the_flap_water_is_explained(cli, example):
    explanation = solvsite.predict(example, explain="201").details["explanation"]
    features = pd.DataFrame(explanation["features"]).set_index("tag")
    measured = all_features(read_structure(example))
    assert features.value.to_dict() == pytest.approx({tag: measured[tag][0] for tag in features.index}, abs=1e-4)
    assert features.weight.sum() == pytest.approx(1, abs=0.01)
    assert {partner["atom"] for partner in explanation["partners"]} >= {"A/ILE 50/N", "B/ILE 50/N", "478 200/O2"}
    assert explanation["votes"] == calls(example).votes[0]
    assert "A/ILE 50/N" in cli("predict", example, "--explain", "HOH 201").out


def test_a_site_in_a_pocket_is_explained_by_its_own_features(example):
    everywhere = solvsite.predict(example, min_probability=0)
    in_pocket = solvsite.predict(example, min_probability=0, pocket="A:30", explain="site:1")
    number = np.flatnonzero((everywhere.xyz[80:] == in_pocket.xyz[~in_pocket.is_water][0]).all(axis=1))[0] + 1
    same_site = solvsite.predict(example, min_probability=0, explain=f"site:{number}").details["explanation"]
    values = [
        [feature["value"] for feature in one["features"]] for one in (same_site, in_pocket.details["explanation"])
    ]
    assert values[0] == pytest.approx(values[1], abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--explain", "999"], "no listed water"),
        (["--min-probability", "2"], "from 0 to 1"),
        (["--ignore-waters", "--no-sites"], "nothing to predict"),
        (["--model", "missing.npz"], "no such model file"),
    ],
)
def test_mistakes_get_one_line(cli, example, arguments, message):
    run = cli("predict", example, *arguments)
    assert run.status == 1 and message in run.err and run.err.count("\n") == 1


def test_json_names_the_models(cli, example):
    assert '"conservation": "thesis"' in json.dumps(
        json.loads(cli("predict", example, "--model", "thesis", "-f", "json").out)
    )
