"""`select` and `motif`: the feature-selection engine on any table or protein family."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    text = "text"
    json = "json"


FormatOption = Annotated[Format, Option("--format", help="What to print.")]
Seed = Annotated[int, Option(help="The same seed gives the same result, with any number of jobs.")]


def select(
    table: Annotated[Path, Argument(help="A CSV or TSV file with a header row.")],
    target: Annotated[str, Option(help="The column of classes.")],
    method: Annotated[
        str,
        Option(help="ga-knn, ep-knn, nonlinear, sum, wrapper, sffs, neat, mlp or intervals; knn and bayes keep all."),
    ] = "ga-knn",
    seed: Seed = 0,
    output_format: FormatOption = Format.text,
    output: Annotated[Path | None, Option("--output", "-o", help="Folder for the JSON report and the plots.")] = None,
    test: Annotated[Path | None, Option(help="Test on this table instead of held-out rows.")] = None,
    test_fraction: Annotated[float, Option(help="Share of rows held out for the test.")] = 0.25,
    group: Annotated[str | None, Option(help="Column whose equal values stay on one side of every split.")] = None,
    ignore: Annotated[list[str] | None, Option(help="A column to leave out. Repeat for more.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark, '.' or ',', where the table leaves doubt.")] = None,
    runs: Annotated[int, Option(help="Repeat the search, and report the run that tunes best.")] = 1,
    folds: Annotated[int | None, Option(help="Also cross-validate, selecting anew in each fold.")] = None,
    min_votes: Annotated[int | None, Option(help="kNN: also report the calls with at least this many votes.")] = None,
    population: Annotated[int | None, Option(help="Individuals per generation.")] = None,
    generations: Annotated[int | None, Option(help="Length of the search.")] = None,
    optimiser: Annotated[str | None, Option(help="ga or ep.")] = None,
    genes: Annotated[str | None, Option(help="real, integer (0 to 10) or binary.")] = None,
    crossover: Annotated[str | None, Option(help="one-point, xor, or, and.")] = None,
    tuning_fraction: Annotated[
        float | None, Option(help="Share of rows that score candidates; 0: leave-one-out.")
    ] = None,
    feature_cost: Annotated[float | None, Option(help="Raise it from 1 to keep fewer features.")] = None,
    balance_cost: Annotated[float | None, Option(help="Lower it from 10 to let large classes count for more.")] = None,
    max_k: Annotated[int | None, Option(help="kNN: the most neighbours.")] = None,
    max_features: Annotated[int | None, Option(help="sffs: the most features.")] = None,
    classifier: Annotated[str | None, Option(help="wrapper and sffs: bayes, 1nn, tree, logistic or svm.")] = None,
    cutting: Annotated[str | None, Option(help="intervals: equal width or probability.")] = None,
    jobs: Annotated[int, Option(help="Threads; -1 for every core.")] = -1,
) -> None:
    """Select the features that predict a column of any table."""
    from rich.console import Console
    from rich.progress import Progress

    from solvsite.workflows import select as workflow

    if output:
        workflow.check_output(output, [table, *([test] if test else [])])
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Selecting", total=1)
        result = workflow.select(
            table,
            target,
            method=method,
            classifier=classifier,
            test=test,
            test_fraction=test_fraction,
            group=group,
            ignore=ignore or (),
            decimal=decimal,
            runs=runs,
            n_folds=folds,
            min_votes=min_votes,
            seed=seed,
            progress=lambda share: bar.update(task, completed=share),
            population=population,
            generations=generations,
            optimiser=optimiser,
            genes=genes,
            crossover=crossover,
            tuning_fraction=tuning_fraction,
            feature_cost=feature_cost,
            balance_cost=balance_cost,
            max_k=max_k,
            max_features=max_features,
            cutting=cutting,
            jobs=jobs,
        )
    for note in result.report["notes"]:
        print(note, file=sys.stderr)
    print(result.to_json() if output_format is Format.json else result.summary())
    if output:
        print(f"Wrote {', '.join(path.name for path in result.write(output))} in {output}", file=sys.stderr)


def motif(
    fasta: Annotated[Path, Argument(help="Protein sequences of one family, aligned or not.")],
    cutting: Annotated[str, Option(help="Intervals of equal width or probability.")] = "width",
    min_conservation: Annotated[float, Option(help="Share of sequences that must have an anchor residue.")] = 0.9,
    max_anchors: Annotated[int, Option(help="The most residues in the pattern.")] = 8,
    test_fraction: Annotated[float, Option(help="Share of sequences held out for the test.")] = 0.3,
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0,
    output_format: FormatOption = Format.text,
) -> None:
    """Find a protein family's pattern, in PROSITE syntax."""
    from solvsite.workflows import motif as workflow

    result = workflow.motif(
        fasta,
        cutting=cutting,
        min_conservation=min_conservation,
        max_anchors=max_anchors,
        test_fraction=test_fraction,
        seed=seed,
    )
    print(json.dumps(result.to_dict(), indent=2) if output_format is Format.json else result.summary())
