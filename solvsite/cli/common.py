"""Options and a progress bar that several commands share."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

LOG_SECONDS = 10

Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT", help="PDB or mmCIF files (gzipped or not), folders, PDB ids, or lists of ids."),
]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", metavar="N", min=1, help="Processes to use.  [default: one per core]")
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
OutputFolder = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write DIR/<stem>.<extension> for each input.")
]
Formats = Annotated[
    list[str] | None,
    typer.Option(
        "--format",
        "-f",
        metavar="F",
        help="csv, json, pdb, cif, xtalview, coot, pymol, chimerax or html; repeat it for several.  "
        "[default: csv with -o, else a summary]",
    ),
]
Model = Annotated[
    str, typer.Option("--model", metavar="NAME|FILE", help="default, thesis, or a file that `solvsite train` wrote.")
]
MinProbability = Annotated[
    float | None,
    typer.Option("--min-probability", metavar="P", help="List sites with at least this p_site; 0 lists them all."),
]
NoSymmetry = Annotated[bool, typer.Option("--no-symmetry", help="Ignore the crystal's symmetry mates.")]
ModelNumber = Annotated[
    int | None, typer.Option("--model-number", metavar="N", help="Which model of a file with several, from 1.")
]


@contextmanager
def progress_bar(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Yield `update(done=None, total=None)`, which without arguments counts one more step.

    The bar is on standard error. In a log file it is a line every `LOG_SECONDS`.
    """
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    progress = Progress(*columns, console=console, redirect_stdout=False, transient=True)
    task_id = progress.add_task(description, total=total)
    task, logged = progress.tasks[0], time.monotonic()

    def update(done: int | None = None, total: int | None = None) -> None:
        nonlocal logged
        progress.update(task_id, completed=task.completed + 1 if done is None else done, total=total)
        if not console.is_terminal and time.monotonic() > logged + LOG_SECONDS:
            logged = time.monotonic()
            print(f"{description}: {task.completed:.0f}/{task.total or '?'}", file=sys.stderr, flush=True)

    with progress if console.is_terminal else nullcontext():
        yield update
