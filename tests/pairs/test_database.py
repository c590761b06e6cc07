import gzip
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from small_files import cif
from twins import FLAP_WATER, INHIBITOR, another_protein, apo, protease, turned, write

import solvsite
from solvsite import SolvsiteError
from solvsite.classify.database import count_points, read_pairs, read_points, read_settings
from solvsite.features.thesis import THESIS_TAGS
from solvsite.workflows import database
from solvsite.workflows.pair_list import find_list, read_pair_list

PAIRS = ["apo,holo", "holo,apo", "other,other_holo"]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A folder of structures with pairs.csv, and water.db built from them."""
    folder = tmp_path_factory.mktemp("database")
    holo = turned([atom for atom in protease() if atom.resnum != FLAP_WATER], 1, 0.05)
    for name, atoms in {
        "apo": apo(),
        "holo": holo,
        "other": another_protein(apo()),
        "other_holo": another_protein(holo),
    }.items():
        write(folder / f"{name}.pdb", atoms)
    build(folder)
    return folder


@pytest.fixture
def built(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "copy")


@pytest.fixture
def folder(built):
    (built / "water.db").unlink()
    return built


def build(folder, rows=PAIRS, header="unbound,bound", **options):
    (folder / "pairs.csv").write_text("\n".join([header, *rows, ""]))
    return solvsite.build_database(
        folder / "pairs.csv", folder / "water.db", **{"structures": folder, "jobs": 1} | options
    )


def contents(folder):
    """Everything that a reader can see."""
    path = folder / "water.db"
    tables = {kind: read_points(path, kind) for kind in count_points(path)} | {"pairs": read_pairs(path)}
    return {(table, name): values.tobytes() for table in tables for name, values in tables[table].items()}


def build_in_a_process(folder, preparation):
    arguments = ["db", "build", "pairs.csv", "--structures", ".", "-o", "water.db", "-j", "1"]
    script = f"{preparation}\nfrom solvsite.cli import main\nmain({arguments})"
    return subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)


def test_the_rows_hold_labels_and_features(originals):
    path = originals / "water.db"
    pairs, waters = read_pairs(path), read_points(path, "water")
    assert pairs["kind"].tolist() == ["ligand", "repeat", "ligand"]
    assert pairs["ligands"].tolist() == [INHIBITOR, "", INHIBITOR]
    assert pairs["family"].tolist() == ["0", "0", "1"]
    assert read_settings(path)["seed"] == 0

    first = waters["pair"] == 0
    (displaced,) = np.flatnonzero(first & ~waters["conserved"])
    assert (waters["x"][displaced], waters["pocket"][displaced]) == (8.009, True)
    assert not waters["pocket"][waters["pair_kind"] == "repeat"].any()
    features = solvsite.measure_features(originals / "apo.pdb").to_dataframe().set_index(["x", "y"])
    expected = features.loc[list(zip(waters["x"][first], waters["y"][first], strict=True))]
    assert all(np.array_equal(waters[tag][first], expected[tag]) for tag in THESIS_TAGS)

    probes, dots = read_points(path, "probe"), read_points(path, "surface")
    assert np.array_equal(probes["pair"], waters["pair"])
    assert "BVAL" not in probes
    assert not dots["HBDW"].any()
    xyz = np.column_stack([dots[axis][dots["pair"] == 0] for axis in "xyz"])
    distance = np.linalg.norm(xyz[:, None] - [atom.xyz for atom in apo() if atom.is_water], axis=2).min(axis=1)
    assert dots["site"][dots["pair"] == 0].tolist() == (distance <= 1).tolist()
    assert dots["site"].any()


def test_the_lists_own_columns_decide(folder):
    write(folder / "unsure.pdb", [atom._replace(occ=0) if atom.resnum == FLAP_WATER else atom for atom in apo()])
    rows = ["apo;B;holo;478;proteases;DEV", "unsure;;holo;;;train", "other;A;other_holo;478;;train"]
    pairs = build(folder, rows, "Unbound;Unbound chain;Bound;Ligands;Family;Split").pairs
    assert pairs["unbound_chain"].tolist() == ["B", "A B", "A"]
    assert pairs["kind"].tolist() == ["ligand", "repeat", "ligand"]
    assert pairs["family"].tolist() == ["proteases", "proteases", "0"]
    waters = read_points(folder / "water.db", "water", ["conserved"])
    assert set(waters["split"][waters["pair"] == 0]) == {"dev"}
    assert waters["conserved"][waters["pair"] == 1].all()  # the empty water is no label


def test_each_bad_pair_has_its_reason_and_costs_only_itself(folder, cli):
    write(folder / "dry.pdb", [atom for atom in protease() if not atom.is_water])
    write(folder / "shaken.pdb", turned(protease(), 1, 2))
    (folder / "empty.pdb").write_text("")
    expected = {
        "apo,holo": ("done", ""),
        "apo,other": ("skipped", "no chain in common"),
        "apo,dry": ("skipped", "dry has no waters"),
        "dry,holo": ("skipped", "dry has no first-shell waters"),
        "apo,shaken": ("skipped", "--max-rmsd"),
        "apo,empty": ("failed", "the file is empty"),
        "apo,1abc": ("failed", "1abc: it is not in"),
    }
    report = build(folder, expected)
    lines = report.status_path.read_text().splitlines()[1:]
    assert all(
        f",{status}," in line and why in line for line, (status, why) in zip(lines, expected.values(), strict=True)
    )
    run = cli("db", "build", folder / "pairs.csv", "--structures", folder, "-o", report.path, "-j", 1)
    assert run.status == 1
    assert "4 skipped and 2 failed" in run.out


def test_a_rerun_does_only_what_changed(built, originals):
    assert build(built).reused == 3
    assert contents(built) == contents(originals)
    write(built / "other_holo.pdb", another_protein(protease()))
    assert build(built).reused == 2
    waters = read_points(built / "water.db", "water")
    assert waters["conserved"][waters["pair"] == 2].all()
    (built / "apo.pdb").unlink()
    assert build(built).statuses == {"done": 3}


def test_a_changed_list_gives_what_a_fresh_build_would(folder, originals):
    build(folder, [PAIRS[2], "apo,apo", PAIRS[0]])
    report = build(folder)
    assert (report.reused, report.dropped) == (2, 1)
    assert contents(folder) == contents(originals)


def test_settings_are_never_mixed(built, originals):
    with pytest.raises(SolvsiteError, match="built with seed = 0, and this run has 1"):
        build(built, seed=1)
    assert contents(built) == contents(originals)


def test_a_dead_worker_costs_one_pair_until_the_next_run(folder, originals, monkeypatch):
    def die_on_one(task, **settings):
        from solvsite.workflows.database import _build_pair

        return os._exit(1) if task.pair.unbound == "holo" else _build_pair(task, **settings)

    with monkeypatch.context() as patch:
        patch.setattr(database, "_build_pair", die_on_one)
        assert build(folder, jobs=2).pairs["status"].tolist() == ["done", "failed", "done"]
    assert build(folder).reused == 2
    assert contents(folder) == contents(originals)


def test_a_dask_cluster_gives_the_same(folder, originals):
    distributed = pytest.importorskip("distributed")
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        build(folder, scheduler=cluster.scheduler_address)
    assert contents(folder) == contents(originals)


def test_a_kill_in_the_middle_of_a_write_loses_nothing(folder, originals):
    kill_in_second_pair = """
