"""The queries of KataGo's JSON analysis protocol, read and checked."""

import dataclasses
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kosumi.analysis.output import OutputOptions
from kosumi.base.errors import KosumiError
from kosumi.game.game import Game, with_implied_handicap
from kosumi.game.notation import COLOUR_NAMES, Colour, parse_colour
from kosumi.game.rules import LENIENT, Rules, change_rules, parse_rules
from kosumi.mcts.avoided_moves import AvoidedMoves, allowing, avoiding
from kosumi.nn.model import Model

_KNOWN_FIELDS = {
    *("id", "moves", "initialStones", "initialPlayer", "rules", "komi", "whiteHandicapBonus"),
    *("boardXSize", "boardYSize", "analyzeTurns", "maxVisits", "analysisPVLen", "priority"),
    *("priorities", "includeOwnership", "includeMovesOwnership", "includePolicy"),
    *("includePVVisits", "avoidMoves", "allowMoves", "overrideSettings"),
    *("reportDuringSearchEvery", "firstReportDuringSearchAfter"),
}
_KIND_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "an object",
}
_VIEWS: dict[str, Colour | None] = {"BLACK": "black", "WHITE": "white", "SIDETOMOVE": None}
_LARGEST = 2**63
_MOST_AVOIDED = 100


class FieldError(KosumiError):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(cause)
        self.field = field


@dataclasses.dataclass(frozen=True, kw_only=True)
class Query:
    id: str
    start: Game  # Under lenient rules.
    moves: list[tuple[Colour, str]]
    rules: Rules
    priorities: dict[int, float]  # For each turn to analyse.
    visits: int
    seconds: float
    avoided: tuple[AvoidedMoves, ...]
    wishes: OutputOptions
    wants_policy: bool
    view: Colour | None  # None for the player to move.
    first_report: float
    report_every: float
    warnings: dict[str, str]  # By field.

    def game_at(self, turn: int) -> Game:
        game = self.start.copy()
        for colour, move in self.moves[:turn]:
            game.play(move, colour)
        to_play = self.moves[turn][0] if turn < len(self.moves) else None
        return with_implied_handicap(game).copy(to_play, rules=self.rules)


def field(
    said: dict[str, Any], name: str, kind: type, default: Any = ..., least: float = -_LARGEST
) -> Any:
    """Its value, of the right kind. With no default it is required."""
    if said.get(name) is None:
        if default is ...:
            raise FieldError(name, f"{name} is missing")
        return default
    return _checked(said[name], name, kind, least)


def _checked(value: Any, name: str, kind: type, least: float = -_LARGEST) -> Any:
    is_number = type(value) in (int, float) and abs(value) < _LARGEST
    if kind in (int, float) and is_number and (kind is float or value == int(value)):
        if value < least:
            raise FieldError(name, f"{name} must be at least {least:g}")
        return kind(value)
    if kind in (int, float) or type(value) is not kind:
        raise FieldError(name, f"{name} must be {_KIND_NAMES[kind]}")
    return value


def numbers(said: dict[str, Any], name: str, kind: type, default: Any) -> Any:
    values = field(said, name, list, None)
    return default if values is None else [_checked(value, name, kind) for value in values]


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except FieldError:
        raise
    except KosumiError as error:
        raise FieldError(name, str(error)[:200]) from None


