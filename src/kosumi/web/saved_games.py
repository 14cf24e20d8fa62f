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
REVIEW_SUFFIX = "-review"  # The study of a game has the game's name, followed by this.

_RETRY_SECONDS = 1.0
_MOST_DRAFTS = 100
_TIME_FORMAT = "%Y-%m-%d-%H%M%S"
_OWN_NAME = re.compile(
    rf"(\d{{4}}-\d\d-\d\d-\d{{6}})-[0-9a-f]{{6}}({COPY_SUFFIX})?({REVIEW_SUFFIX})?"
)


def new_name() -> str:
    """Return an unused file name, without its ending, that begins with the date and time."""
    return f"{datetime.datetime.now():{_TIME_FORMAT}}-{secrets.token_hex(3)}"


def is_own_name(name: str) -> bool:
    """Return whether the board made this file. Users may keep other records in the folder."""
    return bool(_OWN_NAME.fullmatch(name))


def time_in(name: str) -> datetime.datetime | None:
    """Return when the board made the file, or None if it is the user's own."""
    with contextlib.suppress(ValueError):
        if own := _OWN_NAME.fullmatch(name):
            return datetime.datetime.strptime(own[1], _TIME_FORMAT)
    return None


class SavedGames:
    """The files of one folder, shared by all tabs.

    A file that cannot be written, as on a full disk, is kept in memory and tried again every
    second. Meanwhile it is listed and read like any other, and `error` says what is wrong.

    A draft, such as a game with no moves, is not worth a file. It is held in memory, so that it
    survives a reload of the page, and it is never listed.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.error = folder, ""
        self._unsaved: dict[str, bytes] = {}
        self._drafts: dict[str, bytes] = {}
        self._lock = threading.RLock()

    def change_times(self) -> dict[str, datetime.datetime]:
        """Return when each file was last changed, by its name, with the most recent first."""
        changed_at = {}
        with self._lock:
            for path in self.folder.glob("*.sgf"):
                with contextlib.suppress(OSError):
                    changed_at[path.stem] = path.stat().st_mtime
            unsaved = dict.fromkeys(reversed(self._unsaved), datetime.datetime.now())
        return unsaved | {
            name: datetime.datetime.fromtimestamp(max(changed_at[name], 0))
            for name in sorted(changed_at, key=changed_at.__getitem__, reverse=True)
            if name not in unsaved
        }

    def has(self, name: str) -> bool:
        """Return whether there is a file of that name. No name leads out of the folder."""
        path = self._path(name)
        with contextlib.suppress(OSError):
            is_inside = path.parent == self.folder and path.stem == name
            return name in self._unsaved or (is_inside and path.is_file())
        return False

    def is_draft(self, name: str) -> bool:
        """Return whether that name is held in memory only."""
        return name in self._drafts

    def read(self, name: str) -> bytes:
        """Return the contents of a file or a draft, or raise `KosumiError`."""
        with self._lock:
            if data := self._drafts.get(name) or self._unsaved.get(name):
                return data
            if not self.has(name):
                raise KosumiError(f"there is no saved game called {name[:100]}")
            try:
                return self._path(name).read_bytes()
            except OSError as error:
                raise KosumiError(f"cannot open the saved game {name}: {error.strerror}") from None

    def write(self, name: str, data: bytes) -> None:
        """Replace a file now if possible, and otherwise as soon as it is."""
        with self._lock:
            self._drafts.pop(name, None)
            self._unsaved.pop(name, None)  # So that it moves to the end, as the latest.
            self._unsaved[name] = data
            if not self.error:  # Otherwise the next attempt is already scheduled.
                self._flush()

    def write_draft(self, name: str, data: bytes) -> None:
        """Hold a draft, in place of any file of that name."""
        with self._lock:
            self._unsaved.pop(name, None)
            with contextlib.suppress(OSError):
                self._path(name).unlink()
            self._drafts.pop(name, None)
            self._drafts[name] = data
            if len(self._drafts) > _MOST_DRAFTS:
                del self._drafts[next(iter(self._drafts))]

    def move(self, name: str, other: "SavedGames", its_name: str) -> None:
        """Move a file to another folder, where it is called `its_name`. It replaces nothing."""
        with self._lock:
            if not self.has(name):
                raise KosumiError(f"there is no saved game called {name[:100]}")
            if other.has(its_name):
                raise KosumiError(f"{other.folder} already has a game called {its_name}")
            if name in self._unsaved:
                raise KosumiError(self.error)
            try:
                other.folder.mkdir(parents=True, exist_ok=True)
                self._path(name).rename(other._path(its_name))
            except OSError as error:
                raise KosumiError(f"cannot move {name}: {error.strerror}") from None

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.sgf"

    def _flush(self) -> None:
        with self._lock:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                for name, data in list(self._unsaved.items()):
                    write_atomically(self._path(name), data)
                    del self._unsaved[name]
                self.error = ""
            except OSError as error:
                message = f"Cannot save in {self.folder}: {error.strerror}."
                if message != self.error:
                    say(f"{message} kosumi keeps trying for as long as it runs.")
                self.error, retry = message, threading.Timer(_RETRY_SECONDS, self._flush)
                retry.daemon = True
                retry.start()
