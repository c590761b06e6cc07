"""`solvsite select`: choose features from a table, and test the choice on rows that selection never saw."""

import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import has_fit_parameter

from solvsite.errors import SolvsiteError
from solvsite.evolve.base import draw_seed
from solvsite.evolve.elimination import MeanSubstitution, NEATClassifier, make_mlp
from solvsite.evolve.estimators import EvolvedBayes, EvolvedKNN, HistogramBayes, PlainKNN, Voting
from solvsite.evolve.intervals import IntervalSVM
from solvsite.evolve.measures import RejectCurve, bootstrap, measure, reject_curve, summarise_weights
from solvsite.evolve.protocols import folds, hold_out
from solvsite.evolve.settings import check_choice, check_number
from solvsite.evolve.wrappers import SFFS, GeneticSelector
from solvsite.files import atomic_path, refuse_overwrite, write_atomically
from solvsite.workflows.engine_errors import options_named
from solvsite.workflows.labelled import Labelled, read_labelled

METHODS: dict[str, Callable[[], Any]] = {
    "ga-knn": EvolvedKNN,
    "ep-knn": lambda: EvolvedKNN(optimiser="ep"),
    "nonlinear": lambda: EvolvedBayes("nonlinear"),
    "sum": lambda: EvolvedBayes("sum"),
    "wrapper": GeneticSelector,
    "sffs": SFFS,
    "neat": lambda: MeanSubstitution(NEATClassifier()),
    "mlp": lambda: MeanSubstitution(make_mlp()),
    "intervals": IntervalSVM,
    "knn": PlainKNN,
    "bayes": HistogramBayes,
}
CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "bayes": HistogramBayes,
    "1nn": lambda: PlainKNN(1),
    "tree": DecisionTreeClassifier,
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "svm": lambda: make_pipeline(StandardScaler(), SVC()),
}
# Option -> the estimators' parameter.
PARAMETERS = {
    "population": "population_size",
    "jobs": "n_jobs",
    **{name: name for name in ("generations", "optimiser", "genes", "crossover", "cutting", "max_k", "max_features")},
    **{name: name for name in ("tuning_fraction", "feature_cost", "balance_cost")},
}


@dataclass
class Selection:
    report: dict[str, Any]  # what `--format json` prints
    model: Any  # the fitted estimator of the run with the lowest tuning cost
    runs: list[Any]
    columns: list[str]  # the model's inputs; a text column gives one per category
    inputs: list[Path]
    curve: RejectCurve | None = field(default=None, repr=False)

    @property
    def features(self) -> list[str]:
        return self.report["features"]

    @property
    def test_accuracy(self) -> float:
        return self.report["test_accuracy"]

    def to_json(self) -> str:
        return json.dumps(self.report, indent=2, allow_nan=False)

    def summary(self) -> str:
        report = self.report
        low, high = report["test_interval"]
        k = f", k = {report['k']}" if report["k"] else ""
        lines = [f"{report['method']} kept {len(self.features)} of {report['n_features']} features{k}"]
        width = max(map(len, report["weights"]))
        for name, weight in sorted(report["weights"].items(), key=lambda entry: -entry[1]):
            line = f"  {name:<{width}}  {weight:.3f}"
            if "runs" in report:
                line += f"  kept in {report['runs']['share_kept'][name]:.0%} of runs"
            if "intervals" in report:
                line += "  " + ", ".join(f"{start:.4g} to {end:.4g}" for start, end in report["intervals"][name])
            lines.append(line)
        lines += [
            f"Accuracy on {report['n_test']} unseen rows: {self.test_accuracy:.1%} "
            f"(95% interval {low:.1%} to {high:.1%})",
            f"  mean class accuracy {report['mean_class_accuracy']:.1%}, Matthews coefficient {report['matthews']:.2f}",
            f"  plain kNN on all features: {report['baseline_accuracy']:.1%}",
        ]
        if (reject := report.get("reject")) is not None:
            accuracy = "" if reject["accuracy"] is None else f", {reject['accuracy']:.1%} of them right"
            lines.append(
                f"  with at least {reject['min_votes']} votes: {reject['share_decided']:.1%} decided{accuracy}"
            )
        if (validation := report.get("cross_validation")) is not None:
            lines.append(
                f"Selecting anew in each of {validation['folds']} folds: {validation['accuracy']:.1%} "
                f"with {validation['mean_features']:.1f} features"
            )
        return "\n".join(lines)

    def write(self, folder: Path) -> list[Path]:
        """Write the report and the plots that suit the method, named after the table."""
        from solvsite.evolve import plots

        figures = {"weights": plots.plot_weights([run.weights_ for run in self.runs], self.columns)}
        if hasattr(self.model, "history_"):
            figures["convergence"] = plots.plot_convergence([run.history_ for run in self.runs])
        if hasattr(self.model, "path_"):
            path, n_kept = self.model.path_, int(np.count_nonzero(self.model.weights_))
            figures["path"] = plots.plot_elimination(list(path), list(path.values()), n_kept)
        if self.curve is not None:
            figures["reject"] = plots.plot_reject_curve(self.curve)
        written = [report_path(folder, self.inputs[0])]
        write_atomically(written[0], self.to_json() + "\n", self.inputs)
        for name, figure in figures.items():
            written.append(written[0].with_suffix(f".{name}.png"))
            with atomic_path(written[-1], self.inputs) as temporary:
                figure.savefig(temporary, format="png", dpi=150)
        return written


