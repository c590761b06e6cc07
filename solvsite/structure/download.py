"""Entries of the Protein Data Bank by id, through a cache that holds only whole files."""

import gzip
import os
import re
import tempfile
import time
import zlib
from pathlib import Path
from threading import Lock
from typing import IO

from solvsite.errors import SolvsiteError
from solvsite.files import write_atomically

PDB_ID = re.compile(r"[1-9][a-z0-9]{3}|pdb_[a-z0-9]{8}", re.IGNORECASE | re.ASCII)
DEFAULT_MIRROR = "https://files.wwpdb.org/download"
TIMEOUT_SECONDS = 30.0  # of silence from the server
RETRY_PAUSES = (1.0, 4.0)  # seconds before the second and third tries
_WRITING = Lock()  # threads of one process share a temporary name


def is_pdb_id(text: str) -> bool:
    return PDB_ID.fullmatch(text) is not None


def short_id(pdb_id: str) -> str:
    """`1abc` for `1ABC` and `pdb_00001abc`. An entry that has only an extended id keeps it."""
    if not is_pdb_id(pdb_id):
        raise SolvsiteError(f"{pdb_id}: this is not a PDB id. Ids look like 1hpv or pdb_00001hpv.")
    return re.sub("^pdb_0000(?=[1-9])", "", pdb_id.lower())


def entry_url(pdb_id: str, mirror: str | None = None) -> str:
    """`mirror` is a folder's URL, or a template with `{id}`, `{extended}` and `{hash}`."""
    name = short_id(pdb_id)
    url = mirror or os.environ.get("SOLVSITE_MIRROR") or DEFAULT_MIRROR
    if not url.startswith(("http://", "https://")):
        raise SolvsiteError(f"{url}: a mirror must start with https:// or http://. Pass a local folder as an input.")
    if "{" not in url:
        url = url.rstrip("/") + "/{id}.cif.gz"
    extended = name if name.startswith("pdb_") else f"pdb_0000{name}"
    return url.replace("{id}", name).replace("{extended}", extended).replace("{hash}", name[-3:-1])


def cache_folder() -> Path:
    if folder := os.environ.get("SOLVSITE_CACHE"):
        return Path(folder).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("solvsite")


def fetch(pdb_id: str, *, mirror: str | None = None, cache: str | os.PathLike[str] | None = None) -> Path:
    """The path of an entry's gzipped mmCIF file, which is downloaded unless the cache has it.

    The defaults are `$SOLVSITE_MIRROR` or else the wwPDB, and `$SOLVSITE_CACHE` or else the user's cache folder.
    """
    path = Path(cache or cache_folder()) / f"{short_id(pdb_id)}.cif.gz"
    if not path.is_file():
        # The transfer goes to a nameless file, which a kill cannot leave behind.
        with tempfile.TemporaryFile() as received:
            _download(pdb_id, entry_url(pdb_id, mirror), received)
            received.seek(0)
            with _WRITING:
                write_atomically(path, received.read())
    return path


def _download(pdb_id: str, url: str, received: IO[bytes]) -> None:
    import pooch
    import requests
    import urllib3

    for pause in (*RETRY_PAUSES, None):
        try:
            received.seek(0)
            received.truncate()
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=1 << 16)(url, received, None)
            _check_whole(received)
            return
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else 0
            if status in (404, 410):
                raise SolvsiteError(f"{pdb_id}: no such file, and no such entry at {url}. Check the id.") from None
            cause = f"the server answered {status}"
            if status < 500 and status not in (408, 429):
                break
        except requests.Timeout:
            cause = f"no answer for {TIMEOUT_SECONDS:g} s"
        except requests.exceptions.SSLError:
            cause = "the server's certificate was not accepted"
        except (requests.RequestException, urllib3.exceptions.HTTPError):
            cause = "the connection failed"
        except (EOFError, zlib.error, gzip.BadGzipFile):
            cause = "the reply was not a whole gzipped file"
        if pause is not None:
            time.sleep(pause)
    raise SolvsiteError(f"{pdb_id}: could not download {url} ({cause}). Check the network, or set SOLVSITE_MIRROR.")


def _check_whole(received: IO[bytes]) -> None:
    """gzip's own checksum tells a cut or damaged transfer, and an error page, from the entry."""
    received.seek(0)
    with gzip.GzipFile(fileobj=received, mode="rb") as stream:
        if not stream.read(1):
            raise EOFError
        while stream.read(1 << 22):
            pass
