"""Agreement and speed of `features`, `compare`, `consensus`, `db pairs` and `db build`, each beside a baseline.

SOLVSITE_DATA=FOLDER python benchmarks/pairs.py [features] [compare] [consensus] [pairs] [build]
"""

import csv
import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gemmi
import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices
from Bio.PDB import NeighborSearch, PDBParser, Superimposer
from scipy.cluster.hierarchy import fclusterdata

import solvsite
from solvsite.classify.database import count_points, read_pairs
from solvsite.features.thesis import THESIS_TAGS, thesis_features
from solvsite.pairs import fit_pair, label_points
from solvsite.pairs.clusters import cluster_points
from solvsite.pairs.families import LANES, local_scores

DATA = Path(os.environ["SOLVSITE_DATA"])
STRUCTURES = DATA / "structures"
THESIS_RMSD = {("1ahc", "1ahb"): 0.23, ("1apm", "1atp"): 0.35, ("2ctv", "5cna"): 0.42}
LYSOZYMES = (
    "1hel 1fn5 1heo 1her 1hew 1ios 1iot 1ir8 1t3p 1vat 2bpu 2hu3 2ihl 2xjw 3a95 3ems 3p64 3p66 3ru5 3zek 4lzt 6p4d "
    "6ro3 6rt3 7bcx 8rny"
).split()
# Run by a small parent, because a child's peak memory starts from its parent's.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def entry(name):
    return next(STRUCTURES.glob(f"{name}.*"))


def rows(path):
    with path.open() as table:
        return list(csv.DictReader(table))


def cpu_ms(function, repeats=5):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def command(*arguments):
    start = time.perf_counter()
    call = [sys.executable, "-c", MEASURE, sys.executable, "-m", "solvsite", *map(str, arguments)]
    kilobytes = int(subprocess.run(call, check=True, capture_output=True).stdout)
    return f"{time.perf_counter() - start:.2f} s, {kilobytes / 1024:.0f} MB"


def biopython_atoms(path):
    with gzip.open(path, "rt") as stream:
        atoms = list(PDBParser(QUIET=True).get_structure("", stream)[0].get_atoms())
    return [a for a in atoms if a.parent.id[0] != "W"], [a for a in atoms if a.parent.id[0] == "W"]


def features(_):
    expected = rows(DATA / "benchmarks/conservation/consolv_features.csv")
    ours = {
        (name, row["chain"], str(row["resnum"])): row
        for name in {row["id"] for row in expected}
        for row in solvsite.measure_features(entry(name)).to_dataframe().to_dict("records")
    }
    for tag in THESIS_TAGS:
        values = [(ours[row["id"], row["chain"], row["resnum"]][tag], float(row[tag])) for row in expected]
        print(f"  {tag} agrees with Consolv on {np.isclose(*np.transpose(values), rtol=1e-3).sum()} of {len(values)}")

    def baseline():
        solute, waters = biopython_atoms(path)
        search = NeighborSearch(solute)
        return [len(search.search(water.coord, 3.6)) for water in waters]

    path = entry("1apm")
    structure = solvsite.read_structure(path)
    alone = cpu_ms(lambda: thesis_features(structure, structure.waters.xyz, structure.water_rows))
    print(f"  1apm: {cpu_ms(lambda: solvsite.measure_features(path)):.1f} ms with reading, {alone:.2f} ms without")
    print(f"  Bio.PDB, reading and ADN alone: {cpu_ms(baseline):.1f} ms; command: {command('features', path)}")


def compare(_):
    for pair, published in THESIS_RMSD.items():
        print(f"  {'/'.join(pair)}: RMSD {solvsite.compare(*map(entry, pair)).rmsd:.3f} Å (thesis {published})")
    reference, agree = rows(DATA / "benchmarks/conservation/dev_labels.csv"), []
    for pair in rows(STRUCTURES / "pairs.csv"):
        if waters := [row for row in reference if (row["unbound"], row["bound"]) == (pair["unbound"], pair["bound"])]:
            structures = (solvsite.read_structure(entry(pair[side])) for side in ("unbound", "bound"))
            fit = fit_pair(*structures, pair["unbound_chain"], pair["bound_chain"], pair["ligands"].split())
            table = np.array([[float(row[name]) for name in ("x", "y", "z", "conserved", "pocket")] for row in waters])
            labels = label_points(fit, table[:, :3])
            agree += list((np.column_stack([labels.conserved, labels.pocket]) == table[:, 3:])[labels.labelled])
    print(
        "  of {} independently labelled waters, conserved agrees on {}, pocket on {}".format(
            len(agree), *sum(np.array(agree, int))
        )
    )

    def baseline():
        (fixed, waters), (moving, others) = map(biopython_atoms, paths)
        fit = Superimposer()
        fit.set_atoms(*([atom for atom in atoms if atom.name == "CA"] for atoms in (fixed, moving)))
        fit.apply(others)
        search = NeighborSearch(others)
        return [bool(search.search(water.coord, 1.2)) for water in waters]

    paths = entry("1ahc"), entry("1ahb")
    print(f"  1ahc/1ahb: {cpu_ms(lambda: solvsite.compare(*paths)):.1f} ms; command: {command('compare', *paths)}")
    print(f"  Bio.PDB, without alignment, symmetry or ligands: {cpu_ms(baseline):.1f} ms")