import os
from solvsite.classify.database import DatabaseWriter
insert = DatabaseWriter._insert
def insert_and_die(self, table, pair, columns):
    self.connection.execute("PRAGMA cache_size = 1")  # so that the half-written pair reaches the file
    insert(self, table, pair, columns)
    if pair == 1 and "surface" in table:
        os.kill(os.getpid(), 9)
DatabaseWriter._insert = insert_and_die
"""
    assert build_in_a_process(folder, kill_in_second_pair).returncode == -signal.SIGKILL
    with pytest.raises(SolvsiteError, match="did not finish"):
        read_points(folder / "water.db", "water")
    assert build(folder).reused == 1
    assert contents(folder) == contents(originals)
    assert {path.name for path in folder.iterdir()} == {path.name for path in originals.iterdir()}


def test_a_full_disk_loses_nothing(folder, originals):
    room = (originals / "water.db").stat().st_size * 3 // 4
    run = build_in_a_process(folder, f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))")
    assert run.returncode == 1
    assert "the disk is full" in run.stderr.splitlines()[-1]
    assert build(folder).reused in (1, 2)
    assert contents(folder) == contents(originals)


def test_ids_are_downloaded_and_paths_start_from_the_list(folder, mirror):
    mirror.files["/1abc.cif.gz"] = gzip.compress(cif((folder / "holo.pdb").read_text()).encode())
    report = build(folder, ["apo.pdb,1ABC", "apo.pdb,2abc", "apo.pdb,holo"], structures=None)
    assert report.pairs["status"].tolist() == ["done", "failed", "failed"]
    assert "--structures" in report.pairs["reason"][2]
    assert mirror.requests == ["/1abc.cif.gz", "/2abc.cif.gz"]


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-8192] + bytes(8192)), "damaged"),
        (lambda path: path.write_text("unbound,bound\n" * 50), "not a solvsite database"),
        (lambda path: path.write_text("x"), "not a solvsite database"),
        (lambda path: run_sql(path, "PRAGMA application_id = 0"), "not a solvsite database"),
        (lambda path: run_sql(path, "PRAGMA user_version = 2"), "newer solvsite"),
    ],
    ids="cut zeroed text one-byte foreign newer".split(),
)
def test_a_spoilt_database_gets_one_line_and_is_left_alone(built, cli, spoil, message):
    spoil(path := built / "water.db")
    before = path.read_bytes()
    with pytest.raises(SolvsiteError, match=message):
        contents(built)
    run = cli("db", "build", built / "pairs.csv", "--structures", built, "-o", path)
    assert (run.status, len(run.err.splitlines())) == (1, 1)
    assert message in run.err
    assert path.read_bytes() == before


def test_what_a_database_lacks_is_named(originals):
    with pytest.raises(SolvsiteError, match="lack NOPE"):
        read_points(originals / "water.db", "water", ["ADN", "NOPE"])
    with pytest.raises(SolvsiteError, match="no ion points"):
        read_points(originals / "water.db", "ion")
    with pytest.raises(SolvsiteError, match="no such database"):
        read_pairs(originals / "nothing.db")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("apo,holo\n1abc,2abc", "no column 'unbound'"),
        ("unbound,bound\n1abc,2abc\n3abc,", "line 3: there is nothing under bound"),
        ("unbound,bound\n1.00E+59,1e58", "line 2: 1.00E\\+59 is an id that a spreadsheet took for a number"),
        ("unbound,bound,split\n1abc,2abc,test", "line 2: the split is 'test'"),
        ("unbound,bound,split\n1abc,2abc,dev\n1ABC,2abc,train", "listed twice"),
    ],
)
def test_a_faulty_list_is_refused(tmp_path, text, message):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(SolvsiteError, match=message):
        read_pair_list(tmp_path / "pairs.csv")


def test_the_shipped_lists():
    assert len(read_pair_list(find_list("thesis"))) == 29
    ours = read_pair_list(find_list("solvsite"))
    assert (len(ours), sum(bool(pair.ligands) for pair in ours)) == (712, 175)
    assert len({(pair.family, pair.split) for pair in ours}) == len({pair.family for pair in ours})
