"""Assembles the commands. Each imports its workflow when it runs, since start-up is most of a prediction."""

import io
import logging
import os
import sys
from importlib import import_module
from typing import Any

import typer

from solvsite import compiling
from solvsite.errors import SolvsiteError
from solvsite.workflows.parallel import ONE_THREAD, is_disk_full

UsageError: Any = typer.BadParameter.__base__  # Typer does not export it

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
TRAINING_COMMANDS = ("train", "evaluate", "select")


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
    owns_process = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    names = arguments[:1] if arguments and arguments[0] in COMMANDS else list(COMMANDS)
    if owns_process and len(names) == 1 and "--help" not in arguments:
        _prepare_process(names[0])
    try:
        status = build_app(names)(arguments or ["--help"], prog_name="solvsite", standalone_mode=False)
    except UsageError as error:
        message, command = error.format_message(), error.ctx.command_path if error.ctx else "solvsite"
        print(message if "Usage:" in message else f"Error: {message}\nSee `{command} --help`.", file=sys.stderr)
        sys.exit(2)
    except SolvsiteError as error:
        sys.exit(_complain(str(error)))
    except OSError as error:
        place = f"{error.filename2 or error.filename}: " if error.filename else ""
        remedy = " Make room and run this again." if is_disk_full(error) else ""
        sys.exit(_complain(f"{place}{error.strerror or error}.{remedy}"))
    except MemoryError:
        sys.exit(_complain("ran out of memory. Use a machine with more, or split the input."))
    sys.exit(status if isinstance(status, int) else 0)


def _prepare_process(command: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # the same bytes as in a written file
    logging.disable(logging.ERROR)  # Dask logs tracebacks for failures that solvsite reports in a line
    if command not in TRAINING_COMMANDS:
        # As in a batch's workers: results then match to the last bit, and BLAS starts faster.
        os.environ.update(ONE_THREAD)
    if command != "fetch":
        compiling.load_quickly()
        compiling.announce()


def _complain(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return 1
