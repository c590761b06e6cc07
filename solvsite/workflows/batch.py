"""`predict` and `annotate` over many inputs, into one folder."""

import inspect
import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solvsite import __version__
from solvsite.errors import SolvsiteError
from solvsite.export import find_renderer
from solvsite.export.tables import to_csv
from solvsite.files import refuse_overwrite, write_atomically
from solvsite.model_file import BUNDLED, read_model_file
from solvsite.results import Result
from solvsite.workflows.inputs import Input, expand_inputs, input_stem, option_files, resolve_input
from solvsite.workflows.journal import Journal, Record, fingerprint
from solvsite.workflows.outputs import check_output_folder, distinct_names, write_outputs
from solvsite.workflows.parallel import is_disk_full, run_tasks

PathLike = str | os.PathLike[str]
Workflow = Callable[..., Result]
Progress = Callable[[int, int], None]

STATUS_NAME = "status.csv"
COMPANIONS = {"xtalview": ".waters", "chimerax": ".chimerax"}  # these formats write <stem><infix>.pdb


@dataclass(frozen=True, slots=True)
class Status:
    """How one input fared: a row of status.csv."""

    input: str
    ok: bool
    outputs: tuple[str, ...] = ()  # file names in the output folder
    waters: int | None = None
    sites: int | None = None
    message: str = ""  # the error, or the result's notes
    reused: bool = False  # whether an earlier run had done it


def predict_batch(
    inputs: Iterable[PathLike] | PathLike,
    output: PathLike,
    *,
    formats: Sequence[str] = ("csv",),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Status]:
    """Run `predict` with `options` on files, folders, PDB ids and lists of them, and write the results to `output`.

    Returns a status per input, in order, which `output/status.csv` also holds. A bad input does not raise. Entries
    that are up to date are skipped. `progress` is called with the number done and the total.
    """
    from solvsite.workflows.predict import predict

    return run_batch(predict, options, inputs, Path(output), formats, jobs, scheduler, progress)


def annotate_batch(
    inputs: Iterable[PathLike] | PathLike,
    output: PathLike,
    *,
    formats: Sequence[str] = ("csv",),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Status]:
    """`predict_batch`, for `annotate`."""
    from solvsite.workflows.annotate import annotate

    return run_batch(annotate, options, inputs, Path(output), formats, jobs, scheduler, progress)


class Job(NamedTuple):
    number: int
    source: Input
    name: str
    earlier: Record | None
    keep: list[Path]  # inputs that this entry's outputs could overwrite


