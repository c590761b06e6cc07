import gzip
import os
import threading

import gemmi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_files import CELL, REFUSED, SAME_AS_CLEAN, Atom, cell, cif, fragment, models, pdb, save, water

from solvsite.errors import SolvsiteError
from solvsite.structure import Kind, Surroundings, limits, read_structure, text
from solvsite.structure.edit import Edit, write_model

SOLUTE = [atom for atom in fragment() if not atom.is_water]
WATERS = [atom for atom in fragment() if atom.is_water]


@pytest.fixture
def read(tmp_path):
    return lambda content, name="x.pdb", **options: read_structure(save(tmp_path / name, content), **options)


def test_the_table_holds_what_was_written(read):
    structure = read(pdb())
    atoms = structure.atoms
    assert atoms.name.tolist() == [atom.name for atom in fragment()]
    assert atoms.chain.tolist() == [atom.chain for atom in fragment()]
    assert atoms.element.tolist() == [gemmi.Element(atom.element).atomic_number for atom in fragment()]
    assert atoms.b.tolist() == [atom.b for atom in fragment()]
    assert np.array_equal(atoms.xyz, [atom.xyz for atom in fragment()])
    kinds = {"A": Kind.PROTEIN, "L": Kind.OTHER, "W": Kind.WATER}
    assert atoms.kind.tolist() == [kinds[atom.chain] for atom in fragment()]
    assert (structure.crystal.space_group, structure.notes) == ("P 61", ())


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_same_atoms_as_the_clean_file(read, name):
    clean, unusual = read(pdb()), read(SAME_AS_CLEAN[name](), name)
    for column in ("xyz", "element", "chain", "resnum", "occ", "b", "kind", "residue"):
        assert np.array_equal(getattr(unusual.atoms, column), getattr(clean.atoms, column)), column
    assert np.array_equal(unusual.crystal.operations, clean.crystal.operations)


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_file_and_the_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(SolvsiteError, match=f"{name}: .*{cause}"):
        read(content(), name)


def test_sol_with_carbon_is_a_ligand(read):
    sorbose = [
        Atom(name, "SOL", 1, (40 + 1.4 * n, 0, 0), name[0], "S", "HETATM") for n, name in enumerate(["C1", "O1"])
    ]
    atoms = read(pdb([*SOLUTE, *sorbose, water(2, 50, 0, 0, resname="SOL", name="OW")], header="")).atoms
    assert atoms.kind[-3:].tolist() == [Kind.OTHER, Kind.OTHER, Kind.WATER]


@pytest.mark.parametrize(("second_altloc", "neighbours"), [("B", 0), ("A", 1), ("", 1)])
def test_water_conformers_all_stay_and_are_not_neighbours(read, second_altloc, neighbours):
    pair = [water(1, 60, 0, 0, altloc="A", occ=0.3), water(1, 61.5, 0, 0, altloc=second_altloc, occ=0.7)]
    structure = read(pdb([*SOLUTE, *pair], header=""))
    assert structure.waters.occ.tolist() == [0.3, 0.7]
    assert np.diff(Surroundings(structure).around_atoms(structure.water_rows, 3.5).start).tolist() == [neighbours] * 2


def test_the_most_occupied_of_two_residues_at_one_position_is_used(read):
    serine = [atom._replace(resname="SER", altloc="A", occ=0.4) for atom in SOLUTE if atom.resnum == 20][:5]
    lysine = [atom._replace(altloc="B", occ=0.6) for atom in SOLUTE if atom.resnum == 20]
    structure = read(pdb([*serine, *lysine, *SOLUTE[len(lysine) :]]))
    assert set(structure.atoms.resname[structure.atoms.resnum == 20]) == {"LYS"}
    assert structure.alternates.resname.tolist() == ["SER"] * 5


@pytest.mark.parametrize(
    ("written", "numbers"),
    [([7, 7, 7], [7, 7, 7]), ([9999, 0, 9999], [9999, 9999, 0]), ([9999, "A000", "A001"], [9999, 10000, 10001])],
)
def test_one_row_per_oxygen_whatever_the_numbers(read, written, numbers):
    waters = read(pdb([*SOLUTE, *(atom._replace(resnum=n) for atom, n in zip(WATERS, written, strict=False))])).waters
    assert sorted(waters.resnum) == sorted(numbers)
    assert len(set(waters.residue)) == 3


