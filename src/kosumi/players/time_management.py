"""When to stop thinking on the clock: early if the move is decided, late if it is in doubt."""

import time

from kosumi.game.clock import TimeBudget
from kosumi.mcts.result import TopMoves
from kosumi.mcts.search import Search

_LOOKS = 20  # At the search, in the usual time for a move.
_CLOSE_SECOND = 0.7  # Of the leader's visits.
_BETTER_SECOND = 0.04  # In wins from -1 to 1.


def is_enough(
    allowance: TimeBudget, elapsed: float, visits_a_second: float, top_moves: TopMoves
) -> bool:
    is_settled = (
        top_moves.second < _CLOSE_SECOND * top_moves.first and top_moves.gap > -_BETTER_SECOND
    )
    seconds_left = (allowance.usual if is_settled else allowance.most) - elapsed
    # The move is taken as decided once no other can catch up with its visits.
    return top_moves.first - top_moves.second >= visits_a_second * seconds_left


class TimeManager:
    """A `Stop` for one search, which begins now."""

    def __init__(self, search: Search, allowance: TimeBudget) -> None:
        self._search, self._allowance = search, allowance
        self._started = self._next_look = time.monotonic()
        self._kept_visits: int | None = None  # From earlier searches.
        self._has_ended = False

    def __call__(self) -> bool:
        if not self._has_ended and (now := time.monotonic()) >= self._next_look:
            self._next_look = now + self._allowance.usual / _LOOKS
            top_moves, elapsed = self._search.top_moves(), now - self._started
            if self._kept_visits is None:
                self._kept_visits = top_moves.visits
            elif fresh := top_moves.visits - self._kept_visits:
                rate = fresh / max(elapsed, 1e-6)
                self._has_ended = is_enough(self._allowance, elapsed, rate, top_moves)
        return self._has_ended
