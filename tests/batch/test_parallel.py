import errno
import socket
import subprocess
import sys
import time

import pytest

from solvsite.errors import SolvsiteError
from solvsite.workflows import parallel
from solvsite.workflows.parallel import TaskCrashed, run_tasks


@pytest.fixture(params=["one process", "two processes", "dask"])
def where(request):
    if request.param == "dask":
        return {"scheduler": request.getfixturevalue("scheduler")}
    return {"jobs": 1 if request.param == "one process" else 2}


def test_each_item_gets_its_value_or_its_error(where):
    failures = {1: SolvsiteError("bad file"), 2: OSError(errno.ENOSPC, "full", "x"), 3: KeyError(), 4: MemoryError()}

    def square(number):
        if number in failures:
            raise failures[number]
        if number == 5:
            print("chatter on standard output")
        return number**2

    outcomes = sorted(run_tasks(square, range(100), **where))
    assert [outcome.value for outcome in outcomes] == [None if n in failures else n**2 for n in range(100)]
    errors = [outcome.error for outcome in outcomes if outcome.error]
    assert list(map(type, errors)) == [SolvsiteError, OSError, TaskCrashed, TaskCrashed]
    assert (str(errors[0]), errors[1].errno, errors[1].filename) == ("bad file", errno.ENOSPC, "x")
    assert list(run_tasks(square, [], **where)) == []


def test_blas_has_one_thread(where):
    def threads(_):
        import numpy  # noqa: F401
        from threadpoolctl import threadpool_info

        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    assert [outcome.value for outcome in run_tasks(threads, range(2), **where)] == [{1}, {1}]


@pytest.mark.parametrize("where", ["two processes", "dask"], indirect=True)
def test_a_dead_worker_costs_only_its_item(where):
    def die_on_three(number):
        import os

        return os.kill(os.getpid(), 9) if number == 3 else number

    outcomes = sorted(run_tasks(die_on_three, range(12), **where))
    assert [outcome.value for outcome in outcomes] == [None if n == 3 else n for n in range(12)]
    assert isinstance(outcomes[3].error, TaskCrashed)
    assert "died" in str(outcomes[3].error)


def test_workers_need_no_main_guard_and_do_not_outlive_a_killed_parent(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, time\n"
        "from solvsite.workflows.parallel import run_tasks\n"
        "list(run_tasks(lambda _: (os.write(2, b'started\\n'), time.sleep(600)), range(2), jobs=2))\n"
    )
    with subprocess.Popen([sys.executable, script], stderr=subprocess.PIPE) as parent:
        assert [parent.stderr.readline(), parent.stderr.readline()] == [b"started\n"] * 2
        parent.kill()
        # The workers hold the pipe too, so it closes only when they are gone.
        assert parent.communicate(timeout=60) == (None, b"")


def test_leaving_early_stops_busy_workers():
    outcomes = run_tasks(time.sleep, [0, 3600, 3600, 3600], jobs=2)
    assert next(outcomes).item == 0
    outcomes.close()


def test_bad_arguments(monkeypatch):
    with pytest.raises(SolvsiteError, match="--jobs"):
        list(run_tasks(abs, [1], jobs=0))
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(SolvsiteError, match="no Dask scheduler"):
            list(run_tasks(abs, [1], scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}"))
