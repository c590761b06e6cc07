"""`db pairs`: the unbound/bound pairs in a folder of structures."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solvsite.errors import SolvsiteError
from solvsite.export.tables import to_csv
from solvsite.files import refuse_overwrite, write_atomically
from solvsite.pairs import fit_pair, label_points
from solvsite.pairs.align import align
from solvsite.pairs.chains import main_chains, protein_chains
from solvsite.pairs.fit import SAME_PROTEIN
from solvsite.pairs.ligands import find_ligands, ligand_name
from solvsite.structure import Structure, read_structure
from solvsite.workflows.pair_list import StructureFolder
from solvsite.workflows.parallel import run_tasks

MAX_RMSD = 1.2  # Å; past the distance that defines a conserved water, labels reflect the protein's motion
MAX_RESOLUTION = 2.5
MIN_RMSD = 0.02  # closer than this, two files hold one model
MIN_WATERS = 20
MIN_COVERAGE = 0.7  # of the unbound chain, by aligned residues
MIN_WATER_RATIO = 0.5  # a sparsely hydrated partner would make every water look displaced
MIN_CONSERVED = 0.15
MAX_TRIES = 30  # partners per protein, so that a thousand lysozymes do not cost a million fits
COLUMNS = "unbound unbound_chain bound bound_chain ligands family rmsd first_shell conserved".split()


class Entry(NamedTuple):
    """Enough of a structure to choose its candidate partners."""

    name: str
    path: Path
    resolution: float  # 0 if the file does not say
    proteins: dict[str, list[str]]  # sequence -> chain ids
    contents: Counter[str]  # its ligands, peptides and nucleic acids


class Partner(NamedTuple):
    name: str
    path: Path
    adds: bool  # whether it holds anything that the unbound entry lacks


class Search(NamedTuple):
    """One protein of one entry, and its partners in the order to try them."""

    entry: Entry
    chains: list[str]
    partners: list[Partner]


@dataclass(frozen=True)
class FoundPairs:
    columns: dict[str, np.ndarray]  # a row per pair: a list that `build_database` reads
    structures: int  # files in the folder
    failed: tuple[str, ...]  # an error for each that could not be used

    def __len__(self) -> int:
        return len(self.columns["unbound"])

    def to_csv(self) -> str:
        return to_csv(self.columns, decimals=2)


def find_pairs(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    max_rmsd: float = MAX_RMSD,
    max_resolution: float = MAX_RESOLUTION,
    ligand_only: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> FoundPairs:
    """Give each protein of each structure one partner, and group the pairs into families.

    The partner is the best-resolved structure with a ligand in a site that is empty in the first. Failing that,
    and unless `ligand_only`, it is another determination of the protein. `output` is a CSV file to write.
    """
    from solvsite.pairs.families import group_families  # slow to import, and workers do not need it

    files = StructureFolder(Path(folder))
    if output is not None:
        refuse_overwrite(Path(output), files.paths)
    failed, total = set(), len(files.paths)

    def run(function: Callable[[Any], Any], items: list[Any], start: int) -> list[tuple[Any, Any]]:
        results = []
        for done, (item, value, error) in enumerate(run_tasks(function, items, jobs, scheduler), 1):
            if error is not None:
                path = item.entry.path if isinstance(item, Search) else item[1]
                failed.add(f"{path}: {str(error).removeprefix(f'{path}: ')}")
            elif value is not None:
                results.append((item, value))
            if progress is not None:
                progress((start + done * total // len(items)) // 2, total)
        return results

    named = [(files.name_of(path), path) for path in files.paths]
    entries = [entry for _, entry in run(partial(_survey, max_resolution=max_resolution), named, 0)]
    searches = _plan(sorted(entries, key=lambda entry: (entry.resolution or np.inf, entry.name)), ligand_only)
    found = run(partial(_find_partner, max_rmsd=max_rmsd, ligand_only=ligand_only), searches, total)
    found.sort(key=lambda result: (result[1]["unbound"], result[1]["unbound_chain"]))

    # By all of an entry's proteins, so that no structure is on both sides of a split by family.
    families = group_families([list(search.entry.proteins) for search, _ in found], jobs)
    rows = [row | {"family": family} for (_, row), family in zip(found, families.tolist(), strict=True)]
    columns = {name: np.array([row[name] for row in rows]) for name in COLUMNS}
    pairs = FoundPairs(columns, len(files.paths), tuple(sorted(failed)))
    if output is not None:
        write_atomically(Path(output), pairs.to_csv())
    return pairs


def _survey(item: tuple[str, Path], max_resolution: float) -> Entry | None:
    structure = read_structure(item[1], symmetry=False)
    atoms, resolution = structure.atoms, structure.parsed.resolution
    if resolution > max_resolution or len(structure.waters) < MIN_WATERS:
        return None
    chains = main_chains(protein_chains(atoms))
    proteins = defaultdict(list)
    for chain in chains:
        proteins[chain.sequence].append(chain.id)
    contents = Counter(map(ligand_name, find_ligands(atoms)))
    for chain_id in set(atoms.chain[atoms.is_polymer].tolist()) - {chain.id for chain in chains}:
        contents[" ".join(np.unique(atoms.resname[atoms.is_polymer & (atoms.chain == chain_id)]))] += 1
    return Entry(*item, max(resolution, 0.0), dict(proteins), contents)


def _plan(entries: list[Entry], ligand_only: bool) -> list[Search]:
    """`entries` come best first."""
    from solvsite.pairs.families import similar_sequences

    holders = defaultdict(list)
    for row, entry in enumerate(entries):
        for sequence in entry.proteins:
            holders[sequence].append(row)
    sequences = list(holders)
    similar = {
        sequence: {sequences[row] for row in rows}
        for sequence, rows in zip(sequences, similar_sequences(sequences), strict=True)
    }
    searches = []
    for entry in entries:
        known = set().union(*(similar[sequence] for sequence in entry.proteins))
        for sequence, chains in _distinct_proteins(entry, similar).items():
            promising: list[Partner] = []
            plain: list[Partner] = []
            for row in sorted({row for other in similar[sequence] for row in holders[other]}):
                other = entries[row]
                if other is not entry:
                    adds = bool(other.contents - entry.contents or other.proteins.keys() - known)
                    (promising if adds else plain).append(Partner(other.name, other.path, adds))
                if len(promising) == MAX_TRIES:
                    break
            if partners := promising + ([] if ligand_only else plain[:MAX_TRIES]):
                searches.append(Search(entry, chains, partners))
    return searches


def _distinct_proteins(entry: Entry, similar: dict[str, set[str]]) -> dict[str, list[str]]:
    """The entry's chains by protein: copies often differ in which loops were modelled."""
    proteins: dict[str, list[str]] = {}
    for sequence, chains in entry.proteins.items():
        copies = (one for one in proteins if one in similar[sequence] and align(one, sequence).identity >= SAME_PROTEIN)
        proteins.setdefault(next(copies, sequence), []).extend(chains)
    return proteins


