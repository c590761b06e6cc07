"""CSV and TSV files as people save them: `read_table` gives text, and `to_numbers` converts it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from solvsite.errors import SolvsiteError

DELIMITERS = "\t;|,"  # Commas last, since they may be decimal marks.
MISSING = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"}
MISSING_NUMBER = MISSING | {"-", "--", "–", "—", ".", "none", "n.a.", "\\n"}
Row = tuple[int, list[str]]  # line number, cells


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouping}\s'\u2019]\d{{3}})+|\d+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_GROUPING = {".": re.compile(r"[,\s'\u2019]"), ",": re.compile(r"[.\s'\u2019]")}
_NOT_PLAIN = re.compile(r"[^-+.\deE]")


def read_text(path: Path, remedy: str) -> str:
    try:
        return normalize("NFC", Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise SolvsiteError(f"{path}: this is not UTF-8 text. Save it as {remedy}.") from None
    except OSError as error:
        raise SolvsiteError(f"{path}: {error.strerror}. Check the path.") from None


def read_table(path: Path, expect: Sequence[str] = ()) -> pd.DataFrame:
    """The table's cells as stripped text, with line numbers as the index.

    Titles above the header, comments, empty rows and columns, and repeats of the header are dropped. A column
    without a name is called "Unnamed: N". The columns in `expect` must be there, and are found whatever their case.
    """
    text = read_text(path, "'CSV UTF-8'")
    delimiter = max(DELIMITERS, key=lambda delimiter: _regularity(text, delimiter))
    try:
        rows = _split(text, delimiter)
    except csv.Error as error:
        raise SolvsiteError(f"{path}: {error}. Look for a quotation mark that is never closed.") from None
    if not rows:
        raise SolvsiteError(f"{path}: the file is empty. Give a table with a header row.")
    start = _find_header(rows, expect)
    header = rows[start][1]
    body = _regular_rows(path, header, rows[start + 1 :])
    if not body:
        raise SolvsiteError(f"{path}: there are no rows under the header on line {rows[start][0]}.")
    table = pd.DataFrame(list(body.values()), index=list(body), dtype=object)
    names = {
        place: " ".join(name.split()) or f"Unnamed: {place}"
        for place, name in enumerate(header)
        if name or any(table[place])
    }
    table = table[list(names)].set_axis(list(names.values()), axis=1)
    if repeated := table.columns[table.columns.duplicated()].tolist():
        raise SolvsiteError(
            f"{path}, line {rows[start][0]}: two columns are called {repeated[0]!r}. Give each its own name."
        )
    table = table.rename(columns={find_column(table, name, path): name for name in expect})
    table.attrs["delimiter"] = delimiter
    return table


def find_column(table: pd.DataFrame, name: str, path: Path) -> str:
    """The table's own spelling of a column's name."""
    names = list(table.columns)
    matches = [name] if name in names else [column for column in names if _fold(column) == _fold(name)]
    if len(matches) == 1:
        return matches[0]
    close = matches or get_close_matches(name, names, n=1)
    listed = ", ".join(repr(column[:30]) for column in names[:12]) + (", …" if len(names) > 12 else "")
    hint = f"Did you mean {close[0]!r}?" if close else f"The header has {listed}."
    raise SolvsiteError(f"{path}: there is no column {name!r}. {hint}")


def is_missing(cells: pd.Series) -> np.ndarray:
    return np.array([cell.casefold() in MISSING for cell in cells], bool)


def looks_numeric(cells: pd.Series) -> bool:
    """Whether most of the cells that are filled hold numbers; so also for a column with none filled."""
    filled = [cell for cell in cells.iloc[:: 1 + len(cells) // 500] if cell.casefold() not in MISSING_NUMBER]
    return 2 * sum(bool(_marks(cell)) for cell in filled) >= len(filled)


def to_numbers(table: pd.DataFrame, path: Path, decimal: str | None = None) -> pd.DataFrame:
    """Convert every column of a `read_table` result to floats, with NaN for `?`, `NA` and empty cells.

    Unless `decimal` gives the decimal mark, each column's own cells decide it, and failing that the other columns.
    """
    if decimal not in (None, ".", ","):
        raise SolvsiteError(f"the decimal mark must be '.' or ',', not {decimal!r}.")
    own_marks = {name: decimal or _decimal_mark(table[name]) for name in table.columns}
    seen = set(own_marks.values()) - {None}
    shared = seen.pop() if len(seen) == 1 else None
    # Only where semicolons or decimal commas hint at another locale is 1.234 in doubt.
    points_are_decimal = "," not in own_marks.values() and table.attrs.get("delimiter") != ";"
    columns = {}
    for name, own in own_marks.items():
        mark = own or shared
        if mark is None:
            for line, cell in table[name].items():
                if _marks(cell) and ("," in cell or ("." in cell and not points_are_decimal)):
                    raise SolvsiteError(
                        f"{path}, line {line}: {cell!r} in column {name!r} may have a decimal mark or a thousands "
                        "separator. Pass --decimal . or --decimal , to say which mark is decimal."
                    )
        columns[name] = _convert(table[name], mark or ".", path)
    return pd.DataFrame(columns, index=table.index)


def _fold(name: str) -> str:
    return " ".join(normalize("NFKC", name).replace("_", " ").casefold().split())


def _split(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [row for row in rows if any(row[1])]


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first rows the delimiter cuts into the commonest number of cells, if that is over one."""
    try:
        rows = _split("\n".join(text.split("\n", 200)[:200]), delimiter)
    except csv.Error:
        return 0
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    if not widths:
        return 0
    # Decimal commas and commas in titles can split a row or two more than the true delimiter does.
    count = widths.most_common(1)[0][1]
    return count * (2 if delimiter != "," and 2 * count > len(rows) else 1)


