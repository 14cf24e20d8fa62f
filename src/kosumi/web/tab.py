"""The thread that serves one browser tab. It carries out requests, and thinks when there is none.

A new request cuts the thinking short, so the page is answered at once and sessions need no locks.

The tab also decides which file a session is saved in. Looking at a record never writes to it. A
finished game, a study from an earlier visit, the user's own file and a file that is in use in
another tab are all read-only: the first edit goes to a copy.
"""

import base64
import contextlib
import queue
import threading
from collections.abc import Callable
from pathlib import Path

from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.board.geometry import MIN_SIZE
from kosumi.board.stones import new_board
from kosumi.game.game import Game
from kosumi.players.book import book_for
from kosumi.players.registry import model_for, warm_up
from kosumi.players.spec import PlayerSettings
from kosumi.records.sgf import text_of, write_sgf
from kosumi.web.collection import Collection, first_entry
from kosumi.web.connection import Connection
from kosumi.web.game_session import STATE_PROPERTY, GameSession, GameSettings
from kosumi.web.messages import LARGEST_UPLOAD, Message, dispatch
from kosumi.web.saved_games import COPY_SUFFIX, SavedGames, is_own_name, new_name
from kosumi.web.session import Session, TabContext
from kosumi.web.study_session import EMPTY_BOARD, StudySession

_IDLE_SECONDS = 0.1
_CLOSING_SECONDS = 30.0  # How long to wait for a disconnected tab to save its game.
_MOST_LISTED = 200


def prepare(settings: PlayerSettings, folder: Path) -> Callable[[Connection], None]:
    """Load or compile the engine, and return a function that starts serving a new connection."""
    warm_up(settings.model)
    if settings.book:
        book_for(settings).page(new_board(MIN_SIZE))
    model, saved_games, tabs = model_for(settings), SavedGames(folder), set[Tab]()

    def start_tab(connection: Connection) -> None:
        tab = Tab(TabContext(model, settings, connection), saved_games, tabs)
        threading.Thread(target=tab.run, daemon=True).start()

    return start_tab


