"""The two players' clocks in a game in the browser."""

import copy
import math
from collections.abc import Callable

import msgspec

from kosumi.game.clock import Clock, TimeControl
from kosumi.game.notation import COLOUR_NAMES, Colour


class ClockState(msgspec.Struct):
    """The clocks as a saved game stores them."""

    running: Colour | None
    used: float  # Seconds spent so far on the current move.
    black: tuple[float, int]  # The seconds of main time and the byo-yomi periods that are left.
    white: tuple[float, int]


class GameClocks:
    """Both clocks, of which at most one runs. `now` returns the current time in seconds."""

    _stopped_at: float | None

    def __init__(
        self, control: TimeControl, now: Callable[[], float], state: ClockState | None = None
    ) -> None:
        self.clocks = {colour: Clock(control) for colour in COLOUR_NAMES.values()}
        self._running: Colour | None = None
        self._source, self._stopped_at, self._stopped_for = now, None, 0.0
        self._since = self._now()
        if state:
            self._running, self._since = state.running, self._since - state.used
            for colour, clock in self.clocks.items():
                clock.main_left, clock.periods_left = getattr(state, colour)

    def state(self) -> ClockState:
        """Return what is needed to restore the clocks as they are now."""
        black, white = ((clock.main_left, clock.periods_left) for clock in self.clocks.values())
        return ClockState(self._running, self._used(self._running), black, white)

    def run_for(self, colour: Colour | None) -> None:
        """Run that player's clock, or neither. Time spent on an unfinished move is forgiven."""
        if colour != self._running:
            self._running, self._since = colour, self._now()

    def set_stopped(self, is_stopped: bool) -> None:
        """Stop time for both players, or let it go on from where it was stopped."""
        if is_stopped and self._stopped_at is None:
            self._stopped_at = self._source()
        elif not is_stopped and self._stopped_at is not None:
            self._stopped_for += self._source() - self._stopped_at
            self._stopped_at = None

    def charge_move(self, colour: Colour) -> None:
        """Charge a player for the move that they have just made, and stop their clock."""
        self.clocks[colour].spend(self._used(colour))
        self._running = None

    def undo_move(self, colour: Colour) -> None:
        """Take back a move's Fischer increment, but leave enough time to make another move."""
        clock = self.clocks[colour]
        added = clock.control.increment
        clock.main_left = max(clock.main_left - added, min(clock.main_left, added))

    def set_to_zero(self, colour: Colour) -> None:
        """Show no time left for a player who has lost on time."""
        self.clocks[colour].main_left, self.clocks[colour].periods_left = 0.0, 0

    def has_run_out(self, colour: Colour) -> bool:
        """Return whether a move made now would be too late."""
        clock = copy.copy(self.clocks[colour])
        clock.has_run_out = False  # An earlier move that came just in time may have set it.
        clock.spend(self._used(colour))
        return clock.has_run_out

    def times_left(self) -> dict[Colour, str]:
        """Return each player's time as text, such as "9:58".

        With byo-yomi it is "9:58 + 3×30 s" in main time, and "0:24 (3 periods)" after it.
        """  # noqa: RUF002
        return {colour: self._time_left(colour) for colour in self.clocks}

    def _now(self) -> float:
        time = self._source() if self._stopped_at is None else self._stopped_at
        return time - self._stopped_for

    def _used(self, colour: Colour | None) -> float:
        return self._now() - self._since if colour and colour == self._running else 0.0

    def _time_left(self, colour: Colour) -> str:
        clock = self.clocks[colour]
        seconds, period, suffix = clock.main_left - self._used(colour), clock.control.period, ""
        if period and seconds <= 0:
            lost, into_period = divmod(-seconds, period)
            periods = max(0, clock.periods_left - int(lost))
            seconds = (period - into_period) * (periods > 0)
            suffix = " (last period)" if periods == 1 else f" ({periods} periods)"
        elif period:
            suffix = f" + {clock.periods_left}×{period:g} s"  # noqa: RUF001
        return "{}:{:02}{}".format(*divmod(max(0, math.ceil(seconds)), 60), suffix)
