import json

import numpy as np
import pandas as pd
import pytest

from solvsite.evolve import Motif
from solvsite.workflows.labelled import read_labelled
from solvsite.workflows.select import METHODS, select

QUICK = ("--population", 20, "--generations", 10)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    labels = np.arange(120) // 60
    table = pd.DataFrame((rng.normal(size=(120, 3)) + np.outer(labels, [0, 5, 0])).round(2), columns=["a", "$b^$", "c"])
    table.loc[::9, "a"] = np.nan
    return table.assign(kind=np.array(["ill", "well"])[labels])


@pytest.fixture
def save(tmp_path):
    def save(table, name="table.csv", **options):
        table.to_csv(tmp_path / name, **({"index": False} | options))
        return tmp_path / name

    return save


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_useful_column(cli, save, table, method):
    options = QUICK if method in ("ga-knn", "ep-knn", "neat") else ()
    run = cli("select", save(table), "--target", "kind", "--method", method, "--format", "json", *options)
    report = json.loads(run.out)
    assert "$b^$" in report["features"]
    assert report["test_accuracy"] > 0.9
    assert (report["n_train"], report["n_test"]) == (90, 30)


def test_a_spreadsheet_export_gives_the_same_report(cli, save, table):
    clean, messy = save(table), save(table, "messy.csv", sep=";", decimal=",", na_rep="?", index=True)
    messy.write_text("Trial 7, final\n\n" + messy.read_text(), encoding="utf-8-sig", newline="\r\n")
    first, second = (cli("select", path, "--target", "kind", *QUICK) for path in (clean, messy))
    assert first.out == second.out
    assert "numbers the rows" in second.err


def test_plots_and_extras(cli, save, table, tmp_path):
    extras = ("--runs", 2, "--folds", 2, "--min-votes", 500)
    run = cli("select", save(table), "--target", "kind", "-o", tmp_path / "out", *extras, *QUICK)
    assert "with at least 500 votes: 0.0% decided" in run.out
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"table.json", "table.weights.png", "table.convergence.png", "table.reject.png"}
    report = json.loads((tmp_path / "out" / "table.json").read_text())
    assert report["runs"]["share_kept"]["$b^$"] == 1
    assert report["cross_validation"]["accuracy"] > 0.9


def test_the_report_never_replaces_the_table(cli, save, table, tmp_path):
    path = save(table, "table.json")
    assert "overwrite" in cli("select", path, "--target", "kind", "-o", tmp_path).err
    assert path.read_text().startswith("a,")


def test_test_rows_take_no_part_in_selection(save, table):
    flipped = table.assign(kind=table["kind"].to_numpy()[::-1], c=table["c"] * 100)[["kind", "c", "$b^$", "a"]]
    honest, wrong = (
        select(save(table), "kind", test=save(test, "test.csv"), runs=2, population=20, generations=5)
        for test in (table, flipped)
    )
    assert honest.report["weights"] == wrong.report["weights"]
    assert wrong.test_accuracy < 0.5 < honest.test_accuracy


def test_groups_stop_repeated_measurements_from_leaking(save):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc")).assign(kind=np.arange(80) % 2)
    path = save(people.loc[people.index.repeat(8)], index=True, index_label="person")
    leaky, sound = (
        select(path, "kind", method="knn", **option) for option in ({"ignore": ["person"]}, {"group": "person"})
    )
    assert leaky.test_accuracy > 0.95
    assert sound.test_accuracy < 0.75


