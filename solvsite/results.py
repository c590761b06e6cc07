"""The plain result that `predict` and `annotate` return, and that every export reads."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from solvsite.structure import Structure

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Result:
    """One row per water or predicted site, in the input's coordinate frame."""

    structure: Structure
    # kind chain resnum icode altloc x y z p_site votes k p_conserved p_pocket call model, then any that options add.
    # All are string or number arrays; `resnum` is a string, so that it can be empty for a site.
    columns: dict[str, np.ndarray]
    atom_rows: np.ndarray  # each row's water in `structure.atoms`, or -1 for a site
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)  # models, thresholds, an explanation: all JSON-ready

    def __len__(self) -> int:
        return len(self.atom_rows)

    @property
    def xyz(self) -> np.ndarray:
        return np.column_stack([self.columns[axis] for axis in "xyz"])

    @property
    def is_water(self) -> np.ndarray:
        return self.atom_rows >= 0

    def to_dataframe(self) -> "pd.DataFrame":
        import pandas as pd

        table = pd.DataFrame(self.columns)
        table["resnum"] = pd.array([int(number) if number else None for number in table["resnum"]], dtype="Int64")
        return table
