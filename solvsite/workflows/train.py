"""`train --task conservation|site`: from a database to a calibrated, GA-weighted model."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from solvsite.classify.calibration import can_calibrate, fit_curve, fit_thresholds
from solvsite.classify.classifier import METHODS, Classifier
from solvsite.classify.database import read_pairs, read_settings
from solvsite.classify.fitting import Fit, Plan, Table, fit_classifier
from solvsite.classify.library import load_bundled
from solvsite.classify.model import VARIANTS, WaterModel
from solvsite.classify.report import report_classifier
from solvsite.classify.tasks import FEATURE_SETS, Question, read_questions
from solvsite.errors import SolvsiteError, blaming
from solvsite.evolve.settings import Settings
from solvsite.features import FIELD_TAGS
from solvsite.features.ligand import COMPLEX_FIELD, LIGAND_GEOMETRY, LIGAND_REACH
from solvsite.files import check_writable
from solvsite.model_file import write_model_file
from solvsite.probes.placement import bundled_placement
from solvsite.workflows.parallel import run_tasks

PROTOCOLS = ("family", "thesis")
THESIS_SAMPLE = {"conservation": 400, "site": 1000}  # rows per class
# Accuracy on a subsample is too noisy to tell good weights from better ones, so the smooth vote term leads.
SMOOTH_COST: dict[str, Any] = {
    "error_cost": 4.0,
    "vote_cost": 40.0,
    "balance_cost": 1.0,
    "feature_cost": 0.1,
    "mutation_rate": 0.004,
    "min_k": 41,
    "max_k": 61,
}
POCKET_TAGS = ("HBMAIN", "HBDEEP", "BUR8", "FSOLOX")  # what adds to the vote in a pocket
TEST_SHARE = 0.2


def train(
    database: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    task: str = "conservation",
    feature_set: str | None = None,
    protocol: str = "family",
    optimiser: str = "ga",
    classifier: str = "knn",
    runs: int = 5,
    population: int | None = None,
    generations: int | None = None,
    test_share: float = TEST_SHARE,
    seed: int = 0,
    plots: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Train a model's classifiers and report each one's figures on rows held out from it.

    The `dev` pairs are never used. Without any, `test_share` of the families are kept back for `evaluate`.
    The `thesis` protocol splits by water and uses the thesis's sample sizes, for reproduction only.
    """
    database, output = Path(database), Path(output)
    feature_set = feature_set or ("thesis" if task == "site" or protocol == "thesis" else "all")
    plan = _plan(task, feature_set, protocol, optimiser, classifier, runs, population, generations, seed)
    check_writable(output, [database])
    families = _training_families(database, test_share if plan.by_family else 0, seed)
    placement, notes = bundled_placement(), []
    field_is_current = read_settings(database)["field"] == placement.field.hash
    if feature_set == "all" and not field_is_current:
        notes.append("Another placement field made this database, so its field features are left out. Build it again.")
    finished = count(1)

    def mapper(function: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
        values = {}
        for (number, _), value, error in run_tasks(partial(_numbered, function), enumerate(items), jobs, scheduler):
            if error is not None:
                raise SolvsiteError(f"a training run failed: {error}")
            values[number] = value
            if progress is not None:
                progress(next(finished), runs * len(VARIANTS[task]))
        return (values[number] for number in sorted(values))

    classifiers, figures, trained_on, min_probability = {}, {}, set(), 0.0
    drawings: dict[str, Any] = {}
    for name, (table, tags) in read_questions(database, task, feature_set).items():
        table = table[np.isin(table.families, families) & (table.columns["split"] != "dev")]
        question = Question(table, tuple(tag for tag in tags if field_is_current or tag not in FIELD_TAGS))
        uses_field = bool(FIELD_TAGS & set(question.tags))
        with blaming(f"{database}, {name} classifier"):
            wanted = _calibration_rows(table, task, placement.trained_on if uses_field else ())
            # Prediction never asks the non-site classifier, so its size costs no time.
            own_plan = replace(plan, most_rows=4 * plan.most_rows) if name == "non-site" else plan
            fit = fit_classifier(*question, own_plan, wanted, mapper)
            tested = table[fit.tested]
            classifiers[name] = _calibrate(name, fit, tested, task, uses_field, notes)
        if name == "water":
            plan = replace(plan, k=fit.classifier.k)  # so that votes and --min-votes mean the same in every row
        figures[name] = report_classifier(classifiers[name], tested, fit.votes, seed)
        trained_on |= set(table.columns["unbound"].tolist())
        if name == "surface":
            # Accept as many probes as really lie on a water.
            probability = classifiers[name].probability("overall", fit.votes, {})
            min_probability = float(np.quantile(probability, 1 - tested.labels.mean()).round(3))
        if plots is not None:
            drawings |= _draw(name, fit, question.tags, tested)

    field = placement.field if any(FIELD_TAGS & one.needs for one in classifiers.values()) else None
    model = WaterModel(task, classifiers, feature_set, field, tuple(sorted(trained_on)), min_probability, asdict(plan))
    write_model_file(output, model.to_file(), [database])
    if plots is not None:
        from solvsite.classify.plots import save_plots

        save_plots(drawings, Path(plots))
    tested_on = "training families, each left out in turn" if plan.by_family else "other waters of the same proteins"
    return {"task": task, "tested_on": tested_on, "classifiers": figures, "notes": list(dict.fromkeys(notes))}


def _plan(
    task: str,
    feature_set: str,
    protocol: str,
    optimiser: str,
    classifier: str,
    runs: int,
    population: int | None,
    generations: int | None,
    seed: int,
) -> Plan:
    for option, value, choices in (
        ("task", task, tuple(VARIANTS)),
        ("set", feature_set, ("thesis",) if task == "site" else FEATURE_SETS),
        ("protocol", protocol, PROTOCOLS),
        ("classifier", classifier, METHODS),
    ):
        if value not in choices:
            raise SolvsiteError(f"--{option} is {value!r}, but here it must be {' or '.join(choices)}.")
    if runs < 1:
        raise SolvsiteError(f"--runs is {runs}, but it must be 1 or more.")
    ours, by_family = feature_set == "all", protocol == "family"
    try:
        settings = Settings(
            optimiser=optimiser,
            classifier=classifier,
            population_size=population or (100 if by_family else 200),
            generations=(100 if ours else 25 if by_family else 200) if generations is None else generations,
            seed=seed,
            **(SMOOTH_COST if by_family and classifier == "knn" else {}),
        )
    except ValueError as error:
        raise SolvsiteError(f"{error}.") from None
    sample = 2000 if by_family else THESIS_SAMPLE[task]
    return Plan(settings, runs, sample, 80_000 if ours else 30_000, by_family=by_family)


def _training_families(database: Path, test_share: float, seed: int) -> np.ndarray:
    if not 0 <= test_share < 1:
        raise SolvsiteError(f"--test-share is {test_share:g}, but it must be at least 0 and under 1.")
    pairs = read_pairs(database)
    done, dev = pairs["status"] == "done", pairs["split"] == "dev"
    families = np.setdiff1d(pairs["family"][done], pairs["family"][dev])
    if not len(families):
        raise SolvsiteError(f"{database}: it has no finished pairs outside the dev families. Add some to train on.")
    n_test = 0 if dev.any() else min(int(test_share * len(families)), max(len(families) - 2, 0))
    return np.random.default_rng(seed).permutation(families)[n_test:]


def _calibration_rows(table: Table, task: str, seen_by_field: tuple[str, ...]) -> np.ndarray:
    """Ligand pairs of families that the placement field never saw, as far as the database has them."""
    rows = np.ones(len(table.labels), bool)
    if task == "conservation":
        unseen = ~np.isin(table.families, table.families[np.isin(table.columns["unbound"], seen_by_field)])
        for wish in (table.columns["pair_kind"] == "ligand", unseen):
            if can_calibrate(table.labels[rows & wish]):
                rows &= wish
    if not can_calibrate(table.labels[rows]):
        raise SolvsiteError("it has too few rows of each class. Add pairs.")
    return rows


def _calibrate(name: str, fit: Fit, tested: Table, task: str, uses_field: bool, notes: list[str]) -> Classifier:
    truth, k = tested.labels, fit.classifier.k
    if not can_calibrate(truth):
        raise SolvsiteError("too few rows are left to calibrate on. Add pairs.")
    curves = {"overall": fit_curve(truth, fit.votes, k, {})}
    if task == "site":
        return replace(fit.classifier, curves=curves)
    if not (tested.columns["pair_kind"] == "ligand").all():
        notes.append("There are too few ligand pairs to calibrate on, so p_conserved will run high.")
    for curve, rows, tags in (
        ("pocket", tested.columns["pocket"], POCKET_TAGS if uses_field else ()),
        ("ligand", tested.columns["LIGD"] < LIGAND_REACH, (*LIGAND_GEOMETRY, *(COMPLEX_FIELD if uses_field else ()))),
    ):
        if can_calibrate(truth[rows]):
            curves[curve] = fit_curve(truth[rows], fit.votes[rows], k, tested[rows].columns, tags)
        else:
            thesis = load_bundled("thesis", task)
            assert isinstance(thesis, WaterModel)
            curves[curve] = thesis.classifiers[name].curves[curve]
            notes.append(f"There are too few waters near ligands, so the {curve} calibration is the thesis model's.")
    return replace(fit.classifier, curves=curves, min_votes=fit_thresholds(truth, fit.votes, k))


def _numbered(function: Callable[[Any], Any], item: tuple[int, Any]) -> Any:
    return function(item[1])


def _draw(name: str, fit: Fit, tags: tuple[str, ...], tested: Table) -> dict[str, Any]:
    from solvsite.classify.plots import plot_rejection
    from solvsite.evolve.plots import plot_convergence, plot_weights

    return {
        f"{name}-convergence": plot_convergence([run.history for run in fit.runs]),
        f"{name}-weights": plot_weights([run.weights for run in fit.runs], tags),
        f"{name}-reject": plot_rejection(tested.labels, fit.votes, fit.classifier.k),
    }
