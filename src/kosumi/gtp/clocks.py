"""The GTP commands for time."""

import math

from kosumi.base.errors import KosumiError
from kosumi.game.clock import Clock, TimeControl
from kosumi.game.notation import COLOUR_NAMES, Colour
from kosumi.gtp.arguments import as_colour, as_number, as_whole

_KINDS = {
    "none": "",
    "absolute": "MAIN",
    "byoyomi": "MAIN PERIOD PERIODS",
    "canadian": "MAIN PERIOD STONES",
    "fischer": "MAIN INCREMENT",
    "fischer-capped": "MAIN INCREMENT CAP LONGEST_MOVE",
}


class Timekeeper:
    def __init__(self) -> None:
        self._control: TimeControl | None = None
        self.clocks: dict[Colour, Clock] = {}

    def reset(self) -> None:
        control = self._control
        self.clocks = {name: Clock(control) for name in COLOUR_NAMES.values()} if control else {}

    def time_settings(self, main_time: str, period: str, stones: str) -> None:
        control = _control("canadian", main_time, period, stones)
        is_unlimited = as_number(period) > 0 and as_whole(stones) == 0
        self._set(None if is_unlimited else control)

    def kata_time_settings(self, kind: str, *times: str) -> None:
        if (kind := kind.lower()) not in _KINDS:
            raise KosumiError(f"syntax error: the kind of time must be one of {', '.join(_KINDS)}")
        if len(times) != len(_KINDS[kind].split()):
            raise KosumiError(f"syntax error: use {kind} {_KINDS[kind]}".strip())
        self._set(_control(kind, *times) if times else None)

    kgs_time_settings = kata_time_settings

    def kata_list_time_settings(self) -> str:
        return " ".join(_KINDS)

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        name, left, count = as_colour(colour), as_number(seconds), max(as_whole(stones), 0)
        if self._control:
            self.clocks[name].report(left, count)
        elif left > 0:  # With no settings, the report is all that is known, and only for this game.
            control = TimeControl(period=left, stones=count) if count else TimeControl(main=left)
            self.clocks[name] = Clock(control)

    def _set(self, control: TimeControl | None) -> None:
        """Some clients repeat the settings before each move. That gives no time back."""
        if control is None or control != self._control:
            self._control = control
            self.reset()


def _control(kind: str, main_time: str, *rest: str) -> TimeControl | None:
    """None if there is no time at all, which clients send for no limit."""
    main = as_number(main_time, least=0)
    control = TimeControl(main=main)
    if kind in ("byoyomi", "canadian"):
        period, count = as_number(rest[0], least=0), as_whole(rest[1], least=0)
        stones, periods = (1, count) if kind == "byoyomi" else (count, 1)
        if period and count:
            control = TimeControl(main=main, period=period, stones=stones, periods=periods)
    elif rest:
        limits = [limit if (limit := as_number(text)) >= 0 else math.inf for text in rest[1:]]
        cap, longest = limits or (math.inf, math.inf)
        increment = as_number(rest[0], least=0)
        control = TimeControl(main=main, increment=increment, cap=cap, longest_move=longest)
    return control if control.main or control.period or control.increment else None
