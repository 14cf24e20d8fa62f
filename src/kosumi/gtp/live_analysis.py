"""The options and the lines of `lz-analyze`, `kata-analyze` and their `genmove` forms."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from kosumi.analysis.output import AnalysisOutput, OutputOptions
from kosumi.base.errors import KosumiError
from kosumi.board.geometry import COLUMN, PASS, ROW, grid
from kosumi.game.game import Game
from kosumi.game.notation import Colour, move_name, parse_move
from kosumi.gtp.arguments import as_colour, as_number, as_whole
from kosumi.mcts.avoided_moves import AvoidedMoves, allowing, avoiding
from kosumi.mcts.result import SearchResult
from kosumi.nn.model import Model

Dialect = Literal["lz", "kata"]

_SHORTEST_INTERVAL = 0.02  # Seconds. A report takes a few thousandths.
_LZ_UNIT = 10_000
_SWITCHES = {
    "ownership": "ownership",
    "movesOwnership": "moves_ownership",
    "pvVisits": "variation_visits",
}
# Clients ask KataGo for these without looking. They are accepted, and not sent.
_IGNORED = ("ownershipStdev", "movesOwnershipStdev", "pvEdgeVisits", "noResultValue")


class Stream:
    """One command's request."""

    def __init__(self, dialect: Dialect, words: Sequence[str], game: Game) -> None:
        self._dialect, self._size = dialect, game.size
        self.colour, self.interval = game.to_play, 0.0  # With no interval given, it stays 0.
        self._wishes, self._wants_root = OutputOptions(), False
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
                self._take(option, values)
            except StopIteration:
                raise KosumiError(f"syntax error: {option} lacks a value") from None

    @property
    def avoided(self) -> tuple[AvoidedMoves, ...]:
        allowed = (allowing(self._size, colour, *each) for colour, each in self._allowed.items())
        return (*self._avoided, *allowed)

    def _take(self, option: str, values: Iterator[str]) -> None:
        if option == "interval":
            seconds = as_number(next(values), least=0) / 100
            self.interval = seconds and max(seconds, _SHORTEST_INTERVAL)
        elif option in ("minmoves", "maxmoves"):
            field = "least_moves" if option == "minmoves" else "most_moves"
            self._wish(field, max(as_whole(next(values), least=0), 1))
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
                self._wish(_SWITCHES[option], word == "true")
            self._wants_root |= (option, word) == ("rootInfo", "true")
        else:
            raise KosumiError(f"syntax error: unknown option {option[:40]!r}")

    def _wish(self, field: str, value: Any) -> None:
        self._wishes = dataclasses.replace(self._wishes, **{field: value})

    def _moves(self, text: str) -> list[str]:
        """Points between commas. Leela Zero also takes "resign", and a rectangle as C3:E5."""
        names = []
        for word in dict.fromkeys(text.lower().split(",")).keys() - {"", "resign"}:
            try:
                corners = [parse_move(corner, self._size) for corner in word.split(":", 1)]
            except KosumiError as error:
                raise KosumiError(f"invalid coordinate: {error}") from None
            if PASS not in corners:
                rows, columns = (
                    slice(min(at[corners]), max(at[corners]) + 1) for at in (ROW, COLUMN)
                )
                corners = grid(self._size)[rows, columns].ravel().tolist()
            names += [move_name(point, self._size) for point in corners]
        return names

    def findings(self, game: Game, model: Model) -> AnalysisOutput:
        return AnalysisOutput(game, model, self._wishes, game.to_play)

    def line(self, findings: AnalysisOutput, result: SearchResult) -> str:
        blocks = []
        for move in findings.moves(result):
            if "ownership" in move:
                move["movesOwnership"] = move.pop("ownership")
            blocks.append("info " + _words(_for_leela(move) if self._dialect == "lz" else move))
        if self._wants_root:
            blocks.append("rootInfo " + _words(findings.root(result)))
        return " ".join([*blocks, _words(findings.ownership())]).strip()


def _for_leela(move: dict[str, Any]) -> dict[str, Any]:
    """Leela Zero has no score, but Lizzie shows one if it finds it."""
    rates = {name: round(_LZ_UNIT * move[name]) for name in ("winrate", "prior", "lcb")}
    names = ("move", "visits", "winrate", "scoreMean", "prior", "lcb", "order", "pv")
    return {name: rates.get(name, move[name]) for name in names}


def _words(facts: dict[str, Any]) -> str:
    """A float always has a decimal point and never an exponent, for Sabaki's sake."""
    values = (
        value
        for name, fact in facts.items()
        for value in [name, *(fact if type(fact) is list else [fact])]
    )
    return " ".join(f"{value:.6f}" if isinstance(value, float) else str(value) for value in values)
