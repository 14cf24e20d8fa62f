"""The GTP commands that set the time control and report the time left."""

import math

from kosumi.base.errors import KosumiError
from kosumi.game.clock import Clock, TimeControl
from kosumi.game.notation import COLOUR_NAMES, Colour
from kosumi.gtp.arguments import as_colour, as_number, as_whole

_SHORTEST_TIME, _LONGEST_TIME = 0.001, 1e10  # Seconds. Some clients send 2**31 - 1 for no limit.
_LARGEST_COUNT = 2**31 - 1  # This is GTP's largest integer.
# The kinds of time control, and the arguments of each.
_KINDS = {
    "none": "",
    "absolute": "MAIN",
    "byoyomi": "MAIN PERIOD PERIODS",
    "canadian": "MAIN PERIOD STONES",
    "fischer": "MAIN INCREMENT",
    "fischer-capped": "MAIN INCREMENT CAP LONGEST_MOVE",
}


class TimeCommands:
    """Both players' clocks. With no time control, `clocks` is empty."""

    def __init__(self) -> None:
        self._control: TimeControl | None = None
        self.clocks: dict[Colour, Clock] = {}

    def reset(self) -> None:
        """Give both players their full time, for a new game."""
        control = self._control
        self.clocks = {name: Clock(control) for name in COLOUR_NAMES.values()} if control else {}

    def time_settings(self, main_time: str, period: str, stones: str) -> None:
        """Set Canadian overtime. In GTP, a period with 0 stones means that there is no limit."""
        control = _control("canadian", main_time, period, stones)
        is_unlimited = as_number(period) > 0 and as_whole(stones) == 0
        self._set(None if is_unlimited else control)

    def kata_time_settings(self, kind: str, *times: str) -> None:
        """Set one of the kinds of time control that KGS and KataGo have added to GTP."""
        if (kind := kind.lower()) not in _KINDS:
            raise KosumiError(f"syntax error: the kind of time must be one of {', '.join(_KINDS)}")
        if len(times) != len(_KINDS[kind].split()):
            raise KosumiError(f"syntax error: use {kind} {_KINDS[kind]}".strip())
        self._set(_control(kind, *times) if times else None)

    kgs_time_settings = kata_time_settings

    def kata_list_time_settings(self) -> str:
        """List the kinds of time control."""
        return " ".join(_KINDS)

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        """Correct a player's clock. Servers may report less than 0 when time has run out."""
        name, left = as_colour(colour), as_number(seconds, most=_LONGEST_TIME)
        count = max(as_whole(stones, most=_LARGEST_COUNT), 0)
        if self._control:
            self.clocks[name].report(left, count)
        elif left > 0:  # With no time control, this report makes a clock for this game only.
            control = TimeControl(period=left, stones=count) if count else TimeControl(main=left)
            self.clocks[name] = Clock(control)

    def _set(self, control: TimeControl | None) -> None:
        """Reset the clocks, unless a client is only repeating the settings before a move."""
        if control is None or control != self._control:
            self._control = control
            self.reset()


def _control(kind: str, main_time: str, *rest: str) -> TimeControl | None:
    """Return the time control, or None if all its times are 0, by which clients mean no limit."""
    main = _seconds(main_time)
    control = TimeControl(main=main)
    if kind in ("byoyomi", "canadian"):
        period, count = _seconds(rest[0]), as_whole(rest[1], 0, _LARGEST_COUNT)
        stones, periods = (1, count) if kind == "byoyomi" else (count, 1)
        if period and count:
            control = TimeControl(main=main, period=period, stones=stones, periods=periods)
    elif rest:
        limits = [limit if (limit := as_number(text)) >= 0 else math.inf for text in rest[1:]]
        cap, longest = limits or (math.inf, math.inf)
        increment = _seconds(rest[0])
        control = TimeControl(main=main, increment=increment, cap=cap, longest_move=longest)
    return control if control.main or control.period or control.increment else None


def _seconds(text: str) -> float:
    """Return a length of time, which is either 0 or long enough for a clock to measure."""
    return as_number(text, least=0) and as_number(text, _SHORTEST_TIME, _LONGEST_TIME)
