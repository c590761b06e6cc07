"""`solvsite fetch`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


def fetch(
    ids: Annotated[list[str], Argument(metavar="ID", help="PDB ids (1hpv, pdb_00001hpv), or files that list them.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="Download to here.  [default: $SOLVSITE_CACHE, or your cache]"),
    ] = None,
    mirror: Annotated[
        str | None, Option(metavar="URL", help="Download from here.  [default: $SOLVSITE_MIRROR, or the wwPDB]")
    ] = None,
    jobs: Annotated[int, Option("--jobs", "-j", metavar="N", min=1, help="Downloads at a time.")] = 4,
) -> None:
    """Download PDB entries as gzipped mmCIF, and print their paths."""
    from solvsite.workflows.inputs import fetch_all

    failed = False
    for result in fetch_all(ids, mirror=mirror, cache=output, jobs=jobs):
        if isinstance(result, Path):
            print(result, flush=True)
        else:
            failed = True
            print(f"Error: {result}", file=sys.stderr)
    if failed:
        raise Exit(1)
