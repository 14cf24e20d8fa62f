"""Where compiled kernels are kept between runs.

Numba notices a change only in the file of the function itself, although a kernel holds the code
and constants of everything that it calls. So each module's cache folder is named by a hash of its
source and of every kosumi module that it imports, directly or not.
"""

import contextlib
import functools
import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import numba
import platformdirs
from numba.core.caching import FunctionCache, NullCache

_log = logging.getLogger("kosumi")
_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from kosumi\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@functools.cache
def cache_root() -> Path | None:
    """The folder for compiled kernels, or None if it cannot be written.

    A shared temporary folder is no fallback: whoever can write there could plant code.
    """
    root = Path(os.environ.get("KOSUMI_CACHE_DIR") or platformdirs.user_cache_path("kosumi"))
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return None
    return root


def cache_for(function: Callable[..., Any]) -> Any:
    """Numba's cache object for one kernel."""
    root = cache_root()
    source = Path(function.__code__.co_filename)
    if not source.is_relative_to(_PACKAGE):
        return NullCache()
    if root is None:
        return _NoCache()
    usual_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(root / f"{source.stem}-{_fingerprint(source)}")
    try:
        return _SharedCache(function)
    finally:
        numba.config.CACHE_DIR = usual_folder


@functools.cache
def _announce(outlook: str) -> None:
    """Once in a process, and only on the command line: a library prints nothing."""
    _log.info("Compiling kernels, which can take a minute. %s", outlook)


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce("To keep them, name a writable folder in KOSUMI_CACHE_DIR.")


class _SharedCache(FunctionCache):  # type: ignore[misc]
    """A cache that several processes can fill at once, and whose failure only costs time."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # A damaged file can raise anything. Compile again and replace it.
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            _announce("They are kept for the next time.")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError), filelock.FileLock(Path(self.cache_path) / "lock"):
            super().save_overload(signature, compiled)


@functools.cache
def _fingerprint(source: Path) -> str:
    seen, waiting = {source}, [source]
    while waiting:
        new = _read(waiting.pop())[1] - seen
        seen |= new
        waiting += new
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for path in sorted(seen):
        digest.update(_read(path)[0])
    return digest.hexdigest()[:16]


@functools.cache
def _read(source: Path) -> tuple[bytes, frozenset[Path]]:
    """A module's text, and the files of the kosumi modules that it imports."""
    text = source.read_bytes()
    candidates = []
    for module, names in _IMPORT.findall(text):
        stem = _PACKAGE.joinpath(*module.decode().split("."))
        candidates.append(stem.with_suffix(".py"))
        if stem.is_dir():
            candidates += [stem / f"{name.decode()}.py" for name in re.findall(rb"\w+", names)]
    return text, frozenset(path for path in candidates if path.is_file())
