"""`solvsite train` and `solvsite evaluate`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from solvsite.cli.common import Jobs, MinProbability, NoSymmetry, Scheduler, progress_bar
from solvsite.errors import SolvsiteError

Seed = Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same result.")]
Plots = Annotated[Path | None, Option(metavar="DIR", help="Write plots into this folder.")]
Format = Annotated[str, Option("--format", "-f", metavar="F", help="text or json.")]
WEIGHTS_SHOWN = 8


def train(
    data: Annotated[
        Path, Argument(metavar="DATABASE|STRUCTURES", help="A database from `db build`; for placement, a folder.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    task: Annotated[str, Option(metavar="NAME", help="conservation, site or placement.")] = "conservation",
    feature_set: Annotated[
        str | None, Option("--set", metavar="NAME", help="Features: all, or thesis.  [default: all, for conservation]")
    ] = None,
    protocol: Annotated[
        str, Option(metavar="NAME", help="family, or thesis: split by water with the thesis's sizes, to reproduce it.")
    ] = "family",
    optimiser: Annotated[str, Option(metavar="NAME", help="ga or ep.")] = "ga",
    classifier: Annotated[str, Option(metavar="NAME", help="knn, or a Bayes discriminant: nonlinear or sum.")] = "knn",
    runs: Annotated[int, Option(metavar="N", min=1, help="Independent runs for each classifier.")] = 5,
    population: Annotated[int | None, Option(metavar="N", min=2, help="Individuals in each run.")] = None,
    generations: Annotated[int | None, Option(metavar="N", min=0, help="Generations in each run.")] = None,
    test_share: Annotated[
        float, Option(metavar="P", help="Share of families kept for `evaluate`, if the database has no dev split.")
    ] = 0.2,
    steps: Annotated[
        int | None, Option(metavar="N", min=2, help="Placement: training steps.  [default: 40 a structure, to 40,000]")
    ] = None,
    hold_out: Annotated[
        str | None, Option(metavar="PAIRS", help="Placement: calibrate on the families of this list's ligand pairs.")
    ] = None,
    seed: Seed = 0,
    plots: Plots = None,
    format: Format = "text",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Train a conservation, site or placement model."""
    _check_format(format)
    if data.exists() and data.is_dir() != (task == "placement"):
        raise SolvsiteError(f"{data}: --task placement takes a folder of structures, and the other tasks a database.")
    if plots is not None and task == "placement":
        raise SolvsiteError("placement training draws no plots. Pass --plots to `solvsite evaluate`.")
    with progress_bar("Training") as update:
        if task == "placement":
            from solvsite.workflows.train_placement import train_placement

            report = train_placement(data, output, steps=steps, hold_out=hold_out, seed=seed, progress=update)
        else:
            from solvsite.workflows.train import train as workflow

            report = workflow(
                data,
                output,
                task=task,
                feature_set=feature_set,
                protocol=protocol,
                optimiser=optimiser,
                classifier=classifier,
                runs=runs,
                population=population,
                generations=generations,
                test_share=test_share,
                seed=seed,
                plots=plots,
                jobs=jobs,
                scheduler=scheduler,
                progress=update,
            )
    _show(report, format)
    print(f"Wrote {output}", file=sys.stderr)


def evaluate(
    model: Annotated[str, Argument(metavar="MODEL", help="default, thesis, or a file that `solvsite train` wrote.")],
    data: Annotated[
        Path, Argument(metavar="DATABASE|STRUCTURES", help="A database tests the calls; structures test placement.")
    ],
    task: Annotated[str | None, Option(metavar="NAME", help="For thesis on a database: conservation or site.")] = None,
    min_probability: MinProbability = None,
    no_symmetry: NoSymmetry = False,
    seed: Seed = 0,
    plots: Plots = None,
    format: Format = "text",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Test a model on families that it was not trained on."""
    from solvsite.workflows.evaluate import evaluate as workflow

    _check_format(format)
    with progress_bar("Structures") as update:
        report = workflow(
            model,
            data,
            task=task,
            min_probability=min_probability,
            symmetry=not no_symmetry,
            seed=seed,
            plots=plots,
            jobs=jobs,
            scheduler=scheduler,
            progress=update,
        )
    _show(report, format)


def _check_format(format: str) -> None:
    if format not in ("text", "json"):
        raise SolvsiteError(f"--format is {format!r}, but here it must be text or json.")


def _show(report: dict[str, Any], format: str) -> None:
    for note in report.get("notes", ()):
        print(f"Note: {note}", file=sys.stderr)
    if format == "json":
        print(json.dumps(json.loads(json.dumps(report), parse_constant=lambda _: None), indent=2))
    elif "classifiers" in report:
        print(f"Tested on {report['tested_on']}; brackets hold 95% of resampled families.")
        for name, figures in report["classifiers"].items():
            print("\n".join(_classifier_lines(name, figures)))
    elif "overall" in report:
        print("\n".join(_placement_lines(report)))
    else:
        print(", ".join(f"{name.replace('_', ' ')}: {value:,}" for name, value in report.items()))


def _classifier_lines(name: str, figures: dict[str, Any]) -> list[str]:
    weights = [f"{tag} {weight:.2f}" for tag, weight in figures["weights"].items()]
    more = f" and {len(weights) - WEIGHTS_SHOWN} more" if len(weights) > WEIGHTS_SHOWN else ""
    lines = [
        "\n{name}: {rows:,} rows of {families} families, k = {k}",
        "  weights            " + ", ".join(weights[:WEIGHTS_SHOWN]) + more,
        "  AUC                {auc:.3f} [{auc_interval[0]:.3f}, {auc_interval[1]:.3f}]",
        "  balanced accuracy  {balanced_accuracy:.3f} [{balanced_accuracy_interval[0]:.3f}, "
        "{balanced_accuracy_interval[1]:.3f}]; {bootstrap_balanced_accuracy[mean]:.3f} ± "
        "{bootstrap_balanced_accuracy[deviation]:.3f} over 100 bootstrap sets of 500",
        "  calibration error  {calibration_error:.3f}",
    ]
    if "conserved_share" in figures:
        lines += [
            "  conserved calls    {conserved_precision:.1%} right, on {conserved_share:.1%} of rows",
            "  displaced calls    {displaced_precision:.1%} right, on {displaced_share:.1%} of rows",
        ]
    if figures.get("pocket_rows"):
        lines.append(
            "  pocket waters      {pocket_rows}: AUC {pocket_auc:.3f}, calibration error "
            "{pocket_calibration_error:.3f}; given the ligand, {ligand_auc:.3f} and {ligand_calibration_error:.3f}"
        )
    return [line.format(name=name, **figures) for line in lines]


def _placement_lines(report: dict[str, Any]) -> list[str]:
    lines = [
        "Tested on {tested_on}: {waters:,} waters, and {sites:,} sites with p_site of at least {min_probability:g}.",
        "Calibration error {calibration_error:.3f} over all sites, and {calibration_error_of_listed:.3f} over those.",
        "\n               within  precision  recall     F1  95% of resampled families",
    ]
    row = "{0:<13} {1:>5} Å {precision:>10.3f} {recall:>7.3f} {f1:>6.3f}  [{f1_interval[0]:.3f}, {f1_interval[1]:.3f}]"
    return [line.format(**report) for line in lines] + [
        row.format(region.replace("_", " "), cutoff, **figures)
        for region in ("overall", "near_ligands")
        for cutoff, figures in report[region].items()
    ]
