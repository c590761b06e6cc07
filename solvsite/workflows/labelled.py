"""A table as a classification problem: numeric rows, class indices and, if asked for, groups."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from solvsite.errors import SolvsiteError
from solvsite.workflows.tables import find_column, is_missing, looks_numeric, read_table, to_numbers

MOST_CATEGORIES = 50
IDENTIFIER = re.compile(r"(?i:unnamed: 0|#|index|no\.?|nr\.?|row|(.*[ _.-])?id)|.*[a-z](Id|ID)")


@dataclass(frozen=True)
class Labelled:
    rows: np.ndarray  # (rows, columns), NaN where missing
    labels: np.ndarray  # indices into `classes`
    classes: list[str]
    columns: list[str]  # a text feature becomes 0/1 columns called "name=category"
    sources: list[str]  # each column's name in the file
    groups: np.ndarray | None
    n_first: int  # how many rows come from the first file
    notes: list[str]


def read_labelled(
    paths: Sequence[Path], target: str, group: str | None = None, ignore: Sequence[str] = (), decimal: str | None = None
) -> Labelled:
    """Read a table, and any test tables after it. The first alone decides which columns are features, and how."""
    notes: list[str] = []
    keys = [target] if group is None else [target, group]
    first = _with_labels(read_table(paths[0], keys), target, paths[0], notes)
    skipped = {*keys, *(find_column(first, name, paths[0]) for name in ignore)}
    names = [name for name in first.columns if name not in skipped]
    if target in set(first[target]) and looks_numeric(pd.Series(names, dtype=object)):
        raise SolvsiteError(f"{paths[0]}: the first row looks like data. Add a header row that names the columns.")
    numeric = [name for name in names if looks_numeric(first[name])]
    numbers = to_numbers(first[numeric], paths[0], decimal)
    for name in names.copy():
        if reason := _why_no_feature(first[name], numbers.get(name)):
            notes.append(f"Left out column {name!r}: {reason}.")
            names.remove(name)
    if not names:
        raise SolvsiteError(f"{paths[0]}: no column is left to select from. {' '.join(notes[:3])}".strip())
    numeric = [name for name in numeric if name in names]
    tables, number_tables = [first], [numbers[numeric]]
    for path in paths[1:]:
        tables.append(_with_labels(read_table(path, [*keys, *names]), target, path, notes))
        number_tables.append(to_numbers(tables[-1][numeric], path, decimal))
    text = pd.concat([table[[*keys, *(name for name in names if name not in numeric)]] for table in tables])
    numbers = pd.concat(number_tables)

    columns: list[tuple[str, str, np.ndarray]] = []
    for name in names:
        if name in numeric:
            columns.append((name, name, numbers[name].to_numpy()))
            continue
        _refuse_lookalikes(text[name], paths[0])
        categories = sorted(set(first[name][~is_missing(first[name])]))
        for category in categories[1:] if len(categories) == 2 else categories:
            # Where a column holds one mark or nothing, an empty cell means "no", not "unknown".
            values = np.where(is_missing(text[name]) & (len(categories) > 1), np.nan, text[name] == category)
            columns.append((f"{name}={category}", name, values))
    _refuse_lookalikes(text[target], paths[0])
    _check_classes(first[target], paths[0])
    classes, labels = np.unique(text[target].to_numpy(str), return_inverse=True)
    if len(paths) > 1 and not set(labels[len(first) :]) & set(labels[: len(first)]):
        raise SolvsiteError(f"{paths[1]}: column {target!r} has none of the classes of {paths[0]}. Spell them alike.")
    groups = None
    if group is not None:
        if is_missing(text[group]).any() or first[group].nunique() < 4:
            raise SolvsiteError(
                f"{paths[0]}: column {group!r} must name a group in every row, and at least four in all."
            )
        groups = text[group].to_numpy(str)
        if shared := sorted(set(groups[: len(first)].tolist()) & set(groups[len(first) :].tolist())):
            raise SolvsiteError(f"{paths[1]}: group {shared[0]!r} is also in {paths[0]}. Keep each group in one file.")
    titles, sources, values_by_column = map(list, zip(*columns, strict=True))
    return Labelled(
        np.column_stack(values_by_column), labels, classes.tolist(), titles, sources, groups, len(first), notes
    )


def _with_labels(table: pd.DataFrame, target: str, path: Path, notes: list[str]) -> pd.DataFrame:
    """The rows that have a class, with 1, 1.0 and 1,00 spelled alike."""
    missing = is_missing(table[target])
    if missing.all():
        raise SolvsiteError(f"{path}: column {target!r} is empty. Pass the column of classes as --target.")
    if missing.any():
        notes.append(
            f"Left out {missing.sum()} row(s) of {path.name} with no class, from line {table.index[missing][0]}."
        )
    table = table[~missing].copy()
    table[target] = (
        table[target].str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True).str.replace(r"\s+", " ", regex=True)
    )
    return table


def _why_no_feature(cells: pd.Series, numbers: pd.Series | None) -> str | None:
    """Row numbers and names would leak the class of a sorted table, and mean nothing for new rows."""
    if numbers is None:
        n_distinct = cells[~is_missing(cells)].nunique()
        if n_distinct == 1 and not is_missing(cells).any():
            return "it has the same text in every row"
        many = n_distinct > min(MOST_CATEGORIES, max(len(cells) / 2, 2))
        return f"it is text with {n_distinct} different values, too many for categories" if many else None
    if numbers.isna().all():
        return "it has no values"
    if len(numbers) >= 10 and (numbers.diff().iloc[1:] == 1).all():
        return "it numbers the rows"
    if (
        IDENTIFIER.fullmatch(str(cells.name))
        and (numbers.dropna() % 1 == 0).all()
        and numbers.nunique() > len(numbers) / 2
    ):
        return "it looks like an identifier (rename it to use it)"
    return None


def _refuse_lookalikes(cells: pd.Series, path: Path) -> None:
    spellings: dict[str, str] = {}
    for line, cell in cells[~is_missing(cells)].drop_duplicates().items():
        if (
            other := spellings.setdefault(" ".join(normalize("NFKC", cell).casefold().rstrip(".").split()), cell)
        ) != cell:
            raise SolvsiteError(
                f"{path}: column {cells.name!r} has both {other!r} and {cell!r} (line {line}). "
                "Spell them alike, or make them clearly different."
            )


def _check_classes(cells: pd.Series, path: Path) -> None:
    sizes = Counter(cells)
    if len(sizes) < 2:
        raise SolvsiteError(f"{path}: column {cells.name!r} has only the class {cells.iloc[0]!r}, and two are needed.")
    if len(sizes) > len(cells) / 2:
        raise SolvsiteError(
            f"{path}: column {cells.name!r} has {len(sizes)} different values in {len(cells)} rows. "
            "--target must be a column of classes, each with several rows."
        )
    for line, cell in cells.items():
        if sizes[cell] == 1:
            raise SolvsiteError(
                f"{path}, line {line}: only this row has the class {cell!r}, so it cannot be both learnt and tested. "
                "Correct or remove it."
            )
