"""Unusual files, as each command that reads structures sees them."""

import csv
import gzip
import json
import resource
import subprocess
import sys

import gemmi
import pytest
from small_files import REFUSED, SAME_AS_CLEAN, cell, cif, fragment, models, pdb, save

from solvsite.structure import limits

COMMANDS = ("predict", "annotate", "features", "compare", "consensus")
# These name an atom or a file, which the variants spell in their own way.
NAMING_COLUMNS = {"altloc", "resname", "contacts", "nearest_atom"}
CLEAN_TABLES = {}


@pytest.fixture
def run(cli, tmp_path):
    def run(command, content, name="x.pdb", *options):
        path, other = save(tmp_path / name, content), save(tmp_path / "other.pdb", pdb())
        more = {"compare": [other], "consensus": [other, "--jobs", 1], "features": ["--set", "all"]}.get(command, [])
        return cli(command, path, *more, *(options or ["--format", "csv"]))

    return run


def table(result):
    assert result.status == 0, result.err
    rows = csv.DictReader(result.out.splitlines())
    return [{key: value for key, value in row.items() if key not in NAMING_COLUMNS} for row in rows]


def waters(result):
    return [row for row in table(result) if row.get("kind", "water") == "water"]


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_same_result_as_the_clean_file(run, name):
    for command in COMMANDS:
        if command == "annotate" and "conformer" in name:
            continue  # it checks waters against the minor conformers too
        if command not in CLEAN_TABLES:
            CLEAN_TABLES[command] = table(run(command, pdb()))
        assert len(CLEAN_TABLES[command]) > 10
        assert table(run(command, SAME_AS_CLEAN[name](), name)) == CLEAN_TABLES[command], command


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_one_line(run, name):
    content, cause = REFUSED[name]
    for command in COMMANDS[:4]:
        result = run(command, content(), name)
        assert (result.status, result.out, result.err.count("\n")) == (1, "", 1), command
        assert name in result.err and cause in result.err


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_every_oxygen_has_a_row(run, command):
    *solute, last = fragment()
    atoms = [atom._replace(resnum=1) if atom.is_water else atom for atom in solute]
    atoms += [last._replace(altloc="A", occ=0.4), last.moved(0, 0, 1.2, altloc="B", occ=0.6)]
    assert len(waters(run(command, pdb(atoms)))) == sum(atom.is_water for atom in atoms)


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_no_waters_is_an_ordinary_result(run, command):
    assert waters(run(command, pdb([atom for atom in fragment() if not atom.is_water]))) == []


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_a_bogus_cell_is_the_same_as_no_symmetry_with_a_note(run, command):
    result = run(command, pdb(header=cell(1, 1, 1, 90, 90, 90)))
    assert "Symmetry is not used" in result.err
    assert table(result) == table(run(command, pdb(), "x.pdb", "--format", "csv", "--no-symmetry"))
    assert table(result) != table(run(command, pdb()))


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_another_model_can_be_picked(run, command):
    content = models(fragment()[:-3], fragment())
    assert "first of 2 models" in run(command, content).err
    assert table(run(command, content, "x.pdb", "--format", "csv", "--model-number", 2)) == table(run(command, pdb()))


@pytest.mark.parametrize("command", COMMANDS[:2])
def test_useless_b_factors_pick_the_model_without_them(run, command):
    missing = "".join(line[:60].rstrip() + "\n" for line in pdb().splitlines()[1:])
    plddt = pdb([atom._replace(b=70 + atom.resnum % 29) for atom in fragment()], header="")
    constant = pdb([atom._replace(b=30) for atom in fragment()], header="")
    usual = waters(run(command, pdb(header="")))
    results = [run(command, content) for content in (missing, plddt, constant)]
    assert all("B-factor" in result.err for result in results)
    calls = [{(row["resnum"], row["model"], row["p_conserved"]) for row in waters(result)} for result in results]
    assert calls[0] == calls[1] == calls[2]
    assert waters(results[0])[0]["model"] != usual[0]["model"]


@pytest.mark.parametrize("command", COMMANDS[:2])
def test_long_ids_are_carried_into_tables_and_mmcif(run, command):
    def lengthen(structure):
        structure.rename_chain("W", "WATERCHAIN")
        structure[0]["L"][0].name = "A1LU6"

    content = cif(pdb([atom._replace(icode="B") if atom.is_water else atom for atom in fragment()]), lengthen)
    document = json.loads(run(command, content, "pdb_00001abc.cif", "--format", "json").out)
    assert document["name"] == "pdb_00001abc"
    assert {(row["chain"], row["icode"]) for row in document["rows"] if row["kind"] == "water"} == {("WATERCHAIN", "B")}
    written = gemmi.read_structure_string(
        run(command, content, "x.cif", "--format", "cif").out, format=gemmi.CoorFormat.Mmcif
    )
    assert (written[0]["L"][0].name, written[0]["WATERCHAIN"][0].seqid.icode) == ("A1LU6", "B")
    as_pdb = run(command, content, "x.cif", "--format", "pdb")
    assert as_pdb.out.startswith("data_") and "mmCIF" in as_pdb.err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_files_past_the_limits_are_refused_under_a_2_gb_cap(tmp_path):
    # gzip members join up, so a huge file is cheap to make.
    line = fragment()[0].line(1).encode()
    too_long = gzip.compress(b" " * 10**7) * (limits.MAX_FILE_BYTES // 10**7 + 1)
    too_many = gzip.compress(line * 10**5) * (limits.MAX_ATOMS // 10**5 + 1)
    stray = pdb([*fragment(), fragment()[0].moved(9000, 9000, 9000, chain="Z")])
    paths = [save(tmp_path / f"{number}.pdb", content) for number, content in enumerate([too_long, too_many, stray])]
    result = subprocess.run(
        [sys.executable, "-m", "solvsite", "predict", *paths, "--jobs", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9)),
        capture_output=True,
        text=True,
    )
    errors = [line for line in result.stderr.splitlines() if "compiling" not in line]
    assert (result.returncode, len(errors)) == (1, 3), result.stderr
    for error, cause in zip(errors, ["bytes", "atoms", "symmetry images"], strict=True):
        assert cause in error and "limit" in error
