"""`consensus`: the water sites that many structures of one protein share."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gemmi
import numpy as np

from solvsite.errors import SolvsiteError, blaming
from solvsite.export.tables import to_rows
from solvsite.pairs.chains import choose_chains, protein_chains
from solvsite.pairs.consensus import DIAMETER, Member, Reference, collect_waters, find_sites
from solvsite.pairs.labels import FIRST_SHELL
from solvsite.structure import Source, read_structure
from solvsite.workflows.inputs import expand_inputs, resolve_input
from solvsite.workflows.parallel import run_tasks
from solvsite.workflows.table_result import TableResult

MAX_RMSD = 2.0  # Å
MAX_DIAMETER, MAX_SHELL = 5.0, 12.0
STRUCTURES_PER_WORKER = 100  # fewer are read before a process has started
WATERS_PER_CHAIN = 9999


@dataclass(frozen=True)
class Consensus(TableResult):
    """A row per site, most conserved first, in the frame of the first structure."""

    status: dict[str, np.ndarray]  # a row per input: used, skipped or failed, and why
    waters: np.ndarray  # (sites, inputs): the row in each structure's `waters` of its water at the site, or -1

    def to_pdb(self) -> str:
        """The sites as waters to view on the reference: conservation as occupancy, and in percent as B."""
        model = gemmi.Model(1)
        for row, site in enumerate(to_rows(self.columns)):
            atom, residue = gemmi.Atom(), gemmi.Residue()
            atom.name, atom.element, atom.pos = "O", gemmi.Element("O"), gemmi.Position(site["x"], site["y"], site["z"])
            atom.occ, atom.b_iso = site["conservation"], 100 * site["conservation"]
            residue.name, residue.het_flag = "HOH", "H"
            residue.seqid = gemmi.SeqId(row % WATERS_PER_CHAIN + 1, " ")
            residue.add_atom(atom)
            if row % WATERS_PER_CHAIN == 0:
                chain = model.add_chain(gemmi.Chain(chr(ord("A") + (22 + len(model)) % 26)))
            chain.add_residue(residue)
        structure = gemmi.Structure()
        structure.add_model(model)
        return structure.make_pdb_string(gemmi.PdbWriteOptions(minimal=True, cryst1_record=False, end_record=True))


def consensus(
    sources: Source | Iterable[Source],
    *,
    chain: str | None = None,
    diameter: float = DIAMETER,
    shell: float = FIRST_SHELL,
    max_rmsd: float = MAX_RMSD,
    symmetry: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Consensus:
    """Superpose files, folders, PDB ids or gemmi structures on the first, and cluster their waters.

    `chain` is a chain of the first structure; by default all are used. Waters are clustered up to `diameter` Å apart,
    and sites are within `shell` Å of the protein. A structure that cannot be read or fitted is left out, with a note.
    """
    if not (0 < diameter <= MAX_DIAMETER and 0 < shell <= MAX_SHELL):
        raise SolvsiteError(f"--diameter must be over 0 and at most {MAX_DIAMETER:g} Å, and --shell {MAX_SHELL:g} Å.")
    inputs = _expand(sources)
    if len(inputs) < 2:
        raise SolvsiteError("a consensus needs two or more structures. Give more files, a folder or PDB ids.")
    first = read_structure(resolve_input(inputs[0]), symmetry=symmetry)
    with blaming(first.path or first.name):
        chains = choose_chains(protein_chains(first.atoms), chain)
    reference = Reference(chains, first.atoms[first.atoms.is_protein], shell + diameter / 2)

    names = [str(source) if isinstance(source, str | Path) else source.name for source in inputs]
    members: dict[int, Member] = {}
    problems: dict[int, tuple[str, str]] = {}
    notes: dict[int, list[str]] = {}
    items = [(row, source.absolute() if isinstance(source, Path) else source) for row, source in enumerate(inputs)]
    work = partial(_collect, reference=reference, max_rmsd=max_rmsd, symmetry=symmetry)
    jobs = jobs or (1 if len(items) < 2 * STRUCTURES_PER_WORKER else None)
    for done, ((row, _), value, error) in enumerate(run_tasks(work, items, jobs, scheduler), 1):
        if error is not None:
            problems[row] = "failed", str(error).removeprefix(f"{items[row][1]}: ")
        elif isinstance(value[0], str):
            problems[row] = "skipped", value[0] + "."
        else:
            members[row], notes[row] = value[0], [f"{names[row]}: {note}" for note in value[1]]
        if progress is not None:
            progress(done, len(items))
    if len(members) < 2:
        row = max(problems)
        raise SolvsiteError(f"a consensus needs two usable structures of one protein. {names[row]}: {problems[row][1]}")
    notes |= {row: [f"{names[row]} is left out: {reason}"] for row, (_, reason) in problems.items()}

    used = sorted(members)
    columns, found = find_sites(reference, [members[row] for row in used], shell, diameter)
    waters = np.full((len(found), len(inputs)), -1, found.dtype)
    waters[:, used] = found
    own = first.waters
    labels = np.array([*(f"{own.chain[i]}/{own.resnum[i]}{own.icode[i]}" for i in range(len(own))), ""])
    columns["reference_water"] = labels[waters[:, 0]]
    status = _status(names, members, problems)
    details = {"reference": first.name, "chains": [one.id for one in chains], "structures": to_rows(status)}
    paths = tuple(source for source in inputs if isinstance(source, Path))
    return Consensus(
        "consensus", columns, details, tuple(n for row in sorted(notes) for n in notes[row]), paths, status, waters
    )


def _expand(sources: Any) -> list[Any]:
    sources = list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
    if all(isinstance(source, str | os.PathLike) for source in sources):
        return expand_inputs(sources)
    groups = (expand_inputs([one]) if isinstance(one, str | os.PathLike) else [one] for one in sources)
    return [source for group in groups for source in group]


def _collect(
    item: tuple[int, Source], reference: Reference, max_rmsd: float, symmetry: bool
) -> tuple[Member | str, tuple[str, ...]]:
    """A structure's waters or why it is unsuitable, and its notes."""
    structure = read_structure(resolve_input(item[1]), symmetry=symmetry)
    try:
        return collect_waters(reference, structure, max_rmsd), structure.notes
    except SolvsiteError as error:
        return str(error), ()


def _status(
    names: list[str], members: dict[int, Member], problems: dict[int, tuple[str, str]]
) -> dict[str, np.ndarray]:
    rows = range(len(names))
    partners = [list(members[row].partners.values()) if row in members else [] for row in rows]
    outcomes = [problems.get(row, ("used", "")) for row in rows]
    return {
        "input": np.array(names),
        "status": np.array([status for status, _ in outcomes]),
        "chains": np.array([" ".join(chain for chain, _ in fits) for fits in partners]),
        "rmsd": np.array([max((rmsd for _, rmsd in fits), default=np.nan) for fits in partners]),
        "waters": np.array([len(members[row].rows) if row in members else 0 for row in rows]),
        "reason": np.array([reason for _, reason in outcomes]),
    }
