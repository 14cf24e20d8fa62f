"""Reading and checking the queries of KataGo's JSON analysis protocol.

A bad query raises `InvalidValueError`, whose `field` goes into the reply, as it does in KataGo's.
"""

import dataclasses
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from kosumi.analysis.output import OutputOptions
from kosumi.base.errors import KosumiError
from kosumi.base.validation import InvalidValueError, validate
from kosumi.game.game import Game, with_implied_handicap
from kosumi.game.komi import checked_komi, usual_komi
from kosumi.game.notation import COLOUR_NAMES, COLUMN_LETTERS, Colour, parse_colour
from kosumi.game.problem import Problem, parse_region, problem_in, recognise_problem
from kosumi.game.rules import LENIENT, Rules, change_rules, parse_rules
from kosumi.mcts.avoided_moves import AvoidedMoves, allowing, avoiding
from kosumi.nn.model import Model

_PERSPECTIVES: dict[str, Colour | None] = {"BLACK": "black", "WHITE": "white", "SIDETOMOVE": None}
_COORDINATES = re.compile(r"\(\s*([0-9]{1,2})\s*,\s*([0-9]{1,2})\s*\)")
# KaTrain sends this with every query. It only makes KataGo list more moves.
_HARMLESS_OVERRIDES = ("wideRootNoise",)

_Count = Annotated[int, Meta(ge=1, le=2**63 - 1)]
_Seconds = Annotated[float, Meta(ge=0, le=1e100)]  # KataGo's own "no limit" is 1e20.
_Priority = Annotated[float, Meta(ge=-1e100, le=1e100)]


class _Overrides(msgspec.Struct, rename="camel"):
    """The keys of `overrideSettings` that kosumi follows."""

    max_visits: _Count | None = None
    max_time: _Seconds | None = None
    report_analysis_winrates_as: str | None = None
    kosumi_problem: str = "auto"


class _MoveRestriction(msgspec.Struct, rename="camel"):
    """One entry of `avoidMoves` or `allowMoves`."""

    player: str
    moves: list[str]
    until_depth: _Count


class _QueryFields(msgspec.Struct, rename="camel"):
    """A query as the client sends it, where each name is in camel case."""

    id: str
    board_x_size: _Count
    board_y_size: _Count
    moves: list[tuple[str, str]] = []
    initial_stones: list[tuple[str, str]] = []
    initial_player: str = ""
    rules: str | dict[str, Any] = ""
    komi: float | None = None
    white_handicap_bonus: str | int | None = None
    analyze_turns: list[int] | None = None
    priority: _Priority = 0.0
    priorities: list[_Priority] | None = None
    max_visits: _Count | None = None
    avoid_moves: Annotated[list[_MoveRestriction], Meta(max_length=100)] = []
    allow_moves: Annotated[list[_MoveRestriction], Meta(max_length=100)] = []
    override_settings: _Overrides = msgspec.field(default_factory=_Overrides)
    include_ownership: bool = False
    include_moves_ownership: bool = False
    include_policy: bool = False
    include_pv_visits: bool = msgspec.field(default=False, name="includePVVisits")
    pv_length: Annotated[int, Meta(ge=0)] = msgspec.field(default=15, name="analysisPVLen")
    report_during_search_every: _Seconds = math.inf
    first_report_during_search_after: _Seconds | None = None


class Action(msgspec.Struct, rename="camel"):
    """A message that asks for something other than an analysis."""

    id: str
    action: Literal["terminate", "terminate_all", "query_version", "clear_cache"]
    terminate_id: str | None = None
    turn_numbers: list[int] | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Query:
    """A checked request to analyse one or more turns of a game."""

    id: str
    start: Game  # It has lenient rules, under which the client's moves are replayed.
    moves: list[tuple[Colour, str]]
    rules: Rules
    priorities: dict[int, float]  # Each turn to analyse has one.
    visits: int
    seconds: float
    avoided: tuple[AvoidedMoves, ...]
    recognises_problems: bool
    problem: Problem | None  # The one in the region that the client has marked.
    output: OutputOptions
    includes_policy: bool
    perspective: Colour | None  # Figures are for this colour, or if None for the player to move.
    first_report: float  # These two are the seconds before and between partial reports.
    report_every: float
    warnings: dict[str, str]  # What kosumi has to ignore, by field.

    def game_at(self, turn: int) -> Game:
        """Return the game after the first `turn` moves."""
        game = self.start.copy()
        for colour, move in self.moves[:turn]:
            game.play(move, colour)
        to_play = self.moves[turn][0] if turn < len(self.moves) else None
        return with_implied_handicap(game).copy(to_play, rules=self.rules)

    def problem_of(self, game: Game) -> Problem | None:
        """Return the problem to search in one of the query's positions, if there is one."""
        if self.avoided:  # The client itself says where to play.
            return None
        return recognise_problem(game) if self.recognises_problems else self.problem


