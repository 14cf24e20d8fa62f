"""Files of named arrays that carry a format version."""

import contextlib
import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically

_DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


class ArrayFormat(NamedTuple):
    content: str  # For messages, as in "a kosumi book".
    version_name: str  # Of the array with the version. It tells one kind of file from another.
    version: int

    def write(self, path: Path, arrays: Mapping[str, Any]) -> None:
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, **{self.version_name: self.version, **arrays})
        write_atomically(path, file.getvalue())

    @contextlib.contextmanager
    def reading(self, path: Path) -> Iterator[Mapping[str, Any]]:
        """A ValueError in the block counts as damage too."""
        if not path.is_file():
            raise KosumiError(f"{path}: no such file")
        data = path.read_bytes()
        try:
            arrays = np.load(io.BytesIO(data), allow_pickle=False)
            if arrays[self.version_name] > self.version:
                raise KosumiError(f"{path}: written by a newer kosumi: upgrade to read it")
            yield arrays
        except _DAMAGE:
            raise KosumiError(f"{path}: damaged, or not {self.content}") from None
