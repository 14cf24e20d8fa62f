"""One tab's thread. It obeys the tab, and thinks whenever there is nothing to obey.

A new message cuts the thinking short, so a tab is answered at once and nothing needs a lock.
"""

import base64
import itertools
import queue
import threading
from collections.abc import Callable
from pathlib import Path

from kosumi.base.errors import KosumiError, RecordError
from kosumi.base.progress import say
from kosumi.base.settings import change
from kosumi.board.geometry import MIN_SIZE
from kosumi.board.stones import new_board
from kosumi.game.game import Game
from kosumi.players.book import book_for
from kosumi.players.registry import model_for, warm_up
from kosumi.players.spec import PlayerSettings
from kosumi.records.formats import Entry, entries_in
from kosumi.records.sgf import game_tree, text_of
from kosumi.records.tree import MoveTree
from kosumi.web import contest
from kosumi.web.contest import Choices, Contest
from kosumi.web.messages import LARGEST_UPLOAD, Send, obey
from kosumi.web.room import Desk, Room
from kosumi.web.shelf import Shelf
from kosumi.web.study import EMPTY_BOARD, Study

_IDLE_SECONDS = 0.1
_MOST_WAITING = 4 * LARGEST_UPLOAD  # Letters, in a tab's messages together.
_MOST_LISTED, _MOST_RECENT = 200, 10


def prepare(settings: PlayerSettings, folder: Path) -> Callable[[Send], "Tab"]:
    """Load or compile all that a tab will need."""
    warm_up(settings.model)
    if settings.book:
        book_for(settings).page(new_board(MIN_SIZE))
    model, shelf = model_for(settings), Shelf(folder)
    return lambda send: Tab(Desk(model, settings, send), shelf)