def read_query(message: dict[str, Any], model: Model, visits: int, seconds: float) -> Query:
    """Check a query. `visits` and `seconds` are the defaults for `maxVisits` and `maxTime`."""
    message = {name: value for name, value in message.items() if value is not None}
    fields = validate(message, _QueryFields)
    size, overrides = fields.board_x_size, fields.override_settings
    if fields.board_y_size != size:
        raise InvalidValueError("kosumi plays only on square boards", "boardYSize")
    with _in_field("boardXSize"):
        model.check_size(size)
    with _in_field("rules"):
        rules, unsupported = parse_rules(fields.rules or "chinese")
    with _in_field("whiteHandicapBonus"):
        if fields.white_handicap_bonus is not None:
            rules, _ = change_rules(rules, {"whiteHandicapBonus": fields.white_handicap_bonus})
    with _in_field("moves"):
        moves = _stones(fields.moves, size)
    start = _first_position(fields, rules, moves)
    _check_moves(start, moves)

    perspective = (overrides.report_analysis_winrates_as or "BLACK").upper()
    if perspective not in _PERSPECTIVES:
        cause = f"reportAnalysisWinratesAs must be one of {', '.join(_PERSPECTIVES)}"
        raise InvalidValueError(cause, "overrideSettings")
    every, first = fields.report_during_search_every, fields.first_report_during_search_after
    query = Query(
        id=fields.id,
        start=start,
        moves=moves,
        rules=rules,
        priorities=_priorities(fields),
        visits=fields.max_visits or overrides.max_visits or visits,
        seconds=seconds if overrides.max_time is None else overrides.max_time,
        avoided=tuple(_avoided_moves(fields)),
        recognises_problems=overrides.kosumi_problem.lower() == "auto",
        problem=None,
        output=OutputOptions(
            longest_variation=1 + fields.pv_length,
            ownership=fields.include_ownership,
            moves_ownership=fields.include_moves_ownership,
            variation_visits=fields.include_pv_visits,
        ),
        includes_policy=fields.include_policy,
        perspective=_PERSPECTIVES[perspective],
        first_report=every if first is None else first,
        report_every=every,
        warnings=_warnings(message, unsupported),
    )
    if overrides.kosumi_problem.lower() in ("auto", "off"):
        return query
    with _in_field("overrideSettings"):
        region = parse_region(overrides.kosumi_problem, size)
        problem = problem_in(query.game_at(min(query.priorities)), region)
    return dataclasses.replace(query, problem=problem)


@contextmanager
def _in_field(name: str) -> Iterator[None]:
    """Report any error inside the block as an error in the field `name`."""
    try:
        yield
    except KosumiError as error:
        raise InvalidValueError(str(error)[:200], name) from None


def _colour(text: str) -> Colour:
    return COLOUR_NAMES[parse_colour(text)]


def _point(text: str, size: int) -> str:
    """Turn KataGo's "(x,y)", counted from 0 at the top left, into a name such as "C7"."""
    if found := _COORDINATES.fullmatch(text.strip()):
        column, row = int(found[1]), int(found[2])
        if max(column, row) >= size:
            raise KosumiError(f"{found[0]} is not on a {size}x{size} board")
        return f"{COLUMN_LETTERS[column]}{size - row}"
    return text


def _stones(pairs: list[tuple[str, str]], size: int) -> list[tuple[Colour, str]]:
    return [(_colour(colour), _point(point, size)) for colour, point in pairs]


def _first_position(fields: _QueryFields, rules: Rules, moves: list[tuple[Colour, str]]) -> Game:
    """Set up the initial stones. As in KataGo, black stones without white ones are a handicap."""
    size = fields.board_x_size
    with _in_field("komi"):
        komi = usual_komi(rules) if fields.komi is None else checked_komi(fields.komi)
    with _in_field("initialPlayer"):
        initial_player = _colour(fields.initial_player) if fields.initial_player else None
    with _in_field("initialStones"):
        stones = {point.upper(): colour for colour, point in _stones(fields.initial_stones, size)}
        black, white = ([p for p in stones if stones[p] == side] for side in ("black", "white"))
        handicap, black = (black, []) if len(black) > 1 and not white else ([], black)
        first = moves[0][0] if moves else initial_player
        return Game(size, komi, LENIENT, handicap=handicap, black=black, white=white, to_play=first)


def _check_moves(start: Game, moves: list[tuple[Colour, str]]) -> None:
    """Raise an error for the first illegal move. KaTrain looks for the words "Illegal move"."""
    game = start.copy()
    for number, (colour, move) in enumerate(moves):
        try:
            game.play(move, colour)
        except KosumiError as error:
            cause = f"Illegal move {number}: {move[:20]} ({error})"
            raise InvalidValueError(cause, "moves") from None


def _priorities(fields: _QueryFields) -> dict[int, float]:
    """Return the priority of each turn to analyse. By default, that is only the last turn."""
    last = len(fields.moves)
    turns = [last] if fields.analyze_turns is None else fields.analyze_turns
    if not turns or not all(0 <= turn <= last for turn in turns):
        raise InvalidValueError(f"analyzeTurns must list turns from 0 to {last}", "analyzeTurns")
    priorities = [fields.priority] * len(turns) if fields.priorities is None else fields.priorities
    if len(priorities) != len(turns):
        raise InvalidValueError("priorities must be as long as analyzeTurns", "priorities")
    return dict(zip(turns, priorities, strict=True))


def _avoided_moves(fields: _QueryFields) -> Iterator[AvoidedMoves]:
    size = fields.board_x_size
    for name, restrict, entries in (
        ("avoidMoves", avoiding, fields.avoid_moves),
        ("allowMoves", allowing, fields.allow_moves),
    ):
        with _in_field(name):
            for entry in entries:
                moves = [_point(move, size) for move in entry.moves]
                yield restrict(size, _colour(entry.player), moves, entry.until_depth)


def _warnings(message: dict[str, Any], unsupported_rules: str) -> dict[str, str]:
    """Return a warning for each field that kosumi ignores, wholly or in part."""
    unknown = message.keys() - _QueryFields.__struct_encode_fields__
    warnings = {name[:40]: f"kosumi ignores the field {name[:40]}" for name in sorted(unknown)}
    followed = (*_Overrides.__struct_encode_fields__, *_HARMLESS_OVERRIDES)
    if ignored := [name for name in message.get("overrideSettings", {}) if name not in followed]:
        warnings["overrideSettings"] = f"kosumi ignores these settings: {', '.join(ignored):.200}"
    if unsupported_rules:
        warnings["rules"] = f"{unsupported_rules}, and leaves it out"
    return warnings
