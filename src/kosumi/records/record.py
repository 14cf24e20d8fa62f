"""A game record, whatever file it came from."""

import dataclasses
import re
from typing import NamedTuple

from kosumi.base.errors import KosumiError, RecordError
from kosumi.board.geometry import BLACK, EMPTY, WHITE, grid
from kosumi.game.game import Game, going_on_from, position_of
from kosumi.game.notation import COLOUR_NAMES, move_name
from kosumi.game.rules import LENIENT, RULE_SETS, Rules

_RESULT = re.compile(r"([BW])(?:lack|hite)?\s*\+\s*(?:(\d*[.,]?\d+)(半)?|(R)|([TF]))?", re.I)
_RESULT_IN_WORDS = re.compile(r"([黑黒白흑백])[^时時시]*[胜勝승]")
_LARGEST_MARGIN = 10_000
_DRAWS = ("0", "draw", "jigo", "和棋", "持碁")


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
    moves: list[tuple[int, int]]
    edits: dict[int, dict[int, int]]  # By the moves before them: the new colour of each point.
    to_play: int | None  # After the last move, if the record says.
    result: str  # As written.

    @property
    def likely_rules(self) -> Rules:
        """Its own, or else those that its komi suggests."""
        return self.rules or RULE_SETS["chinese" if self.komi in (7, 7.5) else "japanese"]

    @property
    def outcome(self) -> Outcome:
        if self.result.lower() in _DRAWS:
            return Outcome(margin=0.0)
        if words := _RESULT_IN_WORDS.match(self.result):
            return Outcome(WHITE if words[1] in "白백" else BLACK)
        found = _RESULT.match(self.result)
        if not found or found[5]:
            return Outcome()
        winner, side = (BLACK, 1) if found[1] in "Bb" else (WHITE, -1)
        if not found[2]:
            return Outcome(winner)
        margin = float(found[2].replace(",", ".")) + 0.5 * bool(found[3])
        if margin > _LARGEST_MARGIN:
            return Outcome(winner)
        in_stones = margin % 0.5 == 0.25  # A Chinese stone is worth two points.
        return Outcome(winner, side * margin * (2 if in_stones else 1))

    def replay(self, rules: Rules, komi: float, moves: int | None = None) -> Game:
        """The game after its first `moves` moves, to go on under `rules`.

        The record's own komi goes before `komi`. After an edit, its history begins anew.
        """
        komi, played = komi if self.komi is None else self.komi, self.moves[:moves]
        stones = {point: colour for colour, point in self.setup}
        game = self._set_up(stones, komi, self.handicap, 0)
        for number, (colour, point) in enumerate(played, 1):
            try:
                game.play(move_name(point, self.size), COLOUR_NAMES[colour])
            except KosumiError as error:
                raise RecordError(f"{self.name}: move {number}: {error}") from None
            if number in self.edits:
                points, colours = grid(self.size).ravel(), position_of(game).board.colour
                stones = dict(zip(points.tolist(), colours[points].tolist(), strict=True))
                edited = self._set_up(stones | self.edits[number], komi, 0, number)
                game = going_on_from(game, edited)
        return game.copy(COLOUR_NAMES[self._mover(len(played))], rules=rules)

    def _mover(self, after: int) -> int:
        if after < len(self.moves):
            return self.moves[after][0]
        usual = BLACK + WHITE - self.moves[-1][0] if self.moves else BLACK + bool(self.handicap)
        return self.to_play or usual

    def _set_up(self, stones: dict[int, int], komi: float, handicap: int, after: int) -> Game:
        black, white = (
            [move_name(point, self.size) for point, colour in stones.items() if colour == wanted]
            for wanted in (BLACK, WHITE)
        )
        try:
            return Game(
                self.size,
                komi,
                LENIENT,
                handicap=black[:handicap],
                black=black[handicap:],
                white=white,
                to_play=COLOUR_NAMES[self._mover(after)],
            )
        except KosumiError as error:
            raise RecordError(f"{self.name}: {error}") from None