def test_modified_residues_are_protein_but_a_free_amino_acid_is_not(read):
    renamed = {36: "MSE", 46: "ZZZ"}
    chain = [a._replace(resname=renamed[a.resnum], record="HETATM") if a.resnum in renamed else a for a in SOLUTE]
    free = [atom.moved(50, 0, 0, resnum=500, record="HETATM", chain="F") for atom in SOLUTE if atom.resnum == 20]
    atoms = read(pdb([*chain, *free], header="")).atoms
    assert atoms.is_protein[atoms.chain == "A"].all()
    assert not atoms.is_protein[atoms.chain == "F"].any()


def test_zero_occupancy_atoms_stay_and_keep_their_zero(read):
    atoms = read(pdb([atom._replace(occ=0) if atom.chain != "A" else atom for atom in fragment()])).atoms
    assert atoms.occ.tolist() == [float(atom.chain == "A") for atom in fragment()]


def test_several_models(read):
    content = models(fragment(), [atom.moved(0.25, 0, 0) for atom in fragment()])
    first, second = read(content), read(content, model_number=2)
    assert "first of 2 models" in first.notes[0]
    assert second.notes == ()
    assert np.allclose(second.atoms.xyz - first.atoms.xyz, [0.25, 0, 0])
    with pytest.raises(SolvsiteError, match="no model 3"):
        read(content, model_number=3)
    assert "first of 2 frames" in read(SAME_AS_CLEAN["frames.pdb"]()).notes[0]


def test_long_ids_and_insertion_codes_are_carried(read):
    def lengthen(structure):
        structure.name = "pdb_00001abc"
        structure.rename_chain("W", "WATERCHAIN")
        structure[0]["L"][0].name = "A1LU6"

    atoms = read(cif(pdb([*SOLUTE, WATERS[0]._replace(icode="B")]), lengthen), "pdb_00001abc.cif").atoms
    assert atoms.label(len(atoms) - 1) == f"WATERCHAIN/HOH {WATERS[0].resnum}B/O"
    assert "A1LU6" in atoms.resname


@pytest.mark.parametrize(("title", "read_as"), [("AT 1.9 Å", "AT 1.9 Å"), ("X" * 69 + "Å", "X" * 69 + "?")])
def test_wide_characters_do_not_shift_columns(read, title, read_as):
    structure = read(pdb([*SOLUTE, WATERS[0]._replace(chain="é")], f"TITLE     {title}\n"))
    assert (structure.title, tuple(structure.waters.xyz[0])) == (read_as, WATERS[0].xyz)


def test_no_waters_is_ordinary(read):
    structure = read(pdb(SOLUTE))
    assert (len(structure.waters), structure.notes) == (0, ())


def test_a_gemmi_structure_is_left_unchanged():
    parsed = gemmi.read_pdb_string(models(fragment(), fragment()))
    before = parsed.make_pdb_string()
    assert len(read_structure(parsed).atoms) == len(fragment())
    assert parsed.make_pdb_string() == before


def test_every_cut_inside_an_atom_line_is_refused(read):
    start = len(CELL) + 81 * 50
    for column in range(1, 78):
        with pytest.raises(SolvsiteError, match="truncated in the middle of line 52"):
            read(pdb()[: start + column])
    assert len(read(pdb()[: start + 78]).atoms) == 51


def test_a_cut_between_lines_shows_against_the_header(read, example):
    lines = example.read_text().splitlines(keepends=True)
    for count in (900, 1760):
        with pytest.raises(SolvsiteError, match="of the 80 waters"):
            read("".join(lines[:count]))
    assert len(read("".join([*lines[:1760], "END\n"])).waters) == 23
    assert len(read("".join(line for line in lines if not line.startswith(("CONECT", "MASTER", "END")))).waters) == 80


