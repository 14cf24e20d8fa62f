"""The classes and functions that a recipe names in the user's files, as FILE.py:NAME.

Only a recipe that is being trained may lead here. A model file or a run's folder never does.
"""

import contextlib
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.base.user_code import load_from_file


def load(reference: str) -> Any:
    """Run the user's file, and return the class or function that `reference` names."""
    path, _, name = reference.rpartition(":")
    if not path.endswith(".py"):
        raise KosumiError(f"{reference!r} must name a file and something in it, as FILE.py:NAME")
    if not callable(found := load_from_file(Path(path), name)):
        raise KosumiError(f"{reference}: is neither a class nor a function")
    return found


@contextlib.contextmanager
def blamed_on(reference: str) -> Iterator[None]:
    """Turn an error in the block into one line, which names the place in the user's file."""
    try:
        yield
    except KosumiError:
        raise
    except Exception as error:
        path = str(Path(reference.rpartition(":")[0]).resolve())
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == path]
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        raise KosumiError(f"{reference}{''.join(lines[-1:])}: {cause}") from error
