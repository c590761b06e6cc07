"""What `predict` and `annotate` do with one input or many: print or write, and report."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from solvsite.cli.common import progress_bar
from solvsite.errors import SolvsiteError

if TYPE_CHECKING:
    from solvsite.results import Result
    from solvsite.workflows.inputs import Input

FAILURES_SHOWN = 5


def run(
    workflow: Callable[..., "Result"],
    options: dict[str, Any],
    texts: list[str],
    folder: Path | None,
    formats: list[str] | None,
    jobs: int | None,
    scheduler: str | None,
    receptor: Path | None = None,
) -> None:
    from solvsite.export import find_renderer
    from solvsite.workflows.inputs import expand_inputs, is_single
    from solvsite.workflows.outputs import check_output_folder

    formats = list(dict.fromkeys(formats or []))
    for format in formats:
        find_renderer(format)
    if folder is not None:
        check_output_folder(folder)
        if receptor is None and (scheduler or not is_single(texts, skip=folder)):
            return _write_many(workflow, options, texts, folder, formats or ["csv"], jobs, scheduler)
    sources = expand_inputs(texts, skip=folder)
    if receptor is not None and (len(sources) > 1 or scheduler):
        raise SolvsiteError("--receptor writes one file, so it takes one input and no --scheduler.")
    if folder is None and (len(formats) > 1 or (formats and len(sources) > 1)):
        raise SolvsiteError("only one input in one --format can be printed. Pass -o DIR to write files.")
    if len(sources) > 1 or scheduler:
        return _print_many(workflow, options, sources, formats, jobs, scheduler)
    return _run_one(workflow, options, sources[0], folder, formats, receptor)


def _run_one(
    workflow: Callable[..., "Result"],
    options: dict[str, Any],
    source: "Input",
    folder: Path | None,
    formats: list[str],
    receptor: Path | None,
) -> None:
    from solvsite.files import refuse_overwrite
    from solvsite.workflows.inputs import option_files, resolve_input
    from solvsite.workflows.outputs import write_outputs

    keep = list(option_files(options).values())
    if receptor is not None:
        refuse_overwrite(receptor, keep)
    result = workflow(resolve_input(source), **options)
    text = _as_text(result, formats if folder is None else [])
    written = []
    if receptor is not None:
        from solvsite.workflows.receptor import write_receptor

        write_receptor(result, receptor)
        written.append(receptor)
    if folder is not None:
        written += write_outputs(result, folder, formats or ["csv"], keep=[*keep, *written])
    for note in result.notes:
        print(f"Note: {note}", file=sys.stderr)
    print(text, end="", flush=True)
    if written:
        print(f"Wrote {', '.join(map(str, written))}", file=sys.stderr)


def _as_text(result: "Result", formats: list[str]) -> str:
    from solvsite.export import render
    from solvsite.export.summary import summarise

    if not formats:
        return summarise(result) + "\n"
    (suffix, content), *others = render(result, formats[0]).items()
    if (formats[0], suffix) == ("pdb", ".cif"):
        print("Note: This is mmCIF, since the PDB format cannot hold the model's names or numbers.", file=sys.stderr)
    if others or isinstance(content, bytes):
        raise SolvsiteError(f"--format {formats[0]} makes files that cannot be printed. Pass -o DIR.")
    return content


def _describe(
    workflow: Callable[..., "Result"], options: dict[str, Any], formats: list[str], job: tuple[int, "Input"]
) -> tuple[str, tuple[str, ...]]:
    from solvsite.workflows.inputs import resolve_input

    result = workflow(resolve_input(job[1]), **options)
    return _as_text(result, formats), result.notes


def _print_many(
    workflow: Callable[..., "Result"],
    options: dict[str, Any],
    sources: list["Input"],
    formats: list[str],
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """A summary each, in the inputs' order."""
    from solvsite.workflows.batch import absolute, check_options
    from solvsite.workflows.parallel import run_tasks

    task = partial(_describe, workflow, check_options(workflow, options), formats)
    finished, printed, failed = {}, 0, False
    for outcome in run_tasks(task, enumerate(map(absolute, sources)), jobs, scheduler):
        finished[outcome.item[0]] = outcome
        while printed in finished:
            (_, path), value, error = finished.pop(printed)
            if error is None:
                text, notes = value
                for note in notes:
                    print(f"Note: {sources[printed]}: {note}", file=sys.stderr)
                print("\n" * (printed > 0) + text, end="", flush=True)
            else:
                failed = True
                print(f"Error: {sources[printed]}: {str(error).removeprefix(f'{path}: ')}", file=sys.stderr)
            printed += 1
    if failed:
        raise typer.Exit(1)


def _write_many(
    workflow: Callable[..., "Result"],
    options: dict[str, Any],
    texts: list[str],
    folder: Path,
    formats: list[str],
    jobs: int | None,
    scheduler: str | None,
) -> None:
    from solvsite.workflows.batch import STATUS_NAME, run_batch

    with progress_bar("Structures") as update:
        statuses = run_batch(workflow, options, texts, folder, formats, jobs, scheduler, update)
    failures = [status for status in statuses if not status.ok]
    for status in failures[:FAILURES_SHOWN]:
        print(f"Error: {status.input}: {status.message}", file=sys.stderr)
    reused = sum(status.reused for status in statuses)
    counts = {"done": len(statuses) - len(failures) - reused, "up to date": reused, "failed": len(failures)}
    tally = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    print(f"{tally}. See {folder / STATUS_NAME}", file=sys.stderr)
    if failures:
        raise typer.Exit(1)
