"""Telling the user why the first run is slow."""

import sys
from typing import Any

_listeners: list[Any] = []


def announce() -> None:
    """Print one line on standard error if Numba ever has to compile, rather than load from its cache."""
    from numba.core import event

    class Notice(event.Listener):
        told = False

        def on_start(self, _: event.Event) -> None:
            if not self.told:
                self.told = True
                print("First run: compiling for this machine, which takes a few seconds.", file=sys.stderr, flush=True)

        def on_end(self, _: event.Event) -> None:
            pass

    if not _listeners:
        _listeners.append(Notice())
        event.register("numba:compile", _listeners[0])


def is_announced() -> bool:
    return bool(_listeners)
