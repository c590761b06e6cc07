"""A result's files: their names, and writing them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from solvsite.errors import SolvsiteError
from solvsite.export import render
from solvsite.files import refuse_overwrite, write_atomically
from solvsite.results import Result


def check_output_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise SolvsiteError(f"{folder}: this is a file, and -o takes a folder. Choose another name.")


def write_outputs(
    result: Result, folder: Path, formats: Iterable[str], *, name: str | None = None, keep: Sequence[Path] = ()
) -> list[Path]:
    """Write `folder/<name><suffix>` for each format, but never over the input or a file in `keep`."""
    if name is not None and name != result.structure.name:
        # Viewer scripts refer to their companion files by this name.
        result = replace(result, structure=replace(result.structure, name=name))
    contents = {
        folder / f"{result.structure.name}{suffix}": content
        for format in formats
        for suffix, content in render(result, format).items()
    }
    for path in contents:
        refuse_overwrite(path, [*keep, *filter(None, [result.structure.path])])
    for path, content in contents.items():
        write_atomically(path, content)
    return list(contents)


def distinct_names(stems: Sequence[str], reserved: Iterable[str] = ()) -> list[str]:
    """The stems, with `-2`, `-3` ... after repeats. Case is ignored, as some file systems ignore it."""
    wanted, given = {stem.casefold() for stem in stems}, set(reserved)
    repeats: Counter[str] = Counter()
    names = []
    for stem in stems:
        name, key = stem, stem.casefold()
        if key in given:
            repeats[key] = next(n for n in count(max(repeats[key] + 1, 2)) if f"{key}-{n}" not in wanted)
            name = f"{stem}-{repeats[key]}"
        given.add(name.casefold())
        names.append(name)
    return names
