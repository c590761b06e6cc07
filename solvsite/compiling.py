"""Starting Numba: quickly, with a place for its cache, and with a word to the user when it has to compile."""

import atexit
import gc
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


def load_quickly() -> None:
    """Load Numba in a process that solvsite owns. This saves a third of a command's start-up and exit."""
    gc.disable()
    # Numba imports SciPy's BLAS just to see that it is there, and no kernel here uses it.
    hidden: Any = {} if "scipy.linalg" in sys.modules else {"scipy.linalg": None}
    sys.modules.update(hidden)
    try:
        from numba.core.registry import cpu_target

        cpu_target.target_context.refresh()
    finally:
        for name in hidden:
            del sys.modules[name]
        # What is loaded by now lives to the end, so no collection need look at it.
        gc.freeze()
        gc.enable()
    atexit.register(gc.freeze)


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
