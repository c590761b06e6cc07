"""`evaluate`: a model's figures on a database of pairs, or on a folder of structures."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from solvsite.classify.database import read_settings
from solvsite.classify.library import BUNDLED_FILES, load_bundled, load_model
from solvsite.classify.model import WaterModel
from solvsite.classify.plots import plot_rejection, plot_reliability, save_plots
from solvsite.classify.report import report_classifier
from solvsite.classify.scores import reliability
from solvsite.classify.tasks import read_questions
from solvsite.errors import SolvsiteError
from solvsite.workflows.evaluate_sites import evaluate_sites

SQLITE_SUFFIXES = (".sqlite", ".sqlite3", ".db")


def evaluate(
    model: str | os.PathLike[str],
    data: str | os.PathLike[str],
    *,
    task: str | None = None,
    min_probability: float | None = None,
    symmetry: bool = True,
    seed: int = 0,
    plots: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Test `default`, `thesis` or a model file on the `dev` part of `data`, or else on all that it has not seen.

    A database tests classifiers; for `thesis`, `task` picks conservation or site. Structures test site finding.
    """
    is_bundled = isinstance(model, str) and model in BUNDLED_FILES
    loaded = None if is_bundled else load_model(Path(model))
    if _is_database(Path(data)):
        task = task or (loaded.task if loaded else "conservation")
        if is_bundled and task in BUNDLED_FILES[str(model)]:
            loaded = load_bundled(str(model), task)
        if not isinstance(loaded, WaterModel) or loaded.task != task:
            raise SolvsiteError(
                f"{model}: it has no {task} classifiers to test on a database. Placement needs structures."
            )
        figures, drawings = _evaluate_classifiers(loaded, Path(data), seed)
    elif loaded is not None and loaded.task == "conservation":
        raise SolvsiteError(
            f"{data}: this is not a database, which a conservation model needs. Run `solvsite db build`."
        )
    else:
        figures, bins = evaluate_sites(model, data, min_probability, symmetry, seed, jobs, scheduler, progress)
        drawings = {"sites-reliability": partial(plot_reliability, bins)}
    if plots is not None:
        save_plots({name: draw() for name, draw in drawings.items()}, Path(plots))
    return figures


def _is_database(path: Path) -> bool:
    if path.suffix.lower() in SQLITE_SUFFIXES:
        return True
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(6) == b"SQLite"


def _evaluate_classifiers(model: WaterModel, database: Path, seed: int) -> tuple[dict[str, Any], dict[str, Any]]:
    if model.field and read_settings(database)["field"] != model.field.hash:
        raise SolvsiteError(
            f"{database}: its features are from another placement field than the model's. Build it again."
        )
    figures: dict[str, Any] = {}
    drawings: dict[str, Any] = {}
    notes = []
    for name, (table, _) in read_questions(database, model.task, model.feature_set).items():
        seen = np.isin(table.families, table.families[np.isin(table.columns["unbound"], model.trained_on)])
        if seen.all():
            rows, tested_on = seen, "the training families"
            notes.append("The model was trained on every family here, so these figures are too good.")
        elif (rows := ~seen & (table.columns["split"] == "dev")).any():
            tested_on = "the dev families"
        else:
            rows, tested_on = ~seen, "the families that it was not trained on"
        ligand_pairs = rows & (table.columns["pair_kind"] == "ligand")
        if model.task == "conservation" and ligand_pairs.any():
            rows, tested_on = ligand_pairs, f"ligand pairs of {tested_on}"
        if not rows.any():
            continue
        classifier, test = model.classifiers[name], table[rows]
        votes = classifier.votes(test.columns)
        figures[name] = report_classifier(classifier, test, votes, seed)
        bins = reliability(test.labels, classifier.probability("overall", votes, test.columns))
        drawings[f"{name}-reject"] = partial(plot_rejection, test.labels, votes, classifier.k)
        drawings[f"{name}-reliability"] = partial(plot_reliability, bins)
    return {"task": model.task, "tested_on": tested_on, "classifiers": figures, "notes": notes[:1]}, drawings
