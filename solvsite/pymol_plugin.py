"""solvsite inside PyMOL: `solvsite OBJECT` predicts an object's waters and colours them.

Install this file with Plugin > Plugin Manager, or load it with `run`. It needs only the standard library, since
PyMOL has its own Python, and calls the `solvsite` command: the one in $SOLVSITE_COMMAND, or else on the PATH.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def solvsite(name: str = "", task: str = "predict", ligand: str = "", pocket: str = "", map: str = "") -> None:
    """
    USAGE

        solvsite [object [, predict|annotate [, ligand=SELECTION] [, pocket=TEXT] [, map=FILE]]]

    Adds OBJECT_waters, OBJECT_sites, OBJECT_bonds and a selection for each call or action.
    """
    from pymol import CmdException, cmd

    molecules = cmd.get_object_list("all") or []
    name = name or next(iter(molecules), "")
    if name not in molecules:
        raise CmdException(f"there is no molecule called {name!r}. Load one, and name it: solvsite OBJECT")
    if task not in ("predict", "annotate"):
        raise CmdException(f"the task is predict or annotate, not {task!r}")
    command = shutil.which(os.environ.get("SOLVSITE_COMMAND", "solvsite"))
    if command is None:
        raise CmdException("the solvsite command was not found. Put it on the PATH, or its path in SOLVSITE_COMMAND.")

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.cif").write_text(cmd.get_str("cif", f"%{name}"), encoding="utf-8")
        options = {"pocket": pocket, "map": map and cmd.exp_path(map), "ligand": ligand and folder / "ligand.pdb"}
        if ligand:
            (folder / "ligand.pdb").write_text(cmd.get_str("pdb", ligand), encoding="utf-8")
        arguments = [command, task, str(folder / "model.cif"), "--format", "pymol", "-o", str(folder / "out")]
        arguments += [f"--{option}={value}" for option, value in options.items() if value]
        # PyMOL's bundles point these at their own Python.
        environment = {key: value for key, value in os.environ.items() if key not in ("PYTHONHOME", "PYTHONPATH")}
        run = subprocess.run(arguments, env=environment, capture_output=True, text=True, errors="replace")
        if run.returncode:
            raise CmdException(run.stderr.strip().replace(str(folder / "model.cif"), name))
        print("".join(line for line in run.stderr.splitlines(keepends=True) if scratch not in line), end="")
        script = (folder / "out" / "model.pml").read_text(encoding="utf-8")
    code = [line.removeprefix("/") for line in script.split("\n") if line not in ("python", "python end")]
    exec("\n".join(code), {"solvsite_object": name})


def __init_plugin__(app: object = None) -> None:
    from pymol import cmd

    cmd.extend("solvsite", solvsite)
    cmd.auto_arg[0]["solvsite"] = cmd.auto_arg[0]["disable"]


if "pymol" in sys.modules:
    __init_plugin__()
elif __name__ == "__main__":
    print(__file__)
