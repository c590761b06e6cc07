"""Columns of arrays as CSV text and as JSON rows, and the `csv` format."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from solvsite.results import Result

# What a spreadsheet would run: a sign or `=` or `@` in front of anything but a plain number.
FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?\Z)\s*[=+\-@]|[\t\r]")
# Semicolons and tabs separate cells in some spreadsheets' settings.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def to_csv(columns: Mapping[str, np.ndarray], decimals: int = 4) -> str:
    """A header and a line per row. NaN and None are empty cells; a formula gets a leading `'`, so it stays text."""
    cells = [_cells(column, decimals) for column in columns.values()]
    return "\n".join([",".join(map(_text_cell, columns)), *map(",".join, zip(*cells, strict=True)), ""])


def to_rows(columns: Mapping[str, np.ndarray], decimals: int = 4) -> list[dict[str, Any]]:
    """A dict of plain Python values per row, with None for NaN."""
    values = [_values(column, decimals) for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


def render(result: "Result") -> dict[str, str]:
    return {".csv": to_csv(result.columns)}


def _values(column: np.ndarray, decimals: int) -> list[Any]:
    column = np.asarray(column)
    if column.dtype.kind != "f":
        return column.tolist()
    values = (column.astype(np.float64).round(decimals) + 0.0).tolist()  # adding zero turns -0.0 into 0.0
    for row in np.flatnonzero(~np.isfinite(column)):
        values[row] = None
    return values


def _cells(column: np.ndarray, decimals: int) -> list[str]:
    values = _values(column, decimals)
    if np.asarray(column).dtype.kind in "fiub":
        return ["" if value is None else str(value) for value in values]
    cell_of = {value: "" if value is None else _text_cell(str(value)) for value in set(values)}
    return [cell_of[value] for value in values]


def _text_cell(text: str) -> str:
    text = f"'{text}" if FORMULA.match(text) else text
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
