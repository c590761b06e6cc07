import csv
import io
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import gemmi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import AWKWARD_CHAIN, AWKWARD_NAME, AWKWARD_TITLE, atom, made_up_result, water, write_lines

from solvsite.errors import SolvsiteError
from solvsite.export import BUILT_IN, format_names, render
from solvsite.export.summary import summarise
from solvsite.export.tables import to_csv, to_rows
from solvsite.structure import read_structure


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def viewing_atoms(text):
    parsed = gemmi.read_pdb_string(text)
    return {f"{cra.chain.name}:{cra.residue.seqid}": cra.atom.b_iso for cra in parsed[0].all()}


@pytest.mark.parametrize(
    ("text", "cell"),
    [("=1+1", "'=1+1"), ("@a", "'@a"), ("-1+2", "'-1+2"), (" =1", "' =1"), ("\t1", "'\t1"), ("-5", "-5"), ("a=", "a=")],
)
def test_a_formula_stays_text_and_a_number_stays_a_number(text, cell):
    assert csv_rows(to_csv({"id": np.array([text]), "x": np.array([-1.5])})) == [{"id": cell, "x": "-1.5"}]


def test_a_semicolon_cannot_start_a_cell():
    assert to_csv({"id": np.array(["a;=1"])}) == 'id\n"a;=1"\n'


@given(st.lists(st.text("=@+-1.a ,;\"'\t\r\nÅ"), min_size=1))
def test_any_text_survives_a_csv_reader(texts):
    rows = csv_rows(to_csv({"text": np.array(texts), "n": np.arange(len(texts))}))
    assert all(row["text"] in (text, f"'{text}") for row, text in zip(rows, texts, strict=True))
    assert not any(row["text"].startswith(("=", "@")) for row in rows)


def test_nan_is_empty_or_null():
    columns = {"a": np.array([np.nan, 0.1], np.float32), "n": np.array([1, 2])}
    assert to_csv(columns) == "a,n\n,1\n0.1,2\n"
    assert to_rows(columns) == [{"a": None, "n": 1}, {"a": 0.1, "n": 2}]


def test_json_has_numbers_details_and_meanings(predicted):
    document = json.loads(render(replace(predicted, details={"pocket": "A:25"}), "json")[".json"])
    assert (document["rows"][0]["resnum"], document["rows"][-1]["resnum"]) == (201, None)
    assert document["pocket"] == "A:25" and document["notes"] == ["A note."]
    assert "right here" in document["meanings"]["p_pocket"] and "wherever" in document["meanings"]["p_conserved"]


def test_another_package_adds_a_format(predicted, tmp_path, monkeypatch):
    (tmp_path / "counting.py").write_text("def render(result):\n    return {'.count': str(len(result))}\n")
    metadata = tmp_path / "counting-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: counting\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[solvsite.formats]\ncount = counting:render\ncsv = counting:render\n")
    with pytest.raises(SolvsiteError, match=r"no format 'count'.*csv, json"):
        render(predicted, "count")
    monkeypatch.syspath_prepend(tmp_path)
    assert format_names() == [*BUILT_IN, "count"]
    assert render(predicted, "count") == {".count": "83"}
    assert list(render(predicted, "csv")) == [".csv"]


def test_only_the_page_needs_jinja():
    code = "import sys, solvsite.export as e; [*map(e.find_renderer, set(e.BUILT_IN) - {'html'})]; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "solvsite.export.pymol" in loaded and not {"jinja2", "pandas", "matplotlib"} & set(loaded)


@pytest.mark.parametrize("annotated", [False, True])
def test_every_format_takes_a_result_without_rows(example, annotated):
    empty = made_up_result(read_structure(example).without_waters(), annotated=annotated, sites=0)
    files = {suffix: content for format in BUILT_IN for suffix, content in render(empty, format).items()}
    assert files[".csv"].count("\n") == 1 and ".defattr" not in files and "defattr" not in files[".cxc"]
    assert "0 waters" in summarise(empty)


def test_formats_agree_on_the_files_that_they_share(annotated):
    files = {}
    for format in BUILT_IN:
        for suffix, content in render(annotated, format).items():
            assert files.setdefault(suffix, content) == content


def test_a_prediction_adds_its_sites_to_the_model_and_an_annotation_does_not(predicted, annotated, example):
    assert render(predicted, "pdb")[".pdb"].count("HOH") == example.read_text().count("HOH") + 3
    assert render(annotated, "pdb")[".pdb"] == example.read_text()


def test_xtalview_draws_a_cross_for_each_row_and_each_bond_once(tmp_path):
    lines = [atom("OG", "SER", 1, (0, 0, 0)), water(5, (2.8, 0, 0)), water(6, (5.6, 0, 0)), water(7, (9.2, 0, 0))]
    result = made_up_result(read_structure(write_lines(tmp_path / "a.pdb", lines)), sites=0)
    files = render(result, "xtalview")
    segments = [line.split() for line in files[".vu"].splitlines()]
    assert all(len(fields) == 7 and fields[6].isalpha() for fields in segments)
    ends = np.array([fields[:6] for fields in segments], float).reshape(-1, 2, 3)
    np.testing.assert_allclose(ends[:9].mean(axis=1), np.repeat(result.xyz, 3, axis=0))
    assert sorted(map(sorted, ends[9:, :, 0].tolist())) == [[0, 2.8], [2.8, 5.6]]
    atoms = viewing_atoms(files[".waters.pdb"])
    assert list(atoms) == ["A:5", "A:6", "A:7"]
    np.testing.assert_allclose(list(atoms.values()), 100 * result.columns["p_conserved"], atol=0.01)


