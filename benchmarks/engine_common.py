"""The public tables that the engine's benchmarks share, found through $SOLVSITE_DATA."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd


def table_path(name: str) -> Path:
    if "SOLVSITE_DATA" not in os.environ:
        sys.exit("Set SOLVSITE_DATA to the folder that holds tables/.")
    return Path(os.environ["SOLVSITE_DATA"]) / "tables" / name


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(table_path(f"{name}.csv"))
    return table.drop(columns="class").to_numpy(float), np.unique(table["class"], return_inverse=True)[1]


def timed(function, *arguments, **options):
    """(result, CPU seconds)."""
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start
