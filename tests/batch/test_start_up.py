import subprocess
import sys

import pytest

LIST_MODULES = """
import sys
from solvsite.cli import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (
            ["predict", "1hpv.pdb"],
            {"pandas", "sklearn", "scipy.linalg", "scipy.spatial", "matplotlib", "torch", "pooch", "rich"},
        ),
        (["--help"], {"numpy", "numba", "gemmi"}),
    ],
)
def test_a_command_imports_only_what_it_uses(example, arguments, unwanted):
    command = [sys.executable, "-c", LIST_MODULES, *arguments]
    run = subprocess.run(command, cwd=example.parent, capture_output=True, text=True, check=True)
    loaded = set(run.stderr.split())
    assert "typer" in loaded
    assert not loaded & unwanted