def _find_header(rows: list[Row], expect: Sequence[str]) -> int:
    """The first row that is about as full as the rows below, preferring one with the expected names."""
    filled = [sum(map(bool, cells)) for _, cells in rows[:200]]
    usual = np.median(filled[len(filled) // 2 :])
    full = [place for place, count in enumerate(filled) if count > usual / 2]
    wanted = set(map(_fold, expect))
    named = [place for place in full if wanted and wanted <= set(map(_fold, rows[place][1]))]
    width = len(rows[len(filled) - 1][1])
    return (named or [place for place in full if len(rows[place][1]) == width] or full)[0]


def _regular_rows(path: Path, header: list[str], rows: list[Row]) -> dict[int, list[str]]:
    """Rows by line number, each with one cell per header cell."""
    width, named = len(header), max(place for place, name in enumerate(header) if name) + 1
    body = {}
    for line, cells in rows:
        is_comment = cells[0].startswith("#") and (len(cells) != width or (width > 1 and not any(cells[1:])))
        if is_comment or [cell.lstrip("\ufeff") for cell in cells[:1]] + cells[1:] == header:
            continue
        if len(cells) < named or any(cells[width:]):
            raise SolvsiteError(
                f"{path}, line {line}: this row has {len(cells)} cell{'s' * (len(cells) > 1)}, but the header has "
                f"{named}. Complete or remove the row, and quote cells that hold the separator."
            )
        body[line] = cells[:width] + [""] * (width - len(cells))
    return body


def _bare(cell: str) -> str:
    """A number without the dress that a spreadsheet gives it."""
    cell = re.sub(r"[$€£¥%]", "", cell.replace("−", "-")).strip()
    return f"-{cell[1:-1].strip()}" if cell.startswith("(") and cell.endswith(")") else cell


def _marks(cell: str) -> list[str]:
    """The decimal marks under which the cell is a number."""
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(_bare(cell))]


def _decimal_mark(cells: pd.Series) -> str | None:
    """The mark shown by the first cell that can be read in only one way."""
    telling = (_marks(cell) for cell in cells.tolist() if "." in cell or "," in cell)
    return next((marks[0] for marks in telling if len(marks) == 1), None)


def _convert(cells: pd.Series, mark: str, path: Path) -> np.ndarray:
    texts = cells.tolist()
    if mark == "." and not _NOT_PLAIN.search("".join(texts)):
        with suppress(ValueError):
            numbers = np.array([float(text or "nan") for text in texts])
            if not np.isinf(numbers).any():
                return numbers
    values = {}
    for line, cell in cells.drop_duplicates().items():
        if cell.casefold() in MISSING_NUMBER:
            values[cell] = np.nan
            continue
        bare = _bare(cell)
        number = float(_GROUPING[mark].sub("", bare).replace(mark, ".")) if _NUMBER[mark].fullmatch(bare) else np.inf
        if np.isinf(number):
            detail = f" with the decimal mark {mark!r} of the other cells" if len(_marks(cell)) == 1 else ""
            raise SolvsiteError(
                f"{path}, line {line}: {cell[:40]!r} in column {cells.name!r} is not a finite number{detail}. "
                "Correct it, or leave the cell empty."
            )
        values[cell] = number / 100 if "%" in cell else number
    return np.array([values[text] for text in texts])
