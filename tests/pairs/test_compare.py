import csv
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_files import CELL, SAME_AS_CLEAN, Atom, pdb, save, water
from twins import FLAP_WATER, INHIBITOR, another_protein, apo, protease, structure, turned, write

import solvsite
from solvsite.pairs import fit_pair, label_points
from solvsite.pairs.chains import fit_points
from solvsite.pairs.ligands import find_ligands, ligand_name
from solvsite.structure import Grid, read_structure

CHAIN_A = [atom for atom in apo() if atom.chain in "AW"]
LIGAND = [atom for atom in protease() if atom.resname == INHIBITOR]


def compare(unbound, bound, **options):
    return solvsite.compare(structure(unbound), structure(bound), **options)


def label_of(result, resnum):
    return result.to_dataframe().set_index("resnum").loc[resnum, "label"]


def renamed(atoms, **changes):
    return [atom._replace(**changes) for atom in atoms]


@settings(max_examples=8)
@given(st.integers(0, 2**31))
def test_a_moved_copy_conserves_every_water(seed):
    result = compare(apo(), turned(protease(), seed))
    assert result.rmsd < 0.002
    assert set(result.columns["label"]) == {"conserved"}
    assert result.fit.chains[0].ligand.xyz == pytest.approx(np.array([atom.xyz for atom in LIGAND]), abs=0.002)


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_files_as_other_programs_write_them(name, tmp_path):
    clean, other = save(tmp_path / "clean.pdb", pdb()), save(tmp_path / name, SAME_AS_CLEAN[name]())
    expected, result = solvsite.compare(clean, clean), solvsite.compare(other, clean)
    assert (result.rmsd, result.fit.chains[0].residues) == (pytest.approx(0, abs=1e-6), 51)
    assert result.columns["label"].tolist() == expected.columns["label"].tolist()
    assert result.fit.ligand_names == ()
    assert solvsite.consensus([other, clean]).columns["conservation"].min() == 1


def test_a_mirror_image_does_not_fit():
    xyz = np.array([atom.xyz for atom in CHAIN_A])
    matrix, rmsd = fit_points(xyz, -xyz)
    assert np.linalg.det(matrix) == pytest.approx(1)
    assert rmsd > 5


@pytest.mark.parametrize(
    ("shift", "occupancy", "label"), [(1.19, 1, "conserved"), (1.21, 1, "displaced"), (0, 0, "displaced")]
)
def test_a_water_is_conserved_within_1_2_angstrom(shift, occupancy, label):
    bound = [atom.moved(shift, 0, 0, occ=occupancy) if atom.resnum == FLAP_WATER else atom for atom in protease()]
    result = compare(apo(), turned(bound))
    assert label_of(result, FLAP_WATER) == label
    assert (result.columns["label"] == "displaced").sum() == (label == "displaced")


def test_a_water_that_is_modelled_in_another_unit_cell_is_conserved():
    bound = structure([atom.moved(0, 0, 83.8) if atom.resnum == FLAP_WATER else atom for atom in protease()], CELL)
    assert label_of(solvsite.compare(structure(apo()), bound), FLAP_WATER) == "conserved"
    assert label_of(solvsite.compare(structure(apo()), bound, symmetry=False), FLAP_WATER) == "displaced"


def test_the_pocket_is_within_3_6_angstrom_of_the_ligand():
    table = compare(apo(), turned(protease())).to_dataframe()
    distance = np.linalg.norm(table[["x", "y", "z"]].to_numpy()[:, None] - [atom.xyz for atom in LIGAND], axis=2)
    assert table["pocket"].tolist() == (distance.min(axis=1) <= 3.6).tolist()
    assert 0 < table["pocket"].sum() < len(table)


def test_the_partner_bears_the_ligand_even_if_another_copy_fits_better():
    empty = [atom.moved(100, 0, 0, chain="X") for atom in CHAIN_A]
    bound = [*empty, *turned([*CHAIN_A, *LIGAND], noise=0.2)]
    (chain,) = compare(CHAIN_A, bound).fit.chains
    assert (chain.bound_chain, chain.ligand_names) == ("A", (INHIBITOR,))
    assert compare(CHAIN_A, bound, ligands=[]).fit.chains[0].bound_chain == "X"


def test_each_chain_has_its_own_fit():
    bound = [atom.moved(0, 0, 3) if atom.chain == "B" else atom for atom in apo()]
    result = compare(apo(), bound)
    assert [chain.rmsd for chain in result.fit.chains] == pytest.approx([0, 0], abs=0.002)
    table = result.to_dataframe()
    assert (table[table.protein_chain == "A"].label == "conserved").all()
    assert (table[table.protein_chain == "B"].label == "displaced").mean() > 0.8


def test_numbering_gaps_and_mutations_do_not_disturb_the_fit():
    kept = [atom for atom in CHAIN_A if not (atom.resnum < 4 or 46 <= atom.resnum <= 54)]
    bound = [
        atom._replace(resnum=atom.resnum + 7, resname="ALA" if atom.resnum == 25 else atom.resname) for atom in kept
    ]
    (chain,) = compare(CHAIN_A, turned(bound)).fit.chains
    assert (chain.residues, chain.identity) == (87, 86 / 87)
    assert chain.rmsd < 0.002


