"""When a player resigns.

AlphaGo resigns when its win rate falls below a threshold (Silver et al. 2016, Methods). A small
network misjudges more often, and so do human opponents. So here the win rate must stay low for
several moves, the game must be past its opening, and the player must be well behind on points.
"""

from kosumi.game.game import Game
from kosumi.mcts.result import SearchResult

# The fewest moves, as a share of the board's points. A handicap game takes twice as many, because
# White starts it far behind.
_EARLIEST = 0.3
# The smallest deficit in points, as a share of the board's width. Each handicap stone adds a point.
_LEAST_DEFICIT = 0.5


class Resignation:
    """Counts, for each colour, the moves in a row on which its position has been hopeless."""

    def __init__(self, threshold: float, moves_in_a_row: int) -> None:
        self._threshold, self._moves_in_a_row = threshold, moves_in_a_row
        self._hopeless_moves: dict[str, int] = {}

    def reset(self) -> None:
        """Begin a new game."""
        self._hopeless_moves.clear()

    def is_due(self, game: Game, result: SearchResult) -> bool:
        """Take note of this move's search, and return whether the player to move should resign."""
        is_hopeless = (
            result.win_rate < self._threshold
            and result.lead <= -_LEAST_DEFICIT * game.size - game.handicap
            and len(game.moves) >= _EARLIEST * game.size**2 * (2 if game.handicap else 1)
        )
        count = self._hopeless_moves.get(game.to_play, 0) + 1 if is_hopeless else 0
        self._hopeless_moves[game.to_play] = count
        return count >= self._moves_in_a_row
