import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import solvsite
from solvsite import model_file
from solvsite.classify.calibration import fit_thresholds
from solvsite.classify.database import read_pairs
from solvsite.classify.fitting import Plan, Table, family_folds, fit_classifier
from solvsite.classify.library import load_model
from solvsite.classify.scores import auc, reliability
from solvsite.evolve import Settings
from solvsite.features.thesis import THESIS_TAGS
from solvsite.model_file import BUNDLED, read_model_file, write_model_file
from solvsite.structure import read_structure
from solvsite.workflows.evaluate_sites import match_one_to_one

QUICK = ["--runs", 2, "--population", 12, "--generations", 3, "--jobs", 1]


@pytest.fixture(scope="module")
def database(data, tmp_path_factory):
    """One ligand pair from each of ten training and three dev families."""
    pairs = pd.read_csv(data / "structures" / "pairs.csv", dtype=str, keep_default_na=False)
    pairs = pairs[pairs.ligands != ""].drop_duplicates("family")
    folder = tmp_path_factory.mktemp("database")
    pd.concat([pairs[pairs.split == "train"][:10], pairs[pairs.split == "dev"][:3]]).to_csv(folder / "pairs.csv")
    solvsite.build_database(folder / "pairs.csv", folder / "water.db", structures=data / "structures", jobs=1)
    return folder / "water.db"


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=40))
def test_auc_agrees_with_scikit_learn_on_ties(rows):
    truth, score = map(np.array, zip(*rows, (True, 2), (False, 2), strict=True))
    assert auc(truth, score) == pytest.approx(roc_auc_score(truth, score))


@given(st.lists(st.integers(0, 9), min_size=1, max_size=60), st.integers(0, 99))
def test_no_family_is_in_two_folds(families, seed):
    folds = family_folds(np.array(families), np.random.default_rng(seed))
    assert len(set(zip(families, folds, strict=True))) == len(set(families))
    assert len(set(folds)) == min(len(set(families)), 5)


def test_calibration_error_weighs_bins_by_size():
    truth, probability = np.array([1, 0, 0, 0, 1], bool), np.array([0.25, 0.25, 0.25, 0.25, 0.5])
    assert reliability(truth, probability).error == pytest.approx(0.1)


def test_thresholds_are_the_least_that_reach_the_wanted_precision():
    votes = np.repeat(np.arange(11), 100)
    truth = np.tile(np.arange(100), 11) < 10 * votes
    assert fit_thresholds(truth, votes, 10) == (6, 8)


def test_held_out_votes_cannot_use_what_only_marks_a_family():
    random = np.random.default_rng(0)
    families = np.repeat(np.arange(200), 10)
    labels, fingerprint = random.random(200)[families] < 0.5, random.random((2, 200))[:, families]
    table = Table(dict(zip("ab", fingerprint, strict=True)), labels, families)
    plan, everything = Plan(Settings(population_size=10, generations=2), 1, 200, 2000, k=3), np.ones(2000, bool)
    by_family, by_row = (
        fit_classifier(table, ("a", "b"), replace(plan, by_family=one), everything) for one in (True, False)
    )
    assert auc(labels[by_family.tested], by_family.votes) < 0.62
    assert auc(labels[by_row.tested], by_row.votes) > 0.75


def test_a_water_or_site_is_matched_once_and_across_the_crystal(example):
    waters, sites = np.array([[0, 0, 0], [0.9, 0, 0.0]]), np.array([[0.6, 0, 0], [5, 5, 5.0]])
    assert match_one_to_one(waters, sites, 1.0, None).tolist() == [[1, 0]]
    next_cell = sites + np.array([0, 0, 83.8])
    assert match_one_to_one(waters, next_cell, 1.0, read_structure(example).crystal).tolist() == [[1, 0]]
    assert not len(match_one_to_one(waters, next_cell, 1.0, None))