class Tab:
    """One browser tab, with its open session. It is a member of `tabs` until it closes."""

    def __init__(self, context: TabContext, saved_games: SavedGames, tabs: set["Tab"]) -> None:
        self._context, self._connection, self._send = context, context.connection, context.send
        self._saved_games, self._tabs = saved_games, tabs
        self._session: Session | None = None
        self._name, self._data = "", b""  # The session's file, and what we last knew it to hold.
        self._is_read_only = self._has_written = self._wants_download = False
        self._shown_file: Message = {}
        self._has_closed = threading.Event()
        tabs.add(self)

    # Opening a session.

    def do_open(self, name: str = "", is_continuing: bool = False) -> None:
        """Open a saved game or study. With no name, resume the last game if it is unfinished.

        `is_continuing` says that this tab was working on the file until it was reloaded or lost
        its connection. Then a study stays editable, and a game's clock runs on at once.
        """
        is_chosen = bool(name)
        name = name or self._name or self._unfinished_game()
        if name == self._name:
            return
        is_taken = self._is_in_use_elsewhere(name)
        if is_taken and not is_chosen:
            return
        is_continuing = is_continuing and not is_taken
        collection = Collection(data := self._saved_games.read(name), name)
        session: Session
        if len(collection.games) == 1 and (summary := self._summary(name))["kind"] == "game":
            session = GameSession.from_saved(self._context, first_entry(data, name), is_continuing)
            is_writable = not (summary["RE"] or is_taken)
        else:
            session, is_writable = StudySession(self._context, collection), is_continuing
        self._start(session, name)
        self._data, self._has_written = data, is_continuing
        self._is_read_only = not (is_writable and is_own_name(name))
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
        self._start_study(write_sgf(Game(size), GN=EMPTY_BOARD).encode(), "The board")

    def do_upload(self, name: str, data: str) -> None:
        """Study a file that the user has dropped or pasted. `data` is in Base64."""
        name = name[:100]
        try:
            record = base64.b64decode(data)
        except ValueError:
            raise KosumiError(f"{name}: the upload is damaged") from None
        if len(record) > LARGEST_UPLOAD:
            raise KosumiError(f"{name}: it is larger than the limit of {LARGEST_UPLOAD >> 20} MB")
        self._start_study(record, name)

    def do_study_game(self) -> None:
        """Study the open game, starting at its last move."""
        if isinstance(self._session, GameSession):
            self._start_study(self._session.exported(), "The game").do_step(10**6)

    def _start_study(self, data: bytes, name: str) -> StudySession:
        self._start(study := StudySession(self._context, Collection(data, name)))
        return study

    def _start(self, session: Session, name: str = "") -> None:
        """Replace the open session. Without a name, the new one gets a new file."""
        self._send({"notice": ""})  # Clear what was said about the old session.
        self._close_session()
        self._session, self._name, self._data = session, name or new_name(), b""
        self._is_read_only, session.has_changed = False, not name
        self._send({"opened": self._name})

    def _close_session(self) -> None:
        if isinstance(self._session, GameSession):
            self._session.has_changed |= self._session.is_clock_running
        self._guarded(self._save)
        if self._wants_download:
            self._guarded(self._download)

    def _is_in_use_elsewhere(self, name: str) -> bool:
        """Return whether another tab may write to that file.

        A tab that no longer answers is closed instead. Usually it is this very tab, from before
        its connection dropped.
        """
        for tab in self._tabs.copy():
            if tab._name == name and not tab._is_read_only:
                if tab._connection.is_alive():
                    return True
                tab._connection.is_closed = True
                tab._has_closed.wait(_CLOSING_SECONDS)
        return False

    # The list of saved games.

    def do_list(self) -> None:
        """Send a summary of each of the latest saved games and studies."""
        names, folder = self._saved_games.names(), str(self._saved_games.folder)
        games = [self._summary(name) for name in names[:_MOST_LISTED]]
        self._send({"saved_games": {"folder": folder, "games": games, "count": len(names)}})

    def _summary(self, name: str) -> dict[str, str]:
        try:
            root = first_entry(self._saved_games.read(name), name).tree.sequence[0]
        except KosumiError:
            return {"name": name, "kind": "damaged"}
        facts = {key: text_of(root.get(key, [b""])[0]) for key in ("PB", "PW", "SZ", "DT", "RE")}
        return facts | {"name": name, "kind": "game" if STATE_PROPERTY in root else "study"}

    def _unfinished_game(self) -> str:
        """Return the name of the game that was played last if it is unfinished, or else ""."""
        for name in filter(is_own_name, self._saved_games.names()[:_MOST_LISTED]):
            if (summary := self._summary(name))["kind"] != "game":
                continue
            if not summary["RE"]:
                return name
            if not name.endswith(COPY_SUFFIX):  # Recounting an old game is not playing one.
                break
        return ""

    # Saving.

    def do_undo(self) -> None:
        """Take back a move. A finished game keeps its file, and play continues in a copy."""
        if isinstance(self._session, GameSession):
            was_over = self._session.is_over
            self._session.do_undo()
            self._is_read_only |= was_over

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
            self._send({"download": {"name": f"{self._name}.sgf", "text": text}})
            self._send({"notice": "The file was saved without the review." * self._is_reviewing})

    @property
    def _is_reviewing(self) -> bool:
        return isinstance(self._session, StudySession) and self._session.is_reviewing

    def _save(self) -> None:
        if not ((session := self._session) and (session.has_changed or session.has_new_review)):
            return
        is_edit, session.has_changed, session.has_new_review = session.has_changed, False, False
        with contextlib.suppress(KosumiError):  # A missing file has nothing to lose.
            # An editor, or a second `kosumi play`, may have written to the file.
            self._is_read_only |= self._saved_games.read(self._name) != self._data
        if self._is_read_only and is_edit:
            self._name, self._is_read_only = new_name() + COPY_SUFFIX, False
            self._send({"notice": "You are now working on a copy. The original is unchanged."})
        if not self._is_read_only:
            self._data, self._has_written = session.saved(), True
            self._saved_games.write(self._name, self._data)

    def _show_file(self) -> None:
        """Tell the page of any change in the session's file."""
        file = {
            "name": self._name,
            "is_continuing": self._has_written and not self._is_read_only,
            "wants_download": self._wants_download,
            "error": self._saved_games.error,
        }
        if file != self._shown_file:
            self._shown_file = file
            self._send({"file": file})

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
        self._guarded(lambda: dispatch(request, self, self._session))
        self._guarded(self._save)
        self._show_file()
        if self._connection.requests.empty():  # Otherwise the view would be out of date at once.
            self._guarded(lambda: self._send({"view": self._session and self._session.view()}))

    def think(self) -> bool:
        """Let the session do one piece of work, and save it. Return whether there was any."""
        is_busy = bool(self._session and self._session.think(self._connection.should_stop))
        self._save()
        if self._wants_download and not self._is_reviewing:
            self._download()
        self._show_file()
        return is_busy

    def close(self) -> None:
        """Save the session, and leave its file to other tabs."""
        self._close_session()
        self._tabs.discard(self)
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
