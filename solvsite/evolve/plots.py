"""Figures of a search. Each function returns a Matplotlib `Figure`, and touches no global state or window."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from solvsite.evolve.measures import RejectCurve, summarise_weights
from solvsite.evolve.search import Generation

MOST_BARS = 40


def plot_convergence(histories: Sequence[Sequence[Generation]]) -> Figure:
    """Best and mean cost by generation, and the best individual's features, for each run's history."""
    figure = Figure(figsize=(7, 5), layout="constrained")
    costs, features = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    alpha = max(0.3, 1 / np.sqrt(len(histories)))
    for history in histories:
        number, best, mean, n_features, _ = np.transpose(history)
        costs.plot(number, best, color="C0", alpha=alpha)
        costs.plot(number, mean, color="C1", alpha=alpha, linewidth=0.8)
        features.step(number, n_features, color="C0", alpha=alpha, where="post")
    costs.legend(["best", "population mean"])
    costs.set(ylabel="Cost")
    features.set(xlabel="Generation", ylabel="Features on", ylim=(0, None))
    features.yaxis.set_major_locator(MaxNLocator(integer=True, nbins=4))
    return figure


def plot_weights(weights: ArrayLike, names: Sequence[str]) -> Figure:
    """Each feature's mean share of (runs, features) weights, with a dot per run and how many runs kept it."""
    summary = summarise_weights(weights)
    order = np.argsort(-summary.mean, kind="stable")[:MOST_BARS]
    places, n_runs = np.arange(len(order)), len(summary.shares)
    figure = Figure(figsize=(7, 1.2 + 0.25 * len(order)), layout="constrained")
    axes = figure.subplots()
    axes.barh(places, summary.mean[order], color="C0", alpha=0.6)
    axes.set_yticks(places, [names[feature] for feature in order], parse_math=False)
    axes.set(xlabel="Share of total weight", ylim=(len(order) - 0.4, -0.6))
    if n_runs > 1:
        axes.plot(summary.shares[:, order].ravel(), np.tile(places, n_runs), "k.", markersize=3)
        kept = axes.secondary_yaxis("right")
        kept.set_yticks(places, [f"{share * n_runs:.0f} of {n_runs}" for share in summary.share_kept[order]])
        kept.set_ylabel("Runs that kept it")
    if len(order) < len(names):
        axes.set_title(f"The {len(order)} heaviest of {len(names)} features")
    return figure


def plot_reject_curve(curve: RejectCurve) -> Figure:
    """Accuracy against share decided, with some points labelled by their vote threshold."""
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(curve.share_decided, curve.accuracy, ".-", label="accuracy")
    axes.plot(curve.share_decided, curve.mean_class_accuracy, "--", label="mean class accuracy")
    labelled = np.inf
    for votes, share, accuracy in zip(curve.min_votes, curve.share_decided, curve.accuracy, strict=True):
        if 0 < share < labelled - 0.07:
            axes.annotate(f"≥{votes:g}", (share, accuracy), xytext=(2, 6), textcoords="offset points", fontsize=8)
            labelled = share
    axes.set(xlabel="Share decided (labels: votes required)", ylabel="Accuracy of those decided", xlim=(0, 1.05))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


def plot_elimination(sizes: ArrayLike, accuracies: ArrayLike, n_kept: int) -> Figure:
    """Tuning accuracy against the number of features, for SFFS or backward elimination."""
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(sizes, accuracies, ".-")
    axes.axvline(n_kept, color="C1", linestyle="--", label="kept")
    axes.set(xlabel="Features", ylabel="Accuracy during selection")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure
