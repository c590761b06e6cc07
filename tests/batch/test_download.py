import gzip
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from small_files import cif, save

import solvsite
from solvsite.structure import download
from solvsite.structure.download import DEFAULT_MIRROR, entry_url


@pytest.fixture
def entry(mirror):
    content = mirror.files["/1abc.cif.gz"] = mirror.files["/pdb_10021abc.cif.gz"] = gzip.compress(cif().encode())
    return content


def cached(tmp_path):
    return sorted(path.name for path in tmp_path.glob("cache/*"))


@pytest.mark.parametrize(
    ("pdb_id", "mirror", "url"),
    [
        ("1ABC", DEFAULT_MIRROR, "https://files.wwpdb.org/download/1abc.cif.gz"),
        ("PDB_00001ABC", "http://m/pdb/", "http://m/pdb/1abc.cif.gz"),
        ("pdb_10021abc", "http://m", "http://m/pdb_10021abc.cif.gz"),
        ("1abc", "http://m/{hash}/{id}.cif.gz", "http://m/ab/1abc.cif.gz"),
        ("1abc", "http://m/{extended}", "http://m/pdb_00001abc"),
        ("pdb_1abc5678", "http://m/{hash}/{extended}", "http://m/67/pdb_1abc5678"),
    ],
)
def test_urls(pdb_id, mirror, url):
    assert entry_url(pdb_id, mirror) == url


def test_both_forms_of_an_id_share_one_download(mirror, entry, tmp_path):
    assert solvsite.fetch("1ABC") == solvsite.fetch("pdb_00001abc") == tmp_path / "cache" / "1abc.cif.gz"
    assert solvsite.fetch("1abc").read_bytes() == entry
    assert mirror.requests == ["/1abc.cif.gz"]


@pytest.mark.parametrize("fault", [503, 429, "cut", "cut, no length", "page", "stall"])
def test_a_fault_is_retried_and_never_cached(mirror, entry, tmp_path, monkeypatch, fault):
    with monkeypatch.context() as patch:
        patch.setattr(download, "TIMEOUT_SECONDS", 0.2 if fault == "stall" else 30)
        mirror.faults = [fault] * 3
        with pytest.raises(solvsite.SolvsiteError, match=r"1abc: could not download .*SOLVSITE_MIRROR"):
            solvsite.fetch("1abc")
    assert cached(tmp_path) == []
    mirror.faults = [] if fault == "stall" else [fault] * 2
    assert solvsite.fetch("1abc").read_bytes() == entry


@pytest.mark.parametrize(("status", "cause"), [(404, "no such entry"), (403, "answered 403")])
def test_a_refusal_is_not_retried(mirror, entry, status, cause):
    mirror.faults = [status]
    with pytest.raises(solvsite.SolvsiteError, match=cause):
        solvsite.fetch("1abc")
    assert len(mirror.requests) == 1


def test_a_kill_in_mid_transfer_leaves_nothing(mirror, entry, tmp_path):
    mirror.faults = ["stall"]
    with subprocess.Popen([sys.executable, "-m", "solvsite", "fetch", "1abc"]) as process:
        assert mirror.stalled.wait(120)
        process.kill()
    assert cached(tmp_path) == []


def test_many_threads_want_one_entry(entry, tmp_path):
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(lambda _: solvsite.fetch("1abc").read_bytes(), range(8))) == {entry}
    assert cached(tmp_path) == ["1abc.cif.gz"]


def test_the_fetch_command_goes_on_after_a_missing_entry(cli, entry, tmp_path):
    run = cli("fetch", "9zzz", save(tmp_path / "ids.txt", "1abc, pdb_10021abc\n"), "-o", tmp_path / "here")
    assert run.status == 1
    assert run.out.split() == [str(tmp_path / "here" / name) for name in ("1abc.cif.gz", "pdb_10021abc.cif.gz")]
    assert run.err.startswith("Error: 9zzz: ") and run.err.count("\n") == 1


@pytest.mark.parametrize("name", ["1abc.pdb", "./1abc", "data/1abc", "1abcd", "abcd", "1ab", "pdb_1abc", "1abc\n"])
def test_a_mistyped_file_name_is_not_sent_to_the_server(cli, mirror, entry, name):
    run = cli("predict", name)
    assert (run.status, mirror.requests) == (1, [])
    assert "no such file" in run.err


def test_an_id_gives_the_same_result_as_its_file(cli, entry, tmp_path):
    by_id = cli("predict", "1ABC", "--format", "json")
    assert by_id.status == 0
    assert by_id.out == cli("predict", save(tmp_path / "1abc.cif.gz", entry), "--format", "json").out
