"""Time controls, one player's clock, and how much of it to spend on a move."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

_FEWEST_MOVES_LEFT = 20
_MOVES_FOR_EACH_EMPTY_POINT = 0.4
# By the share of the board that has stones: the middle game gets the most time.
_FILLED, _HASTE = (0.0, 0.1, 0.4, 0.65), (0.6, 1.4, 1.4, 1.0)
_EXTENSION = 2.5  # For a move that is unsettled.
_MOST_OF_WHAT_IS_LEFT = 0.5  # Of time that later moves need too.
_SAFE_SHARE = 0.95  # Of a period.


@dataclasses.dataclass(frozen=True, kw_only=True)
class TimeControl:
    """In seconds. Byo-yomi is Canadian overtime with one stone and several periods."""

    main: float = 0.0
    period: float = 0.0
    stones: int = 1
    periods: int = 1
    increment: float = 0.0  # Fischer's, up to `cap`.
    cap: float = math.inf
    longest_move: float = math.inf


class TimeBudget(NamedTuple):
    """Seconds to think."""

    usual: float
    most: float


class Clock:
    def __init__(self, control: TimeControl) -> None:
        self.control = control
        self.main_left, self.periods_left, self.has_run_out = control.main, control.periods, False
        self._begin_period()

    def _begin_period(self) -> None:
        self._period_left, self._stones_left = self.control.period, self.control.stones

    def report(self, seconds: float, count: int) -> None:
        """The referee's word: main time if `count` is 0, or else the stones or periods left."""
        self._begin_period()
        if count == 0 or not self.control.period:
            self.main_left = max(seconds, 0.0)
        elif self.control.stones == 1:  # Each move gets a new period, so 0 s cannot be meant.
            self.main_left, self.periods_left = 0.0, count
            self._period_left = seconds if seconds > 0 else self.control.period
        else:
            self.main_left, self._period_left, self._stones_left = 0.0, max(seconds, 0.0), count

    def spend(self, seconds: float) -> None:
        control, overtime = self.control, seconds - self.main_left
        self.main_left = min(max(-overtime, 0.0) + control.increment, control.cap)
        if overtime > 0:
            self._period_left -= overtime
            self._stones_left -= 1
            while self._period_left < 0 and self.periods_left > 1:
                self._period_left += control.period
                self.periods_left -= 1
            self.has_run_out |= self._period_left < 0
            if self._stones_left == 0 or self._period_left < 0:
                self._begin_period()
        self.has_run_out |= seconds > control.longest_move

    def allowance(self, empty_points: int, area: int, lag: float) -> TimeBudget:
        """`lag` is the time of each move that passes outside the engine.

        It never counts on a spare period of byo-yomi: those are for accidents.
        """
        control = self.control
        moves_left = max(_FEWEST_MOVES_LEFT, _MOVES_FOR_EACH_EMPTY_POINT * empty_points)
        weight = float(np.interp(1 - empty_points / area, _FILLED, _HASTE))
        stone = _SAFE_SHARE * self._period_left / self._stones_left
        usual = weight * self.main_left / moves_left + control.increment + stone
        most = _MOST_OF_WHAT_IS_LEFT * self.main_left + stone
        if control.period:  # Overtime catches a move that outlasts the main time.
            most = max(
                self.main_left + stone, _MOST_OF_WHAT_IS_LEFT * _SAFE_SHARE * self._period_left
            )
        elif control.increment:
            most = max(most, min(control.increment, _SAFE_SHARE * self.main_left))
        most = min(most, _SAFE_SHARE * control.longest_move)
        usual, most = (max(seconds - lag, seconds / 4) for seconds in (usual, most))
        return TimeBudget(min(usual, most), min(_EXTENSION * usual, most))
