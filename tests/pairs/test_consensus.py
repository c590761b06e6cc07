import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fclusterdata
from twins import FLAP_WATER, another_protein, apo, structure, turned, write

import solvsite
from solvsite.pairs import clusters
from solvsite.structure import read_structure

LYSOZYMES = (
    "1hel 1fn5 1heo 1her 1hew 1ios 1iot 1ir8 1t3p 1vat 2bpu 2hu3 2ihl 2xjw 3a95 3ems 3p64 3p66 3ru5 3zek 4lzt 6p4d "
    "6ro3 6rt3 7bcx 8rny"
).split()
WITHOUT_FLAP_WATER = [atom for atom in apo() if atom.resnum != FLAP_WATER]


def same_partition(first, second):
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def sites(*versions):
    result = solvsite.consensus([structure(atoms) for atoms in versions])
    return result.to_dataframe().set_index("reference_water")


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "in/a.pdb", apo())
    write(tmp_path / "in/b.pdb", turned(apo(), 1, 0.1))
    write(tmp_path / "in/deeper/a.pdb", turned(WITHOUT_FLAP_WATER, 2, 0.1))
    return tmp_path / "in"


@given(st.integers(0, 2**31), st.integers(2, 300), st.floats(3, 15))
def test_clusters_are_scipys_complete_linkage(seed, count, box):
    xyz = np.random.default_rng(seed).uniform(0, box, (count, 3))
    assert same_partition(clusters.cluster_points(xyz, 2.4), fclusterdata(xyz, 2.4, "distance", method="complete"))


@pytest.mark.parametrize(("spread", "max_pairs"), [(0, 10**7), (0.15, 20_000)], ids=["identical", "in voxels"])
def test_crowded_sites_stay_whole(monkeypatch, spread, max_pairs):
    monkeypatch.setattr(clusters, "MAX_PAIRS", max_pairs)
    site = np.repeat(np.arange(5), 200)
    xyz = site[:, None] * [2.8, 0, 0] + np.random.default_rng(0).normal(0, spread, (len(site), 3))
    assert same_partition(clusters.cluster_points(xyz, 2.4), site)


def test_a_broad_site_is_not_cut_up_but_its_neighbour_stays_apart():
    site = np.repeat([0, 1], 300)
    xyz = site[:, None] * [2.8, 0, 0] + np.random.default_rng(0).normal(0, 0.45, (len(site), 3))
    pieces = clusters.cluster_points(xyz, 2.4)
    joined = clusters.join_pieces(xyz, pieces, 1.2)
    assert np.bincount(pieces).max() < 270
    largest = [np.bincount(joined[site == number]) for number in (0, 1)]
    assert min(counts.max() for counts in largest) > 270
    assert largest[0].argmax() != largest[1].argmax()


def test_conservation_is_the_share_of_structures_with_the_water():
    table = sites(apo(), turned(apo(), 1, 0.1), turned(WITHOUT_FLAP_WATER, 2, 0.1), turned(apo(), 3, 0.1))
    flap = table.loc[f"W/{FLAP_WATER}"]
    assert (flap.seen, flap.structures, flap.conservation, flap.site) == (3, 4, 0.75, len(table))
    assert (table.conservation == 1).sum() == len(table) - 1
    assert list(flap[["x", "y", "z"]]) == pytest.approx([8.009, 13.804, 8.675], abs=0.2)


def test_two_positions_in_one_structure_count_once():
    doubled = [*apo(), *(atom.moved(0.8, 0, 0, altloc="B") for atom in apo() if atom.resnum == FLAP_WATER)]
    assert sites(apo(), doubled, WITHOUT_FLAP_WATER).loc[f"W/{FLAP_WATER}"].seen == 2


def test_a_structure_without_the_chain_does_not_count_against_its_sites():
    mixed = [*(atom for atom in apo() if atom.chain != "B"), *another_protein([a for a in apo() if a.chain == "B"])]
    table = sites(mixed, mixed, [atom for atom in apo() if atom.chain != "B"])
    assert set(zip(table.nearest_atom.str[0], table.structures, strict=True)) == {("A", 3), ("B", 2)}
    assert table.conservation.min() == 1


def test_a_dry_first_structure_only_sets_the_frame():
    table = sites([atom for atom in apo() if not atom.is_water], turned(apo(), 1), turned(apo(), 2))
    assert (set(table.structures), set(table.conservation), set(table.index)) == ({2}, {1}, {""})


def test_unsuitable_and_broken_files_cost_only_themselves(cli, folder, tmp_path):
    clean = cli("consensus", folder, "-f", "csv")
    write(folder / "dry.pdb", [atom for atom in apo() if not atom.is_water])
    write(folder / "other.pdb", another_protein(apo()))
    write(folder / "shaken.pdb", turned(apo(), 1, 1.5))
    assert cli("consensus", folder).status == 0
    (folder / "empty.pdb").write_text("")
    run = cli("consensus", folder, "-o", tmp_path / "out")
    assert run.status == 1
    assert (tmp_path / "out/consensus.csv").read_text() == clean.out
    status = (tmp_path / "out/status.csv").read_text().splitlines()[4:]
    for line, reason in zip(status, ["no waters", "file is empty", "sequence identity", "--max-rmsd"], strict=True):
        assert reason in line


def test_two_processes_give_the_same(folder):
    assert solvsite.consensus(folder, jobs=2).to_json() == solvsite.consensus(folder, jobs=1).to_json()


def test_the_formats_agree(cli, folder, tmp_path):
    assert "3 structures on a" in cli("consensus", folder).out
    cli("consensus", folder, "-o", tmp_path, "-f", "json", "-f", "pdb")
    rows, waters = (
        json.loads((tmp_path / "consensus.json").read_text())["rows"],
        read_structure(tmp_path / "consensus.pdb").waters,
    )
    assert waters.occ == pytest.approx([row["conservation"] for row in rows], abs=0.005)
    assert waters.xyz[:, 0] == pytest.approx([row["x"] for row in rows], abs=0.001)


def test_an_output_never_replaces_an_input(cli, folder):
    before = write(folder / "consensus.pdb", apo()).read_text()
    assert "would overwrite an input" in cli("consensus", folder, "-o", folder, "-f", "pdb").err
    assert (folder / "consensus.pdb").read_text() == before


def test_one_structure_is_too_few(cli, example, tmp_path):
    assert "two or more" in cli("consensus", example).err
    assert "sequence identity" in cli("consensus", example, write(tmp_path / "b.pdb", another_protein(apo()))).err


def test_lysozymes_buried_waters_are_in_nearly_all(data):
    table = solvsite.consensus([data / f"structures/{entry}.pdb.gz" for entry in LYSOZYMES]).to_dataframe()
    assert set(table.structures) == {26}
    first = read_structure(data / "structures/1hel.pdb.gz").atoms
    serine = first.xyz[(first.resnum == 91) & (first.name == "OG")]
    beside = table[np.linalg.norm(table[["x", "y", "z"]] - serine, axis=1) < 3.2]
    assert beside.conservation.max() > 0.9
    assert table.conservation.median() < 0.3
