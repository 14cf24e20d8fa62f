"""How much a move loses, compared with the best move that the judge finds.

Both moves are judged by the position after them. The network favours the player to move, but that
is the opponent in both, so the bias cancels.
"""

import dataclasses
import statistics
from typing import NamedTuple

from kosumi.game.game import Game, after_move
from kosumi.game.notation import Colour
from kosumi.mcts.result import SearchResult
from kosumi.mcts.settings import Stop
from kosumi.review.judge import Judge
from kosumi.review.reasons import Reason, find_reason
from kosumi.review.thresholds import LeastLosses

_SAFER = 0.1  # A move that gains this much in win rate is no mistake, even if it gives up points.
_LONGEST_LINE = 10
_VISITS_IN_A_LINE = 4  # A line ends at the last move that has had this many visits.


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


class Comparison(NamedTuple):
    """A move's evaluation, with the separate estimates of its loss."""

    move: MoveEvaluation
    by_search: float
    by_network: float  # In the symmetry where it is least.


def compare_move(
    judge: Judge,
    game: Game,
    move: str,
    stop: Stop,
    *,
    better: str | None = None,
    visits: int | None = None,
) -> Comparison:
    """Compare `move` in `game` with `better`, by default the best move of a deep search.

    `visits` are those of a short search. The result is worthless if `stop` has cut it short.
    """
    visits = (visits or judge.thresholds.visits) * judge.thresholds.deep_search_factor
    better = better or judge.search(game, visits, stop).best_move
    after = {each: after_move(game, each) for each in (better, move)}
    replies = {each: judge.search(after[each], visits, stop) for each in after}
    by_search = replies[move].lead - replies[better].lead
    by_network = [by_search]
    if judge.has_lead and move != better and not stop():
        side = 1 if game.to_play == "black" else -1
        by_network = [
            side * (judge.value(after[better], symmetry)[1] - judge.value(after[move], symmetry)[1])
            for symmetry in judge.thresholds.symmetries
        ]
    # A strong network and its short search err in different ways, so their mean beats both.
    loss = (by_search + statistics.fmean(by_network)) / 2 if judge.is_strong else by_search
    evaluation = MoveEvaluation(
        number=len(game.moves) + 1,
        colour=game.to_play,
        points_lost=round(loss, 1),
        win_rate_lost=round(replies[move].win_rate - replies[better].win_rate, 3),
        played=_line(move, replies[move]),
        better=_line(better, replies[better]),
    )
    return Comparison(evaluation, round(by_search, 1), min(by_network))


def as_mistake(
    judge: Judge, game: Game, comparison: Comparison, least: LeastLosses
) -> MoveEvaluation | None:
    """Return the move if it loses enough, and otherwise None. A strong judge adds the reason."""
    move, by_search, by_network = comparison
    if (
        move.points_lost < least.overall
        or by_search < least.by_search
        or by_network < least.by_network
    ):
        return None
    if not judge.is_strong:
        return move
    if move.win_rate_lost <= -_SAFER:
        return None
    reason = find_reason(judge, game, move.played, move.better, move.points_lost)
    return dataclasses.replace(move, reason=reason)


def _line(move: str, reply: SearchResult) -> tuple[str, ...]:
    """Return the move and the line after it, as far as that has been well searched."""
    best = reply.moves[0]
    searched = max(1, sum(visits >= _VISITS_IN_A_LINE for visits in best.variation_visits))
    return (move, *best.variation[:searched])[:_LONGEST_LINE]
