"""Structure files as text, and their parsing by gemmi."""

import gzip
import io
import re
import zlib
from pathlib import Path
from typing import IO, Any

import gemmi

from solvsite.errors import SolvsiteError
from solvsite.structure import limits
from solvsite.structure.damage import check_complete, check_pdb_records

# A four-letter water name spills into the column that gemmi reads as part of the chain id.
WIDE_WATER_NAME = re.compile(r"^((?:ATOM  |HETATM).{11})(?:TIP[345]|SPCE)", re.MULTILINE)
CIF_START = re.compile(r"(?:\s++|#.*+)*+(?:data_|\{)", re.IGNORECASE)  # or mmJSON
LINE = re.compile(".+")
PIECE_BYTES = 1 << 22
KEPT_BYTES = 1 << 26
STRUCTURE_SUFFIX = re.compile(r"(\.(pdb\d*|ent|cif|mmcif|pdbx|brk))?(\.gz)?$", re.IGNORECASE)
STRUCTURE_FACTORS = re.compile(r"^r\w{4}sf\.ent|-sf\.cif", re.IGNORECASE)


def file_stem(path: Path) -> str:
    """`1ahc` for `1ahc.pdb.gz`."""
    stem = STRUCTURE_SUFFIX.sub("", path.name)
    stem = stem if stem and stem != path.name else path.stem
    return stem.encode(errors="replace").decode()  # a name in another encoding cannot be written into a text file


def has_structure_suffix(name: str) -> bool:
    """Whether a folder's file is worth reading. The archive's structure factors are in .ent and .cif files too."""
    suffix = STRUCTURE_SUFFIX.search(name)
    return bool(suffix and suffix[1]) and not STRUCTURE_FACTORS.search(name)


def read_text(path: Path, errors: str = "replace") -> str:
    """The text of a file, gzipped or not. `errors` says what becomes of bytes that are not UTF-8."""
    try:
        with path.open("rb") as raw:
            stream: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            return io.TextIOWrapper(io.BytesIO(_read_within_limits(stream, raw.seekable())), "utf-8-sig", errors).read()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise SolvsiteError(f"the gzip file is truncated or damaged ({error}). Copy or download it again.") from None
    except FileNotFoundError:
        raise SolvsiteError("no such file. Check the path.") from None
    except OSError as error:
        raise SolvsiteError(f"{error.strerror}. Check the path.") from None


def _read_within_limits(stream: IO[bytes], can_rewind: bool) -> bytes:
    """A large file is measured before it is kept, so that refusing one takes little memory."""
    pieces, size, atoms = [], 0, 0
    while piece := stream.read(PIECE_BYTES):
        size += len(piece)
        if size > limits.MAX_FILE_BYTES:
            raise SolvsiteError(f"it holds over {limits.MAX_FILE_BYTES:,} bytes, which is solvsite's limit. Split it.")
        if size >= PIECE_BYTES:
            atoms += piece.count(b"\nATOM") + piece.count(b"\nHETATM")
            if atoms > limits.MAX_ATOMS:
                raise SolvsiteError(f"it has over {limits.MAX_ATOMS:,} atoms, which is solvsite's limit. Split it.")
        if size <= KEPT_BYTES or not can_rewind:
            pieces.append(piece)
    if size > KEPT_BYTES and can_rewind:
        stream.seek(0)
        return stream.read(size)
    return b"".join(pieces)


def parse_text(text: str) -> gemmi.Structure:
    """Parse PDB or mmCIF, whichever the text is."""
    if not text or text.isspace():
        raise SolvsiteError("the file is empty. Copy or download it again.")
    if text[:1000].lstrip().startswith("<"):
        raise SolvsiteError("this is an HTML or XML page, not a PDB or mmCIF file. Download it again.")
    if "\0" in text:
        raise SolvsiteError("it is binary, damaged or UTF-16, not PDB or mmCIF text. Unpack it, or save it as UTF-8.")
    if not CIF_START.match(text):
        text = text if text.isascii() else LINE.sub(_one_byte_a_column, text)
        check_pdb_records(text)
        if "TIP" in text or "SPCE" in text:
            text = WIDE_WATER_NAME.sub(r"\1HOH ", text)
    try:
        try:
            parsed = gemmi.read_structure_string(text, format=gemmi.CoorFormat.Detect)
        except RuntimeError as error:
            if "charge" not in str(error):
                raise
            # Old entries keep their id and a line number where the element and charge now go.
            parsed = gemmi.read_pdb_string(text, max_line_length=72)
    except (RuntimeError, ValueError, IndexError) as error:
        cause = " ".join(str(error).replace("string:", "line ").split())[:200]
        raise SolvsiteError(f"it is truncated, damaged or not a PDB or mmCIF file ({cause}).") from None
    check_complete(text, parsed)
    return parsed


def _one_byte_a_column(match: re.Match[str]) -> str:
    """gemmi cuts fields by bytes, which can split a wider character. A title with room to spare keeps them."""
    line = match[0]
    is_safe = line.startswith("TITLE") and line[:10].isascii() and len(line.rstrip().encode()) <= 72
    return line if is_safe else line.encode("ascii", "replace").decode()
