"""One function over many items: in this process, in worker processes, or on a Dask cluster."""

import errno
import os
from collections.abc import Callable, Generator, Iterable
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from solvsite.blas import one_blas_thread
from solvsite.errors import SolvsiteError

CONNECT_SECONDS = 30
ONE_THREAD = {f"{name}_THREADS": "1" for name in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")}


class TaskCrashed(RuntimeError):
    """A failure that is not known to be the input's fault: a dead worker, lack of memory, or a bug."""


class Outcome(NamedTuple):
    item: Any
    value: Any  # None after an error
    error: SolvsiteError | OSError | TaskCrashed | None


def run_tasks(
    function: Callable[[Any], Any], items: Iterable[Any], jobs: int | None = None, scheduler: str | None = None
) -> Generator[Outcome, None, None]:
    """Yield `(item, value, error)` for each item as it finishes. A failure costs only its item.

    `jobs` is the number of processes, by default one per core; `scheduler` is a Dask address to use instead.
    BLAS runs on one thread, so values do not depend on where they are computed. Dask workers have their own working
    folder, so give them absolute paths.
    """
    if jobs is not None and jobs < 1:
        raise SolvsiteError(f"--jobs is {jobs}, but it must be 1 or more. Leave it out to use every core.")
    items = list(items)
    processes = min(jobs or count_cores(), len(items))
    if scheduler:
        yield from _run_on_cluster(function, items, scheduler)
    elif processes > 1:
        from solvsite.workflows.workers import run_in_workers

        yield from run_in_workers(function, items, processes)
    else:
        with one_blas_thread():
            for item in items:
                yield Outcome(item, *attempt(function, item))


def count_cores() -> int:
    """The cores that this process may use, which under SLURM or `taskset` is fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_disk_full(error: BaseException) -> bool:
    """Whether the other items would fail in the same way, so that the run should stop."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def attempt(function: Callable[[Any], Any], item: Any) -> tuple[Any, Any]:
    """The value and the error. The error holds no traceback, which would keep the task's arrays alive."""
    try:
        return function(item), None
    except SolvsiteError as error:
        return None, SolvsiteError(str(error))
    except OSError as error:
        return None, OSError(error.errno, error.strerror, error.filename) if error.errno else OSError(str(error))
    except MemoryError:
        return None, TaskCrashed("ran out of memory. Pass a lower --jobs, or use a machine with more.")
    except Exception as error:
        return None, TaskCrashed(f"internal error ({type(error).__name__}: {error}). Please report it with this input.")


def _run_on_cluster(function: Callable[[Any], Any], items: list[Any], address: str) -> Generator[Outcome, None, None]:
    try:
        import distributed
    except ImportError:
        raise SolvsiteError("--scheduler needs Dask. Install solvsite with its extra: solvsite[cluster].") from None
    import cloudpickle

    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SolvsiteError(f"{address}: no Dask scheduler answers there ({error}). Check --scheduler.") from None

    # As bytes, so that Dask does not look for its own keys and tasks inside them.
    packed_function = cloudpickle.dumps(function)
    running: dict[distributed.Future, int] = {}
    finished = distributed.as_completed(loop=client.loop)
    waiting = iter(range(len(items)))
    suspects = []

    def submit(index: int) -> distributed.Future:
        return client.submit(_attempt_packed, packed_function, cloudpickle.dumps(items[index]), pure=False)

    def top_up() -> None:
        # A window keeps the scheduler's memory flat; it follows the cluster's size as workers join.
        window = 4 * sum(client.nthreads().values()) + 32
        for index in islice(waiting, max(window - len(running), 0)):
            future = submit(index)
            running[future] = index
            finished.add(future)

    try:
        with client:
            top_up()
            for count, future in enumerate(finished, 1):
                index = running.pop(future)
                try:
                    yield Outcome(items[index], *future.result())
                except distributed.KilledWorker:
                    suspects.append(index)
                if count % 16 == 0:
                    top_up()
            # Dask blames a death on every task that was queued on the worker, so each gets a run of its own.
            for index in suspects:
                try:
                    yield Outcome(items[index], *submit(index).result())
                except distributed.KilledWorker:
                    yield Outcome(items[index], None, TaskCrashed("its Dask worker died, perhaps for lack of memory."))
    except (distributed.CancelledError, distributed.comm.CommClosedError):
        raise SolvsiteError(f"{address}: the Dask scheduler went away. Run the command again to go on.") from None


def _attempt_packed(function: bytes, item: bytes) -> tuple[Any, Any]:
    import pickle

    _keep_to_one_thread()
    return attempt(lambda packed: pickle.loads(function)(pickle.loads(packed)), item)


@cache
def _keep_to_one_thread() -> None:
    """For good, since a Dask worker's other threads may be in the middle of a task."""
    one_blas_thread()
