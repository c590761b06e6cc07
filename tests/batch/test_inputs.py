from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_files import pdb, save

from solvsite.errors import SolvsiteError
from solvsite.workflows.inputs import expand_inputs, is_single, resolve_input
from solvsite.workflows.outputs import distinct_names


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_mirror_is_walked_in_order_without_its_other_files():
    wanted = ["m/a.CIF", "m/ab/pdb1abc.ent.gz", "m/z.pdb"]
    others = ["m/._z.pdb", "m/.git/x.pdb", "m/notes.txt", "m/x.map.gz", "m/ab/r1abcsf.ent.gz", "m/1abc-sf.cif.gz"]
    for name in [*wanted, *others, "m/out/z.pdb"]:
        save(Path(name), "")
    Path("m/ab/loop").symlink_to("..")
    assert expand_inputs(["m", "./m/z.pdb"], skip=Path("m/out")) == list(map(Path, wanted))


@pytest.mark.parametrize(
    "content",
    [
        "1ABC\n2xyz\n",
        "1abc,2xyz",
        '\ufeffpdb_id\r\n"1abc"\r\n\r\n"2XYZ"\r\n',
        "Entry ID\n1abc;\n2xyz;\n",
        "# mine\npdb_00001abc 2xyz  # two\n1abc\n",
    ],
)
def test_id_lists(content):
    assert expand_inputs([save(Path("ids.txt"), content)]) == ["1abc", "2xyz"]


def test_files_in_a_list_are_found_beside_it():
    assert expand_inputs([save(Path("a/list"), "my model.pdb\n1abc\n")]) == [Path("a/my model.pdb"), "1abc"]


@pytest.mark.parametrize(
    "content", ["1abc\n1.00E+10\n", "1ab\n1abc\n", "1abc\n2xyz_A\n", "abc1\n1abc\n", "id,d\n1abc,1.5\n"]
)
def test_a_bad_line_in_a_list_is_named(content):
    with pytest.raises(SolvsiteError, match=r"ids.csv: line \d"):
        expand_inputs([save(Path("ids.csv"), content)])


def test_a_file_wins_over_an_id_but_the_output_folder_does_not(mirror):
    save(Path("1abc"), pdb())
    save(Path("2xyz/2xyz.pdb"), pdb())
    assert resolve_input("1abc") == Path("1abc")
    assert expand_inputs(["1abc", "2xyz"]) == [Path("1abc"), Path("2xyz/2xyz.pdb")]
    assert expand_inputs(["2xyz"], skip=Path("2xyz")) == ["2xyz"]
    assert [is_single(texts) for texts in (["1abc"], ["3def"], ["2xyz"], ["1abc", "3def"])] == [
        True,
        True,
        False,
        False,
    ]
    assert mirror.requests == []


def test_an_empty_folder_is_an_error():
    Path("nothing").mkdir()
    with pytest.raises(SolvsiteError, match="nothing: this folder holds no"):
        expand_inputs(["nothing"])


@given(st.lists(st.sampled_from(["a", "A", "a-2", "a-3", "a-2-2", "b", "status", "status-2"]), max_size=12))
def test_names_are_distinct_and_a_unique_stem_is_kept(stems):
    names = distinct_names(stems, reserved=["status"])
    assert len({name.casefold() for name in names} - {"status"}) == len(stems)
    for place, (stem, name) in enumerate(zip(stems, names, strict=True)):
        assert (name == stem) == (stem.casefold() not in ["status", *map(str.casefold, stems[:place])])
