import numpy as np
import pytest
from made_up import atom, water, write_lines

from solvsite.structure import read_structure
from solvsite.workflows.water_checks import check_waters

TWOFOLD = "CRYST1   30.000   30.000   30.000  90.00  90.00  90.00 P 1 2 1"
# A partner for a water at the origin, and far-off atoms that make B vary.
BASE = [
    atom("OG", "SER", 1, (0, 2.8, 0)),
    atom("CA", "ALA", 3, (9, 9, 9), b=19),
    atom("CB", "ALA", 3, (7.5, 9, 9), b=21),
]
HERE = water(100, (0, 0, 0))
OCTAHEDRON = np.vstack([np.eye(3), -np.eye(3)])


def verdicts(tmp_path, lines, density=np.nan, p_site=0.5):
    structure = read_structure(write_lines(tmp_path / "a.pdb", lines))
    count = len(structure.waters)
    flags, actions = check_waters(structure, np.full(count, p_site), np.full(count, density))
    return list(zip(actions.tolist(), flags.tolist(), strict=True))


def carbon(x, **fields):
    return atom("CB", "ALA", 7, (x, 0, 0), **fields)


def shell(distance, name="OD1", resname="ASP", count=6):
    return [atom(name, resname, 10 + n, distance * OCTAHEDRON[n]) for n in range(count)]


@pytest.mark.parametrize(
    ("lines", "action", "flags"),
    [
        ([*BASE, HERE], "keep", ""),
        ([*BASE, carbon(2.8), HERE], "keep", ""),
        ([*BASE, carbon(2.6), HERE], "check", "clash with A/ALA 7/CB 2.6 Å"),
        ([*BASE, carbon(2.0), HERE], "delete", "clash with A/ALA 7/CB 2.0 Å"),
        ([*BASE, atom("ZN", "ZN", 8, (2, 0, 0), element="ZN"), HERE], "keep", ""),
        ([*BASE, water(100, (0, -0.6, 0))], "keep", ""),
        ([*BASE, water(100, (0, -0.8, 0))], "check", "isolated (no hydrogen bond within 3.5 Å)"),
        ([*BASE, water(100, (0, -2, 0))], "delete", "isolated (no atom within 4 Å)"),
        ([*BASE, water(100, (0, 0, 0), b=79)], "keep", ""),
        ([*BASE, water(100, (0, 0, 0), b=95)], "check", "high B (95)"),
        ([*BASE, water(100, (0, 0, 0), b=9)], "keep", ""),
        ([*BASE, water(100, (0, 0, 0), b=5)], "check", "low B (5, 25% of its neighbours')"),
        ([*BASE, water(100, (0, 0, 0), occ=0)], "check", "zero occupancy"),
        ([*shell(2.4), HERE], "possible ion", "ion-like coordination (6 ligands within 3 Å)"),
        ([*shell(2.85), HERE], "possible ion", "ion-like coordination (6 ligands within 3 Å)"),
        ([*shell(2.85, count=4), HERE], "keep", ""),
        ([*shell(2.85, "N", "GLY"), HERE], "keep", ""),
    ],
)
def test_each_flag_and_its_near_miss(tmp_path, lines, action, flags):
    assert verdicts(tmp_path, lines) == [(action, flags)]


def test_a_minor_conformer_clashes_unless_the_water_takes_turns_with_it(tmp_path):
    model = [*BASE, carbon(3.6, altloc="A", occ=0.6), carbon(2, altloc="B", occ=0.4)]
    assert verdicts(tmp_path, [*model, HERE]) == [("possible alternate", "clash with A/ALA 7/CB:B 2.0 Å")]
    assert verdicts(tmp_path, [*model, water(100, (0, 0, 0), altloc="A")]) == [("keep", "")]
    assert verdicts(tmp_path, [*model, water(100, (0, 0, 0), occ=0.6)]) == [("keep", "")]


def test_close_waters_are_alternates_and_of_duplicates_one_goes(tmp_path):
    close = verdicts(tmp_path, [*BASE, HERE, water(101, (1.6, 0, 0))])
    assert [action for action, _ in close] == ["possible alternate"] * 2
    declared = [water(100, (0, 0, 0), altloc="A"), water(100, (1.6, 0, 0), altloc="B")]
    assert verdicts(tmp_path, [*BASE, *declared]) == [("keep", "")] * 2
    twice = verdicts(tmp_path, [*BASE, HERE, water(101, (0, 0, 0))])
    assert twice == [("keep", ""), ("delete", "duplicate of A/HOH 100/O 0.0 Å")]


def test_the_waters_around_an_ion_are_not_blamed(tmp_path):
    around = [water(101 + n, 2.1 * direction) for n, direction in enumerate(OCTAHEDRON)]
    found = verdicts(tmp_path, [*BASE[1:], HERE, *around])
    assert [action for action, _ in found] == ["possible ion", *["keep"] * 6]


def test_symmetry_mates_bond_and_clash(tmp_path):
    model = [atom("OG", "SER", 1, (5, 0, 0)), water(100, (-5, 2.8, 0))]
    assert verdicts(tmp_path, model)[0][0] == "delete"
    assert verdicts(tmp_path, [TWOFOLD, *model]) == [("keep", "")]
    assert verdicts(tmp_path, [TWOFOLD.replace("P 1 2 1", ""), *model])[0][0] == "check"
    clashing = [TWOFOLD, atom("CB", "ALA", 7, (7, 2.8, 0)), *model]
    assert verdicts(tmp_path, clashing) == [("delete", "clash with A/ALA 7/CB (mate) 2.0 Å")]


def test_half_occupancy_is_full_on_a_twofold_axis(tmp_path):
    model = [TWOFOLD, atom("OG", "SER", 1, (2.8, 0, 0))]
    assert verdicts(tmp_path, [*model, water(100, (0, 0, 0), occ=0.5)]) == [("keep", "")]
    assert verdicts(tmp_path, [*model, HERE]) == [("check", "occupancy 1.00 on a special position (0.50 is full)")]


@pytest.mark.parametrize(
    ("density", "p_site", "verdict"),
    [
        (0.2, 0.5, ("delete", "no density (0.20 rmsd)")),
        (0.8, 0.5, ("check", "weak density (0.80 rmsd)")),
        (1.1, 0.5, ("keep", "")),
        (np.nan, 0.03, ("check", "unlikely site")),
        (1.1, 0.03, ("check", "unlikely site")),
        (2.0, 0.03, ("keep", "")),
    ],
)
def test_density_condemns_or_vouches(tmp_path, density, p_site, verdict):
    assert verdicts(tmp_path, [*BASE, HERE], density, p_site) == [verdict]


def test_less_is_expected_of_a_water_that_only_water_holds(tmp_path):
    found = verdicts(tmp_path, [*BASE, HERE, water(101, (0, -2.8, 0))], p_site=0.03)
    assert found == [("check", "unlikely site"), ("keep", "")]


@pytest.mark.parametrize(
    ("p_site", "fields", "flags"),
    [(0.1, {"b": 15}, "weak site for its B"), (0.1, {"b": 30}, ""), (0.05, {"b": 30, "occ": 0.5}, "")],
)
def test_a_still_or_whole_water_needs_a_better_site(tmp_path, p_site, fields, flags):
    assert verdicts(tmp_path, [*BASE, water(100, (0, 0, 0), **fields)], p_site=p_site)[0][1] == flags


def test_unrefined_b_is_not_compared(tmp_path):
    waters = [water(100, (0, 0, 0), b=0), water(101, (0, 5.6, 0), b=0)]
    assert verdicts(tmp_path, [*BASE, *waters]) == [("keep", "")] * 2
