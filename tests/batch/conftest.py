import json
import subprocess
import sys
import time

import pytest


@pytest.fixture(scope="session")
def scheduler(tmp_path_factory):
    """The address of a real `dask scheduler` with two `dask worker`s, all on loopback."""
    distributed = pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("dask")
    contact = folder / "scheduler.json"
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        with (folder / f"{len(processes)}.log").open("w") as log:
            processes.append(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))

    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")  # fewer restarts to wait for
            start("scheduler", "--port", "0", "--scheduler-file", contact)
        deadline = time.monotonic() + 120
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert time.monotonic() < deadline, (folder / "0.log").read_text()
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        start("worker", address, "--nworkers", "2", "--nthreads", "1", "--local-directory", folder)
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()
