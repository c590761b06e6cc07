"""How well `annotate` finds planted waters, ions and deleted waters, beside Coot's rules, and how fast it is.

SOLVSITE_DATA=FOLDER python benchmarks/annotate.py [--split train] [--limit N]
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import gemmi
import numpy as np
from threadpoolctl import threadpool_limits

from solvsite import annotate, read_structure
from solvsite.export import BUILT_IN
from solvsite.probes.placement.search import suppress
from solvsite.structure import Kind
from solvsite.structure.contacts import find_contacts
from solvsite.structure.elements import IS_POLAR, OXYGEN
from solvsite.structure.symmetry import find_neighbours

DATA = Path(os.environ["SOLVSITE_DATA"])
SHARE = 0.1  # of the waters, planted or deleted
COMMON_IONS = ["Na", "Mg", "K", "Ca", "Mn", "Fe", "Co", "Ni", "Cu", "Zn"]


def entries(split):
    """A split's entries. From `train`, only those that the placement model has not seen."""
    with (DATA / "structures/pairs.csv").open() as pairs, (DATA / "structures/entries.csv").open() as table:
        held_out = {pair["family"] for pair in csv.DictReader(pairs) if pair["ligands"]}
        return [
            entry
            for entry in csv.DictReader(table)
            if entry["split"] == split and int(entry["waters"]) >= 20
            if split == "dev" or entry["chains92_homolog"] == "1" or held_out & set(entry["families"].split())
        ]


def plant_waters(structure, rng):
    """Waters at random points 2.6-3.3 Å from a polar atom, 3.2 Å or more from carbon and 2.4 Å from any water.

    They clash with nothing, symmetry mates and minor conformers included, and take real waters' B-factors.
    """
    atoms, count = structure.atoms, round(SHARE * len(structure.waters))
    direction = rng.normal(size=(100 * count, 3))
    direction *= (rng.uniform(2.6, 3.3, len(direction)) / np.linalg.norm(direction, axis=1))[:, None]
    points = rng.choice(atoms.xyz[IS_POLAR[atoms.element] & ~atoms.is_water], len(direction)) + direction
    contacts = find_contacts(structure, points)
    least = np.select([contacts.atoms.is_water, IS_POLAR[contacts.atoms.element]], [2.4, 2.6], 3.2)
    points = points[contacts.pairs.sum(contacts.pairs.distance < least) == 0]
    if structure.crystal is not None:
        points = points[(structure.crystal.snap_to_axes(points, 2.4) == points).all(axis=1)]
    points = points[suppress(points, np.zeros(len(points)), 2.4, structure.crystal)[:count]]
    serial = 1 + np.arange(len(points))
    planted = replace(
        structure.waters[rng.integers(len(structure.waters), size=len(points))],
        xyz=points,
        occ=np.ones(len(points)),
        altloc=np.full(len(points), ""),
        resnum=atoms.resnum.max() + serial,
        residue=atoms.residue.max() + serial,
    )
    return replace(structure, atoms=atoms + planted)


def relabel_ions(structure):
    """The structure with its common metal ions as waters, and their rows."""
    atoms = structure.atoms
    is_common = np.isin(atoms.element, [gemmi.Element(symbol).atomic_number for symbol in COMMON_IONS])
    is_ion = is_common & (np.bincount(atoms.residue)[atoms.residue] == 1)
    values = {"element": OXYGEN, "name": "O", "resname": "HOH", "kind": int(Kind.WATER)}
    columns = {name: np.where(is_ion, value, getattr(atoms, name)) for name, value in values.items()}
    return replace(structure, atoms=replace(atoms, **columns)), np.flatnonzero(is_ion)


def coot_flags(structure):
    """Coot's rules without a map, by row of `structure.atoms`: B above 80, or a nearest contact outside 2.3-3.5 Å."""
    pairs = find_contacts(structure, structure.waters.xyz, structure.water_rows).pairs
    nearest, flagged = pairs.min(pairs.distance, np.inf), np.zeros(len(structure.atoms), bool)
    flagged[structure.water_rows] = (structure.waters.b > 80) | (nearest < 2.3) | (nearest > 3.5)
    return flagged


def count_flags(structure, rows, name):
    result = annotate(structure, min_probability=1)
    chosen = np.isin(result.atom_rows, rows)
    return {
        name: len(rows),
        f"{name} flagged": np.count_nonzero(result.columns["flags"][chosen] != ""),
        f"{name} as ion": np.count_nonzero(result.columns["action"][chosen] == "possible ion"),
        f"{name} to delete": np.count_nonzero(result.columns["action"][chosen] == "delete"),
        f"{name} by Coot": np.count_nonzero(coot_flags(structure)[rows]),
    }


def count_returns(structure, rng, map=None):
    """Delete a tenth of the waters, and count those within 1 Å of as many top suggestions or their copies."""
    deleted = rng.choice(structure.water_rows, round(SHARE * len(structure.waters)), replace=False)
    result = annotate(structure.subset(~np.isin(np.arange(len(structure.atoms)), deleted)), map=map)
    best = result.xyz[~result.is_water][: len(deleted)]
    pairs, _ = find_neighbours(structure.atoms.xyz[deleted], best, 1.0, structure.crystal)
    return {"deleted": len(deleted), "returned": np.count_nonzero(np.diff(pairs.start))}


def measure(entry):
    structure = read_structure(DATA / "structures" / entry["file"])
    rng = np.random.default_rng(zlib.crc32(entry["id"].encode()))
    planted, (relabelled, ions) = plant_waters(structure, rng), relabel_ions(structure)
    counts = Counter(count_flags(structure, structure.water_rows, "deposited"))
    counts.update(count_flags(planted, np.arange(len(structure.atoms), len(planted.atoms)), "planted"))
    counts.update(count_flags(relabelled, ions, "ions") if len(ions) else {})
    counts.update(count_returns(structure, rng))
    return counts


def rate(families, part, whole):
    """A share, with its 95% interval from resampling families."""
    counts = np.array([[family[part], family[whole]] for family in families])
    resampled = counts[np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))].sum(axis=1)
    low, high = np.percentile(resampled[:, 0] / np.maximum(resampled[:, 1], 1), [2.5, 97.5])
    return f"{counts[:, 0].sum() / max(counts[:, 1].sum(), 1):.1%} ({low:.1%} to {high:.1%})"


def report_structures(chosen, jobs):
    by_family = {}
    with ProcessPoolExecutor(jobs, initializer=threadpool_limits, initargs=(1,)) as pool:
        for entry, counts in zip(chosen, pool.map(measure, chosen), strict=True):
            by_family.setdefault(entry["families"], Counter()).update(counts)
    families = list(by_family.values())
    total = sum(families, Counter())
    print(f"{len(chosen)} structures in {len(families)} families")
    for name in ("planted", "deposited", "ions"):
        print(f"{total[name]:,} {name}")
        for outcome in ("flagged", "by Coot", "as ion", "to delete"):
            print(f"  {outcome:10} {rate(families, f'{name} {outcome}', name)}")
    print(f"{total['deleted']:,} deleted, without a map\n  returned   {rate(families, 'returned', 'deleted')}")


def report_maps():
    """Ten deletions per model, and the whole command with every format: the best of three, in seconds."""
    print("model  deleted  returned with its map  without  seconds")
    with_map, without = Counter(), Counter()
    formats = [word for format in BUILT_IN for word in ("--format", format)]
    for folder in sorted((DATA / "maps").iterdir()):
        model, map = sorted(folder.iterdir())
        structure, own_with, own_without, times = read_structure(model), Counter(), Counter(), []
        for seed in range(10):
            own_with.update(count_returns(structure, np.random.default_rng(seed), map))
            own_without.update(count_returns(structure, np.random.default_rng(seed)))
        for _ in range(3):
            with tempfile.TemporaryDirectory() as output:
                command = [sys.executable, "-m", "solvsite", "annotate", model, "--map", map, "-o", output, *formats]
                start = time.perf_counter()
                subprocess.run([*command, "--add-sites", "--remove-bad"], check=True, capture_output=True)
                times.append(time.perf_counter() - start)
        print(f"{_returns(folder.name, own_with, own_without)} {min(times):8.2f}")
        with_map, without = with_map + own_with, without + own_without
    print(_returns("all", with_map, without))


def _returns(name, with_map, without):
    deleted = with_map["deleted"]
    return f"{name:6} {deleted:7} {with_map['returned'] / deleted:22.1%} {without['returned'] / deleted:8.1%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["dev", "train"], default="dev", help="choose thresholds on train only")
    parser.add_argument("--limit", type=int, help="use this many structures, spread over the split")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    chosen = entries(options.split)
    report_structures(chosen[:: max(1, len(chosen) // (options.limit or len(chosen)))][: options.limit], options.jobs)
    report_maps()
