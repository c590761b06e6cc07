import csv
import shutil

import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices
from hypothesis import given
from hypothesis import strategies as st
from small_files import cif, save
from twins import INHIBITOR, another_protein, apo, protease, turned, write

import solvsite
from solvsite.classify.database import read_pairs
from solvsite.pairs.families import group_families, local_scores

LETTERS = "ACDEFGHIKLMNPQRSTVWY"
sequences = st.lists(st.text(LETTERS + "X", min_size=1, max_size=60), min_size=1, max_size=4)


def random_sequence(seed, length=200):
    return "".join(np.random.default_rng(seed).choice(list(LETTERS), length))


def mutated(sequence, share):
    changed = np.random.default_rng(99).random(len(sequence)) < share
    return "".join(np.where(changed, list(random_sequence(98, len(sequence))), list(sequence)))


def found(folder, **options):
    columns = solvsite.find_pairs(folder, **{"jobs": 1} | options).columns
    return list(zip(columns["unbound"], columns["bound"], columns["ligands"], strict=True))


@given(sequences, sequences)
def test_local_scores_are_biopythons(queries, targets):
    blosum = substitution_matrices.load("BLOSUM62")
    aligner = PairwiseAligner(mode="local", substitution_matrix=blosum, open_gap_score=-12, extend_gap_score=-1)
    targets = [*targets, queries[0][:20] + "GG" + queries[0][25:], queries[0][:20] + queries[0][23:]]
    assert local_scores(queries, targets).tolist() == [[aligner.score(a, b) for b in targets] for a in queries]


def test_families_join_relatives_and_nothing_else():
    first, second, third, tag = random_sequence(1), random_sequence(2), random_sequence(3), "MGSSHHHHHHSSGLVPRGSH"
    members = [[first], [mutated(first, 0.6)], [tag + second], [tag + third], [], [], ["X" * 50], ["X" * 60]]
    assert group_families(members).tolist() == [0, 0, 1, 2, 3, 4, 5, 6]
    assert group_families([[first], [second], [third], [third, first]]).tolist() == [0, 1, 0, 0]


def test_relatives_are_found_across_blocks_of_lanes():
    unrelated = [[random_sequence(seed, 80 + seed % 7)] for seed in range(200, 500)]
    families = group_families([*unrelated, [mutated(unrelated[5][0], 0.4)[:70]]])
    assert families.tolist() == [*range(300), 5]


def test_a_ligand_pair_is_preferred_and_has_a_direction(tmp_path):
    write(tmp_path / "apo.pdb", apo())
    write(
        tmp_path / "glycerol.pdb",
        turned([a._replace(resname=a.resname.replace(INHIBITOR, "GOL")) for a in protease()], 1, 0.1),
    )
    write(tmp_path / "holo.pdb", turned(protease(), 2, 0.2))
    write(tmp_path / "unrelated.pdb", another_protein(apo()))
    with_ligand = [("apo", "holo", INHIBITOR), ("glycerol", "holo", INHIBITOR)]
    assert found(tmp_path) == found(tmp_path, jobs=2) == [*with_ligand, ("holo", "apo", "")]
    assert found(tmp_path, ligand_only=True) == with_ligand


def test_what_is_not_comparable_is_not_paired(tmp_path):
    first = write(tmp_path / "apo.pdb", apo())
    save(tmp_path / "same_model.cif", cif(first.read_text()))
    write(tmp_path / "poor.pdb", turned(protease(), 1, 0.1), "REMARK   2 RESOLUTION.    3.00 ANGSTROMS.\n")
    write(tmp_path / "dry.pdb", turned([atom for atom in protease() if not atom.is_water], 1, 0.1))
    write(tmp_path / "shaken.pdb", turned(protease(), 1, 0.8))
    assert found(tmp_path) == []
    assert ("apo", "poor", INHIBITOR) in found(tmp_path, max_resolution=3)


def test_db_build_reads_the_list_whatever_the_files_are_called(cli, tmp_path):
    folder, listed = tmp_path / "mine", tmp_path / "pairs.csv"
    write(folder / "day 1/model.pdb", apo())
    write(folder / "day 2/model.pdb", turned(protease(), 1, 0.1))
    write(folder / "=other.pdb", another_protein(apo()))
    write(folder / "ab/pdb1ABC.ent", another_protein(turned(protease(), 2, 0.1)))
    (folder / "broken.pdb").write_text("")
    run = cli("db", "pairs", folder, "-o", listed, "--ligand-only", "-j", 1)
    assert run.status == 1
    assert "broken.pdb: the file is empty" in run.err
    assert listed.read_text().splitlines()[1].startswith("'=other,")
    assert cli("db", "build", listed, "--structures", folder, "-o", tmp_path / "db", "-j", 1).status == 0
    pairs = read_pairs(tmp_path / "db")
    assert [pairs[name].tolist() for name in ("unbound", "bound", "family", "kind")] == [
        ["=other", "day 1/model.pdb"],
        ["1abc", "day 2/model.pdb"],
        ["0", "1"],
        ["ligand", "ligand"],
    ]


def test_no_pairs_is_an_empty_list_and_no_input_is_replaced(cli, example, tmp_path):
    only = shutil.copy(example, tmp_path)
    run = cli("db", "pairs", tmp_path)
    assert (run.status, len(run.out.splitlines())) == (0, 1)
    assert "would overwrite an input" in cli("db", "pairs", tmp_path, "-o", only).err


def test_real_entries(data, tmp_path):
    for entry in ["1ahc", "1ahb", "2ctv", "5cna", "1cfm", "1ewh", "1s0q", "4xoj"]:
        shutil.copy(data / f"structures/{entry}.pdb.gz", tmp_path)
    solvsite.find_pairs(tmp_path, tmp_path / "pairs.csv", ligand_only=True, jobs=1)
    with (tmp_path / "pairs.csv").open() as table:
        pairs = {(row["unbound"], row["bound"]): row["ligands"] for row in csv.DictReader(table)}
    # 1cfm and 1ewh both have a haem, under two codes and against other neighbours.
    assert pairs == {("1ahc", "1ahb"): "FMP", ("2ctv", "5cna"): "MMA", ("1s0q", "4xoj"): "chain:B"}
