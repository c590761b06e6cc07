"""Time and peak memory of every command and its Python call, on a small, a usual and a ten times larger input.

python benchmarks/commands.py [WORD...]     only the rows whose name holds one of the words

Each row is a command's whole run with compiled code cached, and the second Python call in a process. All use one job.
"""

import csv
import gzip
import os
import shlex
import subprocess
import sys
import tempfile
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

DATA = Path(os.environ["SOLVSITE_DATA"]).absolute()
SIZES = ("small", "usual", "large")
ATOMS, FILES, PAIRS = "300 / 2,600 / 26,000 atoms", (2, 10, 100), (10, 20, 200)
ROWS, SEQUENCES = (100, 377, 3770), (20, 50, 500)

# Name, input sizes, command, Python call. Each size's inputs are in a folder of their own, where these run.
CASES = [
    ("predict", ATOMS, "predict x.cif -o out", "predict('x.cif')"),
    ("predict --no-sites", ATOMS, "predict x.cif --no-sites -o out", "predict('x.cif', sites=False)"),
    ("predict --model thesis", ATOMS, "predict x.cif --model thesis -o out", "predict('x.cif', model='thesis')"),
    ("annotate", ATOMS, "annotate x.cif -o out", "annotate('x.cif')"),
    ("features --set all", ATOMS, "features x.cif --set all -o out", "measure_features('x.cif', 'all')"),
    ("compare", ATOMS, "compare x.cif x.cif -o out", "compare('x.cif', 'x.cif')"),
    ("predict, folder", (FILES, "files"), "predict folder -o {new} -j 1", "predict_batch('folder', new(), jobs=1)"),
    ("consensus", (FILES, "files"), "consensus family -o out -j 1", "consensus('family', jobs=1)"),
    ("db pairs", (FILES, "files"), "db pairs folder -o found.csv -j 1", "find_pairs('folder', jobs=1)"),
    (
        "fetch, from loopback",
        (FILES, "files"),
        "fetch ids.txt -o {new} -j 1",
        "fetch(pdb_id, cache=cache) for cache in [new()] for pdb_id in open('ids.txt').read().split()",
    ),
    (
        "db build",
        (PAIRS, "pairs"),
        "db build pairs.csv --structures structures -o {new} -j 1",
        "build_database('pairs.csv', new(), structures='structures', jobs=1)",
    ),
    (
        "train --runs 1 --generations 10",
        (PAIRS, "pairs"),
        "train pairs.db --runs 1 --generations 10 -o {new} -j 1",
        "train('pairs.db', new(), runs=1, generations=10, jobs=1)",
    ),
    ("evaluate", (PAIRS, "pairs"), "evaluate default pairs.db -j 1", "evaluate('default', 'pairs.db', jobs=1)"),
    ("select", (ROWS, "rows"), "select table.csv --target class --jobs 1", "select('table.csv', 'class', jobs=1)"),
    ("motif", (SEQUENCES, "sequences"), "motif family.fasta", "motif('family.fasta')"),
]

TIME_CALL = """
import tempfile, time, solvsite
new = lambda: tempfile.mkdtemp(dir=".") + "/new"
for _ in range(2):
    start = time.perf_counter()
    [solvsite.{call}]
print(time.perf_counter() - start)
"""


def write_supercell(source: Path, copies: int, target: Path) -> None:
    """The same crystal with a cell `copies` times as long, so that only the size changes."""
    import gemmi

    structure = gemmi.read_structure(str(source))
    model, (a, *others) = structure[0], structure.cell.parameters
    for number, chain in [(number, chain.clone()) for number in range(1, copies) for chain in model]:
        chain.name += str(number)
        for residue in chain:
            for atom in residue:
                atom.pos += gemmi.Position(number * a, 0, 0)
        model.add_chain(chain)
    structure.cell = gemmi.UnitCell(copies * a, *others)
    structure.assign_subchains(force=True)
    structure.setup_entities()
    structure.make_mmcif_document().write_file(str(target))


