"""Reading the files inside archives, and inside archives within those. Nothing goes to disk."""

import bz2
import functools
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from kosumi.base.errors import RecordError
from kosumi.records.formats import ENDINGS

MOST_BYTES = 256 * 2**20  # For one record file (about 150,000 games), or one zip in an archive.
MOST_DEPTH = 3  # Archives inside one another.
MOST_EXPANSION = 1000  # An archive may unpack to this many times its size, plus 512 MB.

_COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_TAR_ENDINGS = (".tar", ".tgz", ".tbz2", ".txz", *(".tar" + ending for ending in _COMPRESSIONS))
_UNSUPPORTED_ENDINGS = (".7z", ".rar")
_WANTED_ENDINGS = (
    *(record + packing for record in ENDINGS for packing in ("", *_COMPRESSIONS)),
    *(".zip", *_TAR_ENDINGS, *_UNSUPPORTED_ENDINGS),
)
# What a damaged file raises. RuntimeError is how zipfile refuses a password or a compression.
_DAMAGE = (
    *(OSError, EOFError, RuntimeError, ValueError),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)


class RecordFile(NamedTuple):
    """The unpacked bytes of one file. The name has the archives around it as folders."""

    name: str
    data: bytes


def is_wanted(name: str) -> bool:
    """Return whether a file in a folder or an archive is named as a record or an archive is."""
    is_macos_metadata = name.rpartition("/")[2].startswith("._")
    return name.lower().endswith(_WANTED_ENDINGS) and not is_macos_metadata


def unpack(path: Path) -> Iterator[RecordFile | RecordError]:
    """Yield the file at `path` or the records in it, or the reason why one cannot be read."""
    try:
        unpacker = _Unpacker(MOST_EXPANSION * path.stat().st_size + 2 * MOST_BYTES)
        yield from unpacker.read(lambda: path.open("rb"), str(path), 0)
    except (OSError, RecordError) as error:
        yield _unreadable(str(path), error)


class _Unpacker:
    """Unpacks one file on disk. It raises RecordError once it has read `most_bytes` in all."""

    def __init__(self, most_bytes: int) -> None:
        self._bytes_left = most_bytes

    def read(
        self, open_file: Callable[[], Any], name: str, depth: int
    ) -> Iterator[RecordFile | RecordError]:
        """Yield what is in one file, which lies inside `depth` archives."""
        lower_name = name.lower()
        try:
            if lower_name.endswith(_UNSUPPORTED_ENDINGS):
                raise ValueError("unpack it first, since kosumi opens only zip and tar archives")
            if lower_name.endswith((".zip", *_TAR_ENDINGS)) and depth == MOST_DEPTH:
                raise ValueError(f"the limit is {MOST_DEPTH} archives inside one another")
            with open_file() as file:
                if lower_name.endswith(_TAR_ENDINGS):
                    yield from self._read_tar(file, name, depth + 1)
                elif lower_name.endswith(".zip"):
                    seekable = io.BytesIO(self._read_bytes(file)) if depth else file
                    yield from self._read_zip(seekable, name, depth + 1)
                else:
                    decompress = _COMPRESSIONS.get(Path(lower_name).suffix)
                    yield RecordFile(
                        name, self._read_bytes(decompress(file) if decompress else file)
                    )
        except _DAMAGE as error:
            yield _unreadable(name, error)

    def _read_zip(
        self, file: IO[bytes], name: str, depth: int
    ) -> Iterator[RecordFile | RecordError]:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                if is_wanted(member.filename):
                    open_member = functools.partial(archive.open, member)
                    yield from self.read(open_member, f"{name}/{member.filename}", depth)

    def _read_tar(
        self, file: IO[bytes], name: str, depth: int
    ) -> Iterator[RecordFile | RecordError]:
        with tarfile.open(fileobj=file, mode="r|*") as archive:
            while member := archive.next():
                if member.isfile() and is_wanted(member.name):
                    open_member = functools.partial(archive.extractfile, member)
                    yield from self.read(open_member, f"{name}/{member.name}", depth)
                else:
                    self._count(tarfile.BLOCKSIZE + member.size)
                archive.members.clear()  # type: ignore[attr-defined]  # Or it keeps them all.
            # tarfile takes a damaged header for the end, but after the real end come only zeros.
            if set(archive.fileobj.read(2**20)) != {0}:
                raise ValueError("it is damaged or cut short, and its later files are left out")

    def _read_bytes(self, file: IO[bytes]) -> bytes:
        data = io.BytesIO()
        while chunk := file.read(2**20):
            self._count(data.write(chunk))
            if data.tell() > MOST_BYTES:
                raise ValueError(f"it is larger than the limit of {MOST_BYTES >> 20} MB for a file")
        return data.getvalue()

    def _count(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise RecordError(f"it unpacks to over {MOST_EXPANSION:,} times its size, the limit")


def _unreadable(name: str, error: Exception) -> RecordError:
    cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
    return RecordError(f"{name}: cannot be read: {cause or 'it is cut short'}")
