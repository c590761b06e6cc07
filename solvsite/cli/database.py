"""`solvsite db`: find pairs, and build the training database."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from solvsite.cli.common import Jobs, Scheduler, progress_bar

db = typer.Typer(no_args_is_help=True, help="Find unbound/bound pairs, and build a training database from them.")
PROBLEMS_SHOWN = 5


@db.command()
def build(
    pairs: Annotated[
        str, typer.Argument(metavar="PAIRS", help="A CSV with unbound and bound columns, or thesis, or solvsite.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DATABASE", help="The SQLite file to write.")],
    structures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Take structures from this folder.  [default: download them]")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seed for the random probes.")] = 0,
    max_rmsd: Annotated[float, typer.Option(metavar="Å", min=0, help="Skip chains that differ by more.")] = 2.5,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Label and measure the waters and probes of each pair. Run it again to go on after a stop."""
    from solvsite.export.wording import counted, one_line
    from solvsite.workflows.database import build_database

    with progress_bar("Pairs") as update:
        report = build_database(
            pairs,
            output,
            structures=structures,
            seed=seed,
            max_rmsd=max_rmsd,
            jobs=jobs,
            scheduler=scheduler,
            progress=update,
        )
    table, statuses = report.pairs, report.statuses
    done = table["status"] == "done"
    for row in (~done).nonzero()[0][:PROBLEMS_SHOWN]:
        problem = f"{table['unbound'][row]}/{table['bound'][row]} {table['status'][row]}: {table['reason'][row]}"
        print(one_line(problem), file=sys.stderr)
    print(
        f"{output}: {counted(statuses['done'], 'pair')}, {(table['kind'] == 'ligand').sum()} with a ligand; "
        f"families: {len(set(table['family'][done]))}"
    )
    if report.points:
        print("Points: " + ", ".join(f"{count:,} {kind}" for kind, count in report.points.items()))
    if report.reused or report.dropped:
        print(f"Of the earlier run's pairs, {report.reused} were kept and {report.dropped} are no longer listed.")
    if not done.all():
        print(f"{statuses['skipped']} skipped and {statuses['failed']} failed; {report.status_path} says why.")
    if statuses["failed"] or not done.any():
        raise typer.Exit(1)
