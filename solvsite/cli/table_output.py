"""Printing or writing the table of `features`, `compare` or `consensus`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from solvsite.errors import SolvsiteError
from solvsite.files import write_atomically

if TYPE_CHECKING:
    from solvsite.workflows.table_result import TableResult


def check_formats(formats: list[str] | None, offered: Sequence[str], output: Path | None) -> list[str]:
    """The formats to make; none stands for the summary."""
    chosen = list(dict.fromkeys(name.lower() for name in formats or (["csv"] if output else [])))
    for name in chosen:
        if name not in offered:
            raise SolvsiteError(
                f"this command has no format {name!r}. Pass --format with one of: {', '.join(offered)}."
            )
    if len(chosen) > 1 and output is None:
        raise SolvsiteError("several formats need a folder. Pass -o DIR.")
    return chosen


def deliver(
    result: "TableResult", formats: list[str], output: Path | None, summary: Callable[[Any], list[str]]
) -> None:
    from solvsite.export.wording import one_line

    for note in result.notes:
        print(one_line(f"Note: {note}"), file=sys.stderr)
    if not formats:
        print("\n".join(map(one_line, summary(result))))
    for name in formats:
        text = getattr(result, f"to_{name}")()
        if output is None:
            sys.stdout.write(text)
        else:
            write_atomically(path := output / f"{result.name}.{name}", text, result.inputs)
            print(one_line(f"Wrote {path}"), file=sys.stderr)
