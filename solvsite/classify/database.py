"""The training database: one SQLite file with a table of pairs and a table per kind of point."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solvsite.errors import SolvsiteError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"SOLV")
TABLE_SUFFIX = "_points"

Columns = dict[str, np.ndarray]

SCHEMA = """
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS pairs (
    pair INTEGER PRIMARY KEY,
    request TEXT NOT NULL UNIQUE,
    unbound TEXT NOT NULL,
    bound TEXT NOT NULL,
    unbound_chain TEXT NOT NULL DEFAULT '',
    bound_chain TEXT NOT NULL DEFAULT '',
    ligands TEXT NOT NULL DEFAULT '',
    kind TEXT NOT NULL DEFAULT '',
    rmsd REAL,
    family TEXT,
    split TEXT NOT NULL DEFAULT '',
    status TEXT NOT NULL DEFAULT 'pending',
    reason TEXT NOT NULL DEFAULT '',
    sequences TEXT NOT NULL DEFAULT '',
    checksum TEXT NOT NULL DEFAULT ''
);
"""


class PairRecord(NamedTuple):
    """What became of a pair."""

    status: str  # done; skipped, if the pair is unsuitable; failed, if it is worth another try
    reason: str = ""
    checksum: str = ""  # of the two files
    unbound_chain: str = ""  # the chains that were fitted, separated by spaces
    bound_chain: str = ""
    ligands: str = ""
    kind: str = ""  # ligand, or repeat where nothing new is bound
    rmsd: float | None = None
    sequences: str = ""  # of the unbound chains


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The settings that the rows were made with."""
    with _open_finished(Path(path)) as connection:
        return _settings(connection)


def read_pairs(path: str | os.PathLike[str]) -> Columns:
    """The `pairs` table, whatever each pair's status. Row `i` is pair `i`."""
    with _open_finished(Path(path)) as connection:
        return _read_table(connection, "pairs", "pair")


def read_points(path: str | os.PathLike[str], kind: str, columns: Sequence[str] | None = None) -> Columns:
    """The points of one kind, such as `water`, in the list's order: all columns, or `pair` and those named.

    Each point also gets its pair's `unbound`, `family`, `split` and `pair_kind`.
    """
    with _open_finished(Path(path)) as connection:
        table, wanted = kind + TABLE_SUFFIX, None if columns is None else ["pair", *columns]
        if kind not in _kinds(connection):
            raise SolvsiteError(f"{path}: it holds no {kind} points. See why in the reason column of its pairs table.")
        if missing := [name for name in wanted or () if name not in _column_types(connection, table)]:
            raise SolvsiteError(f"{path}: its {kind} points lack {', '.join(missing)}. Build a new database.")
        points = _read_table(connection, table, "pair, point", wanted)
        pairs = _read_table(connection, "pairs", "pair")
    inherited = {"unbound": "unbound", "family": "family", "split": "split", "pair_kind": "kind"}
    return points | {name: pairs[source][points["pair"]] for name, source in inherited.items()}


def count_points(path: str | os.PathLike[str]) -> dict[str, int]:
    """How many points there are of each kind."""
    with _open_finished(Path(path)) as connection:
        return {
            kind: connection.execute(f"SELECT count(*) FROM {_quote(kind + TABLE_SUFFIX)}").fetchone()[0]
            for kind in _kinds(connection)
        }


class DatabaseWriter:
    """Each method is one transaction, so a build that stops anywhere can go on from there."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def set_list(self, requests: Mapping[str, tuple[str, str, str]]) -> int:
        """Make the pairs those of `requests` (key -> unbound, bound, split), in order; count those dropped."""
        execute = self.connection.execute
        with _transaction(self.connection):
            known = dict(execute("SELECT request, pair FROM pairs"))
            dropped = [(pair,) for request, pair in known.items() if request not in requests]
            self.connection.executemany("DELETE FROM pairs WHERE pair = ?", dropped)
            # By way of negative numbers, since two pairs may trade places.
            moves = [(-1 - row, known[key]) for row, key in enumerate(requests) if known.get(key, row) != row]
            self.connection.executemany("UPDATE pairs SET pair = ? WHERE pair = ?", moves)
            execute("UPDATE pairs SET pair = -1 - pair WHERE pair < 0")
            self.connection.executemany(
                "INSERT INTO pairs (pair, request, unbound, bound, split) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (pair) DO UPDATE SET split = excluded.split",
                [(row, key, *values) for row, (key, values) in enumerate(requests.items())],
            )
        return len(dropped)

    def column(self, name: str) -> list[Any]:
        return [value for (value,) in self.connection.execute(f"SELECT {_quote(name)} FROM pairs ORDER BY pair")]

    def store(self, request: str, record: PairRecord, points: Mapping[str, Columns]) -> None:
        """Replace all that is known of a pair. The first points of a kind set its table's columns."""
        execute = self.connection.execute
        with _transaction(self.connection):
            for (pair,) in execute("SELECT pair FROM pairs WHERE request = ?", (request,)).fetchall():
                assignments = ", ".join(f"{name} = ?" for name in record._fields)
                execute(f"UPDATE pairs SET {assignments}, family = NULL WHERE pair = ?", (*record, pair))
                for kind in _kinds(self.connection):
                    execute(f"DELETE FROM {_quote(kind + TABLE_SUFFIX)} WHERE pair = ?", (pair,))
                for kind, columns in points.items():
                    self._insert(_quote(kind + TABLE_SUFFIX), pair, columns)

    def finish(self, families: Sequence[str]) -> None:
        """Families come last, so a pair without one marks the build as unfinished."""
        with _transaction(self.connection):
            self.connection.executemany(
                "UPDATE pairs SET family = ? WHERE pair = ?", [(family, pair) for pair, family in enumerate(families)]
            )

    def _insert(self, table: str, pair: int, columns: Columns) -> None:
        types = {"b": "BOOLEAN", "i": "INTEGER", "u": "INTEGER", "f": "REAL", "U": "TEXT"}
        declared = ", ".join(f"{_quote(name)} {types[values.dtype.kind]}" for name, values in columns.items())
        self.connection.execute(
            f"CREATE TABLE IF NOT EXISTS {table} (pair INTEGER NOT NULL REFERENCES pairs ON DELETE CASCADE "
            f"ON UPDATE CASCADE, point INTEGER NOT NULL, {declared}, PRIMARY KEY (pair, point))"
        )
        rows = zip(*(values.tolist() for values in columns.values()), strict=True)
        self.connection.executemany(
            f"INSERT INTO {table} (pair, point, {', '.join(map(_quote, columns))}) VALUES (?, ?{', ?' * len(columns)})",
            ((pair, point, *row) for point, row in enumerate(rows)),
        )


