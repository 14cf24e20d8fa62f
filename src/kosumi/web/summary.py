"""What the library says about one saved file."""

import contextlib
import functools
import itertools
import textwrap

from kosumi.base.errors import KosumiError
from kosumi.game.notation import COLOUR_NAMES, other, point_names
from kosumi.records.formats import Entry, entries_in
from kosumi.records.record import Record
from kosumi.records.sgf import Node, main_line, text_of
from kosumi.records.solution import is_problem_file
from kosumi.records.tree import MoveTree
from kosumi.web.game_state import STATE_PROPERTY, GameState, read_state
from kosumi.web.saved_games import COPY_SUFFIX, is_own_name
from kosumi.web.session import SYMBOLS

_TITLES = {
    "won": "Won against",
    "lost": "Lost to",
    "drawn": "Drew with",
    "unfinished": "Unfinished game against",
}
# A root with no other properties than these holds nothing that the user would miss.
_BARE_KEYS = {"FF", "GM", "CA", "AP", "SZ", "KM", "RU", "GN", "PL", "KSR"}


class Summary:
    """The facts about a file. Only its first game is read, and a damaged file raises no error."""

    def __init__(self, name: str, data: bytes) -> None:
        first, *later = itertools.islice(entries_in(data, name), 2)
        self.name, self.is_collection = name, bool(later)
        self.state: GameState | None = None
        self._record: Record | None = None
        self._root: Node = {}
        self._is_one_node = False
        self._is_problem = False  # If so, its moves and its comment may give the answer away.
        if isinstance(first, Entry):
            self._root = first.tree.sequence[0]
            self._is_one_node = len(main_line(first.tree)) == 1
            with contextlib.suppress(KosumiError):
                self._record = first.record()
                self.state = read_state(self._fact(STATE_PROPERTY)) if self.is_game else None
                if not self.state and len(self._record.setup) > self._record.handicap:
                    self._is_problem = is_problem_file(MoveTree(first))

    @property
    def is_game(self) -> bool:
        """Whether it is a game against the engine. Anything else opens as a study."""
        return STATE_PROPERTY in self._root and not self.is_collection

    @property
    def is_empty(self) -> bool:
        """Whether it is a game in which the user has not moved, or a study of a bare board."""
        if self.state and self._record:
            moves = self._record.moves[self.state.given_moves :]
            return all(COLOUR_NAMES[mover] != self.state.choices.colour for mover, _ in moves)
        return self._is_one_node and not self.is_collection and self._root.keys() <= _BARE_KEYS

    @property
    def moves(self) -> list[tuple[int, int]]:
        """The moves of the main line, as `Record` has them."""
        return list(self._record.moves) if self._record else []

    @property
    def level(self) -> str:
        """The engine's level in a game, and "" for a study."""
        return self.state.choices.level if self.state else ""

    @property
    def result(self) -> str:
        """How a game went for the user: won, lost, drawn or unfinished. Otherwise "study"."""
        if not self.state:
            return "study"
        if (written := self._fact("RE")) in ("", "0"):
            return "drawn" if written else "unfinished"
        return "won" if written[0].lower() == self.state.choices.colour[0] else "lost"

    @property
    def title(self) -> str:
        """The most telling name that the file offers."""
        if self.state:
            opponent = self._fact(f"P{other(self.state.choices.colour)[0].upper()}")
            return f"{_TITLES[self.result]} {opponent}"
        if self._fact("PB") or self._fact("PW"):
            return f"{self._fact('PB') or 'Black'} against {self._fact('PW') or 'White'}"
        if not is_own_name(self.name):
            return self.name
        last = "A problem" if self._is_problem else self._fact("C")
        names = filter(None, [*map(self._fact, ("GN", "EV", "N")), last])
        return textwrap.shorten(next(names, "A study")[:200], 60, placeholder="…")

    @property
    def facts(self) -> list[str]:
        """Short phrases that tell the file from others of the same title."""
        if not (record := self._record):
            return ["damaged"]
        moves, is_own = len(record.moves), is_own_name(self.name)
        length = "with its solution" if self._is_problem else f"{moves} move{'s' * (moves != 1)}"
        facts = [f"{record.size}×{record.size}", length]  # noqa: RUF001
        facts += [f"handicap {record.handicap}"] if record.handicap else []
        if self.state:
            facts += [f"as {self.state.choices.colour.title()}", self._fact("RE")]
            facts += ["teaching game"] * self.state.choices.is_teaching
        else:
            facts += map(self._fact, ("RE", "DT", "EV", "GN"))
            facts += ["first game of a collection"] * self.is_collection
        facts += ["copy"] * (is_own and COPY_SUFFIX in self.name) + [self.name] * (not is_own)
        return [fact[:60] for fact in dict.fromkeys(facts) if fact and fact != self.title]

    @functools.cached_property
    def points(self) -> str:
        """The last position, or a problem's first, as `board_view` writes it. "" if illegal."""
        with contextlib.suppress(KosumiError):
            if record := self._record:
                game = record.replay(record.likely_rules, 0, 0 if self._is_problem else None)
                stones = (game.stone_at(point) or "" for point in point_names(game.size))
                return "".join(SYMBOLS.get(stone, ".") for stone in stones)
        return ""

    def _fact(self, key: str) -> str:
        return text_of(self._root.get(key, [b""])[0])
