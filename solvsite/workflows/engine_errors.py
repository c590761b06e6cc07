"""The engine raises ValueError in terms of its parameters; a command's user knows files and options."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from solvsite.errors import SolvsiteError


@contextmanager
def options_named(path: Path, options: Mapping[str, str]) -> Iterator[None]:
    """Raise the block's ValueError as a SolvsiteError about `path`, with each parameter as its option."""
    try:
        yield
    except SolvsiteError:
        raise
    except ValueError as error:
        names = "|".join(options)
        message = re.sub(
            rf"(?<![-\w'])({names})(?![-\w'])", lambda name: f"--{options[name[0]].replace('_', '-')}", str(error)
        )
        raise SolvsiteError(f"{path}: {message.rstrip('.')}.") from error
