"""Writing a model back."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Edit:
    """Waters to take out of a model and to put in."""

    remove: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # rows of `structure.atoms`
    add: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # (n, 3) positions, Å
