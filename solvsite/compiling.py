"""Numba's first-run compilation: a place for its cache, and telling the user about the wait."""

import atexit
import os
import shutil
import sys
import tempfile
from functools import cache
from typing import Any

_listeners: list[Any] = []


@cache
def ensure_cache() -> bool:
    """Whether compiled code will outlast this run. Call it before the first kernel is defined.

    Numba uses the installation or else the user's cache folder, and refuses to start if both are read-only.
    """
    import numba

    try:
        numba.njit(cache=True)(is_announced)
    except RuntimeError:
        # Private and new each time: the cache holds code, so no other user may be able to fill it.
        folder = tempfile.mkdtemp(prefix="solvsite-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = folder
        numba.core.config.reload_config()
        return False
    return True


def announce() -> None:
    """Print one line on standard error if Numba ever has to compile, rather than load from its cache."""
    from numba.core import event

    message = "First run: compiling for this machine, which takes a few seconds."
    if not ensure_cache():
        message = "Note: compiling, as on every run until NUMBA_CACHE_DIR names a folder that you can write to."

    class Notice(event.Listener):
        told = False

        def on_start(self, _: event.Event) -> None:
            if not self.told:
                self.told = True
                print(message, file=sys.stderr, flush=True)

        def on_end(self, _: event.Event) -> None:
            pass

    if not _listeners:
        _listeners.append(Notice())
        event.register("numba:compile", _listeners[0])


def is_announced() -> bool:
    return bool(_listeners)
