"""Files of named NumPy arrays (.npz) that carry a format version."""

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
    """One kind of such file, and the newest version of it that we can read."""

    content: str  # What messages call the file, such as "a kosumi book".
    version_name: str  # The name of the array that holds the version. Each kind has its own.
    version: int

    def write(self, path: Path, arrays: Mapping[str, Any]) -> None:
        """Write the arrays and the version. A failure leaves any earlier file as it was."""
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, **{self.version_name: self.version, **arrays})
        write_atomically(path, file.getvalue())

    @contextlib.contextmanager
    def reading(self, path: Path) -> Iterator[Mapping[str, Any]]:
        """Give a `with` block the file's arrays, or raise `KosumiError` if it cannot be used.

        A ValueError or KeyError inside the block is also reported as damage to the file.
        """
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
