"""The folder in which the board keeps every game and study, each as an SGF file."""

import contextlib
import datetime
import re
import secrets
import threading
from pathlib import Path

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import say

COPY_SUFFIX = "-copy"

_RETRY_SECONDS = 1.0
_OWN_NAME = re.compile(rf"\d{{4}}-\d\d-\d\d-\d{{6}}-[0-9a-f]{{6}}({COPY_SUFFIX})?")


def new_name() -> str:
    """Return an unused file name, without its ending, that begins with the date and time."""
    return f"{datetime.datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}"


def is_own_name(name: str) -> bool:
    """Return whether the board made this file. Users may keep other records in the folder."""
    return bool(_OWN_NAME.fullmatch(name))


class SavedGames:
    """The files of one folder, shared by all tabs.

    A file that cannot be written, as on a full disk, is kept in memory and tried again every
    second. Meanwhile it is listed and read like any other, and `error` says what is wrong.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.error = folder, ""
        self._unsaved: dict[str, bytes] = {}
        self._lock = threading.RLock()

    def names(self) -> list[str]:
        """Return the names of all files, with the most recently changed first."""
        changed_at = {}
        with self._lock:
            for path in self.folder.glob("*.sgf"):
                with contextlib.suppress(OSError):
                    changed_at[path.stem] = path.stat().st_mtime_ns
            on_disk = sorted(changed_at, key=changed_at.__getitem__, reverse=True)
            return list(dict.fromkeys([*reversed(self._unsaved), *on_disk]))

    def read(self, name: str) -> bytes:
        """Return a file's contents, or raise `KosumiError`. No name leads out of the folder."""
        with self._lock:
            if name in self._unsaved:
                return self._unsaved[name]
            if not (is_own_name(name) or name in self.names()):
                raise KosumiError(f"there is no saved game called {name[:100]}")
            try:
                return (self.folder / f"{name}.sgf").read_bytes()
            except OSError as error:
                raise KosumiError(f"cannot open the saved game {name}: {error.strerror}") from None

    def write(self, name: str, data: bytes) -> None:
        """Replace a file now if possible, and otherwise as soon as it is."""
        with self._lock:
            self._unsaved.pop(name, None)  # So that it moves to the end, as the latest.
            self._unsaved[name] = data
            if not self.error:  # Otherwise the next attempt is already scheduled.
                self._flush()

    def _flush(self) -> None:
        with self._lock:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                for name, data in list(self._unsaved.items()):
                    write_atomically(self.folder / f"{name}.sgf", data)
                    del self._unsaved[name]
                self.error = ""
            except OSError as error:
                message = f"Cannot save in {self.folder}: {error.strerror}."
                if message != self.error:
                    say(f"{message} kosumi keeps trying for as long as it runs.")
                self.error, retry = message, threading.Timer(_RETRY_SECONDS, self._flush)
                retry.daemon = True
                retry.start()
