"""A folder of structures for training or evaluation, with each one's sequence family and split."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from solvsite.errors import SolvsiteError
from solvsite.pairs.chains import PEPTIDE_RESIDUES, protein_chains
from solvsite.pairs.families import group_families
from solvsite.structure import read_structure
from solvsite.workflows.inputs import expand_inputs, input_stem, resolve_input
from solvsite.workflows.tables import read_table

INDEX_NAME = "entries.csv"


@dataclass(frozen=True)
class Entry:
    path: Path
    family: str
    split: str = ""  # train, dev, or empty
    reserved: bool = False  # related to a placement benchmark, so never trained on

    @property
    def name(self) -> str:
        return input_stem(self.path)


def read_collection(source: str | os.PathLike[str]) -> list[Entry]:
    """The entries of a folder's `entries.csv` if it has one, or else every structure, with families by alignment."""
    index = Path(source) / INDEX_NAME
    if index.is_file():
        return _read_index(index)
    paths = [resolve_input(item) for item in expand_inputs([source])]
    chains = [protein_chains(read_structure(path, symmetry=False).atoms) for path in paths]
    families = group_families([[chain.sequence for chain in own if len(chain) >= PEPTIDE_RESIDUES] for own in chains])
    return [Entry(path, str(family)) for path, family in zip(paths, families, strict=True)]


def _read_index(index: Path) -> list[Entry]:
    table = read_table(index, expect=("file", "families")).rename(columns=str.lower)
    # An entry with chains of several families joins them into one.
    joined = DisjointSet()
    own_families = [cell.split() or [file] for cell, file in zip(table["families"], table["file"], strict=True)]
    for families in own_families:
        for family in families:
            joined.add(family)
            joined.merge(families[0], family)
    entries = []
    for (line, row), families in zip(table.iterrows(), own_families, strict=True):
        split, reserved = row.get("split", "").lower(), row.get("chains92_homolog", "").lower()
        if split not in ("train", "dev", ""):
            raise SolvsiteError(f"{index}, line {line}: the split is {split!r}. Write train, dev, or nothing.")
        is_reserved = reserved not in ("", "0", "0.0", "false", "no")
        entries.append(Entry(index.parent / row["file"], joined[families[0]], split, is_reserved))
    return entries


def families_of(entries: list[Entry]) -> np.ndarray:
    return np.array([entry.family for entry in entries])