def report_path(folder: Path, table: Path) -> Path:
    return Path(folder) / f"{table.stem}.json"


def check_output(folder: Path, inputs: Sequence[Path]) -> None:
    """Fail before a long search, not after it."""
    refuse_overwrite(report_path(folder, inputs[0]), inputs)
    if folder.exists() and not folder.is_dir():
        raise SolvsiteError(f"{folder}: this is a file. Give -o a folder.")


def build_estimator(method: str, classifier: str | None, options: dict[str, Any]) -> Any:
    """The method's estimator, with the options that are not None."""
    check_choice("method", method, tuple(METHODS))
    estimator = METHODS[method]()
    if classifier is not None:
        check_choice("classifier", classifier, tuple(CLASSIFIERS))
        if method not in ("wrapper", "sffs"):
            raise ValueError(f"--classifier applies only to the methods wrapper and sffs, not to {method}")
        estimator.set_params(estimator=CLASSIFIERS[classifier]())
    for option, value in options.items():
        check_choice("an option", option, tuple(PARAMETERS))
        names = [name for name in estimator.get_params() if name.removeprefix("estimator__") == PARAMETERS[option]]
        if value is not None and names:
            estimator.set_params(**{names[0]: value})
        elif value is not None and option != "jobs":
            raise ValueError(f"--{option.replace('_', '-')} does not apply to the method {method}; leave it out")
    return estimator


