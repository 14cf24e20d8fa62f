"""How much a move loses, compared with the best move that the judge finds.

Both moves are judged by the position after them. The network favours the player to move, but that
is the opponent in both, so the bias cancels.
"""

import dataclasses
import statistics
from collections.abc import Iterable

from kosumi.board.geometry import SYMMETRIES
from kosumi.game.game import Game, after_move
from kosumi.game.notation import Colour
from kosumi.mcts.result import SearchResult
from kosumi.mcts.settings import Stop
from kosumi.review.judge import Judge
from kosumi.review.reasons import Reason, find_reason

_LONGEST_LINE = 10
_SOME_SYMMETRIES = (0, 3, 5, 6)


@dataclasses.dataclass(frozen=True, kw_only=True)
class MoveEvaluation:
    """A move compared with a better one. The losses are its player's."""

    number: int
    colour: Colour
    points_lost: float
    win_rate_lost: float
    played: tuple[str, ...]
    """The move, followed by the engine's line after it. That is not how the game went on."""
    better: tuple[str, ...]
    """The better move, followed by the engine's line after it."""
    reason: Reason | None = None
    """Why the move is worse, if the judge is strong and its ownership shows that."""


def evaluate_move(
    judge: Judge,
    game: Game,
    move: str,
    stop: Stop,
    *,
    better: str | None = None,
    visits: int | None = None,
) -> MoveEvaluation:
    """Compare `move` in `game` with `better`, by default the best move of a deep search.

    `visits` are those of a short search. The result is worthless if `stop` has cut it short.
    """
    visits = (visits or judge.thresholds.visits) * judge.thresholds.deep_search_factor
    better = better or judge.search(game, visits, stop).best_move
    replies = {
        each: judge.search(after_move(game, each), visits, stop)
        for each in dict.fromkeys([better, move])
    }
    loss = replies[move].lead - replies[better].lead
    if judge.is_strong and move != better:
        # A short search and the network alone err in different ways, so their mean beats both.
        by_network = _network_losses(judge, game, move, better, _SOME_SYMMETRIES)
        loss = (loss + statistics.fmean(by_network)) / 2
    return MoveEvaluation(
        number=len(game.moves) + 1,
        colour=game.to_play,
        points_lost=round(loss, 1),
        win_rate_lost=round(replies[move].win_rate - replies[better].win_rate, 3),
        played=_line(move, replies[move]),
        better=_line(better, replies[better]),
    )


def as_mistake(
    judge: Judge, game: Game, move: MoveEvaluation, least_loss: float
) -> MoveEvaluation | None:
    """Return the move with its reason if it surely loses `least_loss`, and otherwise None.

    A weak judge gives no reason, and its network must agree with its search in every symmetry.
    """
    if move.points_lost < least_loss:
        return None
    if judge.is_strong:
        reason = find_reason(judge, game, move.played, move.better, move.points_lost)
        return dataclasses.replace(move, reason=reason)
    if not judge.has_lead:
        return move
    losses = _network_losses(judge, game, move.played[0], move.better[0], range(SYMMETRIES))
    return move if min(losses) >= judge.thresholds.network_loss else None


def _network_losses(
    judge: Judge, game: Game, move: str, better: str, symmetries: Iterable[int]
) -> list[float]:
    """Return the points that `move` loses with no search, in each of these symmetries."""
    side = 1 if game.to_play == "black" else -1
    after_better, after_played = after_move(game, better), after_move(game, move)
    return [
        side * (judge.value(after_better, symmetry)[1] - judge.value(after_played, symmetry)[1])
        for symmetry in symmetries
    ]


def _line(move: str, reply: SearchResult) -> tuple[str, ...]:
    """Return the move and the line after it, as far as that has had more than a single visit."""
    best = reply.moves[0]
    searched = max(1, sum(visits > 1 for visits in best.variation_visits))
    return (move, *best.variation[:searched])[:_LONGEST_LINE]