def read_query(said: dict[str, Any], model: Model, visits: int, seconds: float) -> Query:
    """`visits` and `seconds` stand for the `maxVisits` and `maxTime` that a query leaves out."""
    size = field(said, "boardXSize", int)
    if field(said, "boardYSize", int) != size:
        raise FieldError("boardYSize", "kosumi plays only on square boards")
    with _blaming("boardXSize"):
        model.check_size(size)
    with _blaming("rules"):
        rules, lacking = parse_rules(said.get("rules") or "chinese")
    with _blaming("whiteHandicapBonus"):
        if (bonus := said.get("whiteHandicapBonus")) is not None:
            rules = change_rules(rules, {"whiteHandicapBonus": bonus})[0]
    moves = _stones(said, "moves")
    start = _start(said, size, rules, moves)
    _check_moves(start, moves)

    turns = numbers(said, "analyzeTurns", int, [len(moves)])
    if not turns or not all(0 <= turn <= len(moves) for turn in turns):
        raise FieldError("analyzeTurns", f"analyzeTurns must list turns from 0 to {len(moves)}")
    priorities = numbers(
        said, "priorities", float, [field(said, "priority", float, 0)] * len(turns)
    )
    if len(priorities) != len(turns):
        raise FieldError("priorities", "priorities must be as long as analyzeTurns")

    overrides = field(said, "overrideSettings", dict, {})
    if (view := field(overrides, "reportAnalysisWinratesAs", str, "BLACK").upper()) not in _VIEWS:
        raise FieldError("overrideSettings", f"the view must be one of {', '.join(_VIEWS)}")
    every = field(said, "reportDuringSearchEvery", float, math.inf, least=0)
    warnings = {name[:40]: "kosumi ignores this field" for name in said.keys() - _KNOWN_FIELDS}
    return Query(
        id=said["id"],
        start=start,
        moves=moves,
        rules=rules,
        priorities=dict(zip(turns, priorities, strict=True)),
        visits=field(said, "maxVisits", int, field(overrides, "maxVisits", int, visits, 1), 1),
        seconds=field(overrides, "maxTime", float, seconds, least=0),
        avoided=(*_avoided(said, "avoidMoves", size), *_avoided(said, "allowMoves", size)),
        wishes=OutputOptions(
            longest_variation=1 + field(said, "analysisPVLen", int, 15, least=0),
            ownership=field(said, "includeOwnership", bool, False),
            moves_ownership=field(said, "includeMovesOwnership", bool, False),
            variation_visits=field(said, "includePVVisits", bool, False),
        ),
        wants_policy=field(said, "includePolicy", bool, False),
        view=_VIEWS[view],
        first_report=field(said, "firstReportDuringSearchAfter", float, every, least=0),
        report_every=every,
        warnings=warnings | ({"rules": f"{lacking}, and leaves it out"} if lacking else {}),
    )


def _colour(text: Any, name: str) -> Colour:
    with _blaming(name):
        return COLOUR_NAMES[parse_colour(str(text))]


def _stones(said: dict[str, Any], name: str) -> list[tuple[Colour, str]]:
    pairs = field(said, name, list, [])
    if not all(type(pair) is list and [*map(type, pair)] == [str, str] for pair in pairs):
        raise FieldError(name, f'{name} must be a list of pairs such as ["B", "Q16"]')
    return [(_colour(colour, name), point) for colour, point in pairs]


def _start(said: dict[str, Any], size: int, rules: Rules, moves: list[tuple[Colour, str]]) -> Game:
    """Black stones on an otherwise empty board are a handicap, as KataGo takes them."""
    stones = {point.upper(): colour for colour, point in _stones(said, "initialStones")}
    black, white = ([p for p in stones if stones[p] == colour] for colour in ("black", "white"))
    handicap = black if len(black) > 1 and not white else []
    first = field(said, "initialPlayer", str, None)
    to_play = moves[0][0] if moves else first and _colour(first, "initialPlayer")
    komi = field(said, "komi", float, 6.5 if rules.scoring == "territory" else 7.5)
    with _blaming("initialStones"):
        others = black[len(handicap) :]
        return Game(
            size, komi, LENIENT, handicap=handicap, black=others, white=white, to_play=to_play
        )


def _check_moves(start: Game, moves: list[tuple[Colour, str]]) -> None:
    """KaTrain knows an illegal move by the first two words of the error."""
    game = start.copy()
    for number, (colour, move) in enumerate(moves):
        try:
            game.play(move, colour)
        except KosumiError as error:
            raise FieldError(
                "moves", f"Illegal move {number}: {move[:20]} ({error})"[:200]
            ) from None


def _avoided(said: dict[str, Any], name: str, size: int) -> Iterator[AvoidedMoves]:
    entries = field(said, name, list, [])
    if len(entries) > _MOST_AVOIDED:
        raise FieldError(name, f"{name} may have at most {_MOST_AVOIDED} entries")
    for entry in entries:
        try:
            colour = _colour(field(_checked(entry, name, dict), "player", str), name)
            moves = [_checked(move, "each move", str) for move in field(entry, "moves", list)]
            plies = field(entry, "untilDepth", int, least=1)
            yield (avoiding if name == "avoidMoves" else allowing)(size, colour, moves, plies)
        except KosumiError as error:
            raise FieldError(name, str(error)[:200]) from None
