"""A game record, whatever file format it came from."""

import dataclasses
from typing import Self

from kosumi.base.errors import KosumiError, RecordError
from kosumi.board.geometry import BLACK, WHITE
from kosumi.game.game import Game, with_stones
from kosumi.game.komi import rules_for_komi
from kosumi.game.notation import COLOUR_NAMES, Colour, move_name, other
from kosumi.game.result import Outcome, outcome_of
from kosumi.game.rules import LENIENT, Rules


@dataclasses.dataclass(frozen=True, kw_only=True)
class Record:
    """The main line of a recorded game. Stones and moves are (colour, point)."""

    name: str
    """The file's name, with the game's number if the file has several."""
    size: int
    komi: float | None
    """The komi in points, or None if the record gives none."""
    rules: Rules | None
    """The rules that the record names, or None if it names none that kosumi knows."""
    likely_rules: Rules
    """The rules to use: those that the record names, or else the best guess."""
    handicap: int
    setup: list[tuple[int, int]]
    moves: list[tuple[int, int]]
    edits: dict[int, dict[int, int]]
    """Stones set up in mid-game: after so many moves, the new colour of each changed point."""
    to_play: int | None
    """Whose turn it is after the last move, if the record says so."""
    result: str
    """The result as it is written."""

    @property
    def outcome(self) -> Outcome:
        """The winner and the margin, as far as the result tells them."""
        return outcome_of(self.result)

    def overruled(self, komi: float | None, rules: Rules | None) -> Self:
        """Return the record with the user's komi and rules, where these are not None.

        The user's komi is a clue to the rules only if the record has no komi of its own.
        """
        rules = rules or self.rules
        guess = rules_for_komi(komi) if self.komi is None and komi else self.likely_rules
        komi = self.komi if komi is None else komi
        return dataclasses.replace(self, komi=komi, rules=rules, likely_rules=rules or guess)

    def replay(self, rules: Rules, komi: float, moves: int | None = None) -> Game:
        """Return the game after its first `moves` moves, or all of them, to go on under `rules`.

        `komi` is used only if the record has none. The recorded moves need only be legal under some
        usual rule set. Where stones are set up in mid-game, the game's history begins anew.
        """
        black, white = (
            [move_name(point, self.size) for colour, point in self.setup if colour == wanted]
            for wanted in (BLACK, WHITE)
        )
        played, place = self.moves[:moves], self.name
        try:
            game = Game(
                self.size,
                komi if self.komi is None else self.komi,
                LENIENT,
                handicap=black[: self.handicap],
                black=black[self.handicap :],
                white=white,
                to_play=self._mover_after(0),
            )
            for number, (colour, point) in enumerate(played, 1):
                place = f"{self.name}: move {number}"
                game.play(move_name(point, self.size), COLOUR_NAMES[colour])
                if number in self.edits:
                    game = with_stones(game.copy(self._mover_after(number)), self.edits[number])
        except KosumiError as error:
            raise RecordError(f"{place}: {error}") from None
        return game.copy(self._mover_after(len(played)), rules=rules)

    def _mover_after(self, moves: int) -> Colour:
        if moves < len(self.moves):
            return COLOUR_NAMES[self.moves[moves][0]]
        if self.to_play:
            return COLOUR_NAMES[self.to_play]
        if self.moves:
            return other(COLOUR_NAMES[self.moves[-1][0]])
        return "white" if self.handicap else "black"
