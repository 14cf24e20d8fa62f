"""Time controls, and how the time is shared out."""

import pytest

from kosumi.game.clock import Clock, TimeBudget, TimeControl
from kosumi.mcts.result import TopMoves
from kosumi.players.time_management import is_enough


class Referee:
    """Keeps time by the words of each rule, apart from the engine's clock."""

    def __init__(self, control):
        self.control, self.main, self.periods = control, control.main, control.periods
        self.period, self.stones = control.period, control.stones

    def charge(self, seconds):
        assert seconds <= self.control.longest_move
        if seconds <= self.main:
            self.main = min(self.main - seconds + self.control.increment, self.control.cap)
            return
        self.period, self.main = self.period - (seconds - self.main), 0
        assert self.period > 0  # Not even one period is lost.
        if (stones := self.stones - 1) == 0:
            self.period, stones = self.control.period, self.control.stones
        self.stones = stones


@pytest.mark.parametrize("choice", ["usual", "most"])
@pytest.mark.parametrize(
    "control",
    [
        TimeControl(main=900),
        TimeControl(period=10),
        TimeControl(main=30, period=20, stones=5),
        TimeControl(main=60, period=1, periods=3),
        TimeControl(main=5, increment=3),
        TimeControl(main=60, increment=10, cap=60, longest_move=8),
    ],
)
def test_the_clock_never_runs_out(control, choice):
    clock, referee, total = Clock(control), Referee(control), 0
    for move in range(150):
        taken = getattr(clock.budget(361 - 2 * move, 361, lag=0.2), choice) + 0.15
        clock.spend(taken)
        referee.charge(taken)
        total += taken
    assert not clock.has_run_out
    each = control.increment + control.period / control.stones
    assert total > 0.7 * min(control.main + 150 * each, 150 * control.longest_move)


def test_the_middle_game_gets_the_most_time():
    clock, times = Clock(TimeControl(main=600)), []
    for move in range(130):
        times.append(clock.budget(361 - 2 * move, 361, 0).usual)
        clock.spend(times[-1])
    assert times[40] > 1.5 * max(times[0], times[-1])


def test_a_move_can_use_up_any_number_of_periods():
    clock = Clock(TimeControl(period=2**-30, periods=2**40))
    clock.spend(2)
    assert (clock.periods_left, clock.has_run_out) == (2**40 - 2**31 + 1, False)


def test_byo_yomi_loses_a_period_and_then_the_game():
    clock = Clock(TimeControl(main=5, period=10, periods=2))
    for seconds in (14, 9, 19, 9):
        clock.spend(seconds)
    assert not clock.has_run_out
    clock.spend(11)
    assert clock.has_run_out


@pytest.mark.parametrize(
    ("elapsed", "first", "second", "gap", "stops"),
    [
        (4, 300, 50, 0.1, False),
        (6, 550, 50, 0.1, True),  # The second cannot catch up in the 4 s that are left.
        (10, 600, 300, 0.1, True),
        (10, 500, 450, 0.1, False),  # A close race.
        (10, 600, 300, -0.2, False),  # The second move has begun to look better.
        (25, 1200, 1190, 0.0, True),
    ],
)
def test_thought_ends_early_or_late(elapsed, first, second, gap, stops):
    assert (
        is_enough(TimeBudget(10, 25), elapsed, 100, TopMoves(first + second, first, second, gap))
        == stops
    )
