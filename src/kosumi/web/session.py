"""What a game and a study have in common."""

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
from kosumi.review.review import new_search
from kosumi.web.messages import Message, Send

_SIGNS = {"black": "X", "white": "O"}


class Desk:
    """One tab's tools. They are used from its thread alone."""

    def __init__(self, model: Model, settings: PlayerSettings, send: Send) -> None:
        self.model, self.settings, self.send = model, settings, send

    @functools.cached_property
    def book(self) -> Book | None:
        return book_for(self.settings) if self.settings.book else None

    @functools.cached_property
    def search(self) -> Search:
        """For the position on the board."""
        return new_search(self.model, self.settings, trees=2)

    @functools.cached_property
    def second_search(self) -> Search:
        """For other positions, so that the first keeps its tree."""
        return self.search.sibling()


class Room(abc.ABC):
    """A tab's `do_` methods must be quick. Slow work belongs in `think`."""

    has_changed = False  # Since it was last saved.

    @abc.abstractmethod
    def view(self) -> Message:
        """All that the page needs to draw it."""

    @abc.abstractmethod
    def think(self, stop: Stop) -> bool:
        """Do a piece of work, which `stop` may cut short. Returns whether there was any."""

    @abc.abstractmethod
    def saved(self) -> bytes:
        """As SGF, from which it can be taken up again."""

    def exported(self) -> bytes:
        """As SGF for other programs."""
        return self.saved()


def board_view(game: Game) -> Message:
    """`points` goes row by row from the top: X, O, "." or, where no stone may be played, "-"."""
    legal, last = set(game.legal_moves()), game.moves[-1][1] if game.moves else None
    names = point_names(game.size)
    signs = ("." if name in legal else _SIGNS.get(game.stone_at(name) or "", "-") for name in names)
    return {
        "size": game.size,
        "points": "".join(signs),
        "to_play": game.to_play,
        "last": last,
        "captures": {"black": game.prisoners("black"), "white": game.prisoners("white")},
        "komi": game.komi,
        "handicap": game.handicap,
        "rules": rules_title(game.rules),
    }
