"""`solvsite features`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from solvsite.cli.common import ModelNumber, NoSymmetry
from solvsite.cli.table_output import check_formats, deliver

if TYPE_CHECKING:
    from solvsite.workflows.table_result import TableResult


def features(
    source: Annotated[str, Argument(metavar="INPUT", help="A PDB or mmCIF file, gzipped or not, or a PDB id.")],
    feature_set: Annotated[
        str, Option("--set", metavar="SET", help="thesis for its eight features, or all for ours too.")
    ] = "thesis",
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="Write DIR/<stem>.csv.")] = None,
    formats: Annotated[
        list[str] | None, Option("--format", "-f", metavar="F", help="csv or json.  [default: a summary]")
    ] = None,
    no_symmetry: NoSymmetry = False,
    model_number: ModelNumber = None,
) -> None:
    """Measure the environment of each water."""
    from solvsite.workflows.features import measure_features

    formats = check_formats(formats, ("csv", "json"), output)
    result = measure_features(source, feature_set, symmetry=not no_symmetry, model_number=model_number)
    deliver(result, formats, output, _summary)


def _summary(result: "TableResult") -> list[str]:
    import numpy as np

    from solvsite.export.summary import align_table
    from solvsite.export.wording import counted

    tags = result.details["features"]
    lines = [f"{result.name}: {counted(len(result), 'water')}, {len(tags)} features"]
    if len(result):
        lowest, median, highest = np.percentile([result.columns[tag] for tag in tags], [0, 50, 100], axis=1).tolist()
        table = align_table({"feature": tags, "lowest": lowest, "median": median, "highest": highest})
        lines += ["", *table, "", "--format csv lists every water."]
    return lines
