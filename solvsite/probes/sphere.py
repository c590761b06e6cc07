"""Evenly spread directions."""

import numpy as np


def spiral(count: int) -> np.ndarray:
    """(count, 3) unit vectors on a golden-angle spiral, from one end of the first axis to the other."""
    height = 1 - 2 * np.arange(count) / (count - 1)
    turn, ring = np.arange(count) * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - height**2)
    return np.column_stack([height, ring * np.cos(turn), ring * np.sin(turn)])
