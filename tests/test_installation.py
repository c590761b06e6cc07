"""solvsite as users get it. These compile from nothing several times, so they run only with SOLVSITE_TEST_INSTALL=1."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.skipif(not os.environ.get("SOLVSITE_TEST_INSTALL"), reason="set SOLVSITE_TEST_INSTALL=1")

# The command line, from the installation under test, with any use of the network made fatal.
OFFLINE = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(99))
import solvsite.cli
assert solvsite.__file__.startswith(os.environ["PYTHONPATH"]), solvsite.__file__
solvsite.cli.main()
"""


def install(requirement, target):
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", target, requirement], check=True)
    return target


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture
def start(tmp_path, example):
    """Start `predict` on a copy of the example, outside the checkout and with a home of its own."""
    shutil.copy(example, tmp_path)

    def start(installation, *options):
        environment = {"PYTHONPATH": str(installation), "HOME": str(tmp_path / "home")}
        command = [sys.executable, "-c", OFFLINE, "predict", example.name, *(options or ["--format", "csv"])]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=tmp_path, env=environment, text=True, **pipes)

    return start


def finish(process):
    out, err = process.communicate()
    assert process.returncode == 0, err
    return out, err


def make_read_only(installation):
    """With files where the cache folders would go, since permissions do not stop root."""
    for folder in [path for path in installation.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    return sorted(installation.rglob("*"))


def test_several_first_runs_at_once_from_a_read_only_wheel(wheel, start, tmp_path, cli, example):
    installation = install(wheel, tmp_path / "site")
    files = make_read_only(installation)
    first_runs = [finish(process) for process in [start(installation) for _ in range(3)]]
    expected = cli("predict", example, "--format", "csv").out
    assert [out for out, _ in first_runs] == [expected] * 3
    assert max(err.count("compiling") for _, err in first_runs) == 1
    assert finish(start(installation)) == (expected, "")
    finish(start(installation, "-o", "out", "--format", "html", "--format", "pymol", "--format", "coot"))
    assert sorted(installation.rglob("*")) == files
    assert len(list(installation.glob("pdb_pairs/*.csv"))) >= 2


def test_from_a_git_url_with_nowhere_to_keep_compiled_code(start, tmp_path):
    installation = install(f"git+{ROOT.as_uri()}", tmp_path / "site")
    make_read_only(installation)
    (tmp_path / "home").touch()
    out, err = finish(start(installation))
    assert out.count("\nwater,") == 80
    assert "NUMBA_CACHE_DIR" in err
