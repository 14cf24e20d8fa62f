"""When to stop thinking: early if the move is decided, and on a clock late if it is in doubt."""

import time

from kosumi.game.clock import TimeBudget
from kosumi.mcts.result import TopMoves
from kosumi.mcts.search import Search

_CHECKS = 20  # How often the search is checked in the usual time for a move.
_CLOSE_SECOND = 0.7  # The move is in doubt if the second best has this share of its visits,
_BETTER_SECOND = 0.04  # or a mean value (from -1 to 1) that is higher by this much.


def is_enough(
    allowance: TimeBudget, elapsed: float, visits_a_second: float, top_moves: TopMoves
) -> bool:
    """Return whether to stop a search that has run for `elapsed` seconds."""
    is_settled = (
        top_moves.second < _CLOSE_SECOND * top_moves.first and top_moves.gap > -_BETTER_SECOND
    )
    seconds_left = (allowance.usual if is_settled else allowance.most) - elapsed
    # The move is taken as decided once no other can catch up with its visits.
    return top_moves.first - top_moves.second >= visits_a_second * seconds_left


class TimeManager:
    """The `Stop` of one search, which begins now. Calling it returns whether to stop."""

    def __init__(self, search: Search, allowance: TimeBudget) -> None:
        self._search, self._allowance = search, allowance
        self._started = self._next_check = time.monotonic()
        self._kept_visits: int | None = None  # The visits that earlier searches left in the tree.
        self._has_ended = False

    def __call__(self) -> bool:
        if not self._has_ended and (now := time.monotonic()) >= self._next_check:
            self._next_check = now + self._allowance.usual / _CHECKS
            top_moves, elapsed = self._search.top_moves(), now - self._started
            if self._kept_visits is None:
                self._kept_visits = top_moves.visits
            elif fresh := top_moves.visits - self._kept_visits:
                rate = fresh / max(elapsed, 1e-6)
                self._has_ended = is_enough(self._allowance, elapsed, rate, top_moves)
        return self._has_ended