def consensus(scratch):
    paths = [entry(name) for name in LYSOZYMES]
    result = solvsite.consensus(paths)
    common = (result.columns["conservation"] >= 0.8).sum()
    print(f"  {len(paths)} lysozymes: {len(result)} sites, {common} in 80% or more; {command('consensus', *paths)}")

    # Larger sets: three endothiapepsins again and again, each atom shaken by 0.15 Å.
    random = np.random.default_rng(0)
    wet = [entry(name) for name in ("5rbu", "5rcl", "5rct")]
    waters = 0
    for number in range(1, 1001):
        parsed = gemmi.read_structure(str(wet[number % len(wet)]))
        parsed.remove_hydrogens()
        for site in parsed[0].all():
            site.atom.pos += gemmi.Position(*random.normal(0, 0.15 / 3**0.5, 3))
            waters += site.residue.is_water()
        parsed.write_minimal_pdb(str(scratch / f"{number:04}.pdb"))
        if number in (100, 1000):
            print(f"  {number} structures, {waters:,} waters: {command('consensus', scratch)}")

    sites = solvsite.read_structure(wet[0]).waters.xyz[:250]
    xyz = np.repeat(sites, 40, axis=0) + random.normal(0, 0.4, (40 * len(sites), 3))
    ours, theirs = (
        cpu_ms(lambda: cluster_points(xyz, 2.4)),
        cpu_ms(lambda: fclusterdata(xyz, 2.4, "distance", method="complete"), 1),
    )
    print(f"  clustering {len(xyz):,} waters: {ours:.0f} ms; SciPy's complete linkage: {theirs:.0f} ms")


def pairs(scratch):
    timing = command("db", "pairs", STRUCTURES, "-o", scratch / "pairs.csv")
    print(f"  {len(rows(STRUCTURES / 'entries.csv'))} entries: {timing}")
    found, listed = rows(scratch / "pairs.csv"), rows(STRUCTURES / "pairs.csv")
    wanted, with_ligand = ({row["unbound"] for row in table if row["ligands"]} for table in (listed, found))
    print(f"  {len(found)} pairs, {sum(bool(row['ligands']) for row in found)} with a ligand")
    print(
        f"  of {len(wanted)} entries listed with a ligand pair, {len(wanted & {row['unbound'] for row in found})} "
        f"are paired, {len(wanted & with_ligand)} with a ligand"
    )


def build(scratch):
    arguments = "db", "build", "solvsite", "--structures", STRUCTURES, "-o", scratch / "water.db"
    print(f"  the solvsite list: {command(*arguments)}; again: {command(*arguments)}")
    table = read_pairs(scratch / "water.db")
    megabytes = (scratch / "water.db").stat().st_size / 1e6
    print(f"  {(table['status'] == 'done').sum()} pairs, {count_points(scratch / 'water.db')}, {megabytes:.0f} MB")

    sequences = sorted(set(table["sequences"].tolist()), key=len)
    sequences = sequences[len(sequences) // 2 :][:LANES]
    blosum = substitution_matrices.load("BLOSUM62")
    aligner = PairwiseAligner(mode="local", substitution_matrix=blosum, open_gap_score=-12, extend_gap_score=-1)
    theirs = cpu_ms(lambda: [aligner.score(first, second) for first in sequences for second in sequences], 1)
    ours = cpu_ms(lambda: local_scores(sequences, sequences))
    print(f"  {len(sequences) ** 2:,} alignment scores for families: {ours:.0f} ms; Biopython: {theirs:.0f} ms")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (features, compare, consensus, pairs, build)}
    for name in sys.argv[1:] or parts:
        print(name)
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
