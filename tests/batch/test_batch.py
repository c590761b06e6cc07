import csv
import gzip
import resource
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
from small_files import cif, fragment, pdb, save

import solvsite
from solvsite.model_file import BUNDLED
from solvsite.workflows import batch

FAST = {"model": "thesis", "sites": False, "jobs": 1}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    """Four different structures in nested folders, three of them with the stem `x`."""
    monkeypatch.chdir(tmp_path)
    save(Path("in/a/x.pdb"), pdb(fragment()[:-1]))
    save(Path("in/b/X.cif"), cif(pdb(fragment()[:-2])))
    save(Path("in/b/deep/x.pdb.gz"), gzip.compress(pdb(fragment()[:-3]).encode()))
    save(Path("in/status.pdb"), pdb())


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def redone(**options):
    return [status.input for status in solvsite.predict_batch("in", "out", **FAST | options) if not status.reused]


def command(*arguments, **settings):
    return subprocess.Popen([sys.executable, "-m", "solvsite", *arguments], stderr=subprocess.PIPE, **settings)


@pytest.mark.parametrize("name", ["predict", "annotate"])
def test_every_input_has_its_own_output_and_row_and_a_bad_one_costs_only_itself(cli, name):
    save(Path("=bad.pdb"), "<html>")
    run = cli(name, "=bad.pdb", "in", "missing.pdb", "9zzz", "-o", "out", "--jobs", 1)
    assert (run.status, run.out) == (1, "")
    assert "4 done, 3 failed" in run.err
    bad, *good, missing, unknown = rows("out/status.csv")
    assert [(row["input"], row["status"]) for row in (bad, missing, unknown)] == [
        ("'=bad.pdb", "failed"),
        ("missing.pdb", "failed"),
        ("9zzz", "failed"),
    ]
    assert "HTML" in bad["message"] and "no such file" in missing["message"] and "no such entry" in unknown["message"]
    assert [row["outputs"] for row in good] == ["x.csv", "X-2.csv", "x-3.csv", "status-2.csv"]
    for row in good:
        assert Path("out", row["outputs"]).read_text() == cli(name, row["input"], "--format", "csv").out
        assert int(row["waters"]) == len(solvsite.read_structure(row["input"]).waters)


def test_one_process_two_processes_and_dask_write_the_same_bytes(example, scheduler):
    shutil.copy(example, "in")
    save(Path("in/bad.pdb"), "")
    for name, where in {"one": {"jobs": 1}, "two": {"jobs": 2}, "dask": {"scheduler": scheduler}}.items():
        statuses = solvsite.predict_batch("in", name, formats=["csv", "json", "cif"], **where)
        assert [status.input for status in statuses if not status.ok] == ["in/bad.pdb"]
    assert contents("one") == contents("two") == contents("dask")


def test_a_rerun_does_only_what_is_missing_or_changed():
    assert len(redone()) == 4
    unbroken = contents("out")
    Path("in/a/x.pdb").touch()
    assert redone() == []
    Path("out/x.csv").unlink()
    Path("out/x-3.csv").write_text("edited")
    assert redone() == ["in/a/x.pdb", "in/b/deep/x.pdb.gz"]
    assert contents("out") == unbroken
    save(Path("in/status.pdb"), pdb().replace("W 2", "W 7"))
    assert redone() == ["in/status.pdb"]
    assert redone(symmetry=True) == []  # the default, spelled out
    assert len(redone(symmetry=False)) == 4
    assert len(redone(symmetry=False, formats=["csv", "json"])) == 4


def test_a_changed_ligand_or_bundled_model_counts_as_other_settings(monkeypatch):
    ligand = [atom for atom in fragment() if atom.resname == "478"]
    assert len(redone(ligand=save(Path("pose.pdb"), pdb(ligand)))) == 4
    assert redone(ligand="pose.pdb") == []
    assert len(redone(ligand=save(Path("pose.pdb"), pdb(ligand[1:])))) == 4
    monkeypatch.setattr(batch, "BUNDLED", Path(shutil.copytree(BUNDLED, "models")))
    monkeypatch.setattr(batch, "_installation", batch._installation.__wrapped__)
    assert redone(ligand="pose.pdb") == []
    next(Path("models").glob("*.npz")).write_text("retrained")
    assert len(redone(ligand="pose.pdb")) == 4


def test_any_state_that_a_kill_can_leave_is_repaired():
    redone()
    unbroken, journal = contents("out"), Path("out/.solvsite-journal.jsonl")
    for size in range(0, len(unbroken[journal.name]) - 1, 47):
        journal.write_bytes(unbroken[journal.name][:size])
        save(Path("out/.x.csv.123.partial"), "kind,cha")
        assert len(redone()) == 4 - unbroken[journal.name][: size + 1].count(b"\n")
        assert contents("out") == unbroken


