"""Evolutionary feature selection and weighting for any table.

Names load on first use, so the parts that need only NumPy and Numba never import scikit-learn.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "bayes": ["Histograms"],
    "elimination": ["MeanSubstitution", "NEATClassifier", "make_mlp"],
    "estimators": ["EvolvedBayes", "EvolvedKNN", "HistogramBayes", "PlainKNN"],
    "intervals": ["IntervalSVM"],
    "knn": ["NeighbourIndex", "classify", "count_votes"],
    "measures": ["bootstrap", "decide_or_reject", "measure", "reject_curve", "summarise_weights"],
    "motif": ["Motif", "find_motif"],
    "protocols": ["balanced_partition", "folds", "hold_out"],
    "scaling": ["Scaling"],
    "search": ["Evolution", "Generation", "evolve_weights"],
    "settings": ["Settings"],
    "synthetic": ["make_led", "make_synthetic"],
    "trials": ["judge_selector", "run_trials"],
    "wrappers": ["SFFS", "GeneticSelector"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
