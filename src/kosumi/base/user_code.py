"""Loading a function or a class from a Python file that the user names."""

import functools
import hashlib
import sys
import traceback
import types
from pathlib import Path
from typing import Any

from kosumi.base.errors import KosumiError


def load_from_file(path: Path, name: str) -> Any:
    """Run the file, and return what it calls `name`. A process runs it again only if it changes.

    As with a script, the file can import the modules that lie beside it.
    """
    if not path.is_file():
        raise KosumiError(f"{path}: no such file")
    module = _run(path.resolve(), path.read_bytes())
    if not hasattr(module, name):
        raise KosumiError(f"{path}: defines nothing called {name!r}")
    return getattr(module, name)


@functools.cache
def _run(path: Path, source: bytes) -> types.ModuleType:
    module = types.ModuleType(f"kosumi_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses and pickle look a class's module up here.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else str(path)
        raise KosumiError(f"{place}: {type(error).__name__}: {error}") from error
    return module
