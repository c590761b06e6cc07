"""How well sites placed on the dried structures match their deposited waters."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from solvsite.classify.library import BUNDLED_FILES, choose_models
from solvsite.classify.scores import Reliability, family_interval, reliability
from solvsite.errors import SolvsiteError
from solvsite.features import Setting
from solvsite.pairs.ligands import find_ligands
from solvsite.structure import Crystal, read_structure
from solvsite.structure.symmetry import find_neighbours, has_neighbour
from solvsite.workflows.collection import families_of, read_collection
from solvsite.workflows.parallel import run_tasks
from solvsite.workflows.sites import find_sites

CUTOFFS = (0.5, 1.0, 1.5)  # Å
REGIONS = ("overall", "near_ligands")
NEAR_LIGAND = 4.0


def evaluate_sites(
    model: str | os.PathLike[str],
    structures: str | os.PathLike[str],
    min_probability: float | None,
    symmetry: bool,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    progress: Callable[[int, int], None] | None,
) -> tuple[dict[str, Any], Reliability]:
    finder, listed = choose_models(model).sites, read_collection(structures)
    entries = [entry for entry in listed if entry.split == "dev"] or listed
    least = finder.min_probability if min_probability is None else min_probability
    task = partial(_compare, model if model in BUNDLED_FILES else Path(model).absolute(), least, symmetry)
    outcomes, notes = {}, []
    for done, (path, value, error) in enumerate(
        run_tasks(task, [e.path.absolute() for e in entries], jobs, scheduler), 1
    ):
        if error is not None:
            notes.append(f"Left out: {error}")
        elif value is not None:
            outcomes[path] = value
        if progress is not None:
            progress(done, len(entries))
    entries = [entry for entry in entries if entry.path.absolute() in outcomes]
    if not entries:
        raise SolvsiteError(f"{structures}: it has no structure with waters to compare with. {' '.join(notes[:1])}")
    if seen := sum(entry.name in finder.trained_on for entry in entries):
        notes.append(f"The model was trained on {seen} of these structures, so the figures are too good.")

    counts, probability, is_water = zip(*(outcomes[entry.path.absolute()] for entry in entries), strict=True)
    tally, families = np.array(counts), families_of(entries)
    every_p, every_truth = np.concatenate(probability), np.concatenate(is_water)
    bins, listed_rows = reliability(every_truth, every_p), every_p >= least
    kind = "dev structures" if entries[0].split == "dev" else "structures"
    figures = {
        "task": "placement",
        "tested_on": f"{len(entries)} {kind} of {len(set(families))} families",
        "min_probability": least,
        "waters": int(tally[:, 0, 0, 3].sum()),
        "sites": int(tally[:, 0, 0, 1].sum()),
        "calibration_error": bins.error,
        "calibration_error_of_listed": reliability(every_truth[listed_rows], every_p[listed_rows]).error,
        "notes": sorted(notes),
    }
    for number, region in enumerate(REGIONS):
        figures[region] = {
            f"{cutoff:g}": _figures(tally[:, number, column], families, seed) for column, cutoff in enumerate(CUTOFFS)
        }
    return figures, bins


def match_one_to_one(waters: np.ndarray, sites: np.ndarray, cutoff: float, crystal: Crystal | None) -> np.ndarray:
    """(matches, 2) rows of a water and a site or its symmetry copy, the closest pairs taken first."""
    pairs = find_neighbours(waters, sites, cutoff, crystal)[0]
    order = np.argsort(pairs.distance, kind="stable")
    site_of: dict[int, int] = {}
    taken = set()
    for water, site in zip(pairs.point[order].tolist(), pairs.index[order].tolist(), strict=True):
        if water not in site_of and site not in taken:
            site_of[water] = site
            taken.add(site)
    return np.array(list(site_of.items()), int).reshape(-1, 2)


def _compare(model: str | Path, least: float, symmetry: bool, path: Path) -> tuple[np.ndarray, ...] | None:
    """(regions, cut-offs, 4) counts of matched sites, sites, matched waters and waters; and every site's outcome."""
    structure = read_structure(path)
    waters, crystal = structure.waters.xyz[structure.waters.occ > 0], structure.crystal
    if not len(waters):
        return None

    dry = read_structure(structure.without_waters(), symmetry=symmetry)
    every_site, probability = find_sites(choose_models(model).sites, Setting(dry), 0.0)
    sites = every_site[probability >= least]
    ligands = np.concatenate([np.empty((0, 3)), *(ligand.xyz for ligand in find_ligands(structure.atoms))])
    near = has_neighbour(sites, ligands, NEAR_LIGAND, crystal), has_neighbour(waters, ligands, NEAR_LIGAND, crystal)
    matches = [match_one_to_one(waters, sites, cutoff, crystal) for cutoff in CUTOFFS]
    counts = [
        [[site[found[:, 1]].sum(), site.sum(), water[found[:, 0]].sum(), water.sum()] for found in matches]
        for site, water in ((np.ones(len(sites), bool), np.ones(len(waters), bool)), near)
    ]
    return np.array(counts), probability, has_neighbour(every_site, waters, 1.0, crystal)


def _figures(counts: np.ndarray, families: np.ndarray, seed: int) -> dict[str, Any]:
    def rates(rows: np.ndarray) -> tuple[float, float, float]:
        right_sites, sites, found_waters, waters = counts[rows].sum(axis=0).tolist()
        precision, recall = right_sites / sites if sites else 0.0, found_waters / waters if waters else np.nan
        return precision, recall, 2 * precision * recall / (precision + recall or 1)

    figures: dict[str, Any] = dict(zip(("precision", "recall", "f1"), rates(np.arange(len(counts))), strict=True))
    return figures | {"f1_interval": family_interval(lambda rows: rates(rows)[2], families, seed)}
