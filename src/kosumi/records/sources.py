"""Finding records in files, folders and archives. Nothing is unpacked to disk."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from kosumi.base.errors import RecordError
from kosumi.records.record import Record
from kosumi.records.sgf import read_sgf

MOST_BYTES = 256 * 2**20  # For one SGF file: about 150,000 games.

_TAR_ENDINGS = (".tar", ".tgz", ".tbz2", ".txz", ".tar.gz", ".tar.bz2", ".tar.xz")
_SGF_ENDINGS = (".sgf", ".sgfs")
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ENDINGS = (*_SGF_ENDINGS, *_TAR_ENDINGS, ".zip", *(".sgf" + ending for ending in _UNPACKERS))
# RuntimeError is how zipfile refuses a password or a compression method.
_DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


def read_records(paths: Iterable[Path]) -> Iterator[Record | RecordError]:
    """Every game under `paths`, in a fixed order, or the reason why it is unusable."""
    for path in find_files(paths):
        try:
            yield from _read_file(path)
        except _DAMAGE as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            yield RecordError(f"{path}: cannot be read: {cause or 'it is cut short'}")


def read_record(path: Path) -> Record:
    """The first game of one file."""
    if path.is_dir():
        raise RecordError(f"{path}: is a folder, not a game record")
    record = next(read_records([path]), RecordError(f"{path}: holds no SGF file"))
    if isinstance(record, RecordError):
        raise record
    return record


def find_files(paths: Iterable[Path]) -> list[Path]:
    files = []
    for path in paths:
        if path.is_dir():
            inside = (file for file in path.rglob("*") if _is_wanted(file.name, _ENDINGS))
            files += sorted(file for file in inside if file.is_file())
        elif path.exists():
            files.append(path)
        else:
            raise RecordError(f"{path}: no such file or folder")
    return files


def _is_wanted(name: str, endings: tuple[str, ...]) -> bool:
    is_macos_companion = name.rpartition("/")[2].startswith("._")
    return name.lower().endswith(endings) and not is_macos_companion


def _read_file(path: Path) -> Iterator[Record | RecordError]:
    if path.name.lower().endswith(_TAR_ENDINGS):
        with tarfile.open(path, "r|*") as tar:
            while member := tar.next():
                if member.isfile() and _is_wanted(member.name, _SGF_ENDINGS):
                    yield from _read_stream(tar.extractfile(member), f"{path}/{member.name}")
                tar.members.clear()  # type: ignore[attr-defined]  # Or it remembers them all.
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if _is_wanted(name, _SGF_ENDINGS):
                    with archive.open(name) as file:
                        yield from _read_stream(file, f"{path}/{name}")
    else:
        with _UNPACKERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield from _read_stream(file, str(path))


def _read_stream(file: IO[bytes] | None, name: str) -> Iterator[Record | RecordError]:
    assert file is not None
    data = bytearray()
    while len(data) <= MOST_BYTES and (chunk := file.read(2**20)):
        data += chunk
    if len(data) > MOST_BYTES:
        yield RecordError(f"{name}: larger than the limit of {MOST_BYTES >> 20} MB for one file")
    else:
        yield from read_sgf(bytes(data), name)
