"""The games and studies of the board, each an SGF file in one folder."""

import contextlib
import datetime
import re
import secrets
import threading
from pathlib import Path

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.records.formats import Entry
from kosumi.records.sources import read_entry

_SECONDS_TO_LET_GO = 1.0  # When a tab reloads, its old link may close after the new one opens.
_OWN_NAME = re.compile(r"\d{4}-\d\d-\d\d-\d{6}-[0-9a-f]{6}")


class Shelf:
    """One tab at a time holds a name. A name from a request is only ever looked up in the list."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._held: set[str] = set()
        self._change = threading.Condition()

    def names(self) -> list[str]:
        """The one that changed last comes first."""
        changed_at = {}
        for path in self.folder.glob("*.sgf"):
            with contextlib.suppress(OSError):
                changed_at[path.stem] = path.stat().st_mtime_ns
        return sorted(changed_at, key=changed_at.__getitem__, reverse=True)

    def read(self, name: str) -> Entry:
        for path in self.folder.glob("*.sgf"):
            if path.stem == name:
                return read_entry(path)
        raise KosumiError("that game is no longer among the saved ones")

    def write(self, name: str, data: bytes) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self.folder / f"{name}.sgf", data)
        except OSError as error:
            raise KosumiError(f"cannot save in {self.folder}: {error.strerror}") from None

    @staticmethod
    def is_own(name: str) -> bool:
        """The user may keep other records in the folder. Those are never written to."""
        return bool(_OWN_NAME.fullmatch(name))

    def hold_new(self) -> str:
        name = f"{datetime.datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}"
        self.hold(name)
        return name

    def hold(self, name: str, is_patient: bool = False) -> bool:
        """False if another tab has it."""
        with self._change:
            seconds = _SECONDS_TO_LET_GO * is_patient
            if is_free := self._change.wait_for(lambda: name not in self._held, seconds):
                self._held.add(name)
            return is_free

    def let_go(self, name: str) -> None:
        with self._change:
            self._held.discard(name)
            self._change.notify_all()