def test_names_and_identifiers_are_left_out_but_categories_are_not(save, table):
    table = table.assign(
        name=[f"p{row}" for row in range(120)],
        patient_id=np.arange(120) * 7,
        acid=np.arange(120) * 7,
        colour=["red", "blue", "?", "green"] * 30,
        smoker=["no", "yes"] * 60,
        ticked=["x", ""] * 60,
    )
    data = read_labelled([save(table)], "kind")
    assert data.columns == [
        "a",
        "$b^$",
        "c",
        "acid",
        "colour=blue",
        "colour=green",
        "colour=red",
        "smoker=yes",
        "ticked=x",
    ]
    np.testing.assert_array_equal(data.rows[:3, -5:], [[0, 0, 1, 0, 1], [1, 0, 0, 1, 0], [np.nan] * 3 + [0, 1]])
    assert len(data.notes) == 2


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, ("--target", "kinds"), "Did you mean 'kind'"),
        ({}, ("--target", "c"), "column of classes"),
        ({"kind": "ill"}, (), "only the class 'ill'"),
        ({"kind": ["ill", "well", "Well"] * 40}, (), "both 'well' and 'Well'"),
        ({"kind": ["ill"] * 60 + ["well"] * 59 + ["Total"]}, (), "line 121: only this row"),
        ({"c": ["high"] + [1] * 119}, (), "line 2: 'high' in column 'c'"),
        ({}, ("--method", "magic"), "one of ga-knn"),
        ({}, ("--cutting", "width"), "--cutting does not apply"),
        ({}, ("--population", 1), "--population must be"),
        ({}, ("--seed", -1), "--seed must be"),
        ({}, ("--method", "sum", "--min-votes", 3), "--min-votes applies only"),
        ({}, ("--test", "absent.csv"), "absent.csv"),
    ],
)
def test_a_mistake_gets_one_line(cli, save, table, change, options, message):
    run = cli("select", save(table.assign(**change)), "--target", "kind", *options)
    assert (run.status, run.err.count("\n")) == (1, 1)
    assert message in run.err


def family(planted=True, size=80):
    rng = np.random.default_rng(0)

    def filler(least, most):
        return "".join(rng.choice(list("ADEFGIKLMNPQRSTVY"), rng.integers(least, most + 1)))

    pieces = (((0, 6), "C"), ((2, 4), "C"), ((7, 7), "W"), ((0, 0), "H"), ((0, 6), ""))
    return ["".join(filler(*gap) + anchor * planted for gap, anchor in pieces) for _ in range(size)]


def fasta(path, sequences):
    path.write_text("".join(f">s{number}\n{sequence}\n" for number, sequence in enumerate(sequences)))
    return path


@pytest.mark.parametrize("cutting", ["width", "probability"])
def test_a_planted_motif_is_recovered(cli, tmp_path, cutting):
    report = json.loads(cli("motif", fasta(tmp_path / "f.fa", family()), "--cutting", cutting, "--format", "json").out)
    assert report["pattern"] == "C-x(2,4)-C-x(7)-W-H"
    assert report["held_out"] == {"matched": 24, "total": 24, "share": 1}
    assert report["shuffled"]["share"] < 0.02


def test_alignment_gaps_case_order_and_repeats_change_nothing(cli, tmp_path):
    dressed = [f"{one[:5].lower()}--\n{one[5:]}*" for one in reversed(family() * 2)]
    assert cli("motif", fasta(tmp_path / "a.fa", dressed)).out == cli("motif", fasta(tmp_path / "b.fa", family())).out


@pytest.mark.parametrize(
    ("sequences", "message"),
    [
        ([], "no sequences"),
        (family(size=3), "there are 3"),
        (["ACGT" * size for size in range(1, 9)], "nucleotide"),
        (["AC?D", *family()], "holds '?'"),
        (family(planted=False), "lower --min-conservation"),
    ],
)
def test_a_file_without_a_family_says_why(cli, tmp_path, sequences, message):
    run = cli("motif", fasta(tmp_path / "f.fa", sequences))
    assert run.status == 1
    assert message in run.err


def test_a_pattern_matches_its_spacings_only():
    motif = Motif("CHW", ((1, 1), (2, 3)))
    assert motif.prosite == "C-x-H-x(2,3)-W"
    assert [motif.count_matches([one]) for one in ("ACAHAAW", "CAHAAAWA", "CAHAW", "CAHAAAAW")] == [1, 1, 0, 0]


def test_the_zinc_finger(cli, data):
    report = json.loads(cli("motif", data / "tables" / "zinc_finger_c2h2.fasta", "--format", "json").out)
    assert report["pattern"] == "C-x(2,4)-C-x(12)-H-x(3,5)-H"
    assert report["held_out"]["share"] >= 0.8
    assert report["shuffled"]["share"] < 0.05
