"""The export and the plug-in, in real headless PyMOL."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from made_up import AWKWARD_CHAIN

import solvsite
from solvsite import pymol_plugin
from solvsite.export import render

PYMOL = shutil.which("pymol")
pytestmark = pytest.mark.skipif(PYMOL is None, reason="needs PyMOL")

REPORT = """
import json
from pymol import cmd
atoms = {}
for name in cmd.get_object_list("all"):
    fields = "dict(chain=chain, resi=resi, resn=resn, xyz=(x, y, z), b=b, rgb=rgb(color), text=text_type)"
    space = {"found": atoms.setdefault(name, []), "rgb": cmd.get_color_tuple, "dict": dict}
    cmd.iterate_state(1, "%" + name, "found.append(" + fields + ")", space=space)
sizes = {name: cmd.count_atoms("%" + name) for name in cmd.get_names("selections")}
json.dump({"atoms": atoms, "sizes": sizes, "names": cmd.get_names()}, open("state.json", "w"))
"""


def run_pymol(folder, *arguments, command=None):
    (folder / "report.py").write_text(REPORT)
    # Debian's launcher takes the first python3 on the PATH, which must be the system's.
    environment = os.environ | {"PATH": f"{Path(PYMOL).parent}{os.pathsep}{os.environ['PATH']}"}
    environment["SOLVSITE_COMMAND"] = command or shutil.which("solvsite", path=sysconfig.get_path("scripts"))
    arguments = [PYMOL, "-ckqy", *map(str, arguments), "report.py"]
    return subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


def state_after(folder, *arguments):
    run = run_pymol(folder, *arguments)
    assert run.returncode == 0 and "Error" not in run.stdout + run.stderr, run.stdout + run.stderr
    return json.loads((folder / "state.json").read_text())


def test_the_script_shows_the_model_and_colours_waters_by_call(predicted, tmp_path):
    (tmp_path / "view.pml").write_text(render(predicted, "pymol")[".pml"])
    state = state_after(tmp_path, "view.pml")
    assert state["names"] == ["1hpv", "1hpv_waters", "1hpv_sites", "1hpv_bonds"]
    assert [len(atoms) for atoms in state["atoms"].values()] == [1551, 80, 3]
    points, calls = state["atoms"]["1hpv_waters"] + state["atoms"]["1hpv_sites"], predicted.columns["call"]
    np.testing.assert_allclose([point["xyz"] for point in points], predicted.xyz, atol=1e-3)
    np.testing.assert_allclose([point["b"] for point in points], 100 * predicted.columns["p_conserved"], atol=0.06)
    assert state["sizes"] == {f"1hpv_{call}": np.count_nonzero(calls == call) for call in set(calls)}
    assert [red < blue for red, _, blue in (point["rgb"] for point in points)] == (calls == "conserved").tolist()
    assert "p_pocket" in points[0]["text"]


def test_awkward_text_stays_text(awkward, tmp_path):
    (tmp_path / "view.pml").write_text(render(awkward, "pymol")[".pml"])
    state = state_after(tmp_path, "view.pml")
    model, waters, _ = state["atoms"].values()
    assert len(model) == 1551 and {point["chain"] for point in waters} == {AWKWARD_CHAIN}
    assert state["sizes"]["1_1_a_b_i_possible_ion"] == 1


def test_the_plugin_gives_the_commands_result_and_colours_the_object(example, tmp_path):
    state = state_after(tmp_path, pymol_plugin.__file__, example, "-d", "solvsite 1hpv")
    expected = solvsite.predict(example)
    drawn, own = state["atoms"]["1hpv_waters"], [atom for atom in state["atoms"]["1hpv"] if atom["resn"] == "HOH"]
    scores = 100 * expected.columns["p_conserved"][expected.is_water]
    np.testing.assert_allclose(sorted(point["b"] for point in drawn), np.sort(scores), atol=0.5)
    assert [atom["rgb"] for atom in own] == [point["rgb"] for point in drawn]
    assert [atom["b"] for atom in own] == pytest.approx(expected.structure.waters.b.tolist())


def test_the_plugin_annotates(example, tmp_path):
    moved = "alter_state 1, resi 280, (x, y, z) = (13.12, 39.0, 5.2)"  # onto the first atom
    state = state_after(tmp_path, pymol_plugin.__file__, example, "-d", moved, "-d", "solvsite 1hpv, annotate")
    (text,) = [point["text"] for point in state["atoms"]["1hpv_waters"] if point["resi"] == "280"]
    assert "delete: clash with A/PRO 1/N" in text


def test_the_plugin_takes_a_selection_as_the_ligand(example, tmp_path):
    commands = ["-d", "extract pose, resn 478", "-d", "solvsite 1hpv, ligand=pose"]
    state = state_after(tmp_path, pymol_plugin.__file__, example, *commands)
    text_of = {point["resi"]: point["text"] for point in state["atoms"]["1hpv_waters"]}
    assert len(text_of) < 20 and "201 bridges" in text_of["201"]


@pytest.mark.parametrize(
    ("typed", "command", "message"),
    [("solvsite other", None, "no molecule called 'other'"), ("solvsite", "absent-program", "SOLVSITE_COMMAND")],
)
def test_the_plugin_names_a_mistake(example, tmp_path, typed, command, message):
    run = run_pymol(tmp_path, pymol_plugin.__file__, example, "-d", typed, command=command)
    assert run.returncode and message in run.stdout + run.stderr and "Traceback" not in run.stdout + run.stderr
