"""Model files: `.npz` arrays with JSON metadata and a format version. Nothing is pickled."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from solvsite.errors import SolvsiteError
from solvsite.files import write_atomically

FORMAT_VERSION = 1
BUNDLED = Path(__file__).parent / "models"


@dataclass(frozen=True)
class ModelFile:
    task: str
    metadata: dict[str, Any]
    arrays: dict[str, np.ndarray]


def write_model_file(path: Path, model: ModelFile, inputs: Iterable[Path] = ()) -> None:
    header = {"format_version": FORMAT_VERSION, "task": model.task, "metadata": model.metadata}
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **model.arrays)
    write_atomically(path, content.getvalue(), inputs)


def read_model_file(path: Path) -> ModelFile:
    if not path.is_file():
        raise SolvsiteError(f"{path}: no such model file. Pass default, thesis, or a file that `solvsite train` wrote.")
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as stored:
            header = json.loads(stored["header"].tobytes())
            newer = header["format_version"] > FORMAT_VERSION
            if not newer:
                arrays = {name: stored[name] for name in stored.files if name != "header"}
                return ModelFile(header["task"], header["metadata"], arrays)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, OSError, TypeError, ValueError):
        raise damaged_model(path) from None
    raise SolvsiteError(
        f"{path}: a newer solvsite wrote this model (format {header['format_version']}; this one reads up to "
        f"{FORMAT_VERSION}). Upgrade solvsite."
    )


def damaged_model(path: Path) -> SolvsiteError:
    return SolvsiteError(f"{path}: this file is damaged or is not a solvsite model. Copy or train it again.")


def with_prefix(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def hash_arrays(arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()[:16]
