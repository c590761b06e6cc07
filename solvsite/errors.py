"""The one exception that means "the user can fix this"."""

from collections.abc import Iterator
from contextlib import contextmanager


class SolvsiteError(ValueError):
    """Bad input or options. The message names the file, the cause and the remedy."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of `source` in front of the block's errors."""
    try:
        yield
    except SolvsiteError as error:
        raise SolvsiteError(f"{source}: {error}") from None
