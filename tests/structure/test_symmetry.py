from itertools import product

import gemmi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_files import CELL, cell, fragment, pdb, save, water

from solvsite.structure import Surroundings, read_structure

CELLS = {
    "P 1": (11, 13, 17, 70, 80, 115),
    "C 1 2 1": (25, 13, 17, 90, 110, 90),
    "P 21 21 21": (13, 17, 19, 90, 90, 90),
    "P 61": (17, 17, 25, 90, 90, 120),
    "R 3": (15, 15, 15, 80, 80, 80),
    "I 41 2 2": (25, 25, 30, 90, 90, 90),
}


def from_text(text):
    return read_structure(gemmi.read_pdb_string(text))


@given(st.sampled_from(sorted(CELLS)), st.integers(0, 2**32 - 1))
def test_neighbours_agree_with_brute_force(group, seed):
    random = np.random.default_rng(seed)
    xyz = (random.uniform(-8, 8, (8, 3)) + random.uniform(-9, 9, 3)).round(3)
    structure = from_text(pdb([water(n, *point) for n, point in enumerate(xyz)], cell(*CELLS[group], group=group)))
    xyz = xyz[structure.crystal.multiplicity(xyz) == 1]
    unit, points = structure.parsed.cell, random.uniform(-12, 12, (6, 3))
    shifts = np.array(list(product(range(-5, 6), repeat=3)))
    expected = []
    for (row, position), operation in product(enumerate(xyz), structure.parsed.find_spacegroup().operations()):
        fractional = operation.apply_to_xyz(unit.fractionalize(gemmi.Position(*position)).tolist())
        copies = (fractional + shifts) @ np.array(unit.orth.mat.tolist()).T
        every = np.linalg.norm(points[:, None] - copies, axis=2)
        expected += [(point, row, every[point, copy]) for point, copy in zip(*np.nonzero(every <= 7), strict=True)]
    pairs, positions = structure.crystal.neighbours(points, xyz, 7)
    found = sorted(zip(pairs.point, pairs.index, pairs.distance, strict=True))
    assert len(found) == len(expected)
    assert np.allclose(found, sorted(expected))
    assert np.allclose(np.linalg.norm(positions - points[pairs.point], axis=1), pairs.distance)


def test_contacts_of_the_example_agree_with_gemmi(example):
    structure = read_structure(example)
    pairs = Surroundings(structure).around_atoms(structure.water_rows, 4.0)
    parsed = gemmi.read_pdb(str(example), max_line_length=72)
    search = gemmi.NeighborSearch(parsed[0], parsed.cell, 5).populate()
    oxygens = [site.atom for site in parsed[0].all() if site.residue.is_water()]
    expected = [len(search.find_atoms(atom.pos, min_dist=0.1, radius=4.0)) for atom in oxygens]
    assert np.diff(pairs.start).tolist() == expected
    alone = Surroundings(structure.without_symmetry()).around_atoms(structure.water_rows, 4.0)
    assert len(alone.index) < len(pairs.index)


@pytest.mark.parametrize(("x", "multiplicity", "seen"), [(0.0, 2, 1), (0.1, 2, 1), (0.7, 1, 2)])
def test_a_water_on_an_axis_is_counted_once(x, multiplicity, seen):
    atoms = [water(1, x, 5, 0, occ=0.5), water(2, 0, 7, 2.2)]
    structure = from_text(pdb(atoms, cell(30, 30, 30, 90, 100, 90, group="P 1 2 1")))
    surroundings = Surroundings(structure)
    pairs = surroundings.around_atoms(np.array([0, 1]), 3.5)
    is_first = surroundings.source[pairs.index] == 0
    assert structure.crystal.multiplicity(structure.atoms.xyz).tolist() == [multiplicity, 1]
    assert pairs.sum(is_first).tolist() == [seen - 1, seen]  # never itself at 0 Å


def test_a_water_bound_only_to_a_mate_has_its_contact():
    oxygen = next(atom for atom in fragment() if atom.name == "O")
    structure = from_text(pdb([oxygen, water(1, *np.add(oxygen.xyz, [60, -30, 2.8]))], cell(30, 30, 30, 90, 90, 90)))
    pairs = Surroundings(structure).around_atoms(structure.water_rows, 3.5)
    assert pairs.distance == pytest.approx([2.8])


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ("", "no real unit cell"),
        (cell(1, 1, 1, 90, 90, 90), "no real unit cell"),
        (cell(0, 0, 0, 90, 90, 90), "no real unit cell"),
        (cell(0, 0, 0, 0, 0, 0), "no real unit cell"),
        (cell(60, 60, 60, 0, 0, 0), "unit cell"),
        (cell(60, 60, 60, 90, 180, 90), "unit cell"),
        (cell(60, 60, 60, 20, 20, 170), "unit cell"),
        (cell(-60, 60, 60, 90, 90, 90), "no real unit cell"),
        (cell(99999, 99999, 99999, 90, 90, 90), "no real unit cell"),
        (cell(10, 10, 10, 90, 90, 90), "cannot hold the model"),
        (cell(63.4, 63.4, 83.8, 90, 90, 90, group="P 61"), "contradicts the space group"),
        (CELL.replace("P 61", "Q 99"), "space group is missing or unknown"),
        ("EXPDTA    SOLUTION NMR\n" + CELL, "not a crystal"),
        ("EXPDTA    ELECTRON MICROSCOPY\n" + CELL, "not a crystal"),
    ],
)
def test_a_bogus_cell_switches_symmetry_off_with_a_note(tmp_path, header, reason):
    structure = read_structure(save(tmp_path / "x.pdb", pdb(header=header)))
    assert structure.crystal is None
    assert reason in structure.notes[0]


@pytest.mark.parametrize("method", ["X-RAY DIFFRACTION", "NEUTRON DIFFRACTION", "ELECTRON CRYSTALLOGRAPHY"])
def test_every_kind_of_crystal_keeps_symmetry(method):
    assert from_text(pdb(header=f"EXPDTA    {method}\n{CELL}")).crystal is not None


@pytest.mark.parametrize("occupancy", [1.0, 0.5, 0.0])
@pytest.mark.parametrize(("shift", "is_real"), [((-8, -14, 0), False), ((63.4, 0, 0), True)])
def test_a_moved_model_that_kept_its_cell(example, shift, is_real, occupancy):
    parsed = gemmi.read_pdb(str(example), max_line_length=72)
    for site in parsed[0].all():
        site.atom.pos += gemmi.Position(*shift)
        site.atom.occ = occupancy
    structure = read_structure(parsed)
    assert (structure.crystal is not None) == is_real
    assert ["run through the model" in note for note in structure.notes] == ([] if is_real else [True])


def test_an_assembly_that_kept_its_cell():
    parsed = gemmi.read_pdb_string(pdb())
    parsed.setup_cell_images()
    mate = parsed[0]["A"].clone()
    mate.name = "B"
    for residue in mate:
        for atom in residue:
            atom.pos = parsed.cell.orthogonalize(parsed.cell.images[0].apply(parsed.cell.fractionalize(atom.pos)))
    parsed[0].add_chain(mate)
    assert "run through the model" in read_structure(parsed).notes[0]
