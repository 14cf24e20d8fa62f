"""Reading games from the files, folders and archives that a user names."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from kosumi.base.errors import RecordError
from kosumi.records.archives import is_wanted, unpack
from kosumi.records.formats import Entry, entries_in
from kosumi.records.record import Record


def read_entries(paths: Iterable[Path]) -> Iterator[Entry | RecordError]:
    """Yield every game under `paths`, in a fixed order, or the reason why it cannot be read.

    The caller must show each entry's warnings.
    """
    for path in find_files(paths):
        for file in unpack(path):
            if isinstance(file, RecordError):
                yield file
            else:
                yield from entries_in(file.data, file.name)


def read_entry(path: Path, number: int = 1) -> Entry:
    """Return one game of one file, counted from 1, and print its warnings."""
    if path.is_dir():
        raise RecordError(f"{path}: is a folder, not a game record")
    entries = itertools.islice(read_entries([path]), number - 1, None)
    entry = next(entries, RecordError(f"{path}: holds no game number {number}"))
    if isinstance(entry, RecordError):
        raise entry
    entry.warn()
    return entry


def read_record(path: Path, number: int = 1) -> Record:
    """Return the main line of one game of one file, and print its warnings."""
    return read_entry(path, number).record()


def find_files(paths: Iterable[Path]) -> list[Path]:
    """Return the files among `paths`, and the records and archives in the folders among them."""
    files = []
    for path in paths:
        if path.is_dir():
            inside = (file for file in path.rglob("*") if is_wanted(file.name))
            files += sorted(file for file in inside if file.is_file())
        elif path.exists():
            files.append(path)
        else:
            raise RecordError(f"{path}: no such file or folder")
    return files
