"""What all kinds of session have in common. A session is what a tab has open."""

import abc
import functools

from kosumi.dataset.book import Book
from kosumi.game.game import Game
from kosumi.game.notation import point_names
from kosumi.game.rules import rules_title
from kosumi.mcts.search import Search
from kosumi.mcts.settings import Stop
from kosumi.nn.model import Model
from kosumi.players.book import book_for
from kosumi.players.spec import PlayerSettings
from kosumi.review.judge import Judge, new_search
from kosumi.web.connection import Connection
from kosumi.web.messages import Message

SYMBOLS = {"black": "X", "white": "O"}


class TabContext:
    """The model, searches and connection that one tab's sessions use, from its thread alone."""

    def __init__(self, model: Model, settings: PlayerSettings, connection: Connection) -> None:
        self.model, self.settings, self.connection = model, settings, connection
        self.send = connection.send
        self.judge = model  # It reviews and analyses, while the levels keep playing with `model`.
        self._shown: Message = {}

    def show(self, key: str, value: object) -> None:
        """Send the page a value, unless it has that one already."""
        if value != self._shown.get(key):
            self._shown[key] = value
            self.send({key: value})

    def use_judge(self, judge: Model) -> None:
        """Review and analyse with another model from now on."""
        self.judge = judge
        for name in ("search", "review_judge"):
            vars(self).pop(name, None)

    @functools.cached_property
    def book(self) -> Book | None:
        """The opening book, if the user gave one."""
        return book_for(self.settings) if self.settings.book else None

    @functools.cached_property
    def search(self) -> Search:
        """The search of the position on the board."""
        return new_search(self.judge, self.settings)

    @functools.cached_property
    def review_judge(self) -> Judge:
        """The searches of all other positions, so that `search` can keep its tree."""
        return Judge(self.judge, self.settings)


class Session(abc.ABC):
    """A game, a study, or practice.

    Its `do_` methods answer the page's requests and must be quick. Slow work belongs in `think`.
    """

    has_changed = False  # Whether the record has changed since it was saved.
    has_new_review = False  # Whether a review has finished since then. That is not an edit.

    @abc.abstractmethod
    def view(self) -> Message:
        """Return everything that the page needs to draw the session."""

    @abc.abstractmethod
    def think(self, stop: Stop) -> bool:
        """Do one piece of work, which `stop` may cut short. Return whether there was any to do."""

    @abc.abstractmethod
    def saved(self) -> bytes:
        """Return the SGF from which the session can be opened again."""

    @abc.abstractmethod
    def exported(self) -> bytes:
        """Return the SGF that the user downloads for other programs."""


def board_view(game: Game) -> Message:
    """Return the part of a view that describes the position.

    "points" has a character for each point, row by row from the top: X for a black stone, O for a
    white one, "." for a legal move and "-" for an empty point where play is illegal.
    """
    legal, last = set(game.legal_moves()), game.moves[-1][1] if game.moves else None
    points = (
        "." if name in legal else SYMBOLS.get(game.stone_at(name) or "", "-")
        for name in point_names(game.size)
    )
    return {
        "size": game.size,
        "points": "".join(points),
        "to_play": game.to_play,
        "last": last,
        "captures": {"black": game.prisoners("black"), "white": game.prisoners("white")},
        "komi": game.komi,
        "handicap": game.handicap,
        "rules": rules_title(game.rules),
    }
