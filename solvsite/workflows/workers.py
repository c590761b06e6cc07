"""Worker processes that take one item at a time, so that a death has one known victim.

The standard pools lose every task in flight with one worker, outlive a killed parent, and rerun the caller's script.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from queue import SimpleQueue
from threading import Thread
from typing import Any

import cloudpickle

from solvsite import compiling
from solvsite.workflows.parallel import ONE_THREAD, Outcome, TaskCrashed, attempt


def run_in_workers(function: Callable[[Any], Any], items: list[Any], count: int) -> Generator[Outcome, None, None]:
    packed_function = cloudpickle.dumps(function)
    workers = [Worker(packed_function, announce=number == 0 and compiling.is_announced()) for number in range(count)]
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(item: Any) -> Outcome:
        worker = idle.get()
        try:
            return Outcome(item, *worker.run(item))
        finally:
            idle.put(worker)

    waiting = iter(items)
    with ThreadPoolExecutor(count) as threads:
        try:
            running = {threads.submit(run, item) for item in islice(waiting, 2 * count)}
            while running:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                running |= {threads.submit(run, item) for item in islice(waiting, len(finished))}
                for future in finished:
                    yield future.result()
        finally:
            for worker in workers:
                worker.stop()
    for worker in workers:
        worker.reap()


class Worker:
    """A child process that exchanges pickles over its standard streams. It is started again after a death."""

    def __init__(self, packed_function: bytes, announce: bool) -> None:
        self.greeting = pickle.dumps((packed_function, "numba" in sys.modules, announce))
        self.process: Any = None
        self.stopped = False

    def run(self, item: Any) -> tuple[Any, Any]:
        if self.stopped:
            return None, TaskCrashed("the run was stopped.")
        message = pickle.dumps(cloudpickle.dumps(item))
        if self.process is None or self.process.poll() is not None:
            self.reap()
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **ONE_THREAD, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # Ctrl-C is for the parent, which then stops its workers
            )
            message = self.greeting + message
        try:
            self.process.stdin.write(message)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self.reap()
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            return None, TaskCrashed(f"its worker process died ({cause}). If memory ran out, pass a lower --jobs.")

    def stop(self) -> None:
        self.stopped = True
        if process := self.process:
            process.kill()

    def reap(self) -> int:
        process, self.process = self.process, None
        if process is None:
            return 0
        with suppress(OSError):
            process.stdin.close()
        process.stdout.close()
        return process.wait()


def serve() -> None:
    """The child's side."""
    # Private copies of the streams, so that a task's own prints cannot garble the replies.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    inbox: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(0)  # the parent is gone: leave at once, even in the middle of a task

    Thread(target=listen, daemon=True).start()
    packed_function, uses_numba, announce = inbox.get()
    if uses_numba:
        compiling.load_quickly()
    if announce:
        compiling.announce()
    function = pickle.loads(packed_function)
    while True:
        replies.write(cloudpickle.dumps(attempt(function, pickle.loads(inbox.get()))))
        replies.flush()


if __name__ == "__main__":
    serve()
