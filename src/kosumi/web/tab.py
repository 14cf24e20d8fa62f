"""The thread that serves one browser tab. It carries out requests, and thinks when there is none.

A new request cuts the thinking short, so the page is answered at once and sessions need no locks.

The tab also decides which file a session is saved in. A finished game, a study from an earlier
visit, the user's own file and a file that is in use in another tab take no edits: the first one
goes to a copy.
"""

import base64
import dataclasses
import queue
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import msgspec

from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.board.geometry import MIN_SIZE
from kosumi.board.stones import new_board
from kosumi.game.game import Game
from kosumi.players.book import book_for
from kosumi.players.registry import model_for, warm_up
from kosumi.players.spec import PlayerSettings
from kosumi.records.sgf import write_sgf
from kosumi.review.deck import FOLDER_NAME, Deck, default_games_folder
from kosumi.web.collection import Collection, first_entry
from kosumi.web.connection import Connection
from kosumi.web.deck_link import DeckLink
from kosumi.web.game_session import GameSession
from kosumi.web.game_state import GameSettings
from kosumi.web.judge_choice import JudgeChoice
from kosumi.web.library import Library, files_of
from kosumi.web.messages import LARGEST_UPLOAD, dispatch
from kosumi.web.practice_session import PracticeSession
from kosumi.web.record_editor import EMPTY_BOARD
from kosumi.web.saved_games import (
    COPY_SUFFIX,
    REVIEW_SUFFIX,
    SavedGames,
    is_own_name,
    new_name,
    time_in,
)
from kosumi.web.session import Session, TabContext
from kosumi.web.session_file import Access, SessionFile
from kosumi.web.study_session import StudySession
from kosumi.web.summary import Summary

PRACTICE = "~practice"  # This stands in for a file's name while the deck is practised.

_IDLE_SECONDS = 0.1
_CLOSING_SECONDS = 30.0  # How long to wait for a disconnected tab to save its game.
_NOT_IN_FILE_NAMES = re.compile(r'[\x00-\x1f<>:"/\\|?*]')


@dataclasses.dataclass
class Shared:
    """What all the tabs of one server have in common."""

    library: Library
    deck: Deck
    judge_choice: JudgeChoice
    tabs: set["Tab"] = dataclasses.field(default_factory=set)
    # The name and contents of the file from the command line, until a tab has opened it.
    given_files: list[tuple[str, bytes]] = dataclasses.field(default_factory=list)


def prepare(
    settings: PlayerSettings, folder: Path | None, given_file: tuple[str, bytes] | None
) -> Callable[[Connection], None]:
    """Load or compile the engine, and return a function that starts serving a new connection."""
    warm_up(settings.model)
    if settings.book:
        book_for(settings).page(new_board(MIN_SIZE))
    model, folder = model_for(settings), folder or default_games_folder()
    library, deck = Library(SavedGames(folder)), Deck(folder / FOLDER_NAME)
    shared = Shared(library, deck, JudgeChoice(model, settings))
    shared.given_files += [given_file] if given_file else []

    def start_tab(connection: Connection) -> None:
        tab = Tab(TabContext(model, settings, connection), shared)
        threading.Thread(target=tab.run, daemon=True).start()

    return start_tab


