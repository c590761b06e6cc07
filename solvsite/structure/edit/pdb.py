"""Removing and adding waters in the lines of a PDB file."""

import numpy as np

from solvsite.structure.atoms import Atoms
from solvsite.structure.edit.waters import NewWater, Record, records_to_remove, vanished_names
from solvsite.structure.residues import WATER_NAMES

ATOM_DETAILS = ("ANISOU", "SIGATM", "SIGUIJ")  # these follow their atom's line
SECOND_PARTNER = 30  # a LINK record's first atom has an ATOM record's columns, and its second lies this far right
LAST_DECIMAL_SERIAL = 99_999


def edit_pdb(text: str, model_number: int, waters: Atoms, removed: np.ndarray, added: list[NewWater]) -> str:
    """`text` without the `removed` of the model's `waters`, and with `added` after its last water."""
    lines = text.removesuffix("\n").split("\n")
    models = _atom_lines(lines)
    records = [[_record(lines, place) for place in model if _is_water(lines[place])] for model in models]
    own_lines, own_records = models[model_number - 1], records[model_number - 1]
    gone = records_to_remove(own_records, waters, removed)
    dropped = {place for record in gone for place in range(record.place, _end_of_atom(lines, record.place))}
    vanished = vanished_names([record for model in records for record in model], gone)
    serials = {lines[record.place][6:11] for record in gone}
    serials -= {lines[place][6:11] for model in models for place in model if place not in dropped}

    insert_at = _end_of_atom(lines, own_records[-1].place if own_records else own_lines[-1])
    if not own_records and lines[insert_at : insert_at + 1] and lines[insert_at].startswith("TER"):
        insert_at += 1
    first_serial = 1 + max(_serial(line) for line in lines[own_lines[0] : _end_of_atom(lines, own_lines[-1]) + 1])
    new_lines = [water_line(serial, water) for serial, water in enumerate(added, first_serial)]

    def surviving(place: int) -> str | None:
        line = lines[place]
        if line.startswith("CONECT"):
            return _conect_without(line, serials)
        if line.startswith("LINK") and any(_name(line[start:]) in vanished for start in (0, SECOND_PARTNER)):
            return None
        return None if place in dropped else line

    edited = [*map(surviving, range(insert_at)), *new_lines, *map(surviving, range(insert_at, len(lines)))]
    return "".join(f"{line}\n" for line in edited if line is not None)


def water_line(serial: int, water: NewWater) -> str:
    x, y, z = (f"{value:8.3f}"[:8] for value in water.xyz)
    atom = f"HETATM{_hybrid36(serial)}  O   HOH{water.chain:>2}{water.resnum:4d}"
    return f"{atom}    {x}{y}{z}{water.occ:6.2f}{min(water.b, 999.99):6.2f}           O  "


def _atom_lines(lines: list[str]) -> list[list[int]]:
    """The places of each model's atoms."""
    models: list[list[int]] = []
    is_open = False
    for place, line in enumerate(lines):
        record = line[:4].upper().rstrip()
        is_atom = record in ("ATOM", "HETA")
        if record == "MODE" or (is_atom and not is_open):
            models.append([])
            is_open = True
        if is_atom:
            models[-1].append(place)
        elif record == "ENDM":
            is_open = False
        elif record == "END":
            break
    return models


def _end_of_atom(lines: list[str], place: int) -> int:
    place += 1
    while place < len(lines) and lines[place].startswith(ATOM_DETAILS):
        place += 1
    return place


def _is_water(line: str) -> bool:
    return line[17:20].strip() in WATER_NAMES


def _name(line: str) -> tuple[tuple[str, ...], str]:
    return (line[21:22].strip(), line[17:27].rstrip()), line[16:17].strip()


def _record(lines: list[str], place: int) -> Record:
    line = lines[place]
    xyz = tuple(float(line[start : start + 8]) for start in (30, 38, 46))
    return Record(place, *_name(line), line[12:16].strip(), xyz)


def _conect_without(line: str, serials: set[str]) -> str | None:
    atom, *partners = (line[start : start + 5] for start in range(6, 31, 5))
    kept = [partner for partner in partners if partner.strip() and partner not in serials]
    if serials.isdisjoint([atom, *partners]):
        return line
    return None if atom in serials or not kept else (f"CONECT{atom}{''.join(kept):20}{line[31:]}")


def _serial(line: str) -> int:
    field = line[6:11].strip()
    if not line.startswith(("ATOM", "HETATM", "TER")) or not (field.isascii() and field.isalnum()):
        return 0
    return int(field) if field.isdigit() else int(field, 36) - int("A0000", 36) + LAST_DECIMAL_SERIAL + 1


def _hybrid36(serial: int) -> str:
    if serial <= LAST_DECIMAL_SERIAL:
        return f"{serial:5d}"
    return np.base_repr(serial - LAST_DECIMAL_SERIAL - 1 + int("A0000", 36), 36)[-5:]