def test_an_archive_mmcif_file_cut_between_rows(read, data):
    structure = read_structure(data / "maps" / "1cbs" / "1cbs.cif.gz")
    whole = text.read_text(structure.path)
    with pytest.raises(SolvsiteError, match="truncated"):
        read(whole[: whole.rindex("\nHETATM") + 1])
    assert len(read(write_model(structure, "cif", Edit(remove=structure.water_rows))).waters) == 0


def test_every_cut_of_a_gzip_file_is_refused(read):
    packed = gzip.compress(pdb().encode())
    for size in [*range(2, len(packed), 97), len(packed) - 1]:
        with pytest.raises(SolvsiteError, match="truncated"):
            read(packed[:size])


def test_a_pipe_can_be_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[pdb()], daemon=True).start()
    assert len(read_structure(pipe).atoms) == len(fragment())


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILE_BYTES", len(pdb())), ("MAX_ATOMS", len(fragment()))])
@pytest.mark.parametrize("piece", [1000, 10**6])
def test_limits_are_exact(read, monkeypatch, limit, value, piece):
    monkeypatch.setattr(text, "PIECE_BYTES", piece)
    monkeypatch.setattr(text, "KEPT_BYTES", 2 * piece)
    monkeypatch.setattr(limits, limit, value)
    assert len(read(gzip.compress(pdb().encode())).atoms) == len(fragment())
    monkeypatch.setattr(limits, limit, value - 1)
    with pytest.raises(SolvsiteError, match="limit"):
        read(gzip.compress(pdb().encode()))


def test_a_stray_atom_is_refused_only_with_symmetry(read):
    content = pdb([*fragment(), fragment()[0].moved(9000, 9000, 9000, chain="Z")], cell(70, 70, 70, 90, 90, 90))
    with pytest.raises(SolvsiteError, match="--no-symmetry"):
        read(content)
    assert read(content, symmetry=False).crystal is None


@pytest.mark.parametrize(
    ("name", "stem"),
    [("1ahc.pdb.gz", "1ahc"), ("a.b.CIF", "a.b"), ("pdb1ahc.ent.gz", "pdb1ahc"), ("x.pdb1", "x"), ("x.txt", "x")],
)
def test_stem(read, name, stem):
    assert read(pdb(), name).name == stem


@given(st.lists(st.tuples(*[st.integers(-999_999, 9_999_999)] * 3), min_size=1, max_size=20))
def test_any_coordinates_that_fit_the_columns_are_read_exactly(thousandths):
    xyz = np.array(thousandths) / 1000
    content = pdb([water(number, *position) for number, position in enumerate(xyz)], header="")
    assert np.array_equal(read_structure(text.parse_text(content)).atoms.xyz, xyz)


@given(st.integers(30, 65), st.sampled_from("x*,?/é"))
def test_junk_in_any_number_is_refused(column, junk):
    content, place = pdb(), len(CELL) + 81 * 3 + column
    with pytest.raises(SolvsiteError, match=r"line 5: .* not a number"):
        text.parse_text(content[:place] + junk + content[place + 1 :])


@pytest.mark.parametrize("entry", ["1bab", "3ebx", "6ldh", "3bnj", "3grs", "1myg", "2j9j", "3dsz", "3ziy", "1bi5"])
def test_awkward_entries_read_the_same_as_mmcif(read, data, entry):
    original = read_structure(data / "structures" / f"{entry}.pdb.gz")
    converted = read(write_model(original, "cif"))
    for column in ("xyz", "element", "chain", "resnum", "occ", "b", "kind"):
        assert np.array_equal(getattr(converted.atoms, column), getattr(original.atoms, column)), column
    assert np.allclose(Surroundings(converted).atoms.xyz, Surroundings(original).atoms.xyz, atol=1e-6)


def test_old_dinucleotide_names_give_their_elements(tmp_path):
    names = ["AC5*", "AN9 ", "AP  ", "BO5*", "BH51", "NC4 ", "*HO3", " N10"]
    lines = [f"HETATM{n:5} {name} NAD A 900    {60 + 1.5 * n:8.3f}   0.000   0.000" for n, name in enumerate(names)]
    path = save(tmp_path / "old.pdb", "\n".join([*lines, "END"]))
    assert read_structure(path).atoms.element.tolist() == [6, 7, 15, 8, 6, 7]