def test_evaluating_sites_counts_what_predict_lists(cli, example):
    report = json.loads(cli("evaluate", "default", example, "-f", "json").out)
    structure, result = read_structure(example), solvsite.predict(example, ignore_waters=True)
    found = len(match_one_to_one(structure.waters.xyz, result.xyz, 1.0, structure.crystal))
    assert (report["waters"], report["sites"]) == (80, len(result))
    assert report["overall"]["1"]["f1"] == pytest.approx(2 * found / (80 + len(result)))
    assert report["near_ligands"]["1"]["recall"] > 0.5
    assert "near ligands" in cli("evaluate", "default", example).out


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--set", "thesis", "--optimiser", "ep"],
        ["--classifier", "nonlinear"],
        ["--protocol", "thesis", "--classifier", "sum"],
    ],
)
def test_a_trained_model_predicts_and_beats_chance_on_dev(cli, database, example, tmp_path, options):
    model = tmp_path / "mine.npz"
    assert cli("train", database, "-o", model, *QUICK, *options).status == 0
    pairs = read_pairs(database)
    assert set(load_model(model).trained_on) == set(pairs["unbound"][pairs["split"] == "train"])
    report = json.loads(cli("evaluate", model, database, "-f", "json").out)
    assert report["tested_on"] == "ligand pairs of the dev families"
    assert report["classifiers"]["water"]["families"] == 3 and report["classifiers"]["water"]["auc"] > 0.6
    assert set(solvsite.predict(example, model=model).columns["model"]) == {"mine", "mine-site"}


def test_the_site_task_trains_plots_and_repeats_itself_on_any_number_of_cores(cli, database, example, tmp_path):
    one, two = tmp_path / "one.npz", tmp_path / "two.npz"
    assert "non-site" in cli("train", database, "--task", "site", "-o", one, *QUICK, "--plots", tmp_path).out
    assert cli("train", database, "--task", "site", "-o", two, *QUICK, "--jobs", 2).status == 0
    assert one.read_bytes() == two.read_bytes()
    assert cli("evaluate", one, database, "--plots", tmp_path).status == 0
    for plot in ("convergence", "weights", "reject", "reliability"):
        assert (tmp_path / f"non-site-{plot}.png").read_bytes().startswith(b"\x89PNG")
    assert not solvsite.predict(example, model=one).is_water.all()


def test_training_never_replaces_its_database(cli, database):
    run = cli("train", database, "-o", database)
    assert run.status == 1 and "overwrite an input" in run.err


def test_bundled_models_are_small_and_the_thesis_ones_keep_to_its_features():
    assert sum(path.stat().st_size for path in BUNDLED.glob("*.npz")) < 10_000_000
    for name in ("thesis-conservation", "thesis-site"):
        model = load_model(BUNDLED / f"{name}.npz")
        assert model.field is None
        assert all(set(classifier.tags) <= set(THESIS_TAGS) for classifier in model.classifiers.values())


def test_bundled_classifiers_never_saw_dev(data):
    entries = pd.read_csv(data / "structures" / "entries.csv", dtype={"id": str}).set_index("id")
    for name in ("conservation", "thesis-conservation", "thesis-site"):
        assert set(entries["split"][list(load_model(BUNDLED / f"{name}.npz").trained_on)]) == {"train"}


def test_a_model_keeps_the_field_that_it_was_trained_with(example, tmp_path):
    file = read_model_file(BUNDLED / "conservation.npz")
    file.arrays["field/score_bias"] = file.arrays["field/score_bias"] - 2
    write_model_file(tmp_path / "older.npz", file)
    ours, older = (
        solvsite.predict(example, model=name, sites=False).columns for name in ("default", tmp_path / "older.npz")
    )
    assert np.array_equal(ours["p_site"], older["p_site"])
    assert older["votes"].mean() < ours["votes"].mean()


def test_damaged_and_newer_models_are_named_as_such(cli, example, tmp_path, monkeypatch):
    whole, file = (BUNDLED / "thesis-site.npz").read_bytes(), read_model_file(BUNDLED / "thesis-site.npz")
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 0xFF
    for name, content in {"empty": b"", "cut": whole[:5000], "flipped": flipped, "text": b"ATOM"}.items():
        (tmp_path / f"{name}.npz").write_bytes(content)
    np.savez(tmp_path / "pickled.npz", header=np.array([{}], object))
    write_model_file(tmp_path / "misshapen.npz", replace(file, arrays=file.arrays | {"surface/weights": np.ones(40)}))
    for path in tmp_path.glob("*.npz"):
        run = cli("predict", example, "--model", path)
        assert run.status == 1 and f"{path.name}: this file is damaged" in run.err

    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        write_model_file(tmp_path / "newer.npz", file)
    assert "a newer solvsite" in cli("predict", example, "--model", tmp_path / "newer.npz").err


def test_training_checks_its_paths_before_it_starts(cli, example, tmp_path):
    assert "no file can be written" in cli("train", "water.db", "-o", tmp_path).err
    assert "no file can be written" in cli("train", "water.db", "-o", example / "model.npz").err
    assert "no such database" in cli("train", "water.db", "-o", tmp_path / "new" / "model.npz").err
    assert "--task placement takes a folder" in cli("train", example.parent, "-o", tmp_path / "model.npz").err