def select(
    path: Path | str,
    target: str,
    *,
    method: str = "ga-knn",
    classifier: str | None = None,
    test: Path | str | None = None,
    test_fraction: float = 0.25,
    group: str | None = None,
    ignore: Sequence[str] = (),
    decimal: str | None = None,
    runs: int = 1,
    n_folds: int | None = None,
    min_votes: int | None = None,
    seed: int = 0,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> Selection:
    """Select features of a CSV or TSV file. `options` are the keys of `PARAMETERS`; `progress` gets the share done.

    The test rows, from `test` or held out, take no part in scaling, filling, selecting or choosing among runs.
    """
    inputs = [Path(one) for one in (path, test) if one is not None]
    flags = {parameter: option for option, parameter in PARAMETERS.items()} | {"n_folds": "folds"}
    flags |= {name: name for name in ("test_fraction", "runs", "seed", "min_votes")}
    with options_named(inputs[0], flags), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        estimator = build_estimator(method, classifier, options)
        check_number("test_fraction", test_fraction, 0.01, 0.9)
        check_number("runs", runs, 1, whole=True)
        check_number("seed", seed, 0, whole=True)
        if n_folds is not None:
            check_number("n_folds", n_folds, 2, whole=True)
        if min_votes is not None:
            check_number("min_votes", min_votes, 1, whole=True)
            if not isinstance(estimator, Voting):
                raise ValueError("min_votes applies only to the methods ga-knn, ep-knn and knn")
        data = read_labelled(inputs, target, group, ignore, decimal)
        rng, own = np.random.default_rng(seed), np.arange(data.n_first)
        own_groups = None if data.groups is None else data.groups[own]
        if test is None:
            train, held = hold_out(data.labels, test_fraction, rng, data.groups)
        else:
            train, held = own, np.arange(data.n_first, len(data.labels))
        splits = folds(data.labels[own], n_folds, seed, own_groups) if n_folds else []
        jobs = [train] * runs + [kept for kept, _ in splits]
        models: list[Any] = []
        for rows in jobs:

            def report(done: int, total: int) -> None:
                if progress:
                    progress((len(models) + done / max(total, 1)) / len(jobs))

            models.append(_fit(clone(estimator), data, rows, draw_seed(rng), report))
        baseline = _fit(PlainKNN(), data, train, seed)

    model = min(models[:runs], key=lambda run: getattr(run, "cost_", 0))
    result = Selection({"method": method, "seed": seed}, model, models[:runs], data.columns, inputs)
    result.report |= _describe(model, data) | {"n_train": len(train)} | _test(model, data, held, seed)
    result.report["baseline_accuracy"] = float(baseline.score(data.rows[held], data.labels[held]))
    if runs > 1:
        summary = summarise_weights([run.weights_ for run in result.runs])
        result.report["runs"] = {
            "test_accuracies": [float(run.score(data.rows[held], data.labels[held])) for run in result.runs],
            "mean_weight": dict(zip(data.columns, summary.mean.tolist(), strict=True)),
            "share_kept": dict(zip(data.columns, summary.share_kept.tolist(), strict=True)),
        }
    if isinstance(model, Voting):
        votes, decisions = model.vote(data.rows[held])
        calls = (data.labels[held], votes, model.classes_[decisions])
        result.curve = reject_curve(*calls)
        if min_votes is not None:
            point = {name: _plain(values[0]) for name, values in vars(reject_curve(*calls, [min_votes])).items()}
            result.report["reject"] = point | {"min_votes": min_votes}
    if splits:
        pairs = list(zip(models[runs:], splits, strict=True))
        result.report["cross_validation"] = {
            "folds": len(splits),
            "accuracy": float(
                np.concatenate([one.predict(data.rows[out]) == data.labels[out] for one, (_, out) in pairs]).mean()
            ),
            "mean_features": float(np.mean([len(_kept_features(one, data)) for one, _ in pairs])),
        }
    result.report["notes"] = data.notes
    return result


def _fit(estimator: Any, data: Labelled, rows: np.ndarray, seed: int, progress: Any = None) -> Any:
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    extras = {"groups": None if data.groups is None else data.groups[rows], "progress": progress}
    accepted = {name: value for name, value in extras.items() if has_fit_parameter(estimator, name)}
    return estimator.fit(data.rows[rows], data.labels[rows], **accepted)


def _plain(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _kept_features(model: Any, data: Labelled) -> list[str]:
    return list(dict.fromkeys(data.sources[column] for column in np.flatnonzero(model.weights_)))


def _describe(model: Any, data: Labelled) -> dict[str, Any]:
    kept = np.flatnonzero(model.weights_)
    report = {
        "features": _kept_features(model, data),
        "n_features": len(set(data.sources)),
        "weights": {data.columns[column]: float(model.weights_[column] / model.weights_.sum()) for column in kept},
        "k": getattr(model, "k_", None) or getattr(getattr(model, "estimator_", None), "k_", None),
    }
    if isinstance(model, IntervalSVM):
        report["intervals"] = {data.columns[column]: model.intervals_[column] for column in kept}
    return report


def _test(model: Any, data: Labelled, held: np.ndarray, seed: int) -> dict[str, Any]:
    labels, decisions = data.labels[held], model.predict(data.rows[held])
    measures = measure(labels, decisions, len(data.classes))
    groups = None if data.groups is None else data.groups[held]
    return {
        "n_test": len(held),
        "test_accuracy": measures.accuracy,
        "test_interval": bootstrap(labels, decisions, 1000, groups=groups, seed=seed).interval(),
        "mean_class_accuracy": measures.mean_class_accuracy,
        "balance": measures.balance,
        "matthews": measures.matthews,
        "classes": {
            name: {"n_test": int(counts.sum()), "accuracy": _plain(accuracy), "precision": _plain(precision)}
            for name, counts, accuracy, precision in zip(
                data.classes, measures.confusion, measures.class_accuracy, measures.precision, strict=True
            )
        },
    }
