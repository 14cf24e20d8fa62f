"""Writing files so that a crash or a full disk never leaves half of one, and reading them once."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

_Content = TypeVar("_Content")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is whole and on disk."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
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
    with replacing(path) as file:
        file.write(data)


def read_once(read: Callable[[Path], _Content], path: Path) -> _Content:
    """`read(path)`, which this process remembers until the file changes."""
    return _remembered(read, path, path.stat().st_mtime_ns if path.is_file() else 0)


@functools.lru_cache(maxsize=6)
def _remembered(read: Callable[[Path], Any], path: Path, _changed_at: int) -> Any:
    return read(path)
