"""`train --task placement`: from a folder of crystal structures to a placement model."""

import os
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from solvsite.errors import SolvsiteError
from solvsite.files import check_writable
from solvsite.model_file import write_model_file
from solvsite.probes.placement.examples import Example
from solvsite.structure import read_structure
from solvsite.workflows.collection import INDEX_NAME, Entry, families_of, read_collection
from solvsite.workflows.pair_list import find_list, read_pair_list

STEPS_PER_STRUCTURE, MOST_STEPS = 40, 40_000
HELD_OUT_SHARE = 0.08
LEAST_WATERS = 10


def train_placement(
    structures: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    steps: int | None = None,
    hold_out: str | os.PathLike[str] | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Train on a folder, leaving out its `dev` entries and benchmark homologs, and report what was used.

    Some families are kept back for calibration: those with a ligand pair in the pair list `hold_out`, so that
    conservation models can be calibrated on them too, or else a random few.
    """
    if find_spec("torch") is None:
        raise SolvsiteError("training placement needs PyTorch. Install solvsite with its extra: solvsite[train].")
    from solvsite.probes.placement.fitting import calibrate_placement, fit_placement

    listed = read_collection(structures)
    inputs = [entry.path for entry in listed] + [Path(structures) / INDEX_NAME]
    inputs += [] if hold_out is None else [find_list(hold_out)]
    check_writable(Path(output), inputs)
    examples = {}
    for entry in listed:
        if entry.split != "dev" and not entry.reserved:
            structure = read_structure(entry.path)
            if np.count_nonzero(structure.waters.occ > 0) >= LEAST_WATERS and structure.atoms.is_polymer.any():
                examples[entry] = Example.of(structure)
    held = _held_out_families(listed, list(examples), hold_out, seed)
    fitting = [entry for entry in examples if entry.family not in held]
    calibrating = [entry for entry in examples if entry.family in held]
    if not fitting or not calibrating:
        raise SolvsiteError(
            f"{structures}: it gives {len(fitting)} structures to train on and {len(calibrating)} to calibrate on. "
            f"Each needs {LEAST_WATERS} waters, and the two sets need different sequence families."
        )

    total, done = steps or min(STEPS_PER_STRUCTURE * len(fitting), MOST_STEPS), count(1)
    model = fit_placement(
        [examples[entry] for entry in fitting],
        families_of(fitting),
        total,
        seed,
        lambda _: progress(next(done), total) if progress else None,
    )
    model = calibrate_placement(model, [examples[entry] for entry in calibrating], families_of(calibrating))
    model = replace(model, trained_on=tuple(entry.name for entry in fitting))
    write_model_file(Path(output), model.to_file(), inputs)
    return {
        "structures": len(fitting),
        "families": len(set(families_of(fitting))),
        "calibration_structures": len(calibrating),
        "steps": total,
        "min_probability": model.min_probability,
    }


def _held_out_families(
    listed: list[Entry], usable: list[Entry], hold_out: str | os.PathLike[str] | None, seed: int
) -> set[str]:
    if hold_out is not None:
        pairs = [pair for pair in read_pair_list(find_list(hold_out)) if pair.ligands]
        names = {name.lower() for pair in pairs for name in (pair.unbound, pair.bound)}
        return {entry.family for entry in listed if entry.name.lower() in names}
    families = np.random.default_rng(seed).permutation(np.unique(families_of(usable)))
    return set(families[: max(round(HELD_OUT_SHARE * len(families)), 1)].tolist())
