from dataclasses import replace

import gemmi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import atom, water, with_awkward_text, write_lines

from solvsite.errors import SolvsiteError
from solvsite.structure import read_structure
from solvsite.structure.edit import Edit, write_model
from solvsite.structure.text import read_text

SITE = np.array([[1.5, -2.25, 8.0]])
LINES = [
    "HEADER    TEST",
    "COMPND    A RECORD THAT GEMMI DROPS",
    "LINK        ZN    ZN A   2                 O   HOH A 101     1555   1555  2.10",
    "LINK        ZN    ZN A   2                 O   HOH A 102     1555   1555  2.10",
    atom("OG", "SER", 1, (0, 5, 0), serial=1),
    "TER       2      SER A   1",
    atom("ZN", "ZN", 2, (0, 0, 0), element="ZN", serial=3),
    water(101, (2.1, 0, 0), serial=4, b=10),
    "ANISOU    4  O   HOH A 101     1266   1266   1266      0      0      0       O",
    atom("H1", "HOH", 101, (2.7, 0.7, 0), serial=5),
    water(102, (-2.1, 0, 0), serial=6, b=30),
    "ANISOU    6  O   HOH A 102     3800   3800   3800      0      0      0       O",
    "CONECT    3    4    6",
    "CONECT    4    3",
    "CONECT    6    3",
    "END",
]


def edited(path, format, remove=(), add=SITE[:0], **options):
    structure = read_structure(path, **options)
    return write_model(structure, format, Edit(structure.water_rows[list(remove)], add))


def categories(text):
    block = gemmi.cif.read_string(text)[0]
    return {name: block.get_mmcif_category(name) for name in block.get_mmcif_category_names()}


def positions(atoms):
    return sorted(atoms.round(3).tolist())


def test_no_change_keeps_every_line(example, tmp_path):
    assert edited(example, "pdb") == example.read_text()
    path = with_awkward_text(example, tmp_path)
    assert edited(path, "cif") == path.read_text()


def test_a_removed_water_takes_its_records_and_no_others(tmp_path):
    lines = edited(write_lines(tmp_path / "a.pdb", LINES), "pdb", remove=[0]).splitlines()
    kept = [*LINES[:2], *LINES[3:7], *LINES[10:12], "CONECT    3    6", *LINES[14:]]
    assert [line.rstrip() for line in lines] == [line.rstrip() for line in kept]


def test_an_added_water_follows_the_last_with_a_real_b(tmp_path):
    lines = edited(write_lines(tmp_path / "a.pdb", LINES), "pdb", add=SITE).splitlines()
    assert lines == [*LINES[:12], water(103, SITE[0], serial=7, b=20), *LINES[12:]]


def test_a_water_added_on_a_twofold_axis_has_half_occupancy(tmp_path):
    path = write_lines(tmp_path / "a.pdb", ["CRYST1   30.000   30.000   30.000  90.00  90.00  90.00 P 1 2 1", LINES[4]])
    added = categories(edited(path, "cif", add=np.array([[0.0, 8, 0], [3, 8, 0]])))["_atom_site."]["occupancy"][1:]
    assert added == ["0.5", "1"]


def test_mmcif_loses_the_same_records_and_declares_new_waters(tmp_path):
    path = tmp_path / "a.cif"
    path.write_text(edited(write_lines(tmp_path / "a.pdb", LINES), "cif") + "_unknown.item 'kept as is'\n")
    after = categories(edited(path, "cif", remove=[0], add=SITE))
    assert list(after) == list(categories(path.read_text())) and after["_unknown."] == {"item": ["kept as is"]}
    assert after["_atom_site."]["auth_seq_id"] == ["1", "2", "102", "103"]
    assert after["_atom_site_anisotrop."]["id"] == after["_atom_site."]["id"][2:3]
    assert after["_struct_conn."]["ptnr2_auth_seq_id"] == ["102"]


def test_a_dry_mmcif_gains_a_water_entity(tmp_path):
    path = tmp_path / "a.cif"
    path.write_text(edited(write_lines(tmp_path / "a.pdb", LINES[4:6]), "cif"))
    parsed = gemmi.read_structure_string(edited(path, "cif", add=SITE), format=gemmi.CoorFormat.Mmcif)
    assert parsed.get_entity_of(parsed[0]["W"].subchains()[0]).entity_type == gemmi.EntityType.Water


