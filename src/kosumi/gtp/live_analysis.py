"""The options and the output of Leela Zero's `lz-analyze` and KataGo's `kata-analyze`.

These commands, and their `genmove` forms, print a line of analysis at intervals during a search.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from kosumi.analysis.output import AnalysisOutput, OutputOptions
from kosumi.base.errors import KosumiError
from kosumi.board.geometry import COLUMN, PASS, ROW, grid
from kosumi.game.game import Game
from kosumi.game.notation import Colour, move_name, parse_move
from kosumi.gtp.arguments import as_colour, as_number, as_whole, failing_with
from kosumi.mcts.avoided_moves import AvoidedMoves, allowing, avoiding
from kosumi.mcts.result import SearchResult
from kosumi.nn.model import Model

Dialect = Literal["lz", "kata"]

_SHORTEST_INTERVAL = 0.02  # Seconds. A report takes a few thousandths.
_LZ_UNIT = 10_000  # Leela Zero writes rates as integers up to this.
# KataGo's true-or-false options, and their fields in OutputOptions.
_SWITCHES = {
    "ownership": "ownership",
    "movesOwnership": "moves_ownership",
    "pvVisits": "variation_visits",
}
# Clients ask for these whatever the engine. The options are accepted, but nothing is sent.
_IGNORED = ("ownershipStdev", "movesOwnershipStdev", "pvEdgeVisits", "noResultValue")


class AnalysisRequest:
    """What one analysis command asks for, parsed from its arguments."""

    def __init__(self, dialect: Dialect, words: Sequence[str], game: Game) -> None:
        self._dialect, self._size = dialect, game.size
        self.colour, self.interval = game.to_play, 0.0  # 0 means that no interval was given.
        self._options, self._wants_root = OutputOptions(), False
        self._avoided: list[AvoidedMoves] = []
        self._allowed: dict[Colour, tuple[list[str], int]] = {}
        rest = list(words)
        if rest and rest[0].lower() in ("b", "w", "black", "white"):
            self.colour = as_colour(rest.pop(0))
        if rest and not rest[0][0].isalpha():
            rest.insert(0, "interval")
        values = iter(rest)
        for option in values:
            try:
                self._parse_option(option, values)
            except StopIteration:
                raise KosumiError(f"syntax error: {option} lacks a value") from None

    @property
    def avoided(self) -> tuple[AvoidedMoves, ...]:
        """The moves that the search must avoid, from the options `avoid` and `allow`."""
        allowed = (allowing(self._size, colour, *each) for colour, each in self._allowed.items())
        return (*self._avoided, *allowed)

    def _parse_option(self, option: str, values: Iterator[str]) -> None:
        if option == "interval":
            seconds = as_number(next(values), least=0) / 100
            self.interval = seconds and max(seconds, _SHORTEST_INTERVAL)
        elif option in ("minmoves", "maxmoves"):
            field = "least_moves" if option == "minmoves" else "most_moves"
            self._set_option(field, max(as_whole(next(values), least=0), 1))
        elif option in ("avoid", "allow"):
            colour, moves = as_colour(next(values)), self._moves(next(values))
            plies = as_whole(next(values), least=1)
            if option == "avoid":
                self._avoided.append(avoiding(self._size, colour, moves, plies))
            else:
                earlier, earlier_plies = self._allowed.get(colour, ([], 0))
                self._allowed[colour] = earlier + moves, max(plies, earlier_plies)
        elif self._dialect == "kata" and option in (*_SWITCHES, *_IGNORED, "rootInfo"):
            if (word := next(values).lower()) not in ("true", "false"):
                raise KosumiError(f"syntax error: {option} must be true or false")
            if option in _SWITCHES:
                self._set_option(_SWITCHES[option], word == "true")
            self._wants_root |= (option, word) == ("rootInfo", "true")
        else:
            raise KosumiError(f"syntax error: unknown option {option[:40]!r}")

    def _set_option(self, field: str, value: Any) -> None:
        self._options = dataclasses.replace(self._options, **{field: value})

    def _moves(self, text: str) -> list[str]:
        """Parse a list such as "C3,D4". As in Leela Zero, "C3:E5" stands for a rectangle."""
        names = []
        for word in dict.fromkeys(text.lower().split(",")).keys() - {"", "resign"}:
            with failing_with("invalid coordinate"):
                corners = [parse_move(corner, self._size) for corner in word.split(":", 1)]
            if PASS not in corners:
                rows, columns = (
                    slice(min(at[corners]), max(at[corners]) + 1) for at in (ROW, COLUMN)
                )
                corners = grid(self._size)[rows, columns].ravel().tolist()
            names += [move_name(point, self._size) for point in corners]
        return names

    def output(self, game: Game, model: Model) -> AnalysisOutput:
        """Return the formatter for this request, with figures for the player to move."""
        return AnalysisOutput(game, model, self._options, game.to_play)

    def line(self, output: AnalysisOutput, result: SearchResult) -> str:
        """Return one line of analysis, which lists all the candidate moves."""
        blocks = []
        for move in output.moves(result):
            if "ownership" in move:
                move["movesOwnership"] = move.pop("ownership")
            blocks.append("info " + _as_text(_lz_fields(move) if self._dialect == "lz" else move))
        if self._wants_root:
            blocks.append("rootInfo " + _as_text(output.root(result)))
        return " ".join([*blocks, _as_text(output.ownership())]).strip()


def _lz_fields(move: dict[str, Any]) -> dict[str, Any]:
    """Convert a move's fields to Leela Zero's form. The score is added for clients that read it."""
    rates = {name: round(_LZ_UNIT * move[name]) for name in ("winrate", "prior", "lcb")}
    names = ("move", "visits", "winrate", "scoreMean", "prior", "lcb", "order", "pv")
    return {name: rates.get(name, move[name]) for name in names}


def _as_text(fields: dict[str, Any]) -> str:
    """Write names and values in turn. Sabaki needs floats with a decimal point and no exponent."""
    values = (
        value
        for name, field in fields.items()
        for value in [name, *(field if type(field) is list else [field])]
    )
    return " ".join(f"{value:.6f}" if isinstance(value, float) else str(value) for value in values)
