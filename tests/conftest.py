import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from loopback import serve_mirror

from solvsite.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def no_real_downloads(tmp_path_factory):
    """Every test, and every process it starts, gets an empty cache and a loopback mirror that has no entries."""
    with serve_mirror() as mirror, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOLVSITE_MIRROR", mirror.url)
        patch.setenv("SOLVSITE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback mirror and a cache for one test."""
    with serve_mirror() as mirror:
        monkeypatch.setenv("SOLVSITE_MIRROR", mirror.url)
        monkeypatch.setenv("SOLVSITE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("solvsite.structure.download.RETRY_PAUSES", (0, 0))
        yield mirror


@pytest.fixture(scope="session")
def example():
    """1HPV: HIV protease with an inhibitor and 80 waters."""
    return Path(__file__).parent.parent / "examples" / "1hpv.pdb"


@pytest.fixture(scope="session")
def data():
    """The folder of real structures, maps, tables and benchmarks."""
    if not os.environ.get("SOLVSITE_DATA"):
        pytest.skip("set SOLVSITE_DATA to run the tests on real data")
    return Path(os.environ["SOLVSITE_DATA"])


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run