@contextmanager
def open_for_writing(path: Path, settings: Mapping[str, Any]) -> Iterator[DatabaseWriter]:
    """Create the database, or open one that was made with the same settings."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _connect(path, "rwc") as connection:
        connection.execute("PRAGMA foreign_keys = ON")
        # Reading first rolls back a killed run, which may leave the file empty.
        if not connection.execute("PRAGMA page_count").fetchone()[0] and not path.stat().st_size:
            _create(connection, settings)
        _check_format(connection, path)
        if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("its pages do not add up")
        stored, asked = _settings(connection), json.loads(json.dumps(settings))
        for name in sorted(stored.keys() | asked.keys()):
            if stored.get(name) != asked.get(name):
                raise SolvsiteError(
                    f"{path}: it was built with {name} = {stored.get(name)}, and this run has {asked.get(name)}. "
                    "Settings are never mixed: choose another output, or delete this one."
                )
        yield DatabaseWriter(connection)


@contextmanager
def _connect(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    """A connection whose errors say what to do."""
    try:
        uri = f"{path.absolute().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None, timeout=60)) as connection:
            yield connection
    except (sqlite3.DatabaseError, json.JSONDecodeError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            advice = f"the disk is full or failing ({error}). Make room and run the command again to go on."
        elif code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY):
            advice = f"{error}. Check the path, its permissions, and that no other program is writing to it."
        elif code == sqlite3.SQLITE_NOTADB:
            advice = "this is not a solvsite database, or its start is damaged. `solvsite db build` makes one."
        else:
            advice = f"the database is damaged ({error}). Delete it and run `solvsite db build` again."
        raise SolvsiteError(f"{path}: {advice}") from None


@contextmanager
def _open_finished(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise SolvsiteError(f"{path}: there is no such database file. Check the path, or run `solvsite db build`.")
    # Not read-only: the first reader after a killed build has to roll its journal back.
    with _connect(path, "rw") as connection:
        connection.execute("BEGIN")
        _check_format(connection, path)
        total, finished = connection.execute("SELECT count(*), count(family) FROM pairs").fetchone()
        if not total or finished < total:
            raise SolvsiteError(f"{path}: its build did not finish. Run the same `solvsite db build` again to go on.")
        yield connection


@contextmanager
def _transaction(connection: sqlite3.Connection) -> Iterator[None]:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def _create(connection: sqlite3.Connection, settings: Mapping[str, Any]) -> None:
    with _transaction(connection):
        for statement in SCHEMA.split(";"):
            connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        rows = [(name, json.dumps(value)) for name, value in settings.items()]
        connection.executemany("INSERT OR IGNORE INTO settings VALUES (?, ?)", rows)


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise SolvsiteError(f"{path}: this is not a solvsite database. `solvsite db build` makes one.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise SolvsiteError(
            f"{path}: a newer solvsite wrote it (format {version}; this one reads {FORMAT_VERSION}). Upgrade solvsite."
        )


def _settings(connection: sqlite3.Connection) -> dict[str, Any]:
    return {name: json.loads(value) for name, value in connection.execute("SELECT name, value FROM settings")}


def _kinds(connection: sqlite3.Connection) -> list[str]:
    tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")
    return [name.removesuffix(TABLE_SUFFIX) for (name,) in tables if name.endswith(TABLE_SUFFIX)]


def _column_types(connection: sqlite3.Connection, table: str) -> dict[str, str]:
    return dict(connection.execute("SELECT name, type FROM pragma_table_info(?)", (table,)))


def _read_table(connection: sqlite3.Connection, table: str, order: str, names: list[str] | None = None) -> Columns:
    declared = _column_types(connection, table)
    names = list(dict.fromkeys(names or declared))
    dtypes = {"BOOLEAN": np.bool_, "INTEGER": np.int64, "REAL": np.float64}
    row_type = np.dtype([(name, dtypes.get(declared[name], object)) for name in names])
    cursor = connection.execute(f"SELECT {', '.join(map(_quote, names))} FROM {_quote(table)} ORDER BY {order}")
    try:
        rows = np.fromiter(cursor, row_type)
    except (TypeError, ValueError):
        raise sqlite3.DatabaseError(f"a value of {table} has the wrong type") from None
    return {name: rows[name].astype(dtypes.get(declared[name], np.str_)) for name in names}


def _quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
