"""Time controls, one player's clock, and how much of its time to spend on a move."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

_FEWEST_MOVES_LEFT = 20
_MOVES_PER_EMPTY_POINT = 0.4
# A move's share of the main time is weighted by how full the board is, between these pairs of
# values, so that the middle game gets the most time.
_BOARD_FULLNESS, _TIME_WEIGHTS = (0.0, 0.1, 0.4, 0.65), (0.6, 1.4, 1.4, 1.0)
_LONGEST_EXTENSION = 2.5  # A hard move may take this many times its usual share.
_LARGEST_SHARE = 0.5  # One move never takes more than this of time that later moves need too.
_SAFE_SHARE = 0.95  # This much of a hard limit is used, and the rest is a safety margin.


@dataclasses.dataclass(frozen=True, kw_only=True)
class TimeControl:
    """A time control, with all times in seconds.

    After the `main` time comes overtime, in which `stones` moves must be made in each `period`.
    Canadian overtime has one period of several stones, and Japanese byo-yomi has several `periods`
    of one stone. Fischer time adds an `increment` after each move, up to a main time of `cap`.
    """

    main: float = 0.0
    period: float = 0.0
    stones: int = 1
    periods: int = 1
    increment: float = 0.0
    cap: float = math.inf
    longest_move: float = math.inf


class TimeBudget(NamedTuple):
    """The seconds that a move should usually take, and the most that it may take."""

    usual: float
    most: float


class Clock:
    """The time that one player has left."""

    def __init__(self, control: TimeControl) -> None:
        self.control = control
        self.main_left, self.periods_left, self.has_run_out = control.main, control.periods, False
        self._begin_period()

    def _begin_period(self) -> None:
        self._period_left, self._stones_left = self.control.period, self.control.stones

    def report(self, seconds: float, count: int) -> None:
        """Set the clock to what the referee says, as in GTP's `time_left`.

        If `count` is 0, `seconds` is main time. Otherwise it is what remains of the period, and
        `count` is the stones left in Canadian overtime, or the periods left in byo-yomi.
        """
        self._begin_period()
        if count == 0 or not self.control.period:
            self.main_left = max(seconds, 0.0)
        elif self.control.stones == 1:  # Each move gets a new period, so 0 s cannot be meant.
            self.main_left, self.periods_left = 0.0, count
            self._period_left = seconds if seconds > 0 else self.control.period
        else:
            self.main_left, self._period_left, self._stones_left = 0.0, max(seconds, 0.0), count

    def spend(self, seconds: float) -> None:
        """Charge the time of one move, and set `has_run_out` if it was too much."""
        control, overtime = self.control, seconds - self.main_left
        self.main_left = min(max(-overtime, 0.0) + control.increment, control.cap)
        if overtime > 0:
            self._period_left -= overtime
            self._stones_left -= 1
            if self._period_left < 0 and control.period:
                lost = math.ceil(min(-self._period_left / control.period, self.periods_left - 1))
                self._period_left += lost * control.period
                self.periods_left -= lost
            self.has_run_out |= self._period_left < 0
            if self._stones_left == 0 or self._period_left < 0:
                self._begin_period()
        self.has_run_out |= seconds > control.longest_move

    def budget(self, empty_points: int, area: int, lag: float) -> TimeBudget:
        """Return the time for the next move, on a board with `area` points.

        `lag` is the time that each move spends outside the engine, such as on the network. Spare
        periods of byo-yomi are never planned for: they are kept for accidents.
        """
        control = self.control
        moves_left = max(_FEWEST_MOVES_LEFT, _MOVES_PER_EMPTY_POINT * empty_points)
        weight = float(np.interp(1 - empty_points / area, _BOARD_FULLNESS, _TIME_WEIGHTS))
        per_stone = _SAFE_SHARE * self._period_left / self._stones_left
        usual = weight * self.main_left / moves_left + control.increment + per_stone
        most = _LARGEST_SHARE * self.main_left + per_stone
        if control.period:  # Overtime catches a move that outlasts the main time.
            most = max(self.main_left + per_stone, _LARGEST_SHARE * _SAFE_SHARE * self._period_left)
        elif control.increment:
            most = max(most, min(control.increment, _SAFE_SHARE * self.main_left))
        most = min(most, _SAFE_SHARE * control.longest_move)
        usual, most = (max(seconds - lag, seconds / 4) for seconds in (usual, most))
        return TimeBudget(min(usual, most), min(_LONGEST_EXTENSION * usual, most))
