"""Runs the `solvsite` commands of the README and the tutorials, in order, beside a copy of `examples/`."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", "docs/crystallographer.md", "docs/chemist.md", "docs/database-builder.md"]
CONSOLE_BLOCK = re.compile(r"^ *```console\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^ *(?:\$ )?solvsite ((?:.*\\\n)*.*)", re.MULTILINE)


def find_commands(text, *, with_data):
    """The commands of a page's console blocks. A block that mentions $SOLVSITE_DATA needs the data."""
    blocks = [block for block in CONSOLE_BLOCK.findall(text) if with_data or "$SOLVSITE_DATA" not in block]
    return [command.replace("\\\n", " ") for block in blocks for command in COMMAND.findall(block)]


def expand(word):
    """What a shell makes of a word's variables and wildcards."""
    path = Path(word := os.path.expandvars(word))
    matches = Path(path.anchor).glob(str(path.relative_to(path.anchor))) if set("*?[") & set(word) else []
    return sorted(matches) or [word]


def test_commands_are_found_with_or_without_a_prompt():
    text = "```console\n$ solvsite a \\\n  b\nsolvsite c\n80 waters\n$ pip x\n```\n```sh\nsolvsite d\n```\n"
    text += "```console\n$ solvsite e $SOLVSITE_DATA\n```\n"
    assert [command.split() for command in find_commands(text, with_data=False)] == [["a", "b"], ["c"]]
    assert len(find_commands(text, with_data=True)) == 3


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_run(page, cli, tmp_path, monkeypatch):
    text, data = (ROOT / page).read_text(encoding="utf-8"), os.environ.get("SOLVSITE_DATA")
    assert find_commands(text, with_data=True), f"{page} has no console block with a solvsite command"
    commands = find_commands(text, with_data=bool(data)) or pytest.skip("set SOLVSITE_DATA to run this page")
    if data:
        monkeypatch.setenv("SOLVSITE_DATA", str(Path(data).resolve()))
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for command in commands:
        words = shlex.split(command, comments=True)
        end = next((place for place, word in enumerate(words) if word in (">", "|")), len(words))
        run = cli(*(argument for word in words[:end] for argument in expand(word)))
        assert run.status == 0, f"solvsite {command}\n{run.err}"
        if words[end : end + 1] == [">"]:
            Path(words[end + 1]).write_text(run.out, encoding="utf-8")