def _find_partner(search: Search, max_rmsd: float, ligand_only: bool) -> dict[str, Any] | None:
    unbound = read_structure(search.entry.path, symmetry=False)
    repeat = None
    for name, path, adds in search.partners:
        if repeat is not None and not adds:
            break
        for row in _comparable_chains(unbound, read_structure(path), search.chains, max_rmsd):
            row |= {"unbound": search.entry.name, "bound": name}
            if row["ligands"]:
                return row
            repeat = repeat or row
    return None if ligand_only else repeat


def _comparable_chains(
    unbound: Structure, bound: Structure, chains: list[str], max_rmsd: float
) -> list[dict[str, Any]]:
    """A row for each of `chains` whose labels can be trusted, the one with most waters first."""
    try:
        fit = fit_pair(unbound, bound)
    except SolvsiteError:
        return []
    own = label_points(fit, unbound.waters.xyz)
    rows = []
    for number, chain in enumerate(fit.chains):
        alike = chain.identity >= SAME_PROTEIN and chain.residues >= MIN_COVERAGE * len(chain.sequence)
        if chain.unbound_chain not in chains or not alike or not MIN_RMSD <= chain.rmsd <= max_rmsd:
            continue
        shell = (own.chain == number) & own.first_shell & (unbound.waters.occ > 0)
        other = label_points(fit, chain.waters)
        waters, conserved = int(shell.sum()), int(own.conserved[shell].sum())
        other_waters = np.count_nonzero((other.chain == number) & other.first_shell)
        if waters >= MIN_WATERS and other_waters >= MIN_WATER_RATIO * waters and conserved >= MIN_CONSERVED * waters:
            rows.append(
                {
                    "unbound_chain": chain.unbound_chain,
                    "bound_chain": chain.bound_chain,
                    "ligands": " ".join(chain.ligand_names),
                    "rmsd": chain.rmsd,
                    "first_shell": waters,
                    "conserved": conserved,
                }
            )
    return sorted(rows, key=lambda row: -row["first_shell"])
