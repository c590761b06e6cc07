"""`db build`: from a list of pairs to the training database."""

import hashlib
import os
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from solvsite.classify.database import Columns, PairRecord, count_points, open_for_writing, read_pairs
from solvsite.errors import SolvsiteError
from solvsite.export.tables import to_csv
from solvsite.files import refuse_overwrite, write_atomically
from solvsite.pairs import PairFit, fit_pair, label_points
from solvsite.structure import Structure, read_structure
from solvsite.workflows.inputs import Input, resolve_input
from solvsite.workflows.pair_list import ListedPair, StructureFolder, find_list, locate, read_pair_list
from solvsite.workflows.parallel import run_tasks
from solvsite.workflows.training_rows import row_settings, training_rows

MAX_RMSD = 2.5  # Å; the thesis's worst pair has 2.18
STATUS_COLUMNS = ("unbound", "unbound_chain", "bound", "bound_chain", "status", "reason")


@dataclass(frozen=True)
class BuildReport:
    path: Path
    status_path: Path  # a CSV with a row per pair
    pairs: Columns  # the `pairs` table
    points: dict[str, int]  # how many of each kind
    reused: int  # pairs that an earlier run had finished
    dropped: int  # pairs of an earlier run that the list no longer has

    @property
    def statuses(self) -> Counter[str]:
        return Counter(self.pairs["status"].tolist())


@dataclass(frozen=True)
class Task:
    pair: ListedPair
    sources: tuple[Input, Input]
    checksum: str  # of the files behind the stored rows, if there are any


def build_database(
    pairs: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    structures: str | os.PathLike[str] | None = None,
    seed: int = 0,
    max_rmsd: float = MAX_RMSD,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> BuildReport:
    """Label and measure the waters and probes of each pair in a CSV, or in the list `thesis` or `solvsite`.

    Structures come from the folder `structures`, or else are paths or PDB ids to download. A second run does only
    the pairs that are missing, failed, or whose files have changed. `progress(done, total)` counts pairs.
    """
    list_path, output = find_list(pairs), Path(output)
    status_path = output.with_name(f"{output.stem}.status.csv")
    listed = read_pair_list(list_path)
    folder = None if structures is None else StructureFolder(Path(structures))
    for path in (output, status_path):
        refuse_overwrite(path, [list_path])

    with open_for_writing(output, {"seed": seed, "max_rmsd": float(max_rmsd), **row_settings()}) as database:
        dropped = database.set_list({pair.request: (pair.unbound, pair.bound, pair.split) for pair in listed})
        tasks, reused = [], 0

        def fail(pair: ListedPair, checksum: str, error: Exception) -> None:
            nonlocal reused
            if checksum:  # a file that has gone since does not undo finished work
                reused += 1
            else:
                database.store(pair.request, PairRecord("failed", str(error)), {})

        for pair, checksum in zip(listed, database.column("checksum"), strict=True):
            try:
                unbound, bound = (
                    locate(name, folder, [list_path.parent, Path()]) for name in (pair.unbound, pair.bound)
                )
                tasks.append(Task(pair, (unbound, bound), checksum))
            except SolvsiteError as error:
                fail(pair, checksum, error)

        outcomes = run_tasks(partial(_build_pair, seed=seed, max_rmsd=max_rmsd), tasks, jobs, scheduler)
        for done, (task, value, problem) in enumerate(outcomes, len(listed) - len(tasks) + 1):
            if problem is not None:
                fail(task.pair, "", problem)
            elif value is None:
                reused += 1
            else:
                database.store(task.pair.request, *value)
            if progress is not None:
                progress(done, len(listed))
        sequences = [text.split() for text in database.column("sequences")]
        database.finish(_complete_families([pair.family for pair in listed], sequences, jobs))

    table = read_pairs(output)
    write_atomically(status_path, to_csv({name: table[name] for name in STATUS_COLUMNS}))
    return BuildReport(output, status_path, table, count_points(output), reused, dropped)


def _build_pair(task: Task, seed: int, max_rmsd: float) -> tuple[PairRecord, dict[str, Columns]] | None:
    """A pair's record and rows, or None if the stored ones still hold."""
    try:
        paths = [resolve_input(source) for source in task.sources]
        checksum = " ".join(map(_checksum, paths))
    except (SolvsiteError, OSError):
        if task.checksum:
            return None
        raise
    if checksum == task.checksum:
        return None
    unbound, bound = map(read_structure, paths)
    try:
        fit = _fit_listed(task.pair, unbound, bound, max_rmsd)
    except SolvsiteError as error:
        return PairRecord("skipped", str(error), checksum), {}
    record = PairRecord(
        "done",
        checksum=checksum,
        unbound_chain=" ".join(chain.unbound_chain for chain in fit.chains),
        bound_chain=" ".join(chain.bound_chain for chain in fit.chains),
        ligands=" ".join(fit.ligand_names),
        kind="ligand" if fit.ligand_names else "repeat",
        rmsd=round(fit.rmsd, 4),
        sequences=" ".join(dict.fromkeys(chain.sequence for chain in fit.chains)),
    )
    # From the pair itself, so that its rows depend neither on its place in the list nor on the worker.
    return record, training_rows(fit, zlib.crc32(f"{seed} {task.pair.request}".encode()))


def _fit_listed(pair: ListedPair, unbound: Structure, bound: Structure, max_rmsd: float) -> PairFit:
    """The fit, or an error that says why the pair is no use for training."""
    fit = fit_pair(unbound, bound, _chain(unbound, pair.unbound_chain), _chain(bound, pair.bound_chain), pair.ligands)
    if fit.rmsd > max_rmsd:
        raise SolvsiteError(f"the main-chain RMSD is {fit.rmsd:.2f} Å, over the --max-rmsd of {max_rmsd:g}.")
    fit = replace(fit, chains=tuple(chain for chain in fit.chains if chain.rmsd <= max_rmsd and len(chain.waters)))
    if not fit.chains:
        raise SolvsiteError(f"{pair.bound} has no waters on the chain, so every water would count as displaced.")
    if pair.ligands and not fit.ligand_names:
        raise SolvsiteError(f"{' '.join(pair.ligands)} does not touch the chain. Check the chains and ligands listed.")
    labels = label_points(fit, unbound.waters.xyz)
    if not (labels.labelled & labels.first_shell & (unbound.waters.occ > 0)).any():
        raise SolvsiteError(f"{pair.unbound} has no first-shell waters on the chain.")
    return fit


def _chain(structure: Structure, listed: str) -> str | None:
    return listed if listed or (structure.atoms.is_protein & (structure.atoms.chain == "")).any() else None


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


def _complete_families(given: list[str], sequences: list[list[str]], jobs: int | None) -> list[str]:
    """The list's own families. A pair without one takes that of a relative, or else a new one."""
    if all(given):
        return given
    from solvsite.pairs.families import group_families  # slow to import, and workers do not need it

    groups = group_families(sequences, jobs).tolist()
    names = {group: family for group, family in reversed(list(zip(groups, given, strict=True))) if family}
    taken = set(given)
    unused = (name for name in np.arange(2 * len(given)).astype(str).tolist() if name not in taken)
    for group, chains in zip(groups, sequences, strict=True):
        if chains and group not in names:
            names[group] = next(unused)
    return [family or names.get(group, "") for group, family in zip(groups, given, strict=True)]
