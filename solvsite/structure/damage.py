"""Damage that gemmi reads past: it takes junk for zero, a cut file for a short model, and END for the file's end."""

import re

import gemmi

from solvsite.errors import SolvsiteError

# Like gemmi, go by a record's first four letters. Starting with a newline makes the search several times faster.
ATOM = r"\n(?i:ATOM|HETA)"
COORDINATE = r"(?:  [ \d-]\d| [\d-]\d\d|[\d-]\d\d\d)\.\d\d\d"
FACTOR = r"(?: [ \d-]\d|[\d-]\d\d)\.\d\d"
UNUSUAL_ATOM = re.compile(rf"{ATOM}(?![ -~]{{26}}{COORDINATE * 3}{FACTOR * 2}.{{,30}}(?!.)).*", re.ASCII)
# Indented, or run into the line before, as by pasting or joining files. A remark or # in front is on purpose.
MISPLACED_ATOM = re.compile(r"\n(?:[ \t?]+|\x1b\S*?|END|TER *)(?:ATOM  |HETATM)[ \d]{4}\d")
ANY_ATOM = re.compile(f"{ATOM}.*")
END = re.compile(r"\n(?i:END)(?!\S)")
MODEL = re.compile(r"\n(?i:MODE)")
NUMBER = re.compile(rb" *[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)? *")
FIELDS = {"x": (30, 38), "y": (38, 46), "z": (46, 54), "occupancy": (54, 60), "B-factor": (60, 66)}
COORDINATE_RECORDS = ("ATOM  ", "HETATM", "ANISOU", "TER")

PDB_WATER_COUNT = re.compile(r"\nFORMUL.{6}HOH.{3}\*? *(\d+)\(")
CIF_WATER_COUNT = re.compile(r"\n\d+ +water +nat +water +[\d.]+ +(\d+) ")
# gemmi would go on without that column, and make up its values.
FOREIGN_COLUMN = re.compile(
    r"\n_(?:atom_site\.\S+ *\n(?!_atom_site\.)_\S+|(?!atom_site\.)\S+ *\n_atom_site\.\S+) *\n", re.IGNORECASE
)
ARCHIVE_ATOM_TABLE = re.compile(r"\n# *\nloop_ *\n_atom_site\.")


def check_pdb_records(text: str) -> None:
    """Raise if the file stops inside an atom's line, or an atom's numbers are not numbers."""
    text = "\n" + text
    if _ends_in_mid_line(text):
        raise SolvsiteError(
            f"it is truncated in the middle of line {text.count(chr(10))}. Copy it again or, if it is whole, add END."
        )
    if match := MISPLACED_ATOM.search(text):
        raise _misplaced(text, match)
    for match in UNUSUAL_ATOM.finditer(text):
        line = match[0][1:].encode()
        if b"ATOM  " in line[6:] or b"HETATM" in line[6:]:
            raise _misplaced(text, match)
        for name, (start, stop) in FIELDS.items():
            field = line[start:stop]
            if not NUMBER.fullmatch(field) and (field.strip() or len(name) == 1):
                raise SolvsiteError(
                    f"line {_line_number(text, match)}: the {name}{' coordinate' * (len(name) == 1)} in columns "
                    f"{start + 1}-{stop} is {field.decode(errors='replace').strip()!r}, not a number. "
                    "Repair or remove that line."
                )


def check_complete(text: str, parsed: gemmi.Structure) -> None:
    """Raise if gemmi's model lacks something: atoms cut off or beyond END, a model, or a column."""
    last_line = text[-1000:].rstrip().rpartition("\n")[2]
    if parsed.input_format == gemmi.CoorFormat.Pdb:
        _check_after_end(text)
        if len(MODEL.findall("\n" + END.split(text, maxsplit=1)[0])) > len(parsed):
            raise SolvsiteError("a MODEL record is out of place or repeats a number. Remove or renumber it.")
        promise = (
            last_line.startswith(COORDINATE_RECORDS) and text.startswith("HEADER") and PDB_WATER_COUNT.search(text)
        )
    else:
        if match := FOREIGN_COLUMN.search(text):
            raise SolvsiteError(
                f"line {_line_number(text, match) + 1}: a column name of the atom table is damaged. Repair it."
            )
        # The archive closes each table with a # line, so there a last line of atoms means a cut.
        unclosed = last_line.startswith(("ATOM", "HETATM")) and ARCHIVE_ATOM_TABLE.search(text)
        promise = unclosed and CIF_WATER_COUNT.search(text)
    if promise and len(parsed):
        found = sum(len(residue) for chain in parsed[0] for residue in chain if residue.is_water())
        if found < int(promise[1]):
            closing = "END" if parsed.input_format == gemmi.CoorFormat.Pdb else "a # line"
            raise SolvsiteError(
                f"it is truncated: it stops among its atoms, with {found} of the {promise[1]} waters in its header. "
                f"Copy it again or, if it is whole, add {closing}."
            )


def count_frames(text: str) -> int:
    """How many frames a PDB trajectory holds that, like VMD's, parts them by END."""
    return sum(ANY_ATOM.search(part) is not None for part in END.split("\n" + text))


def _check_after_end(text: str) -> None:
    end = END.search(text)
    later = end and ANY_ATOM.search(text, end.end())
    if end and later:
        first = ANY_ATOM.search("\n" + text[: end.start()])
        if first is None or first[0][13:28] != later[0][13:28]:  # else it is the next frame of a trajectory
            raise SolvsiteError(
                f"there are more atoms after the END on line {_line_number(text, end) + 1}, as when files are joined. "
                "Remove that line to read them as one model, or remove those atoms."
            )


def _ends_in_mid_line(text: str) -> bool:
    """A whole last line may lack its newline too, so compare it with the lines of its kind before it."""
    *earlier, last = text[-4000:].split("\n")
    if any(record.startswith(last) and 0 < len(last) < len(record) for record in COORDINATE_RECORDS):
        return True
    if not last.startswith(COORDINATE_RECORDS[:3]):
        return False
    kinds = "ANISOU" if last.startswith("ANISOU") else COORDINATE_RECORDS[:2]
    return len(last) < min((len(line.rstrip()) for line in earlier[1:] if line.startswith(kinds)), default=54)


def _misplaced(text: str, match: re.Match[str]) -> SolvsiteError:
    return SolvsiteError(f"line {_line_number(text, match)}: an atom does not start in column 1. Give it its own line.")


def _line_number(text: str, match: re.Match[str]) -> int:
    return text.count("\n", 0, match.start() + 1)