def run_in_coot(script, monkeypatch, version):
    """What a stand-in for Coot is asked to list: its title, labels and positions."""
    calls, coot, names = [], SimpleNamespace(), {}

    def read_places(path):
        places = json.loads(Path(path).read_text())
        items = [item for section in places["sections"] for item in section["items"]]
        assert {item["position-type"] for item in items} == {"by-coordinates"}
        calls.append((places["title"], [[item["label"], *item["position"]] for item in items]))

    if version == 1:
        coot.read_interesting_places_json_file = read_places
    else:
        names["interesting_things_gui"] = lambda title, buttons: calls.append((title, buttons))
    monkeypatch.setitem(sys.modules, "coot", coot)
    exec(script, names)
    (call,) = calls
    return call


@pytest.mark.parametrize("version", [0.9, 1])
def test_coot_lists_the_flagged_waters_and_then_the_sites(awkward, monkeypatch, version):
    script = render(awkward, "coot")[".coot.py"]
    title, buttons = run_in_coot(script, monkeypatch, version)
    assert script.isascii() and title == f"solvsite: {AWKWARD_NAME}"
    assert buttons[0][0].startswith(f"{AWKWARD_CHAIN}/HOH 201 delete: clash with")
    np.testing.assert_allclose([button[1:] for button in buttons], awkward.xyz[[0, 1, 2, -3, -2, -1]], atol=1e-3)


@pytest.mark.parametrize("which", ["predicted", "awkward"])
def test_chimerax_opens_its_own_files_and_names_every_point(which, request, tmp_path):
    result = request.getfixturevalue(which)
    files = render(result, "chimerax")
    paths = {tmp_path / f"{result.structure.name}{suffix}" for suffix in files if suffix != ".cxc"}
    for path in paths:
        path.touch()
    opened = re.findall(r'^open "([^"]+)"', files[".cxc"], re.MULTILINE)
    assert {path for pattern in opened for path in tmp_path.glob(pattern)} == paths
    assert not set(";'<>") & set(files[".cxc"] + files[".defattr"]) and files[".defattr"].endswith("\n")

    block = files[".defattr"].split("attribute: p_pocket\nrecipient: residues\n")[1].split("attribute")[0]
    value_of = dict(line.split("\t")[1:] for line in block.splitlines())
    specs = [f"##name=solvsite_points/{name}" for name in viewing_atoms(files[".waters.pdb"])]
    np.testing.assert_allclose([float(value_of[spec]) for spec in specs], result.columns["p_pocket"], atol=1e-3)


def test_repeated_and_alternate_waters_get_ids_of_their_own_for_viewing(tmp_path):
    lines = [atom("OG", "SER", 1, (0, 0, 0)), water(5, (3, 0, 0), altloc="A"), water(5, (4, 0, 0), altloc="B")]
    result = made_up_result(read_structure(write_lines(tmp_path / "a.pdb", [*lines, water(-2, (0, 3, 0))])), sites=1)
    atoms = viewing_atoms(render(result, "xtalview")[".waters.pdb"])
    assert list(atoms) == ["A:5", "W:1", "W:2", "X:1"]


def test_awkward_text_stays_text_in_tables(awkward):
    assert csv_rows(render(awkward, "csv")[".csv"])[0]["chain"] == f"'{AWKWARD_CHAIN}"
    document = json.loads(render(awkward, "json")[".json"])
    assert (document["name"], document["title"]) == (AWKWARD_NAME, AWKWARD_TITLE)
    assert list(render(awkward, "pdb")) == [".cif"]


def test_the_summary_counts_and_explains(predicted, annotated):
    text = summarise(predicted)
    assert f"80 waters: {np.count_nonzero(predicted.columns['call'][:80] == 'conserved')} conserved" in text
    assert "wherever the ligand binds" in text and "right here" in text and "follows p_conserved" in text
    assert "follows p_pocket" in summarise(replace(predicted, details={"pocket": "A:25"}))
    text = summarise(annotated)
    assert "80 waters: 1 delete, 1 possible ion, 1 check, 77 keep" in text and "3 candidate sites" in text
    assert text.index("HOH 201") < text.index("HOH 203") and "HOH 204" not in text


def test_the_summary_shows_a_ligands_effect_and_an_explanation(predicted):
    distance = np.arange(len(predicted), 0.0, -1)
    columns = predicted.columns | {"ligand_distance": distance, "ligand_effect": np.where(distance < 6, "bridges", "")}
    text = summarise(replace(predicted, columns=columns, details={"ligand": "pose.sdf"}))
    assert "Effect of pose.sdf on these: 5 bridges" in text and text.index("HOH 280") < text.index("HOH 279")
    feature = {"tag": "ADN", "meaning": "density", "value": 4, "weight": 0.5}
    explanation = {"water": "HOH 201", "model": "default", "votes": 7, "k": 9, "call": "conserved"}
    explanation |= {"p_conserved": 0.8, "p_pocket": 0.4, "partners": [{"atom": "A/ILE 50/N", "distance": 3.04}]}
    explanation["features"] = [feature | {"typical_conserved": 3.5, "typical_displaced": 1.25}]
    text = summarise(replace(predicted, details={"explanation": explanation}))
    assert "7 of the 9" in text and "A/ILE 50/N at 3.04 Å" in text and re.search(r"ADN +4 +0.50 +3.50 +1.25", text)


def test_the_summary_passes_no_control_codes_to_the_terminal(predicted):
    text = summarise(replace(predicted, structure=replace(predicted.structure, name="a\x1b[2Jb")))
    assert text.startswith("a [2Jb")
