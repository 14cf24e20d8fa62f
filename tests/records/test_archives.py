"""Finding records in folders and archives."""

import gzip
import io
import tarfile
import zipfile

import pytest

from kosumi.base.errors import RecordError
from kosumi.records import archives
from kosumi.records.sources import read_entries

GAME = b"(;GM[1]SZ[9];B[cc];W[gg])"


def zip_of(files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tar_of(files, compression=""):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def read(folder, files):
    """Save the files, and return the names of the games in the folder and the errors."""
    for name, content in files.items():
        (folder / name).write_bytes(content)
    entries = list(read_entries([folder]))
    names = [e.name[len(str(folder)) + 1 :] for e in entries if not isinstance(e, RecordError)]
    return names, [str(entry) for entry in entries if isinstance(entry, RecordError)]


def test_a_folder_gives_its_records_and_names_what_it_cannot_open(tmp_path):
    files = {
        "TWO.SGF": GAME * 2,
        "a.tar.xz": tar_of({"y.sgf": GAME}, "xz"),
        "a.zip": zip_of({"x.sgf": GAME, "__MACOSX/._x.sgf": b"\0\5"}),
        "b.ugi.gz": gzip.compress(b"[Header]\n[Data]\nDD,B1,1,0\n"),
        "cut.zip": b"PK\x03\x04",
        "notes.txt": b"not a record",
        "old.rar": b"Rar!",
    }
    names, (cut, rar) = read(tmp_path, files)
    two = ["TWO.SGF, game 1", "TWO.SGF, game 2"]
    assert sorted(names) == [*two, "a.tar.xz/y.sgf", "a.zip/x.sgf", "b.ugi.gz"]
    assert ("cut.zip: cannot be read" in cut, "unpack it first" in rar) == (True, True)


def test_archives_are_read_three_deep(tmp_path):
    week = zip_of({"a.sgf.gz": gzip.compress(GAME), "day.zip": zip_of({"b.sgf": GAME})})
    year = zip_of({"may.tgz": tar_of({"week.zip": week, "c.sgf": GAME}, "gz")})
    names, (error,) = read(tmp_path, {"year.zip": year})
    assert names == ["year.zip/may.tgz/week.zip/a.sgf.gz", "year.zip/may.tgz/c.sgf"]
    assert "day.zip: cannot be read: the limit is 3 archives" in error


def test_a_damaged_member_of_a_zip_spoils_no_other(tmp_path):
    damaged = zip_of({"x.sgf": b"(;C[whole])", "y.sgf": GAME}).replace(b"whole", b"wrong")
    names, (error,) = read(tmp_path, {"a.zip": damaged})
    assert (names, "x.sgf: cannot be read" in error) == (["a.zip/y.sgf"], True)


@pytest.mark.parametrize("damage", [lambda tar: tar[:1024], lambda tar: tar.replace(b"y.", b"z.")])
def test_a_tar_that_ends_early_says_so(tmp_path, damage):
    names, (error,) = read(tmp_path, {"a.tar": damage(tar_of({"x.sgf": GAME, "y.sgf": GAME}))})
    assert (names, "later files are left out" in error) == (["a.tar/x.sgf"], True)


def test_unpacking_has_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MOST_BYTES", 100_000)
    inner = zip_of({f"{n}.sgf": GAME.ljust(99_000) for n in range(10)}, zipfile.ZIP_DEFLATED)
    bomb = zip_of({f"{n}.zip": inner for n in range(10)}, zipfile.ZIP_DEFLATED)
    files = {"big.sgf.gz": gzip.compress(GAME.ljust(100_001)), "bomb.zip": bomb}
    names, (big, expansion) = read(tmp_path, files)
    assert ("larger than the limit" in big, "1,000 times its size" in expansion) == (True, True)
    assert len(names) < 50
