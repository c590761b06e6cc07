"""Damaged copies of real files give a result or a clear error.

Every case goes through the reader, and one in 99 through `predict`, `annotate` and the exports. With
SOLVSITE_THOROUGH=1 all of them do, on more files from $SOLVSITE_DATA.
"""

import faulthandler
import os
import random
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from small_files import EXAMPLE, save

import solvsite
from solvsite.export import render
from solvsite.export.summary import summarise
from solvsite.structure.edit import write_model
from solvsite.structure.text import read_text

CASES = 2000
THOROUGH = bool(os.environ.get("SOLVSITE_THOROUGH"))
JUNK = [b"nan", b"inf", b"1e30", b"1e-30", b"-", b"?", b".", b"*****", b"0.000", b"9999.99", b"'", b";", b"\xff", b"\t"]
SENSITIVE = (b"CRYST1", b"SCALE", b"MTRIX", b"TITLE", b"HEADER", b"SEQRES", b"_cell", b"_symmetry", b"_atom_site")


def mutate(content, seed):
    chance = random.Random(seed)
    lines = content.splitlines(keepends=True)
    sensitive = [number for number, line in enumerate(lines) if line.startswith(SENSITIVE)]
    start = chance.randrange(len(lines))
    block = slice(start, start + chance.choice([1, 3, 50, len(lines)]))
    match seed % 8:
        case 0:
            return content[: chance.randrange(len(content))]
        case 1:
            del lines[block]
        case 2:
            lines[block] = chance.sample(lines[block], len(lines[block]))
        case 3:
            lines[block] *= 2
        case 4:
            lines.insert(start, chance.choice([b"END\n", b"ENDMDL\n", b"MODEL 2\n", b"TER\n", b"loop_\n", b"data_x\n"]))
        case kind:
            for _ in range(chance.choice([1, 1, 5])):
                number = chance.choice(sensitive) if kind == 5 else chance.randrange(len(lines))
                line, column = lines[number], chance.randrange(len(lines[number]))
                junk = bytes([chance.randrange(256)]) if kind == 6 else chance.choice(JUNK)
                lines[number] = line[:column] + junk + line[column + len(junk) :]
    return b"".join(lines)


def run_everything(path):
    for result in (solvsite.predict(path), solvsite.annotate(path, add_sites=True, remove_bad=True)):
        assert np.isfinite(result.xyz).all()
        assert ((result.columns["p_conserved"] >= 0) & (result.columns["p_conserved"] <= 1)).all()
        summarise(result)
        for format in ("csv", "json", "pdb", "cif", "xtalview", "coot", "pymol", "chimerax"):
            with suppress(solvsite.SolvsiteError):
                render(result, format)


@pytest.mark.filterwarnings("error")
def test_mutations(tmp_path):
    originals = [EXAMPLE.read_text(), write_model(solvsite.read_structure(EXAMPLE), "cif")]
    if THOROUGH:
        names = ["maps/1cbs/1cbs.cif.gz", *(f"structures/{entry}.pdb.gz" for entry in ("2j9j", "4lzt", "3ebx"))]
        originals += [read_text(Path(os.environ["SOLVSITE_DATA"], name)) for name in names]
    outcomes, crashes = Counter(), {}
    for seed in range(CASES):
        path = save(tmp_path / "damaged", mutate(originals[seed // 8 % len(originals)].encode(), seed))
        faulthandler.dump_traceback_later(300, exit=True, file=2)  # a hang must not stall the suite
        try:
            assert np.isfinite(solvsite.read_structure(path).atoms.xyz).all()
            if THOROUGH or seed % 99 == 0:
                run_everything(path)
            outcomes["result"] += 1
        except solvsite.SolvsiteError as error:
            assert str(error).startswith(f"{path}: ") and "\n" not in str(error), seed
            outcomes["error"] += 1
        except Exception as error:
            crashes[seed] = repr(error)
        finally:
            faulthandler.cancel_dump_traceback_later()
    print(dict(outcomes))
    assert crashes == {}
    assert min(outcomes["result"], outcomes["error"]) > CASES / 10
