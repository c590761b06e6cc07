"""What users name as input: files, nested folders, PDB ids and lists of them."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from solvsite.errors import SolvsiteError, blaming
from solvsite.structure.download import fetch, is_pdb_id, short_id
from solvsite.structure.text import file_stem, has_structure_suffix, read_text

if TYPE_CHECKING:
    from solvsite.structure import Source

Input = Path | str  # a file, or a PDB id in its short form
LIST_SUFFIXES = (".txt", ".list", ".lst", ".ids", ".csv", "")
HEADING = re.compile(r"((pdb|entry|structure|input|file|path|id|code|name)s?[ _-]?)+", re.IGNORECASE)
MAX_LIST_BYTES = 50_000_000


@overload
def resolve_input(source: str | os.PathLike[str]) -> Path: ...
@overload
def resolve_input(source: "Source") -> "Source": ...
def resolve_input(source: "Source") -> "Source":
    """The path of a file, or of a PDB id's download. A structure in memory passes through.

    Only a string that is exactly an id, and names no file, goes to a server.
    """
    if isinstance(source, str) and is_pdb_id(source) and not Path(source).is_file():
        return fetch(source)
    return Path(source) if isinstance(source, str | os.PathLike) else source


def expand_inputs(texts: Iterable[str | os.PathLike[str]], *, skip: Path | None = None) -> list[Input]:
    """Each file (a `Path`) and PDB id (a `str`) that `texts` name, once, in order. Nothing is downloaded yet.

    A missing file stays in the list, to fail by itself. The folder `skip` is left out of any folder that holds it.
    """
    found: dict[str, Input] = {}
    for text in [texts] if isinstance(texts, str | os.PathLike) else texts:
        for source in _expand(text, skip):
            found.setdefault(source if isinstance(source, str) else os.path.normpath(source.absolute()), source)
    return list(found.values())


def is_single(texts: list[str], *, skip: Path | None = None) -> bool:
    """Whether `texts` is one file or id. A folder or list is a batch even when it holds one entry."""
    if len(texts) != 1 or (Path(texts[0]).is_dir() and not is_pdb_id(texts[0])):
        return False
    sources = _expand(texts[0], skip)
    return sources == [Path(texts[0])] or (is_pdb_id(texts[0]) and sources == [short_id(texts[0])])


def fetch_all(
    texts: Iterable[str], *, mirror: str | None = None, cache: Path | None = None, jobs: int = 4
) -> Iterator[Path | SolvsiteError]:
    """Download ids and lists of ids, `jobs` at a time. Yields each one's path or error, in order."""
    from concurrent.futures import ThreadPoolExecutor

    def attempt(pdb_id: str) -> Path | SolvsiteError:
        try:
            return fetch(pdb_id, mirror=mirror, cache=cache)
        except SolvsiteError as error:
            return error

    ids = (map(str, (not is_pdb_id(text) and _read_list(Path(text))) or [text]) for text in texts)
    with ThreadPoolExecutor(jobs) as threads:
        yield from threads.map(attempt, dict.fromkeys(chain.from_iterable(ids)))


def option_files(options: dict[str, Any]) -> dict[str, Path]:
    """The options of `predict` or `annotate` that name a file to read."""
    given = {name: options.get(name) for name in ("model", "ligand", "map")}
    return {
        name: Path(value)
        for name, value in given.items()
        if isinstance(value, str | os.PathLike) and not (name == "model" and value in ("default", "thesis"))
    }


def input_stem(source: Input) -> str:
    return source if isinstance(source, str) else file_stem(source)


def _expand(text: str | os.PathLike[str], skip: Path | None) -> list[Input]:
    path = Path(text)
    # `predict 1abc -o 1abc` must still mean the entry when it is run again.
    is_output = skip is not None and path.resolve() == skip.resolve()
    if isinstance(text, str) and is_pdb_id(text) and (not path.exists() or (is_output and path.is_dir())):
        return [short_id(text)]
    if path.is_dir():
        files: list[Input] = list(_walk(path, {skip.resolve()} if skip and not is_output else set()))
        if files:
            return files
        if isinstance(text, str) and is_pdb_id(text):
            return [short_id(text)]
        raise SolvsiteError(f"{path}: this folder holds no .pdb, .ent or .cif file, gzipped or not. Check the path.")
    return _read_list(path) or [path]


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Structure files below `folder`, in name order, through links but never twice. Hidden names are left out."""
    if folder.resolve() not in seen:
        seen.add(folder.resolve())
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from _walk(folder / entry.name, seen)
            elif has_structure_suffix(entry.name):
                yield folder / entry.name


def _read_list(path: Path) -> list[Input]:
    """The ids and files that a text file lists, or nothing if it is not a list."""
    if path.suffix.lower() not in LIST_SUFFIXES or not path.is_file() or path.stat().st_size > MAX_LIST_BYTES:
        return []
    with blaming(path):
        lines = [line.strip() for line in read_text(path).splitlines()]
    listed: list[Input] = []
    stray, names_an_entry = "", False
    for number, line in enumerate(lines, 1):
        words = re.findall(r"""[^\s,;"']+""", line.partition("#")[0])
        names_an_entry = names_an_entry or any(map(is_pdb_id, words))
        if line.startswith(("ATOM ", "HETATM", "HEADER", "_atom_site.")):
            return []
        if all(map(is_pdb_id, words)):
            listed.extend(map(short_id, words))
        elif has_structure_suffix(line):
            listed.append(path.parent / line)
        elif not stray and (listed or not HEADING.fullmatch(" ".join(words))):
            stray = f"line {number} ({line[:40]!r})"
    if stray and (listed or names_an_entry):
        raise SolvsiteError(f"{path}: {stray} is not just PDB ids or a file's name. Correct it, or start it with #.")
    return listed
