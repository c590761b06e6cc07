"""Output formats. Each is a function from a result to the contents of its files, imported when it is asked for."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from solvsite.errors import SolvsiteError

if TYPE_CHECKING:
    from solvsite.results import Result

Renderer = Callable[["Result"], Mapping[str, str | bytes]]

ENTRY_POINT_GROUP = "solvsite.formats"
# Format name -> module of this package and its function.
BUILT_IN = {
    "csv": "tables:render",
    "json": "document:render",
    "pdb": "model:render_pdb",
    "cif": "model:render_cif",
    "xtalview": "xtalview:render",
    "coot": "coot:render",
    "pymol": "pymol:render",
    "chimerax": "chimerax:render",
    "html": "report:render",
}


def format_names() -> list[str]:
    """Every format: the built-in ones, then those of other installed packages."""
    from importlib.metadata import entry_points

    return [*BUILT_IN, *sorted(entry_points(group=ENTRY_POINT_GROUP).names - set(BUILT_IN))]


def find_renderer(format: str) -> Renderer:
    """A format's function. Call this to check a name before any long work."""
    if format in BUILT_IN:
        module, function = BUILT_IN[format].split(":")
        return getattr(import_module(f"{__name__}.{module}"), function)
    from importlib.metadata import entry_points

    for entry_point in entry_points(group=ENTRY_POINT_GROUP, name=format):
        return entry_point.load()
    raise SolvsiteError(f"there is no format {format!r}. Pass --format with one of: {', '.join(format_names())}.")


def render(result: "Result", format: str) -> dict[str, str | bytes]:
    """The content of each file `<stem><suffix>` of a format, by suffix. Nothing is written."""
    return dict(find_renderer(format)(result))
