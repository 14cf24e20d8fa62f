"""A game record, whatever file it came from."""

import dataclasses
import re
from typing import NamedTuple

from kosumi.base.errors import KosumiError, RecordError
from kosumi.board.geometry import BLACK, EMPTY, WHITE
from kosumi.game.game import Game
from kosumi.game.notation import COLOUR_NAMES, move_name
from kosumi.game.rules import Rules

_RESULT = re.compile(r"\s*([BW])(?:lack|hite)?\s*\+\s*(?:(\d*\.?\d+)|(R)|([TF]))?", re.IGNORECASE)


class Outcome(NamedTuple):
    """What the result says about the position on the board."""

    winner: int = EMPTY  # EMPTY for a draw, and for a loss on time or by forfeit.
    margin: float | None = None  # Black's, if the game was counted.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Record:
    """The main line of a game. Stones and moves are (colour, point)."""

    name: str  # The file, and the game's number if the file has several.
    size: int
    komi: float | None
    rules: Rules | None
    handicap: int
    setup: list[tuple[int, int]]
    first_to_play: int
    moves: list[tuple[int, int]]
    result: str

    @property
    def outcome(self) -> Outcome:
        if self.result.strip().lower() in ("0", "draw", "jigo"):
            return Outcome(margin=0.0)
        found = _RESULT.match(self.result)
        if not found or found[4]:
            return Outcome()
        winner, side = (BLACK, 1) if found[1] in "Bb" else (WHITE, -1)
        return Outcome(winner, side * float(found[2]) if found[2] else None)

    def replay(self, rules: Rules, komi: float, moves: int | None = None) -> Game:
        """The game after its first `moves` moves. The record's own komi goes before `komi`."""
        black, white = (
            [move_name(point, self.size) for colour, point in self.setup if colour == wanted]
            for wanted in (BLACK, WHITE)
        )
        played = self.moves[:moves]
        try:
            game = Game(
                self.size,
                komi if self.komi is None else self.komi,
                rules,
                handicap=black[: self.handicap],
                black=black[self.handicap :],
                white=white,
                to_play=COLOUR_NAMES[self.first_to_play],
            )
        except KosumiError as error:
            raise RecordError(f"{self.name}: {error}") from None
        for number, (colour, point) in enumerate(played, 1):
            try:
                game.play(move_name(point, self.size), COLOUR_NAMES[colour])
            except KosumiError as error:
                raise RecordError(f"{self.name}: move {number}: {error}") from None
        if len(played) < len(self.moves):
            return game.copy(to_play=COLOUR_NAMES[self.moves[len(played)][0]])
        return game
