"""The interface through which GTP, matches, the browser and the terminal ask for moves."""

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
    """The conditions for choosing one move. A player ignores those that it cannot follow."""

    clock: Clock | None = None
    stop: Stop = never
    avoided: tuple[AvoidedMoves, ...] = ()
    callback: SearchCallback | None = None  # It is called during the search and at its end.


class Player(abc.ABC):
    """Something that chooses moves.

    Each call gets the whole game, so a player need not be told about moves or undos.
    """

    @abc.abstractmethod
    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        """Return a move, such as "D4" or "pass", for the colour to play, or RESIGN."""

    def prepare(self, game: Game) -> None:  # noqa: B027
        """Get ready for a game, or raise `KosumiError` if the player cannot play it."""

    def ponder(self, game: Game, stop: Stop) -> None:  # noqa: B027
        """Think on the opponent's time until `stop` returns True. Most players do nothing."""

    @property
    def without_book(self) -> "Player":
        """The player that chooses when an opening book has no move: by default, this one."""
        return self

    def cpu_seconds(self) -> float:
        """Return a running total of processor time. Only differences between calls count."""
        return time.process_time()

    def close(self) -> None:  # noqa: B027
        """Release what the player holds outside this process, such as a subprocess."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
