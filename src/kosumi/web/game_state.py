"""The settings of a game against the engine, and what its file holds beyond standard SGF."""

import dataclasses
import json
from typing import Literal

import msgspec

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between, check_fields
from kosumi.base.validation import validate
from kosumi.game.notation import Colour
from kosumi.players.levels import FULL
from kosumi.web.clocks import ClockState

STATE_PROPERTY = "KSG"  # The private SGF property that holds a `GameState` as JSON.
FORMAT = 2  # Version 1 has no `is_teaching`.


@dataclasses.dataclass(frozen=True, kw_only=True)
class GameSettings:
    """The form for a new game. Times are in seconds. With no main time or period, no clock runs."""

    size: int = between(9, 2, 19)
    colour: Literal["black", "white"] = "black"  # The user's colour.
    level: str = FULL
    handicap: int = between(0, 0, 9)
    komi: float = between(7.5, -100, 100)
    rules: str = "chinese"
    main: float = between(0.0, 0, 36_000)
    increment: float = between(0.0, 0, 3600)
    period: float = between(0.0, 0, 3600)
    periods: int = between(3, 1, 100)
    is_teaching: bool = False  # Whether the engine warns of a blunder before it answers.

    def __post_init__(self) -> None:
        check_fields(self)

    def time_properties(self) -> dict[str, str]:
        """Return SGF's `TM` and `OT`, worded as OGS writes them, or nothing without a clock."""
        if self.period:
            return {"TM": f"{self.main:g}", "OT": f"{self.periods}x{self.period:g} byo-yomi"}
        if not self.main:
            return {}
        overtime = {"OT": f"{self.increment:g} fischer"} if self.increment else {}
        return {"TM": f"{self.main:g}"} | overtime


class GameState(msgspec.Struct):
    """What a saved game needs beyond standard SGF. docs/formats.md describes the fields."""

    format: int
    choices: GameSettings
    ending: str
    is_dead: dict[str, bool]
    timer: ClockState | None
    to_play: Colour
    given_moves: int
    prisoners: tuple[int, int]


def read_state(text: str) -> GameState:
    """Parse the value of `STATE_PROPERTY`. Raises `KosumiError` if it is damaged or too new."""
    try:
        fields = json.loads(text)
        if fields["format"] > FORMAT:
            raise KosumiError("it was saved by a newer kosumi, so upgrade to open it")
        return validate(fields, GameState, STATE_PROPERTY)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise KosumiError(f"its {STATE_PROPERTY} property is damaged") from None
