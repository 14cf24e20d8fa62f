"""The cache that keeps compiled kernels between runs.

Numba's own cache does not suit here, for two reasons. It notices a change only in the file of the
function itself, although a kernel contains the code and constants of everything that it calls. And
it runs whatever a damaged file holds, which crashes the process.

So each compiled kernel gets one file. The file's name is a hash of everything that the machine code
depends on, including the source of every kosumi module that the kernel's module imports. The file
begins with a checksum of its content, and a kernel whose file fails that check is compiled again.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import logging
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import numba
import numpy
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from kosumi.base.files import write_atomically

_Source = TypeVar("_Source")
_Result = TypeVar("_Result")

_log = logging.getLogger("kosumi")
_PACKAGE = Path(__file__).parents[1]
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@functools.cache
def cache_root() -> Path | None:
    """Return the folder for compiled kernels, or None if it cannot be written.

    A shared temporary folder is no fallback, because whoever can write there could plant code.
    """
    root = Path(os.environ.get("KOSUMI_CACHE_DIR") or platformdirs.user_cache_path("kosumi"))
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return None
    return root


def cache_for(function: Callable[..., Any]) -> Any:
    """Return the object through which Numba loads and saves a kernel. Only our own are kept."""
    is_ours = Path(function.__code__.co_filename).is_relative_to(_PACKAGE)
    return _KernelCache(function) if is_ours else NullCache()


def cached(prepare: Callable[[_Source], _Result], source: _Source, key: str) -> _Result:
    """Return `prepare(source)`, kept beside the kernels under a `key` that names the source."""
    if (root := cache_root()) is None:
        return prepare(source)
    code = _fingerprint(Path(prepare.__code__.co_filename))
    digest = hashlib.sha256(f"{code} {numpy.__version__} {key}".encode()).hexdigest()
    if content := _read_checked(path := root / f"{prepare.__module__}-{digest[:20]}.prepared"):
        return pickle.loads(content)
    _write_checked(path, pickle.dumps(result := prepare(source)))
    return result


def _read_checked(path: Path) -> bytes:
    """Return what `_write_checked` wrote, or nothing if the file is missing or damaged."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        checksum, content = file.read(_CHECKSUM_BYTES), file.read()
        if hashlib.sha256(content).digest() == checksum:
            return content
    return b""


def _write_checked(path: Path, content: bytes) -> None:
    with contextlib.suppress(OSError):
        write_atomically(path, hashlib.sha256(content).digest() + content)


class _KernelCache(NullCache):  # type: ignore[misc]
    """Several processes can fill the cache at once. If it fails, that only costs time."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # The source is read now, because it may be edited or upgraded while the process runs.
        self._fingerprint = _fingerprint(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (root := cache_root()) is None:
            _announce_compiling("To keep them, name a writable folder in KOSUMI_CACHE_DIR.")
            return None
        if content := _read_checked(root / self._file_name(signature, context.codegen())):
            context.refresh()
            return CompileResult._rebuild(context, *pickle.loads(content))
        _announce_compiling("They are kept for the next time.")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Code that holds the address of a large global array is valid only in this process.
        if (root := cache_root()) is None or compiled.library.has_dynamic_globals:
            return
        _write_checked(
            root / self._file_name(signature, compiled.codegen), dumps(compiled._reduce())
        )

    def _file_name(self, signature: Any, codegen: Any) -> str:
        tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        target = codegen.magic_tuple(), numba.config.BOUNDSCHECK, numba.config.OPT
        arguments = [(kind, getattr(kind, "instance_class", None)) for kind in signature]
        key = repr((self._fingerprint, tools, target, arguments)).encode()
        name = f"{self._function.__module__}.{self._function.__name__}"
        return f"{name}-{hashlib.sha256(key).hexdigest()[:20]}.kernel"


@functools.cache
def _announce_compiling(advice: str) -> None:
    """This is shown once in a process, and only on the command line: a library prints nothing."""
    _log.info("Compiling kernels, which can take a minute. %s", advice)


@functools.cache
def _fingerprint(source: Path) -> str:
    """Hash a module's source, and that of every kosumi module it imports, directly or not."""
    seen, waiting = {source}, [source]
    while waiting:
        new = _read(waiting.pop())[1] - seen
        seen |= new
        waiting += new
    return hashlib.sha256(b"".join(_read(path)[0] for path in sorted(seen))).hexdigest()


@functools.cache
def _read(source: Path) -> tuple[bytes, frozenset[Path]]:
    """Return a module's text, and the files of the kosumi modules that it imports."""
    text = source.read_bytes()
    package = ".".join(source.relative_to(_PACKAGE.parent).parent.parts)
    modules = (name.split(".") for name in imported_names(ast.parse(text), package))
    paths = (_PACKAGE.parent.joinpath(*parts) for parts in modules if parts[0] == _PACKAGE.name)
    return text, frozenset(file for path in paths if (file := path.with_suffix(".py")).is_file())


def imported_names(node: ast.AST, package: str) -> Iterator[str]:
    """Yield each full name that a module in `package` imports. Not all of them are modules.

    Imports inside functions are left out, because a kernel sees only its module's globals.
    """
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield (base := importlib.util.resolve_name("." * node.level + (node.module or ""), package))
        yield from (f"{base}.{alias.name}" for alias in node.names)
    elif not isinstance(node, ast.FunctionDef | ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from imported_names(child, package)
