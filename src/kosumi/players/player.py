"""The one interface that GTP, matches and the terminal all play through."""

import abc
import time
from typing import NamedTuple, Self

from kosumi.game.clock import Clock
from kosumi.game.game import Game
from kosumi.mcts.avoided_moves import AvoidedMoves
from kosumi.mcts.search import SearchCallback
from kosumi.mcts.settings import Stop, never

RESIGN = "resign"


class MoveLimits(NamedTuple):
    """The conditions of one move. A player heeds those that it can."""

    clock: Clock | None = None
    stop: Stop = never
    avoided: tuple[AvoidedMoves, ...] = ()
    callback: SearchCallback | None = None  # It is also shown the search's last result.


class Player(abc.ABC):
    """A player is shown the whole game each time, so it needs no word of moves or undos."""

    @abc.abstractmethod
    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        """A move for the player to move, or RESIGN."""

    def prepare(self, game: Game) -> None:  # noqa: B027
        """Get ready for a game, or raise `KosumiError` if the player cannot play it."""

    def ponder(self, game: Game, stop: Stop) -> None:  # noqa: B027
        """Think on the opponent's time, if that is of use."""

    @property
    def thinker(self) -> "Player":
        """Itself, without its book."""
        return self

    def cpu_seconds(self) -> float:
        """A running total, of which only differences mean anything."""
        return time.process_time()

    def close(self) -> None:  # noqa: B027
        """Give back what the player holds outside this process."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
