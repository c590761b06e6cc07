"""`solvsite predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from solvsite.cli.common import (
    Formats,
    Inputs,
    Jobs,
    MinProbability,
    Model,
    ModelNumber,
    NoSymmetry,
    OutputFolder,
    Scheduler,
)
from solvsite.cli.running import run


def predict(
    inputs: Inputs,
    output: OutputFolder = None,
    formats: Formats = None,
    model: Model = "default",
    min_votes: Annotated[
        int | None, Option(metavar="M", help="Call a water unsure unless this many neighbours agree.")
    ] = None,
    min_probability: MinProbability = None,
    ignore_waters: Annotated[bool, Option("--ignore-waters", help="Place sites as if the file were dry.")] = False,
    no_sites: Annotated[bool, Option("--no-sites", help="Only call the file's own waters.")] = False,
    no_symmetry: NoSymmetry = False,
    model_number: ModelNumber = None,
    pocket: Annotated[
        str | None,
        Option(
            metavar="SELECTION",
            help="Keep to a binding site: residues (A:25,A:27-30), a ligand's code (478), or x,y,z,radius.",
        ),
    ] = None,
    ligand: Annotated[
        Path | None,
        Option(metavar="FILE", help="A pose (SDF, MOL2 or PDB) in the same frame: which waters does it displace?"),
    ] = None,
    receptor: Annotated[
        Path | None, Option(metavar="FILE", help="Write the input with only the waters worth keeping, for docking.")
    ] = None,
    explain: Annotated[
        str | None, Option(metavar="WATER", help="Show what led to one call: A:301, 301 or site:3.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Place missing waters, and call each conserved or displaced."""
    from solvsite.workflows.predict import predict as workflow

    options = {
        "model": model,
        "min_votes": min_votes,
        "min_probability": min_probability,
        "ignore_waters": ignore_waters,
        "sites": not no_sites,
        "symmetry": not no_symmetry,
        "model_number": model_number,
        "pocket": pocket,
        "ligand": ligand,
        "explain": explain,
    }
    run(workflow, options, inputs, output, formats, jobs, scheduler, receptor)
