"""Writing outputs so that no reader ever sees half a file, and no input is lost."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from solvsite.errors import SolvsiteError


def refuse_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    """Raise if `output` is one of `inputs` under any name."""
    if output.exists() and any(source.exists() and output.samefile(source) for source in inputs):
        raise SolvsiteError(f"{output}: this output would overwrite an input. Choose another output path.")


def check_writable(output: Path, inputs: Iterable[Path]) -> None:
    """Raise now, before long work, if `output` could not be written after it."""
    refuse_overwrite(output, inputs)
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if output.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise SolvsiteError(f"{output}: no file can be written there. Name a file in a writable folder.")


@contextmanager
def atomic_path(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` when the block succeeds."""
    refuse_overwrite(path, inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes, inputs: Iterable[Path] = ()) -> None:
    with atomic_path(path, inputs) as temporary:
        temporary.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)
