"""Lists of unbound/bound pairs, and the files that they name."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from solvsite.errors import SolvsiteError
from solvsite.structure.download import is_pdb_id, short_id
from solvsite.structure.text import file_stem
from solvsite.workflows.inputs import Input, expand_inputs

SHIPPED_LISTS = ("thesis", "solvsite")
SPLITS = ("train", "dev", "")
SPREADSHEET_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


@dataclass(frozen=True)
class ListedPair:
    unbound: str  # a PDB id, a file's stem, or a path
    bound: str
    unbound_chain: str  # empty for the blank id if there is one, and else for every chain
    bound_chain: str
    ligands: tuple[str, ...] | None  # None where the list does not say
    family: str
    split: str

    @property
    def request(self) -> str:
        """All that the pair's rows depend on."""
        return json.dumps([self.unbound, self.unbound_chain, self.bound, self.bound_chain, self.ligands])


def find_list(name: str | os.PathLike[str]) -> Path:
    """The path of a list, which may be a shipped one."""
    if isinstance(name, str) and name in SHIPPED_LISTS and not Path(name).is_file():
        return Path(str(files("pdb_pairs") / f"{name}.csv"))
    if not Path(name).is_file():
        raise SolvsiteError(f"{name}: there is no such file. Give a CSV of pairs, or {' or '.join(SHIPPED_LISTS)}.")
    return Path(name)


def read_pair_list(path: Path) -> list[ListedPair]:
    """The pairs of a table with `unbound` and `bound` columns, each once."""
    from solvsite.workflows.tables import read_table  # here, so that workers need not import pandas

    table = read_table(path, expect=("unbound", "bound")).rename(columns=lambda name: name.lower().replace(" ", "_"))
    pairs: dict[str, ListedPair] = {}
    for line, row in table.iterrows():
        unbound, bound = (_entry_name(row[side], f"{path}, line {line}", side) for side in ("unbound", "bound"))
        pair = ListedPair(
            unbound,
            bound,
            unbound_chain=row.get("unbound_chain", ""),
            bound_chain=row.get("bound_chain", ""),
            ligands=tuple(re.findall(r"[^\s,;]+", row["ligands"])) if "ligands" in row else None,
            family=row.get("family", ""),
            split=row.get("split", "").lower(),
        )
        if pair.split not in SPLITS:  # or a pair that was meant to be held out would be trained on
            raise SolvsiteError(
                f"{path}, line {line}: the split is {pair.split!r}. Write train, or dev to hold it out."
            )
        if pairs.setdefault(pair.request, pair) != pair:
            raise SolvsiteError(f"{path}: {unbound}/{bound} is listed twice, with another family or split. Keep one.")
    return list(pairs.values())


class StructureFolder:
    """The structure files below a folder, by the names that a pair list gives them."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise SolvsiteError(f"{folder}: there is no such folder. Give a folder of PDB or mmCIF files.")
        self.folder = folder.absolute()
        self.paths = [Path(path) for path in expand_inputs([self.folder])]
        self._by_name = defaultdict(list)
        for path in self.paths:
            self._by_name[_plain_name(file_stem(path)).lower()].append(path)

    def name_of(self, path: Path) -> str:
        """The stem, or where that is not enough, the path within the folder."""
        name = _plain_name(file_stem(path))
        unique = len(self._by_name[name.lower()]) == 1 and not (self.folder / name).is_file()
        return name if unique else path.relative_to(self.folder).as_posix()

    def find(self, name: str) -> Path:
        if (self.folder / name).is_file():
            return self.folder / name
        found = self._by_name.get(_plain_name(name).lower(), [])
        if len(found) > 1:
            raise SolvsiteError(f"{name}: it could be {' or '.join(map(self.name_of, found))}. List the one you mean.")
        if not found:
            raise SolvsiteError(f"{name}: it is not in {self.folder}. Add it, or leave --structures out to download.")
        return found[0]


def locate(name: str, folder: StructureFolder | None, beside: Iterable[Path]) -> Input:
    """An absolute path, or with no `folder`, perhaps a PDB id to download. Paths start from one of `beside`."""
    if folder is not None:
        return folder.find(name)
    for base in beside:
        if (base / name).is_file():
            return (base / name).absolute()
    if not is_pdb_id(name):
        raise SolvsiteError(f"{name}: this is neither a file nor a PDB id. Pass its folder as --structures.")
    return name


def _entry_name(cell: str, where: str, column: str) -> str:
    if not cell:
        raise SolvsiteError(f"{where}: there is nothing under {column}. Give a PDB id or a file.")
    if SPREADSHEET_NUMBER.fullmatch(cell):
        raise SolvsiteError(f"{where}: {cell} is an id that a spreadsheet took for a number. Enter it again as text.")
    # `db pairs` puts a quote in front of a name that a spreadsheet would run.
    return short_id(cell) if is_pdb_id(cell) else re.sub(r"^'(?=[=+\-@])", "", cell)


def _plain_name(stem: str) -> str:
    """`1abc` for `1ABC`, `pdb_00001abc` and a mirror's `pdb1abc`."""
    for candidate in (stem, stem.lower().removeprefix("pdb")):
        if is_pdb_id(candidate):
            return short_id(candidate)
    return stem
