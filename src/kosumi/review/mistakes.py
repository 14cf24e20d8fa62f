"""How much a move loses, and when that loss is certain enough to be called a mistake.

An engine that is no stronger than the players cannot tell their mistakes from its own errors of
judgement. So a move is listed only if two different judgements agree that it loses much: a deep
search, and the network alone in each of the board's eight symmetries. docs/reviewing.md explains
the thresholds, and docs/measurements.md says how often a listed move really is a mistake.
"""

import dataclasses
from collections.abc import Collection

from kosumi.board.geometry import SYMMETRIES
from kosumi.game.game import Game, after_move, position_of
from kosumi.game.notation import Colour
from kosumi.mcts.search import Search
from kosumi.mcts.settings import Stop
from kosumi.nn.model import Model

_LONGEST_LINE = 10


@dataclasses.dataclass(frozen=True, kw_only=True)
class Thresholds:
    """How far a model can be trusted as a judge. The defaults suit the shipped model."""

    search_loss: float = 8.0
    """A listed move loses at least this many points according to the deep search."""
    network_loss: float = 2.0
    """It also loses at least this many according to the network alone, in every symmetry."""
    gain_share: float = 0.4
    """Players are too strong for the model if their moves gain this share of what they lose."""
    blunder_loss: float = 25.0
    """Even they are told of a move that loses this many points, such as a self-atari."""
    moves_to_judge_players: int = 40
    """A game with fewer moves says too little about how strong its players are."""

    def are_players_too_strong(self, losses: Collection[float]) -> bool:
        """Judge the players by the points that each of their moves seems to lose.

        A perfect judge already expects the best move, so it never sees a move gain points. Each
        gain, or negative loss, is therefore an error of the search. When the gains come close to
        the losses, many of the losses must be errors too.
        """
        gained, lost = -sum(min(0, x) for x in losses), sum(max(0, x) for x in losses)
        return len(losses) >= self.moves_to_judge_players and gained >= self.gain_share * lost


@dataclasses.dataclass(frozen=True, kw_only=True)
class MoveEvaluation:
    """A move compared with the best that the search finds. The losses are its player's."""

    number: int
    colour: Colour
    points_lost: float
    win_rate_lost: float
    played: tuple[str, ...]  # The move, followed by the search's principal variation after it.
    better: tuple[str, ...]  # The same for the search's best move.


def evaluate_move(
    search: Search, game: Game, move: str, number: int, visits: int, stop: Stop
) -> MoveEvaluation:
    """Compare `move` with the best move in `game`, by a search of the position after each.

    The network favours the player to move. That is the opponent in both, so the bias cancels.
    """
    best = search.run(game, visits, stop=stop).best_move
    replies = {
        each: search.run(after_move(game, each), visits, stop=stop)
        for each in dict.fromkeys([best, move])
    }
    lines = {
        each: (each, *reply.moves[0].variation)[:_LONGEST_LINE] for each, reply in replies.items()
    }
    return MoveEvaluation(
        number=number,
        colour=game.to_play,
        points_lost=round(replies[move].lead - replies[best].lead, 1),
        win_rate_lost=round(replies[move].win_rate - replies[best].win_rate, 3),
        played=lines[move],
        better=lines[best],
    )


def network_loss(model: Model, game: Game, move: MoveEvaluation) -> float:
    """Return the points that `move` loses with no search, in the symmetry where that is least."""
    side = 1 if move.colour == "black" else -1
    better, played = (position_of(after_move(game, line[0])) for line in (move.better, move.played))
    return min(
        side * (model.value(better, symmetry)[1] - model.value(played, symmetry)[1])
        for symmetry in range(SYMMETRIES)
    )
