"""Safe writing of files, and a small cache for reading them.

A crash or a full disk never leaves half of a file, and two commands that are given the same output
do not overwrite each other.
"""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from kosumi.base.errors import KosumiError

_Content = TypeVar("_Content")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the place of `path` once it is complete and on disk.

    If the block raises an error, `path` stays as it was.
    """
    partial = path.with_name(f"{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """Write `data` to `path`, which then holds either all of it or what it held before."""
    with replacing(path) as file:
        file.write(data)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Reserve an output while the block runs. It is a file, or a folder that already exists.

    Raises KosumiError at once if another process or thread has reserved it. The operating system
    releases the lock if its holder is killed.
    """
    import filelock  # It is slow to import, and most commands never need it.

    lock_file = path / ".kosumi.lock" if path.is_dir() else path.with_name(f".{path.name}.lock")
    if not lock_file.parent.is_dir():
        raise KosumiError(f"{lock_file.parent}: no such folder")
    try:
        held = filelock.FileLock(lock_file).acquire(timeout=0)
    except filelock.Timeout:
        raise KosumiError(f"{path}: another kosumi command is writing there") from None
    with held:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # On Windows, filelock removes it on release.
                lock_file.unlink()


@contextlib.contextmanager
def creating(path: Path) -> Iterator[BinaryIO]:
    """Open a new file as `replacing` does, but raise KosumiError if the name is taken."""
    with locked(path):
        if os.path.lexists(path):
            raise KosumiError(f"{path}: already exists: choose a new name")
        with replacing(path) as file:
            yield file


def read_once(read: Callable[[Path], _Content], path: Path) -> _Content:
    """Return `read(path)`. This process remembers the result until the file changes."""
    return _remembered(read, path, path.stat().st_mtime_ns if path.is_file() else 0)


@functools.lru_cache(maxsize=6)
def _remembered(read: Callable[[Path], Any], path: Path, _changed_at: int) -> Any:
    return read(path)
