"""`solvsite annotate`."""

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


def annotate(
    inputs: Inputs,
    map: Annotated[
        Path | None, Option("--map", metavar="FILE", help="A CCP4 map, or an MTZ file with map coefficients.")
    ] = None,
    map_labels: Annotated[
        str | None, Option(metavar="F,PHI", help="The MTZ columns to use, if not Refmac's or Phenix's.")
    ] = None,
    output: OutputFolder = None,
    formats: Formats = None,
    add_sites: Annotated[
        bool, Option("--add-sites", help="Add the likely missing waters to pdb and cif output.")
    ] = False,
    remove_bad: Annotated[
        bool, Option("--remove-bad", help="Leave the waters marked delete out of pdb and cif output.")
    ] = False,
    model: Model = "default",
    min_probability: MinProbability = None,
    no_symmetry: NoSymmetry = False,
    model_number: ModelNumber = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """List doubtful waters, worst first, and the missing ones."""
    from solvsite.workflows.annotate import annotate as workflow

    options = {
        "map": map,
        "map_labels": map_labels,
        "add_sites": add_sites,
        "remove_bad": remove_bad,
        "model": model,
        "min_probability": min_probability,
        "symmetry": not no_symmetry,
        "model_number": model_number,
    }
    run(workflow, options, inputs, output, formats, jobs, scheduler)