@pytest.mark.parametrize(
    ("unbound_has", "bound_has", "expected"),
    [
        ([], LIGAND, (INHIBITOR,)),
        ([], renamed(LIGAND, resname="UNL"), ("UNL",)),
        ([], renamed(LIGAND, resname="P6G"), ()),
        ([], LIGAND[:5], ()),
        ([], [atom.moved(60, 0, 0) for atom in LIGAND], ()),
        (renamed(LIGAND, resname="OLD"), LIGAND, ()),
        (renamed(LIGAND, resname="P6G"), LIGAND, (INHIBITOR,)),
        ([], another_protein([atom for atom in apo() if atom.chain == "B"]), ("chain:B",)),
        ([], [atom for atom in apo() if atom.chain == "B"], ()),
    ],
    ids="new unnamed additive small far replaced additive-replaced other-protein same-protein".split(),
)
def test_what_counts_as_a_ligand(unbound_has, bound_has, expected):
    assert compare([*CHAIN_A, *unbound_has], [*CHAIN_A, *bound_has]).fit.ligand_names == expected


def test_a_named_ligand_counts_whatever_it_is():
    assert compare(protease(), protease(), ligands=INHIBITOR).fit.ligand_names == (INHIBITOR,)


def test_modified_residues_and_glycans_are_not_ligands():
    modified = [atom._replace(resname="XYZ", record="HETATM") if atom.resnum == 41 else atom for atom in CHAIN_A]
    anchor = next(atom for atom in CHAIN_A if atom.name == "ND2")

    def sugar(resnum, offset):
        start = Atom("", "NAG", resnum, anchor.xyz, "C", "G", "HETATM")
        return [start.moved(0, 0, offset + 1.4 * step, name=f"C{step}") for step in range(1, 7)]

    assert find_ligands(structure([*modified, *sugar(1, 0), *sugar(2, 8.4)]).atoms) == []
    assert [ligand_name(one) for one in find_ligands(structure([*modified, *sugar(1, 1)]).atoms)] == ["NAG"]


def test_any_point_can_be_labelled():
    fit = fit_pair(structure(apo()), structure(turned(protease())), unbound_chain="A")
    on_b = next(atom.xyz for atom in apo() if atom.chain == "B" and atom.resnum == 70)
    labels = label_points(fit, np.array([CHAIN_A[0].xyz, on_b, (500, 0, 0)]))
    assert labels.labelled.tolist() == [True, False, False]


def test_a_dry_partner_is_no_evidence_and_a_dry_unbound_has_no_rows():
    dry = [atom for atom in protease() if not atom.is_water]
    result = compare(apo(), dry)
    assert set(result.columns["label"]) == {"unknown"}
    assert any("has no waters" in note for note in result.notes)
    assert len(compare(dry, protease())) == 0


@pytest.mark.parametrize(
    ("bound", "options", "message"),
    [
        (another_protein(apo()), [], "no chain in common"),
        ([water(1, 0, 0, 0)], [], "bound.pdb: it has no protein chain of 10"),
        (protease(), ["--bound-chain", "Z"], "Choose from 'A', 'B'"),
        (protease(), ["--ligand", "ATP"], "no ligand ATP. Give a residue code (it has 478)"),
    ],
)
def test_mistakes_get_one_line(cli, tmp_path, bound, options, message):
    run = cli("compare", write(tmp_path / "apo.pdb", apo()), write(tmp_path / "bound.pdb", bound), *options)
    assert (run.status, len(run.err.splitlines())) == (1, 1)
    assert message in run.err


def test_the_command_summarises_prints_and_writes(cli, tmp_path, example):
    unbound = write(tmp_path / "apo.pdb", turned(apo()))
    assert "in the pocket" in cli("compare", unbound, example).out
    document = json.loads(cli("compare", unbound, example, "--format", "json").out)
    assert (document["ligands"], document["conserved"]) == ([INHIBITOR], len(document["rows"]))
    cli("compare", unbound, example, "-o", tmp_path)
    assert len((tmp_path / "apo_1hpv.csv").read_text().splitlines()) == len(document["rows"]) + 1


@pytest.mark.parametrize(
    ("unbound", "bound", "rmsd"), [("1ahc", "1ahb", 0.23), ("1apm", "1atp", 0.35), ("2ctv", "5cna", 0.42)]
)
def test_the_thesis_rmsds(data, cli, unbound, bound, rmsd):
    run = cli("compare", *(data / f"structures/{entry}.pdb.gz" for entry in (unbound, bound)), "--format", "json")
    assert json.loads(run.out)["rmsd"] == pytest.approx(rmsd, abs=0.03)


def test_labels_agree_with_an_independent_script(data):
    with (data / "benchmarks/conservation/dev_labels.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["unbound"] == "6eto"]
    fit = fit_pair(*(read_structure(data / f"structures/{entry}.pdb.gz") for entry in ("6eto", "1ruv")))
    xyz = np.array([[float(row[axis]) for axis in "xyz"] for row in rows])
    assert Grid(fit.unbound.waters.xyz).any_within(xyz, 0.01).all()
    labels = label_points(fit, xyz)
    assert labels.conserved.tolist() == [row["conserved"] == "1" for row in rows]
    assert labels.pocket.tolist() == [row["pocket"] == "1" for row in rows]
