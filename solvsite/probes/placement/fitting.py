"""From structures to a calibrated placement model. Needs PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from solvsite.blas import one_blas_thread
from solvsite.probes.placement.examples import Example, View
from solvsite.probes.placement.model import Field, PlacementModel
from solvsite.probes.placement.training import Arrays, train_field, train_water_network

FIELD_SHARE = 0.25  # of the steps
# A family's total weight grows slowly with its size: its members are near copies, but their waters differ.
FAMILY_DISCOUNT = 0.7


def fit_placement(
    examples: Sequence[Example], families: np.ndarray, steps: int, seed: int, report: Callable[[float], None]
) -> PlacementModel:
    """Train both networks for `steps` in all. One thread, so that a seed gives one result."""
    odds = _family_sizes(families) ** -FAMILY_DISCOUNT
    odds /= odds.sum()
    field_steps = max(round(FIELD_SHARE * steps), 1)
    torch.set_num_threads(1)
    with one_blas_thread():
        field = train_field(examples, odds, field_steps, seed, report)
        network = train_water_network(field, examples, odds, max(steps - field_steps, 1), seed, report)
    hydration = float(odds @ [example.hydration for example in examples])
    return PlacementModel(Field(_halve(field)), _halve(network), round(hydration, 4))


def calibrate_placement(model: PlacementModel, examples: Sequence[Example], families: np.ndarray) -> PlacementModel:
    """Fit the probabilities on unseen families, and set the cut-off to give as many sites as they have waters."""
    model, random = replace(model, calibration=(1.0, 0.0)), np.random.default_rng(0)
    hydration = np.array([example.hydration for example in examples])
    weights = _match_mean(_family_sizes(families) ** -FAMILY_DISCOUNT, hydration, model.typical_hydration)
    columns = []
    for example, weight in zip(examples, weights, strict=True):
        for mates in (True, False):
            xyz, p = model.place(example.show(View(mates, True, 0), random))
            logit = np.log(p + 1e-9) - np.log1p(1e-9 - p)
            columns.append([logit, example.targets(xyz).distance < 1, np.full(len(p), weight), np.full(len(p), mates)])
    logit, is_water, weight, in_crystal = np.concatenate(columns, axis=1)
    fit = LogisticRegression(C=100).fit(logit[:, None], is_water, sample_weight=weight)
    best_first = np.flatnonzero(in_crystal)[np.argsort(-logit[in_crystal > 0])]
    n_waters = weights @ [len(example.water_rows) for example in examples]
    last = best_first[min(np.searchsorted(np.cumsum(weight[best_first]), n_waters), len(best_first) - 1)]
    return replace(
        model,
        calibration=(round(float(fit.coef_[0, 0]), 4), round(float(fit.intercept_[0]), 4)),
        min_probability=round(float(fit.predict_proba([[logit[last]]])[0, 1]), 2),
    )


def _match_mean(weights: np.ndarray, values: np.ndarray, mean: float) -> np.ndarray:
    """Tilt the weights toward a mean: a few held-out families can be much drier or wetter than crystals at large."""
    tilted = weights * values ** np.linspace(-1.5, 1.5, 61)[:, None]
    best = tilted[np.abs(tilted @ values / tilted.sum(axis=1) - mean).argmin()]
    return best / best.mean()


def _family_sizes(families: np.ndarray) -> np.ndarray:
    _, family, sizes = np.unique(families, return_inverse=True, return_counts=True)
    return sizes[family].astype(float)


def _halve(weights: Arrays) -> Arrays:
    return {name: array.astype(np.float16) for name, array in weights.items()}
