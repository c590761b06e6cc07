"""What the placement and conservation benchmarks share: the data folder, its scorer, and timing."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import solvsite
from solvsite.blas import one_blas_thread

DATA = Path(os.environ["SOLVSITE_DATA"])


def entry(name):
    return next((DATA / "structures").glob(f"{name}.*"))


def score(benchmark, paths, *options):
    """Run the command line, and score its output with the benchmark's own script."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "solvsite", "predict", *paths, "-o", out, "--format", "csv", *options]
        subprocess.run(command, check=True, capture_output=True)
        return json.loads(subprocess.check_output([sys.executable, DATA / "bin" / "score.py", benchmark, out]))


def milliseconds_each(paths, **options):
    """Mean wall time of `predict` on one core, reading included, once the models are loaded."""
    with one_blas_thread():
        solvsite.predict(paths[0], **options)
        start = time.perf_counter()
        for path in paths:
            solvsite.predict(path, **options)
        return 1000 * (time.perf_counter() - start) / len(paths)


def run_parts(parts):
    """Run the parts named on the command line, or all."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
