"""What `features`, `compare` and `consensus` return."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from solvsite import __version__
from solvsite.export.tables import to_csv, to_rows
from solvsite.structure import Atoms

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TableResult:
    name: str  # the stem of its output files
    columns: dict[str, np.ndarray]
    details: dict[str, Any]  # JSON-ready facts about the whole
    notes: tuple[str, ...]
    inputs: tuple[Path, ...]  # which no output may replace

    def __len__(self) -> int:
        return len(self.columns["x"])

    def to_dataframe(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns)

    def to_csv(self) -> str:
        return to_csv(self.columns)

    def to_json(self) -> str:
        head = {"solvsite": __version__, "name": self.name, **self.details, "notes": list(self.notes)}
        return json.dumps(head | {"rows": to_rows(self.columns)}) + "\n"


def water_columns(waters: Atoms) -> dict[str, np.ndarray]:
    """The columns that say which water a row is."""
    ids = {"chain": waters.chain, "resnum": waters.resnum, "icode": waters.icode, "altloc": waters.altloc}
    return ids | dict(zip("xyz", waters.xyz.T, strict=True))
