"""The file in which a tab saves its game or study."""

import enum

from kosumi.base.errors import KosumiError
from kosumi.web.saved_games import COPY_SUFFIX, SavedGames, new_name
from kosumi.web.session import Session
from kosumi.web.summary import Summary


class Access(enum.Enum):
    """What may be written to a file. An edit that may not goes to a copy."""

    NOTHING = enum.auto()
    REVIEW = enum.auto()  # A review that has just finished, but no edit.
    EDITS = enum.auto()


class SessionFile:
    """A file's name, and what we last knew it to hold."""

    def __init__(
        self,
        saved_games: SavedGames,
        name: str,
        access: Access = Access.EDITS,
        data: bytes = b"",
        has_written: bool = False,
    ) -> None:
        self.name, self.access = name, access
        self._saved_games, self._data, self._has_written = saved_games, data, has_written

    @property
    def is_continuing(self) -> bool:
        """Whether the tab is working on the file, and may go on doing so after a reload."""
        return self._has_written and self.access is Access.EDITS

    def save(self, session: Session) -> bool:
        """Write whatever is new in the session. Return whether that has begun a copy."""
        if not (session.has_changed or session.has_new_review):
            return False
        is_edit, session.has_changed, session.has_new_review = session.has_changed, False, False
        try:
            # An editor, or a second `kosumi play`, may have written to the file.
            is_as_we_left_it = self._saved_games.read(self.name) == self._data
        except KosumiError:  # A missing file has nothing to lose, but only work brings it back.
            is_as_we_left_it = self.access is Access.EDITS
        if not is_as_we_left_it:
            self.access = Access.NOTHING
        if begins_copy := is_edit and self.access is not Access.EDITS:
            self.name, self.access = new_name() + COPY_SUFFIX, Access.EDITS
        if self.access is not Access.NOTHING:
            self._data, self._has_written = session.saved(), True
            stays_draft = not is_edit and self._saved_games.is_draft(self.name)
            if stays_draft or Summary(self.name, self._data).is_empty:
                self._saved_games.write_draft(self.name, self._data)
            else:
                self._saved_games.write(self.name, self._data)
        return begins_copy
