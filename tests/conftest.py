import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from solvsite.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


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
