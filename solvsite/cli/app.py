"""Assembles the commands. Each imports its workflow when it runs, since start-up is most of a prediction."""

import sys
from importlib import import_module

import typer

from solvsite.errors import SolvsiteError

# Command name -> module of this package, which defines a function or a Typer group of that name.
COMMANDS = {
    "predict": "predict",
    "annotate": "annotate",
    "compare": "pairs",
    "consensus": "pairs",
    "features": "features",
    "fetch": "fetch",
    "db": "database",
    "train": "train",
    "evaluate": "train",
    "select": "engine",
    "motif": "engine",
}


def show_version(asked: bool) -> None:
    if asked:
        from solvsite import __version__

        print(f"solvsite {__version__}")
        raise typer.Exit


def build_app(names: list[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.callback()
    def solvsite(
        version: bool = typer.Option(False, "--version", callback=show_version, help="Print the version."),
    ) -> None:
        """Place, check and classify the water in protein structures."""

    for name in names:
        command = getattr(import_module(f"solvsite.cli.{COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    names = arguments[:1] if arguments and arguments[0] in COMMANDS else list(COMMANDS)
    try:
        build_app(names)(arguments, prog_name="solvsite")
    except (SolvsiteError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
