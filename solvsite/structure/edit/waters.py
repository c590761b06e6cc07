"""What the two formats' editors share: names for new waters, and finding old ones among a file's records."""

import itertools
import math
import string
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solvsite.errors import SolvsiteError
from solvsite.structure.atoms import Atoms
from solvsite.structure.neighbours import Grid
from solvsite.structure.read import Structure

LAST_NUMBER = 9999  # PyMOL reads the PDB format's higher, hybrid-36 numbers as 0
CHAIN_IDS = "WXYZ" + string.ascii_uppercase[:22] + string.ascii_lowercase + string.digits
FALLBACK_B = 30.0
WRITTEN_PRECISION = 0.002  # Å


class NewWater(NamedTuple):
    chain: str
    resnum: int
    xyz: list[float]
    b: float
    occ: float = 1.0


class Record(NamedTuple):
    """An atom of a water residue, as the file spells it."""

    place: int  # its line or row
    residue: tuple[str, ...]  # the chain id first
    altloc: str
    name: str
    xyz: tuple[float, ...]


def name_new_waters(structure: Structure, xyz: np.ndarray) -> list[NewWater]:
    """Waters at `xyz`, numbered on from the model's last water, and in new chains when the numbers run out."""
    like = structure.waters if len(structure.waters) else structure.atoms
    median_b = float(np.median(like.b))
    b = median_b if median_b > 0 else FALLBACK_B
    copies = np.ones(len(xyz)) if structure.crystal is None else structure.crystal.multiplicity(xyz)
    new = zip(xyz.tolist(), (1 / copies).tolist(), _free_ids(structure), strict=False)
    return [NewWater(*free, position, b, occ) for position, occ, free in new]


def unused_ids(used: set[str], alphabet: str = CHAIN_IDS) -> Iterator[str]:
    for length in itertools.count(1):
        yield from (name for name in map("".join, itertools.product(alphabet, repeat=length)) if name not in used)


def records_to_remove(records: list[Record], waters: Atoms, removed: np.ndarray) -> list[Record]:
    """The records of the `removed` waters: each one's oxygen, and the hydrogens and virtual sites nearest to it."""
    oxygens = [record for record in records if record.name.upper().startswith("O") and record.name != "OM"]
    same_place = Grid(np.array([record.xyz for record in oxygens])).neighbours(waters.xyz, WRITTEN_PRECISION)
    is_removed: dict[Record, bool] = {}
    for row, (chain, altloc) in enumerate(zip(waters.chain.tolist(), waters.altloc.tolist(), strict=True)):
        # Duplicated waters share a position; they pair off in the file's order.
        here = (oxygens[index] for index in same_place.index[same_place.start[row] : same_place.start[row + 1]])
        unclaimed = [record for record in here if record not in is_removed]
        if unclaimed:
            best = min(unclaimed, key=lambda record: (record.residue[0] != chain, record.altloc != altloc, record))
            is_removed[best] = bool(removed[row])
        elif removed[row]:
            raise SolvsiteError(f"{waters.label(row)} is no longer in the file. Run again on the file as it is now.")
    oxygens_of = defaultdict(list)
    for oxygen in is_removed:
        oxygens_of[oxygen.residue].append(oxygen)

    def goes(record: Record) -> bool:
        if record in is_removed:
            return is_removed[record]
        owners = [oxygen for oxygen in oxygens_of[record.residue] if len({oxygen.altloc, record.altloc} - {""}) <= 1]
        return bool(owners) and is_removed[min(owners, key=lambda oxygen: math.dist(oxygen.xyz, record.xyz))]

    return [record for record in records if goes(record)]


def vanished_names(records: list[Record], removed: list[Record]) -> set[tuple[tuple[str, ...], str]]:
    """Each (residue, altloc) by which a link could name a removed water and no remaining one."""

    def names(some: set[Record]) -> set[tuple[tuple[str, ...], str]]:
        return {(record.residue, altloc) for record in some for altloc in ("", record.altloc)}

    return names(set(removed)) - names(set(records) - set(removed))


def _free_ids(structure: Structure) -> Iterator[tuple[str, int]]:
    model = structure.parsed[0]
    if len(structure.waters):
        chain = str(structure.waters.chain[-1])
        taken = [residue.seqid.num or 0 for part in model if part.name == chain for residue in part]
        yield from ((chain, number) for number in range(max(0, *taken) + 1, LAST_NUMBER + 1))
    for chain in unused_ids({part.name for part in model}):
        yield from ((chain, number) for number in range(1, LAST_NUMBER + 1))
