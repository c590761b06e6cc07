"""`solvsite db`: find pairs, and build the training database."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from solvsite.cli.common import Jobs, Scheduler, progress_bar

db = typer.Typer(no_args_is_help=True, help="Find pairs, and build a training database from them.")
PROBLEMS_SHOWN = 5


@db.command()
def pairs(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of PDB or mmCIF files, at any depth.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PAIRS.csv", help="The list to write.  [default: print it]")
    ] = None,
    max_rmsd: Annotated[float, typer.Option(metavar="Å", min=0, help="The largest main-chain RMSD.")] = 1.2,
    max_resolution: Annotated[float, typer.Option(metavar="Å", min=0, help="The worst resolution.")] = 2.5,
    ligand_only: Annotated[
        bool, typer.Option("--ligand-only", help="Leave out pairs where nothing new is bound.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find unbound/bound pairs among your structures, and group them into families."""
    from solvsite.export.wording import counted, one_line
    from solvsite.workflows.find_pairs import find_pairs

    with progress_bar("Reading and pairing") as update:
        found = find_pairs(
            folder,
            output,
            max_rmsd=max_rmsd,
            max_resolution=max_resolution,
            ligand_only=ligand_only,
            jobs=jobs,
            scheduler=scheduler,
            progress=update,
        )
    for error in found.failed:
        print(one_line(f"Error: {error}"), file=sys.stderr)
    if output is None:
        sys.stdout.write(found.to_csv())
    print(
        f"{counted(len(found), 'pair')} among {counted(found.structures, 'structure')}, "
        f"{sum(map(bool, found.columns['ligands']))} with a ligand; families: {len(set(found.columns['family']))}",
        file=sys.stderr if output is None else sys.stdout,
    )
    if found.failed:
        raise typer.Exit(1)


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