def prepare(scratch: Path) -> None:
    structures = DATA / "structures"
    header, *pairs = (structures / "pairs.csv").read_text().splitlines()
    pairs = [line for line in pairs if ",train," in line]
    ids = list(dict.fromkeys(row[side] for row in csv.DictReader([header, *pairs]) for side in ("unbound", "bound")))
    files = {path.name[:4]: path for path in structures.glob("*.gz")}
    lysozymes = "1hel 1fn5 1heo 1her 1hew 1ios 1iot 1ir8 1t3p 1vat".split()
    table = (DATA / "tables" / "thyroid_train.csv").read_text().splitlines()
    fasta = (DATA / "tables" / "zinc_finger_c2h2.fasta").read_text().split(">")
    (scratch / "mirror").mkdir()
    for size, name in enumerate(SIZES):
        folder = scratch / name
        for part in ("folder", "family"):
            (folder / part).mkdir(parents=True)
        write_supercell(files["1qtw" if size else "1ajj"], 10 if name == "large" else 1, folder / "x.cif")
        for number, pdb_id in enumerate(ids[: FILES[size]]):
            (folder / "folder" / files[pdb_id].name).symlink_to(files[pdb_id])
            (folder / "family" / f"{number}.pdb.gz").write_bytes(files[lysozymes[number % 10]].read_bytes())
            (scratch / "mirror" / f"{pdb_id}.cif.gz").write_bytes(gzip.compress((scratch / "small/x.cif").read_bytes()))
        (folder / "structures").symlink_to(structures)
        (folder / "ids.txt").write_text("\n".join(ids[: FILES[size]]))
        (folder / "pairs.csv").write_text("\n".join([header, *pairs[:: len(pairs) // PAIRS[size]][: PAIRS[size]]]))
        (folder / "table.csv").write_text("\n".join(table[: 1 + ROWS[size]]))
        (folder / "family.fasta").write_text(">".join(fasta[: 1 + SEQUENCES[size]]))


def measure(arguments: list[str], folder: Path) -> tuple[float, float, str]:
    """Seconds, peak MB and standard output of a Python process."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=out, stderr=err)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0), err.seek(0)
        if process.returncode:
            sys.exit(f"{shlex.join(arguments)} failed on the {folder.name} input:\n{err.read()}")
        return seconds, usage.ru_maxrss / 1024, out.read()


def main() -> None:
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    cases = [case for case in CASES if not sys.argv[1:] or any(word in case[0] for word in sys.argv[1:])]
    with tempfile.TemporaryDirectory() as scratch:
        prepare(Path(scratch))
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=f"{scratch}/mirror"))
        Thread(target=server.serve_forever, daemon=True).start()
        os.environ.update(SOLVSITE_MIRROR=f"http://127.0.0.1:{server.server_port}", no_proxy="127.0.0.1")
        print(
            "| Command | Small / usual / large | Command, s | Peak MB | Python call, s | Peak MB |\n" + "|---" * 6 + "|"
        )
        for name, sizes, command, call in cases:
            figures = []
            for folder in (Path(scratch, size) for size in SIZES):
                if "pairs.db" in command and not (folder / "pairs.db").exists():
                    measure("-m solvsite db build pairs.csv --structures structures -o pairs.db".split(), folder)
                # The call goes first, since it leaves the compiled code for the command.
                _, call_memory, printed = measure(["-c", TIME_CALL.format(call=call)], folder)
                arguments = shlex.split(command.format(new=f"{tempfile.mkdtemp(dir=folder)}/new"))
                seconds, memory, _ = measure(["-m", "solvsite", *arguments], folder)
                figures.append((f"{seconds:.2f}", f"{memory:.0f}", f"{float(printed):.3f}", f"{call_memory:.0f}"))
            sizes = sizes if isinstance(sizes, str) else " / ".join(f"{n:,}" for n in sizes[0]) + f" {sizes[1]}"
            cells = [f"`{name}`", sizes, *map(" / ".join, zip(*figures, strict=True))]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
