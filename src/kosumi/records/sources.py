"""Finding records in files, folders and archives. Nothing is unpacked to disk."""

import bz2
import gzip
import itertools
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from kosumi.base.errors import RecordError
from kosumi.base.files import creating
from kosumi.base.progress import Progress
from kosumi.records.formats import ENDINGS, Entry, entries_in
from kosumi.records.record import Record
from kosumi.records.sgf import write_tree

MOST_BYTES = 256 * 2**20  # For one SGF file: about 150,000 games.

_TAR_ENDINGS = (".tar", ".tgz", ".tbz2", ".txz", ".tar.gz", ".tar.bz2", ".tar.xz")
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ENDINGS = (*ENDINGS, *_TAR_ENDINGS, ".zip", *(".sgf" + ending for ending in _UNPACKERS))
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
    """The main line of every game under `paths`, or the reason why it is unusable."""
    for entry in read_entries(paths):
        try:
            yield entry.record() if isinstance(entry, Entry) else entry
        except RecordError as error:
            yield error


def read_entries(paths: Iterable[Path]) -> Iterator[Entry | RecordError]:
    """Every game under `paths`, in a fixed order, or the reason why it cannot be read."""
    for path in find_files(paths):
        try:
            yield from _read_file(path)
        except _DAMAGE as error:
            yield _unreadable(str(path), error)


def read_record(path: Path, number: int = 1) -> Record:
    return read_entry(path, number).record()


def read_entry(path: Path, number: int = 1) -> Entry:
    """One game of one file."""
    if path.is_dir():
        raise RecordError(f"{path}: is a folder, not a game record")
    entries = itertools.islice(read_entries([path]), number - 1, None)
    entry = next(entries, RecordError(f"{path}: holds no game number {number}"))
    if isinstance(entry, RecordError):
        raise entry
    return entry


def convert(paths: Iterable[Path], target: Path) -> int:
    """Write all the games into one new SGF file, or none if one is bad. Returns their number."""
    count = 0
    with creating(target) as file, Progress("Converting") as progress:
        for count, entry in enumerate(read_entries(paths), 1):
            if isinstance(entry, RecordError):
                raise entry
            file.write(write_tree(entry.tree))
            progress.update(f"{count:,} games")
        if not count:
            raise RecordError("found no game record to convert")
    return count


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


def _unreadable(name: str, error: Exception) -> RecordError:
    cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
    return RecordError(f"{name}: cannot be read: {cause or 'it is cut short'}")


def _read_file(path: Path) -> Iterator[Entry | RecordError]:
    if path.name.lower().endswith(_TAR_ENDINGS):
        with tarfile.open(path, "r|*") as tar:
            while member := tar.next():
                if member.isfile() and _is_wanted(member.name, ENDINGS):
                    yield from _read_stream(tar.extractfile(member), f"{path}/{member.name}")
                tar.members.clear()  # type: ignore[attr-defined]  # Or it remembers them all.
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if _is_wanted(name, ENDINGS):
                    try:
                        with archive.open(name) as file:
                            yield from _read_stream(file, f"{path}/{name}")
                    except _DAMAGE as error:
                        yield _unreadable(f"{path}/{name}", error)
    else:
        with _UNPACKERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield from _read_stream(file, str(path))


def _read_stream(file: IO[bytes] | None, name: str) -> Iterator[Entry | RecordError]:
    assert file is not None
    data = bytearray()
    while len(data) <= MOST_BYTES and (chunk := file.read(2**20)):
        data += chunk
    if len(data) > MOST_BYTES:
        yield RecordError(f"{name}: larger than the limit of {MOST_BYTES >> 20} MB for one file")
    else:
        yield from entries_in(bytes(data), name)
