"""Structures of one protein, side by side: align, superpose, label, find pairs and cluster waters."""

from solvsite.pairs.fit import ChainFit, PairFit, fit_pair
from solvsite.pairs.labels import Labels, label_points

__all__ = ["ChainFit", "Labels", "PairFit", "fit_pair", "label_points"]
