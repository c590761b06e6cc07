"""Figures of training and evaluation, beside the engine's own."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from solvsite.classify.scores import Reliability
from solvsite.evolve.measures import reject_curve
from solvsite.evolve.plots import plot_reject_curve
from solvsite.files import write_atomically


def plot_reliability(bins: Reliability) -> Figure:
    figure = Figure(figsize=(4.5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    axes.plot(bins.predicted, bins.observed, "o-")
    axes.set(xlabel="Predicted probability", ylabel="Share observed", xlim=(0, 1), ylim=(0, 1), aspect=1)
    axes.set_title(f"Calibration error {bins.error:.3f} over {bins.size.sum():,} points", fontsize=10)
    return figure


def plot_rejection(truth: np.ndarray, votes: np.ndarray, k: int) -> Figure:
    return plot_reject_curve(reject_curve(truth, np.column_stack([k - votes, votes])))


def save_plots(figures: dict[str, Figure], folder: Path) -> None:
    for name, figure in figures.items():
        content = io.BytesIO()
        figure.savefig(content, format="png", dpi=110)
        write_atomically(folder / f"{name}.png", content.getvalue())
