"""Default `predict` over $SOLVSITE_DATA/structures with one process and with two: time, memory, and equal outputs.

python benchmarks/batch.py [--every N]
"""

import argparse
import csv
import filecmp
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

# Of the whole PDB, roughly; its entries are larger than these on average.
PDB_ENTRIES, PDB_MEAN_ATOMS, PROJECTED_CORES = 250_000, 10_000, 64


def run(listing: Path, output: Path, jobs: int) -> tuple[float, list[float]]:
    """Seconds, and the peak memory of all processes together in each quarter of the run, in MB."""
    command = [sys.executable, "-m", "solvsite", "predict", listing, "-o", output, "--jobs", str(jobs)]
    start, memory = time.perf_counter(), []
    process = psutil.Popen(command, stderr=subprocess.DEVNULL)
    while True:
        try:
            process.wait(0.2)
            break
        except psutil.TimeoutExpired:
            try:
                memory.append(sum(part.memory_info().rss for part in [process, *process.children()]) / 1e6)
            except psutil.NoSuchProcess:
                continue
    seconds = time.perf_counter() - start
    return seconds, [part.max(initial=0) for part in np.array_split(np.array(memory), 4)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="use every Nth entry")
    every = parser.parse_args().every
    files = sorted(Path(os.environ["SOLVSITE_DATA"], "structures").absolute().glob("*.gz"))[::every]
    # Names follow deposition dates and so sizes; shuffled, a rise in memory along the run is a leak.
    files = [files[row] for row in np.random.default_rng(0).permutation(len(files))]

    import solvsite

    solvsite.predict(files[0])  # compile before timing
    atoms = sum(len(solvsite.read_structure(path, symmetry=False).atoms) for path in files)
    print(f"{len(files):,} entries, {atoms / len(files):,.0f} atoms on average")
    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "files.txt")
        listing.write_text("".join(f"{path}\n" for path in files))
        seconds, folders = {}, {jobs: Path(scratch, str(jobs)) for jobs in (1, 2)}
        for jobs, folder in folders.items():
            seconds[jobs], memory = run(listing, folder, jobs)
            rows = csv.DictReader((folder / "status.csv").read_text().splitlines())
            failures = [f"  {row['input']}: {row['message']}" for row in rows if row["status"] != "ok"]
            peaks = ", ".join(f"{peak:.0f}" for peak in memory)
            print(f"--jobs {jobs}: {seconds[jobs]:.1f} s, {len(failures)} failed, peak MB by quarter {peaks}")
            print(*failures, sep="\n", end="\n" * bool(failures), flush=True)
        names = sorted({path.name for folder in folders.values() for path in folder.iterdir()})
        same = filecmp.cmpfiles(*folders.values(), names, shallow=False)[0]
        print(f"two processes are {seconds[1] / seconds[2]:.2f} times as fast; {len(same)} of {len(names)} files equal")
        print(f"rerun with nothing to do: {run(listing, folders[2], 2)[0]:.1f} s")
    minutes = 2 * seconds[2] / atoms * PDB_ENTRIES * PDB_MEAN_ATOMS / PROJECTED_CORES / 60
    print(
        f"projection, not a measurement: {PDB_ENTRIES:,} entries of {PDB_MEAN_ATOMS:,} atoms "
        f"on {PROJECTED_CORES} cores in {minutes:.0f} min, if time follows atoms and cores"
    )


if __name__ == "__main__":
    main()
