"""The command line: parse, call a workflow, print."""

from solvsite.cli.app import main

__all__ = ["main"]