def run_batch(
    workflow: Workflow,
    options: dict[str, Any],
    inputs: Iterable[PathLike] | PathLike,
    folder: Path,
    formats: Sequence[str],
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> list[Status]:
    texts = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    formats = sorted({formats} if isinstance(formats, str) else set(formats))
    for format in formats:
        find_renderer(format)
    options = check_options(workflow, options)
    sources = expand_inputs(texts, skip=folder)
    _check_folder(folder, formats, [Path(text) for text in texts])
    stems = [input_stem(source) for source in sources]
    names = distinct_names(stems, _reserved_names(stems, formats))

    # A status file from before would be wrong for as long as this run is unfinished.
    (folder / STATUS_NAME).unlink(missing_ok=True)
    _remove_partial_files(folder)
    journal = Journal(folder)
    at_risk = _names_in(
        folder, [path for path in [*sources, *option_files(options).values()] if isinstance(path, Path)]
    )
    work = [
        Job(number, absolute(source), name, journal.records.get(name), _named_like(name, at_risk, folder.absolute()))
        for number, (source, name) in enumerate(zip(sources, names, strict=True))
    ]
    task = partial(_run_entry, workflow, options, folder.absolute(), formats, _settings(workflow, options, formats))

    statuses: dict[int, Status] = {}
    with closing(run_tasks(task, work, jobs, scheduler)) as outcomes:
        for job, value, error in outcomes:
            source = str(sources[job.number])
            if error is not None and is_disk_full(error):
                raise error
            if error is None:
                record, reused = value
                journal.add(record)
                counts = record.waters, record.sites
                statuses[job.number] = Status(source, True, tuple(record.outputs), *counts, record.notes, reused)
            else:
                statuses[job.number] = Status(source, False, message=str(error).removeprefix(f"{job.source}: "))
            if progress is not None:
                progress(len(statuses), len(work))
    in_order = [statuses[number] for number in range(len(work))]
    _remove_partial_files(folder)
    journal.rewrite()
    write_atomically(folder / STATUS_NAME, _status_table(in_order).encode(errors="backslashreplace"))
    return in_order


def check_options(workflow: Workflow, options: dict[str, Any]) -> dict[str, Any]:
    """All of the workflow's options, with absolute paths. A bad file fails here, once, and not in every entry."""
    bound = inspect.signature(workflow).bind_partial(**options)
    bound.apply_defaults()
    options = dict(bound.arguments)
    for name, path in option_files(options).items():
        if name == "model":
            read_model_file(path)
        elif not path.is_file():
            raise SolvsiteError(f"{path}: no such file. Check --{name}.")
        options[name] = path.absolute()
    return options


def absolute(source: Input) -> Input:
    return source.absolute() if isinstance(source, Path) else source


def _run_entry(
    workflow: Workflow, options: dict[str, Any], folder: Path, formats: list[str], settings: str, job: Job
) -> tuple[Record, bool]:
    """The entry's record, and whether the earlier one still held."""
    path = resolve_input(job.source)
    # Hashed before it is read, so that a file which changes meanwhile is done again next time.
    made_from = fingerprint(settings + _installation(), [path]) if path.is_file() else ""
    with suppress(OSError):
        if job.earlier and made_from:
            outputs = [folder / name for name in job.earlier.outputs]
            if fingerprint(made_from, outputs) == job.earlier.fingerprint:
                return job.earlier, True
    result = workflow(path, **options)
    outputs = write_outputs(result, folder, formats, name=job.name, keep=job.keep)
    waters = int(result.is_water.sum())
    names, notes = [output.name for output in outputs], " ".join(result.notes)
    return Record(job.name, fingerprint(made_from, outputs), names, waters, len(result) - waters, notes), False


def _settings(workflow: Workflow, options: dict[str, Any], formats: list[str]) -> str:
    """A file counts by its name and content, so that moving a project's folder repeats no work."""
    values = {name: value.name if isinstance(value, Path) else value for name, value in options.items()}
    return fingerprint(repr((workflow.__name__, sorted(values.items()), formats)), option_files(options).values())


@cache
def _installation() -> str:
    """The version and bundled models of the process that does the work."""
    return fingerprint(__version__, sorted(BUNDLED.glob("*.npz")))


def _reserved_names(stems: list[str], formats: list[str]) -> list[str]:
    """Stems whose own files would take the place of status.csv or of another entry's companion file."""
    infixes = [COMPANIONS[format] for format in formats if format in COMPANIONS and "pdb" in formats]
    return [Path(STATUS_NAME).stem, *(stem.casefold() + infix for stem in stems for infix in infixes)]


def _check_folder(folder: Path, formats: list[str], given: list[Path]) -> None:
    check_output_folder(folder)
    refuse_overwrite(folder / STATUS_NAME, given)
    writes_models = not {"pdb", "cif", *COMPANIONS}.isdisjoint(formats)
    if writes_models and folder.is_dir() and any(path.is_dir() and path.samefile(folder) for path in given):
        raise SolvsiteError(f"{folder}: the next run would take these outputs for inputs. Pass another folder to -o.")


def _names_in(folder: Path, paths: Iterable[Path]) -> list[str]:
    """The sorted names of those files, and link targets, that lie directly in `folder`."""
    here = folder.resolve()
    places = (place for path in paths for place in (Path(os.path.realpath(path)), path.parent.resolve() / path.name))
    return sorted({place.name for place in places if place.parent == here}, key=str.casefold)


def _named_like(name: str, names: list[str], folder: Path) -> list[Path]:
    first, last = (bisect_left(names, name.casefold() + end, key=str.casefold) for end in ("", chr(0x10FFFF)))
    return [folder / other for other in names[first:last]]


def _remove_partial_files(folder: Path) -> None:
    """What a killed process was writing."""
    for path in folder.glob(".*.[0-9]*.partial"):
        path.unlink(missing_ok=True)


def _status_table(statuses: list[Status]) -> str:
    columns = {
        "input": [status.input for status in statuses],
        "status": ["ok" if status.ok else "failed" for status in statuses],
        "outputs": ["|".join(status.outputs) for status in statuses],
        "waters": [status.waters for status in statuses],
        "sites": [status.sites for status in statuses],
        "message": [status.message for status in statuses],
    }
    return to_csv({name: np.array(values, object) for name, values in columns.items()})
