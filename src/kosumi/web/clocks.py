"""Both clocks of a game in the browser. They run only while its tab is open."""

import copy
import math
import time

from kosumi.game.clock import Clock, TimeControl
from kosumi.game.notation import COLOUR_NAMES, Colour


class Timer:
    """`state` is what an earlier one's `state()` gave."""

    def __init__(self, control: TimeControl, state: dict | None = None) -> None:
        self.clocks = {colour: Clock(control) for colour in COLOUR_NAMES.values()}
        self._running: Colour | None = None
        self._since = time.monotonic()
        if state:
            self._running, self._since = state["running"], self._since - float(state["used"])
            for colour, clock in self.clocks.items():
                clock.main_left, clock.periods_left = float(state[colour][0]), int(state[colour][1])

    def state(self) -> dict:
        left = {
            colour: [clock.main_left, clock.periods_left] for colour, clock in self.clocks.items()
        }
        return {"running": self._running, "used": self._used(self._running), **left}

    def run_for(self, colour: Colour | None) -> None:
        """Let that clock run, or neither. Time on a move that was never made is not counted."""
        if colour != self._running:
            self._running, self._since = colour, time.monotonic()

    def note_move(self, colour: Colour) -> None:
        self.clocks[colour].spend(self._used(colour))
        self._running = None

    def take_back(self, colour: Colour) -> None:
        """An undone move gives up its increment, but leaves the time to make another."""
        clock = self.clocks[colour]
        added = clock.control.increment
        clock.main_left = max(clock.main_left - added, min(clock.main_left, added))

    def empty(self, colour: Colour) -> None:
        self.clocks[colour].main_left, self.clocks[colour].periods_left = 0.0, 0

    def has_run_out(self, colour: Colour) -> bool:
        clock = copy.copy(self.clocks[colour])
        clock.has_run_out = False  # A move that came just in time may have set it.
        clock.spend(self._used(colour))
        return clock.has_run_out

    def faces(self) -> dict[Colour, str]:
        """Such as 9:58, or 0:24 (3) in byo-yomi."""
        return {
            colour: self._face(clock, self._used(colour)) for colour, clock in self.clocks.items()
        }

    def _used(self, colour: Colour | None) -> float:
        return time.monotonic() - self._since if colour and colour == self._running else 0.0

    @staticmethod
    def _face(clock: Clock, used: float) -> str:
        seconds, period, ending = clock.main_left - used, clock.control.period, ""
        if period and seconds <= 0:
            lost, into_period = divmod(-seconds, period)
            periods = max(0, clock.periods_left - int(lost))
            seconds, ending = (period - into_period) * (periods > 0), f" ({periods})"
        return "{}:{:02}{}".format(*divmod(max(0, math.ceil(seconds)), 60), ending)
