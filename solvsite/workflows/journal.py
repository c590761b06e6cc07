"""What a batch has finished, kept beside its outputs so that a rerun can skip it."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from solvsite.files import write_atomically

JOURNAL_NAME = ".solvsite-journal.jsonl"


class Record(NamedTuple):
    name: str
    fingerprint: str  # of the settings, the input and the outputs, so that a change in any of them shows
    outputs: list[str]
    waters: int
    sites: int
    notes: str


class Journal:
    """A line is added per finished entry, so a kill costs at most the last line."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL_NAME
        self.records: dict[str, Record] = {}
        if self.path.exists():
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a damaged line's entry is done again
                    record = Record(*json.loads(line))
                    self.records[record.name] = record
        self.rewrite()

    def add(self, record: Record) -> None:
        if self.records.get(record.name) != record:
            self.records[record.name] = record
            with self.path.open("a") as stream:
                stream.write(json.dumps(record) + "\n")

    def rewrite(self) -> None:
        """One line per name, in an order that does not depend on which entry finished first."""
        write_atomically(self.path, "".join(json.dumps(self.records[name]) + "\n" for name in sorted(self.records)))


def fingerprint(text: str, files: Iterable[Path] = ()) -> str:
    """A hash of `text` and of the files' contents."""
    digest = hashlib.sha256(text.encode(errors="backslashreplace"))
    for path in files:
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:32]