class Tab:
    def __init__(self, desk: Desk, shelf: Shelf) -> None:
        self._desk, self._shelf = desk, shelf
        self._inbox: queue.Queue[str] = queue.Queue()
        self._has_left = False
        self._room: Room | None = None
        self._name = ""
        threading.Thread(target=self._run, daemon=True).start()

    def take(self, text: str) -> None:
        if sum(len(waiting) + 1000 for waiting in list(self._inbox.queue)) > _MOST_WAITING:
            raise KosumiError("This tab has sent too much at once. Reload it.")
        self._inbox.put(text)

    def leave(self) -> None:
        self._has_left = True

    # Choosing a room.

    def do_open(self, name: str = "") -> None:
        """With no name, the latest game if it is unfinished and no other tab has it."""
        if not name and not self._room:
            summaries = map(self._summary, filter(Shelf.is_own, self._shelf.names()[:_MOST_RECENT]))
            last = next((each for each in summaries if each["kind"] == "game"), None)
            if last and not last["RE"] and self._shelf.hold(last["name"]):
                self._take_up(last["name"], is_held=True)
        elif name and name != self._name:
            is_held = Shelf.is_own(name) and self._shelf.hold(name, is_patient=True)
            self._take_up(name, is_held)
            if Shelf.is_own(name) and not is_held:
                self._desk.send({"notice": "That game is open in another tab, so this is a copy."})

    def do_new_game(self, choices: dict) -> None:
        self._enter(Contest(self._desk, change(Choices(), choices)))

    def do_play_on(self, choices: dict) -> None:
        if isinstance(self._room, Study):
            self._enter(Contest(self._desk, change(Choices(), choices), self._room.game))

    def do_new_study(self, size: int) -> None:
        self._study(Entry("The board", game_tree(Game(size), GN=EMPTY_BOARD)))

    def do_upload(self, name: str, data: str, number: int = 1) -> None:
        """`data` is in base 64. `number` picks a game of a collection."""
        name = name[:100]
        try:
            record = base64.b64decode(data)
        except ValueError:
            raise KosumiError(f"{name}: the upload is damaged") from None
        if len(record) > LARGEST_UPLOAD:
            raise KosumiError(f"{name}: larger than the limit of {LARGEST_UPLOAD >> 20} MB")
        entries = itertools.islice(entries_in(record, name), max(number, 1) - 1, None)
        entry = next(entries, RecordError(f"{name}: holds no game number {number}"))
        has_more = next(entries, None) is not None
        try:
            if isinstance(entry, RecordError):
                raise entry
            self._study(entry)
        finally:  # One bad game spoils no other.
            self._desk.send({"collection": {"number": number, "has_more": has_more}})

    def do_study_game(self) -> None:
        if isinstance(self._room, Contest):
            (entry,) = entries_in(self._room.exported(), "The game")
            assert isinstance(entry, Entry)
            self._study(entry).do_walk(10**6)

    def do_list(self) -> None:
        names, folder = self._shelf.names(), str(self._shelf.folder)
        games = [self._summary(name) for name in names[:_MOST_LISTED]]
        self._desk.send({"shelf": {"folder": folder, "games": games, "count": len(names)}})

    def do_download(self) -> None:
        if self._room:
            text = self._room.exported().decode()
            self._desk.send({"download": {"name": f"{self._name}.sgf", "text": text}})

    def _summary(self, name: str) -> dict[str, str]:
        try:
            root = self._shelf.read(name).tree.sequence[0]
        except KosumiError:
            return {"name": name, "kind": "damaged"}
        facts = {key: text_of(root.get(key, [b""])[0]) for key in ("PB", "PW", "SZ", "DT", "RE")}
        return facts | {"name": name, "kind": "game" if contest.KEY in root else "study"}

    def _take_up(self, name: str, is_held: bool) -> None:
        """One that this tab does not hold goes on as a copy."""
        try:
            tree = MoveTree(self._shelf.read(name))
            kind = Contest.resumed if contest.KEY in tree.root.properties else Study
            self._enter(kind(self._desk, tree), name if is_held else None)
        except BaseException:
            if is_held:
                self._shelf.let_go(name)
            raise

    def _study(self, entry: Entry) -> Study:
        tree = MoveTree(entry)
        tree.root.properties.pop(contest.KEY, None)
        self._enter(study := Study(self._desk, tree))
        return study

    def _enter(self, room: Room, name: str | None = None) -> None:
        self._close_room()
        self._room, self._name = room, name or self._shelf.hold_new()
        room.has_changed |= not name
        self._desk.send({"entered": self._name})

    def _close_room(self) -> None:
        if isinstance(self._room, Contest):
            self._room.has_changed |= self._room.has_clock
        self._guarded(self._save)
        self._shelf.let_go(self._name)

    # The loop.

    def _run(self) -> None:
        is_busy: bool | None = False  # None from a failure in thinking until the next message.
        try:
            while not (self._has_left and self._inbox.empty()):
                try:
                    text = self._inbox.get(timeout=0 if is_busy else _IDLE_SECONDS)
                except queue.Empty:
                    if is_busy is not None:
                        is_busy = self._guarded(self._think)
                else:
                    self._guarded(lambda: obey(text, self, self._room))  # noqa: B023
                    is_busy = True
                    self._guarded(self._show)
                self._guarded(self._save)
        finally:
            self._close_room()

    def _think(self) -> bool:
        if not self._room:
            return False
        return self._room.think(lambda: self._has_left or not self._inbox.empty())

    def _show(self) -> None:
        if self._inbox.empty():  # Otherwise it would be out of date before it was drawn.
            self._desk.send({"view": self._room.view() if self._room else None})

    def _save(self) -> None:
        if self._room and self._room.has_changed:
            self._room.has_changed = False
            self._shelf.write(self._name, self._room.saved())

    def _guarded(self, task: Callable[[], bool | None]) -> bool | None:
        """The tab is told of a failure, and goes on. Then the result is None."""
        try:
            return task()
        except Exception as error:
            cause = str(error)
            if not isinstance(error, KosumiError):
                say(cause := f"kosumi failed: {type(error).__name__}: {error}")
            self._desk.send({"notice": cause})
            return None