def test_one_of_two_conformers_repeats_or_duplicates_goes_alone(tmp_path):
    lines = [LINES[4], water(7, (3, 0, 0), altloc="A"), water(7, (4, 0, 0), altloc="B")]
    lines += [water(8, (9, 0, 0)), atom("H1", "HOH", 8, (9.9, 0, 0)), water(8, (14, 0, 0))]
    lines += [atom("H1", "HOH", 8, (14.9, 0, 0)), water(9, (20, 0, 0)), water(10, (20, 0, 0))]
    text = edited(write_lines(tmp_path / "a.pdb", lines), "pdb", remove=[1, 3, 5])
    assert text.splitlines() == [lines[place] for place in (0, 1, 3, 4, 7)]


def test_only_the_chosen_model_changes(tmp_path):
    model = [LINES[4], water(5, (3, 5, 0)), "ENDMDL"]
    path = write_lines(tmp_path / "a.pdb", ["MODEL        1", *model, "MODEL        2", *model])
    (tmp_path / "a.cif").write_text(edited(path, "cif"))
    for format in ("pdb", "cif"):
        text = edited(path.with_suffix(f".{format}"), format, remove=[0], add=SITE, model_number=2)
        parsed = gemmi.read_structure_string(text, format=gemmi.CoorFormat.Detect)
        assert [[cra.atom.pos.x for cra in model.all()] for model in parsed] == [[0, 3], [0, 1.5]]


def test_numbers_go_on_in_a_new_chain_and_serials_in_hybrid_36(tmp_path):
    path = write_lines(tmp_path / "a.pdb", [LINES[4], water(9998, (3, 5, 0), serial=99998)])
    lines = edited(path, "pdb", add=np.array([[9.0, 0, 0], [12, 0, 0]])).splitlines()
    assert [line[6:26] for line in lines[2:]] == ["99999  O   HOH A9999", "A0000  O   HOH W   1"]


def test_pdb_is_refused_where_it_would_cut_names(example, tmp_path):
    with pytest.raises(SolvsiteError, match="Write mmCIF"):
        edited(with_awkward_text(example, tmp_path), "pdb")


def test_a_file_that_changed_meanwhile_is_an_error(tmp_path):
    structure = read_structure(write_lines(tmp_path / "a.pdb", LINES))
    write_lines(tmp_path / "a.pdb", LINES[:7])
    with pytest.raises(SolvsiteError, match="no longer in the file"):
        write_model(structure, "pdb", Edit(structure.water_rows))


@given(st.sets(st.integers(0, 79)), st.sampled_from(["pdb", "cif"]), st.booleans())
def test_reading_back_gives_the_kept_and_added_waters(example, remove, format, in_memory):
    structure = replace(read_structure(example), path=None if in_memory else example)
    text = write_model(structure, format, Edit(structure.water_rows[sorted(remove)], SITE))
    old_style = format == "pdb" and not in_memory
    options = {"format": gemmi.CoorFormat.Detect}
    parsed = gemmi.read_pdb_string(text, 72) if old_style else gemmi.read_structure_string(text, **options)
    after = read_structure(parsed)
    assert positions(after.waters.xyz) == positions(np.vstack([np.delete(structure.waters.xyz, [*remove], 0), SITE]))
    assert positions(after.without_waters().atoms.xyz) == positions(structure.without_waters().atoms.xyz)


def test_an_archive_mmcif_keeps_every_category(data):
    path = data / "maps/1cbs/1cbs.cif.gz"
    before, after = categories(read_text(path)), categories(edited(path, "cif", [0, 1], SITE))
    assert list(after) == list(before)
    assert {name for name in before if before[name] != after[name]} == {"_atom_site.", "_pdbx_nonpoly_scheme."}
    assert after["_pdbx_nonpoly_scheme."]["pdb_seq_num"] == after["_atom_site."]["auth_seq_id"][-100:]


def test_a_latin_1_remark_keeps_its_bytes(cli, example, tmp_path):
    remark = "REMARK   9 1.9 Å, M. Müller\n".encode("latin-1")
    (tmp_path / "old.pdb").write_bytes(remark + example.read_bytes())
    assert cli("predict", tmp_path / "old.pdb", "-o", tmp_path / "out", "-f", "pdb", "-f", "cif").status == 0
    assert (tmp_path / "out" / "old.pdb").read_bytes().startswith(remark)