class Tab:
    """One browser tab, with its open session. It is a member of `shared.tabs` until it closes."""

    def __init__(self, context: TabContext, shared: Shared) -> None:
        self._context, self._connection, self._send = context, context.connection, context.send
        self._shared, self._library = shared, shared.library
        self._saved_games = shared.library.saved_games
        self._session: Session | None = None
        self._file = SessionFile(self._saved_games, "", Access.NOTHING)
        self._wants_download = False
        self._deck_link = DeckLink(context, shared.deck, shared.library)
        self._has_closed = threading.Event()
        shared.tabs.add(self)
        context.use_judge(shared.judge_choice.model)

    # Opening a session.

    def do_open(
        self, name: str = "", is_continuing: bool = False, is_reconnecting: bool = False
    ) -> None:
        """Open a saved game or study.

        With no name, open the file from the command line, or else the last game if it is
        unfinished. `is_continuing` says that this tab was working on the file until it was reloaded
        or lost its connection. Then a study stays editable, and a game's clock runs on at once.
        A tab that `is_reconnecting` leaves the command line's file to the one that opens for it.
        """
        exists = self._saved_games.has(name) or self._saved_games.is_draft(name)
        if not (name or self._session):
            self._open_first(is_reconnecting)
        elif name == PRACTICE:
            practice = PracticeSession(self._context, self._shared.deck)
            self._start(practice, SessionFile(self._saved_games, PRACTICE, Access.NOTHING))
        elif is_continuing and not exists:
            self._send({"notice": "Your last game had no moves or was deleted, so it is gone."})
            self._send({"opened": self._file.name})
        elif name not in ("", self._file.name):
            self._open(name, is_continuing, self._is_in_use_elsewhere(name))

    def _open_first(self, is_reconnecting: bool) -> None:
        if self._shared.given_files and not is_reconnecting:
            name, data = self._shared.given_files.pop()
            self._study_file(data, name)
        elif (name := self._library.unfinished_game()) and not self._is_in_use_elsewhere(name):
            self._open(name, is_continuing=False, is_taken=False)

    def _open(self, name: str, is_continuing: bool, is_taken: bool) -> None:
        data, summary = self._saved_games.read(name), self._library.summary(name)
        is_continuing = is_continuing and not is_taken
        session: Session
        if summary.is_game:
            session = GameSession.from_saved(self._context, first_entry(data, name), is_continuing)
            access = Access.EDITS if summary.result == "unfinished" else Access.NOTHING
        else:
            session = StudySession(self._context, Collection(data, name))
            belongs_to_game = name.endswith(REVIEW_SUFFIX) and self._saved_games.has(name)
            access = Access.EDITS if is_continuing or belongs_to_game else Access.REVIEW
        if is_taken or not is_own_name(name):
            access = Access.NOTHING
        self._start(session, SessionFile(self._saved_games, name, access, data, is_continuing))
        if is_taken:
            self._send({"notice": "This is open in another tab. Changes here will go to a copy."})

    def do_new_game(self, settings: GameSettings) -> None:
        """Start a game against the engine."""
        self._start(GameSession(self._context, settings))

    def do_play_from_here(self, settings: GameSettings) -> None:
        """Start a game against the engine from the position that is being studied."""
        if isinstance(self._session, StudySession):
            self._start(GameSession(self._context, settings, self._session.game))

    def do_new_study(self, size: int) -> None:
        """Start a study from an empty board."""
        board = write_sgf(Game(size), GN=EMPTY_BOARD).encode()
        self._start(StudySession(self._context, Collection(board, "The board")))

    def do_upload(self, name: str, data: str) -> None:
        """Study a file that the user has dropped or pasted. `data` is in Base64."""
        name = name[:100]
        try:
            record = base64.b64decode(data)
        except ValueError:
            raise KosumiError(f"{name}: the upload is damaged") from None
        if len(record) > LARGEST_UPLOAD:
            raise KosumiError(f"{name}: it is larger than the limit of {LARGEST_UPLOAD >> 20} MB")
        self._study_file(record, name)

    def do_study_game(self) -> None:
        """Study the open game or practice position, starting at its last move.

        A finished game has one study, which is kept beside it. Any other is of passing interest,
        so it stays a draft unless the user edits it. If the game has gone on since then, that study
        becomes an entry of its own.
        """
        if not isinstance(session := self._session, GameSession | PracticeSession):
            return
        name = (self._file.name if is_own_name(self._file.name) else new_name()) + REVIEW_SUFFIX
        record = session.exported()
        is_outdated = self._saved_games.has(name) and (
            self._library.summary(name).moves != Summary(name, record).moves
        )
        if is_outdated:
            self._saved_games.move(name, self._saved_games, new_name() + COPY_SUFFIX)
        if not self._saved_games.has(name):
            is_over = isinstance(session, GameSession) and session.is_over
            is_kept = is_over and self._saved_games.has(name.removesuffix(REVIEW_SUFFIX))
            write = self._saved_games.write if is_kept else self._saved_games.write_draft
            write(name, record)
        self.do_open(name)
        if is_outdated:
            self._send({"notice": "Your earlier study had other moves. It is kept under “Open”."})
        if isinstance(self._session, StudySession):
            self._session.do_step(10**6)

    def _study_file(self, data: bytes, name: str) -> None:
        """Study a user's file. If the library has an unedited study of it, that one is opened."""
        study = StudySession(self._context, Collection(data, name))
        if not (known := self._library.study_of(study.saved())):
            return self._start(study)
        saved = self._saved_games.read(known)
        access = Access.NOTHING if self._is_in_use_elsewhere(known) else Access.EDITS
        study.take_reviews_from(Collection(saved, name))
        self._start(study, SessionFile(self._saved_games, known, access, saved, has_written=True))

    def _start(self, session: Session, file: SessionFile | None = None) -> None:
        """Replace the open session. Unless it comes from a file, it gets a new one."""
        self._send({"notice": ""})  # Clear what was said about the old session.
        self._close_session()
        self._session, session.has_changed = session, not file
        self._file = file or SessionFile(self._saved_games, new_name())
        self._send({"opened": self._file.name})

    def _close_session(self) -> None:
        if isinstance(self._session, GameSession):
            self._session.has_changed |= self._session.is_clock_running
        self._guarded(self._save)
        if self._wants_download:
            self._guarded(self._download)

    def _is_in_use_elsewhere(self, name: str) -> bool:
        """Return whether another tab may edit that file.

        A tab that no longer answers is closed instead. Usually it is this very tab, from before
        its connection dropped.
        """
        for tab in self._shared.tabs - {self}:
            if tab._file.name == name and tab._file.access is Access.EDITS:
                if tab._connection.is_alive():
                    return True
                tab._connection.is_closed = True
                tab._has_closed.wait(_CLOSING_SECONDS)
        return False

    # The library.

    def do_list(
        self,
        words: str = "",
        level: str = "",
        result: str = "",
        count: Annotated[int, msgspec.Meta(ge=1, le=10**6)] = 30,
    ) -> None:
        """Send the entries of the library that fit a search."""
        self._send({"library": self._library.search(words, level, result, count)})

    def do_delete(self, name: str) -> None:
        """Delete an entry of the library, and close it if it is open here."""
        if any(map(self._is_in_use_elsewhere, files_of(name))):
            raise KosumiError("it is open in another tab: close that first")
        if is_open := self._file.name in files_of(name):
            self._close_session()
        self._send({"deleted": self._library.delete(name)})
        if is_open:
            self._session, self._file = None, SessionFile(self._saved_games, "", Access.NOTHING)
            self._send({"opened": ""})

    def do_restore(self, name: str) -> None:
        """Bring back a deleted entry, by the name that it has among the deleted ones."""
        self._library.restore(name)

    # Saving.

    def do_undo(self) -> None:
        """Take back a move. A finished game keeps its file, and play continues in a copy."""
        if isinstance(self._session, GameSession):
            was_over = self._session.is_over
            self._session.do_undo()
            if was_over:
                self._file.access = Access.NOTHING

    def do_download(self) -> None:
        """Send the session as SGF once its review is finished, or at once if asked twice."""
        if self._is_reviewing and not self._wants_download:
            self._wants_download = True
            self._send({"notice": "The file will be saved as soon as its review is finished."})
        else:
            self._download()

    def _download(self) -> None:
        self._wants_download = False
        if self._session:
            text = self._session.exported().decode()
            self._send({"download": {"name": self._download_name(), "text": text}})
            self._send({"notice": "The file was saved without the review." * self._is_reviewing})

    def _download_name(self) -> str:
        if not (begun := time_in(self._file.name)):
            return f"{self._file.name.removeprefix('~')}.sgf"
        title = _NOT_IN_FILE_NAMES.sub("", self._library.summary(self._file.name).title)
        return f"{begun:%Y-%m-%d %H.%M} {title[:60]}.sgf"

    @property
    def _is_reviewing(self) -> bool:
        return isinstance(self._session, StudySession) and self._session.is_reviewing

    def _save(self) -> None:
        if self._session and self._file.save(self._session):
            self._send({"notice": "You are now working on a copy. The original is unchanged."})

    def _show_changes(self) -> None:
        """Tell the page of any change in what it shows besides the session's view."""
        file = {
            "name": self._file.name,
            "is_continuing": self._file.is_continuing,
            "wants_download": self._wants_download,
            "error": self._saved_games.error,
        }
        self._context.show("file", file)
        self._context.show("judge", self._shared.judge_choice.view())

    # The loop.

    def run(self) -> None:
        """Serve the tab until its connection closes, and then save its session."""
        requests = self._connection.requests
        is_busy: bool | None = False  # None after thinking has failed, until the next request.
        try:
            while not (self._connection.is_closed and requests.empty()):
                try:
                    text = requests.get(timeout=0 if is_busy else _IDLE_SECONDS)
                except queue.Empty:
                    if is_busy is not None:
                        is_busy = self._guarded(self.think)
                else:
                    self.handle(text)
                    is_busy = True
        finally:
            self.close()

    def handle(self, request: str) -> None:
        """Carry out a request, save what it changed, and send the new view."""
        handlers = (self, self._session, self._deck_link, self._shared.judge_choice)
        self._guarded(lambda: dispatch(request, *handlers))
        self._guarded(self._save)
        self._guarded(lambda: self._deck_link.follow(self._session, self._file.name, True))
        self._show_changes()
        if self._connection.requests.empty():  # Otherwise the view would be out of date at once.
            self._guarded(lambda: self._send({"view": self._session and self._session.view()}))

    def think(self) -> bool:
        """Let the session do one piece of work, and save it. Return whether there was any."""
        self._follow_judge()
        is_busy = bool(self._session and self._session.think(self._connection.should_stop))
        self._save()
        self._guarded(lambda: self._deck_link.follow(self._session, self._file.name, is_busy))
        if self._wants_download and not self._is_reviewing:
            self._download()
        self._show_changes()
        return is_busy

    def _follow_judge(self) -> None:
        if (judge := self._shared.judge_choice.model) is not self._context.judge:
            self._context.use_judge(judge)
            self._send({"notice": f"From now on, the judge is {judge.file.title}."})
            if isinstance(self._session, StudySession):
                self._session.do_review_again()
                self._send({"view": self._session.view()})

    def close(self) -> None:
        """Save the session, and leave its file to other tabs."""
        self._close_session()
        self._shared.tabs.discard(self)
        self._has_closed.set()

    def _guarded(self, task: Callable[[], bool | None]) -> bool | None:
        """Run a task and return its result. If it fails, tell the page and return None."""
        try:
            return task()
        except Exception as error:
            cause = str(error)
            if not isinstance(error, KosumiError):
                say(cause := f"kosumi failed: {type(error).__name__}: {error}")
            self._send({"error": cause})
            return None