def test_a_killed_run_and_a_full_disk_are_finished_by_a_rerun():
    for number in range(150):
        shutil.copy("in/a/x.pdb", f"in/copy{number}.pdb")
    solvsite.predict_batch("in", "unbroken", **FAST)
    unbroken = contents("unbroken")
    arguments = ["predict", "in", "-o", "out", "--model", "thesis", "--no-sites", "--jobs"]

    # Past a size limit a write fails half-way, as on a full disk: first in an output, then in the journal.
    for size in (500, 4000):
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
        with command(*arguments, "1", preexec_fn=limit) as process:
            message = process.communicate()[1].decode()
        assert process.returncode == 1
        assert message.endswith("File too large. Make room and run this again.\n")
        assert {name for name, _ in contents("out").items() - unbroken.items()} == {".solvsite-journal.jsonl"}

    done = len(contents("out"))
    with command(*arguments, "2") as process:
        while len(list(Path("out").iterdir())) < done + 5:
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
        process.communicate()
    assert not Path("out/status.csv").exists()

    assert 0 < len(redone()) < 154
    assert contents("out") == unbroken


def test_no_input_is_overwritten(cli):
    save(Path("y.cif"), cif())
    before = save(Path("y.pdb"), pdb()).read_bytes()
    assert "overwrite an input" in cli("predict", "y.pdb", "-o", ".", "--format", "pdb").err
    assert "overwrite an input" in cli("predict", "y.cif", "--ligand", "y.pdb", "-o", ".", "--format", "pdb").err
    assert "overwrite an input" in cli("predict", "y.cif", "--ligand", "y.pdb", "--receptor", "y.pdb").err
    assert "overwrite an input" in cli("predict", "y.pdb", "--receptor", "y.pdb").err
    first, second = solvsite.predict_batch(["y.cif", "y.pdb"], ".", formats=["pdb"], **FAST)
    assert "overwrite an input" in first.message
    assert second.outputs == ("y-2.pdb",)
    assert Path("y.pdb").read_bytes() == before


def test_a_companion_file_does_not_collide_with_another_stem():
    sources = [save(Path(name), pdb()) for name in ("y.pdb", "y.waters.pdb", "y.chimerax.pdb")]
    statuses = solvsite.predict_batch(sources, "out", formats=["pdb", "xtalview", "chimerax"], **FAST)
    outputs = [name for status in statuses for name in status.outputs]
    assert len(set(outputs)) == len(outputs) == 3 * len(statuses[0].outputs) > 0


def test_outputs_never_become_inputs(cli):
    for _ in range(2):
        assert len(solvsite.predict_batch("in", "in/out", formats=["pdb"], **FAST)) == 4
    assert "another folder" in cli("predict", "in/b", "-o", "in/b", "--format", "pdb").err
    assert cli("predict", "in/b", "-o", "in/b", "--jobs", 1).status == 0


def test_one_input_writes_no_status_but_a_folder_of_one_does(cli):
    assert cli("predict", "in/a/x.pdb", "-o", "single", "--format", "csv", "--format", "json").status == 0
    assert sorted(contents("single")) == ["x.csv", "x.json"]
    assert cli("predict", "in/a", "-o", "folder").status == 0
    assert [row["outputs"] for row in rows("folder/status.csv")] == ["x.csv"]


def test_without_options_summaries_are_printed_in_order_and_nothing_is_written(cli):
    before = set(Path().rglob("*"))
    run = cli("predict", "in/status.pdb", "missing.pdb", "in/a", "--jobs", 1)
    assert run.status == 1
    assert run.out == cli("predict", "in/status.pdb").out + "\n" + cli("predict", "in/a/x.pdb").out
    assert "Error: missing.pdb: no such file" in run.err
    assert set(Path().rglob("*")) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in --format csv", "-o DIR"),
        ("in/status.pdb --format csv --format json", "-o DIR"),
        ("in/status.pdb --format xtalview", "-o DIR"),
        ("in -o out --format xls", "no format 'xls'"),
        ("in -o out --model missing.npz", "no such model"),
        ("in -o out --model in/status.pdb", "not a solvsite model"),
        ("in -o out --ligand missing.sdf", "no such file"),
        ("in -o out --receptor r.pdb", "one input"),
        ("in -o in/status.pdb", "takes a folder"),
        ("in -o out --jobs 0", "--jobs"),
        ("in -o out --jbos 2", "--jbos"),
    ],
)
def test_a_mistake_is_told_briefly_before_any_work(cli, arguments, cause):
    run = cli("predict", *arguments.split())
    assert run.status != 0 and cause in run.err and len(run.err.splitlines()) <= 2
    assert not Path("out").exists()


def test_an_unknown_python_option_fails_at_once():
    with pytest.raises(TypeError, match="min_vote"):
        solvsite.predict_batch("in", "out", min_vote=3)
