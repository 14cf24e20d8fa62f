"""One player's clock: main time, then Canadian overtime."""

import dataclasses

_LAG = 0.15  # Seconds a move that pass outside the engine.
_FEWEST_MOVES_LEFT = 20
_MOVES_FOR_EACH_EMPTY_POINT = 0.4


@dataclasses.dataclass
class Clock:
    """`stones` moves in each `period` after `main` seconds. No stones means no overtime."""

    main: float
    period: float = 0.0
    stones: int = 0

    def __post_init__(self) -> None:
        self.report(self.main, 0)

    def report(self, seconds: float, stones: int) -> None:
        """Take the referee's word for what is left: of the main time, or of a period's stones."""
        self._seconds_left, self._stones_left = seconds, stones
        if stones == 0 and seconds <= 0 and self.stones:
            self._seconds_left, self._stones_left = self.period + seconds, self.stones

    def spend(self, seconds: float) -> None:
        left = self._seconds_left - seconds
        if self._stones_left == 0:
            self.report(left, 0)
            if self._stones_left == 0:
                return
            left = self._seconds_left  # The move ran into overtime, and is its first stone.
        if self._stones_left == 1:
            self.report(0, 0)
        else:
            self.report(left, self._stones_left - 1)

    def allowance(self, empty_points: int) -> float:
        """The seconds to think about the next move."""
        if self._stones_left:
            share = self._seconds_left / self._stones_left
        else:
            moves_left = max(_FEWEST_MOVES_LEFT, _MOVES_FOR_EACH_EMPTY_POINT * empty_points)
            share = self._seconds_left / moves_left
            share += self.period / self.stones if self.stones else 0.0
        return max(0.0, 0.95 * share - _LAG, share / 4)
