"""What the solver finds for a board or for a group, as data and in words."""

import contextlib
import dataclasses
import time
from typing import Literal

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress
from kosumi.board.geometry import NO_POINT, POINTS, opponent, sign
from kosumi.board.stones import Board
from kosumi.game.game import Game, chains_at, position_of
from kosumi.game.notation import COLOUR_NAMES, move_name
from kosumi.jit.kernels import Array
from kosumi.nn.model import Model
from kosumi.solver.enclosure import Enclosure, enclosures, stones_in_question
from kosumi.solver.problem import MOST_PLACES, life_and_death, whole_board
from kosumi.solver.solver import KO_THREATS, OutOfTime, Solver

Status = Literal["alive", "dead", "ko"]

_UNKNOWN = "unknown"
_LARGEST_BOARD = 8
_FEW_LIBERTIES = 2
_SMALLEST_WITH_AN_OUTSIDE = 6

_BOARD_RULES = (
    "Area scoring, no komi, positional superko from this position on, {}. Two passes end the "
    "game. Stones inside pass-alive land are then dead, and all others alive."
)
_GROUP_RULES = (
    "Play stays inside the wall, which is safe; the attacker may block outside a gap. "
    "Seki is life, and so is getting out through a gap. Alive and dead hold even if the loser has "
    f"{KO_THREATS} ko threats and the winner none."
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class BoardAnswer:
    size: int
    to_play: str
    proved: bool
    margin: int | None  # Black's.
    least: int
    most: int
    line: list[str]
    positions: int
    rules: str

    def __str__(self) -> str:
        found = f"Black's margin is {self.margin:+}" if self.margin is not None else ""
        found = found or f"Not solved. Black's margin is from {self.least:+} to {self.most:+}"
        return _report(f"{self.size}x{self.size}", found, self)


@dataclasses.dataclass(frozen=True, kw_only=True)
class GroupAnswer:
    colour: str
    stones: list[str]
    weak_wall: list[str]  # A stone of each chain in it that is short of liberties.
    to_play: str
    proved: bool = False
    status: Status | None = None
    move: str | None = None  # "pass" if none is needed. None if none helps. Or _UNKNOWN.
    line: list[str] = dataclasses.field(default_factory=list)
    positions: int = 0
    rules: str = _GROUP_RULES

    def __str__(self) -> str:
        found = "Not solved"
        if self.status:
            how = {None: "whatever is played", "pass": "with no move needed"}
            how[_UNKNOWN] = "but the first move was not found in time"
            found = f"{self.status.title()}, " + how.get(self.move, f"starting at {self.move}")
        if self.weak_wall:
            found += f". But the wall is short of liberties at {', '.join(self.weak_wall)}"
        return _report(f"The {self.colour} group at {self.stones[0]}", found, self)


def _report(subject: str, found: str, answer: BoardAnswer | GroupAnswer) -> str:
    effort = "Proved" if answer.proved else "Stopped"
    lines = [f"{subject}, {answer.to_play.title()} to play. {found}."]
    lines += [f"A best line: {' '.join(answer.line)}"] * bool(answer.line)
    lines += [f"{effort} after {answer.positions:,} positions.", f"Rules: {answer.rules}"]
    return "\n".join(lines)


@dataclasses.dataclass(frozen=True)
class Allowance:
    seconds: float
    table_bytes: int


def solve(
    game: Game, model: Model, allowance: Allowance, group: str | None = None
) -> BoardAnswer | GroupAnswer:
    """The chain at that point; or else an enclosed group, or else the whole board."""
    board = position_of(game).board
    if group:
        stones = chains_at(game, [group])
        colour = board.colour[stones][0]
        found = [e for e in enclosures(board) if e.inside[stones].all() and e.defender == colour]
        if not found:
            raise KosumiError(f"the group at {group} is not walled in within {MOST_PLACES} points")
        return _solve_group(board, found[0], stones, model, allowance)
    found = enclosures(board) if game.size >= _SMALLEST_WITH_AN_OUTSIDE else []
    if plain := next((each for each in found if each.is_plain), None):
        return _solve_group(board, plain, stones_in_question(board, plain), model, allowance)
    if game.size > _LARGEST_BOARD:
        raise KosumiError("no group is plainly walled in: close the wall, or name it with --group")
    return solve_board(game, model, allowance)


def solve_board(game: Game, model: Model, allowance: Allowance) -> BoardAnswer:
    if game.size > _LARGEST_BOARD:
        raise KosumiError(f"a whole board may be at most {_LARGEST_BOARD} wide")
    problem, board, line = whole_board(game.size, game.rules.suicide), position_of(game).board, []
    progress = Progress("Solving")
    solver = Solver(problem, board, model, allowance.table_bytes, progress)
    with progress, contextlib.suppress(OutOfTime, KeyboardInterrupt):
        solver.solve(time.monotonic() + allowance.seconds)
        line = solver.best_line()
    return BoardAnswer(
        size=game.size,
        to_play=game.to_play,
        proved=solver.least == solver.most,
        margin=solver.least if solver.least == solver.most else None,
        least=solver.least,
        most=solver.most,
        line=line,
        positions=solver.positions,
        rules=_BOARD_RULES.format("suicide allowed" if game.rules.suicide else "no suicide"),
    )


def _solve_group(
    board: Board, enclosure: Enclosure, stones: Array, model: Model, allowance: Allowance
) -> GroupAnswer:
    problem = life_and_death(enclosure.defender, stones, enclosure.inside, enclosure.rim)
    progress, mover, other = Progress("Solving"), int(board.to_play), opponent(int(board.to_play))
    solver = Solver(problem, board, model, allowance.table_bytes, progress)
    deadline = time.monotonic() + allowance.seconds

    def names(points: Array) -> list[str]:
        return [move_name(at, int(board.width)) for at in np.flatnonzero(points).tolist()]

    is_short = (board.liberties[board.chain] <= _FEW_LIBERTIES) & (board.chain == np.arange(POINTS))
    answer = GroupAnswer(
        colour=COLOUR_NAMES[enclosure.defender],
        stones=names(stones),
        weak_wall=names(enclosure.wall & is_short),
        to_play=COLOUR_NAMES[mover],
    )

    def mover_wins(start: Board, threatener: int) -> bool:
        solver.set_out(start, threatener)
        solver.solve(deadline)
        return solver.least == sign(mover)

    with progress, contextlib.suppress(OutOfTime, KeyboardInterrupt):
        wins_outright = mover_wins(board, threatener=other)
        is_ko = not wins_outright and mover_wins(board, threatener=mover)
        lives = wins_outright == (mover == enclosure.defender)
        status: Status = "ko" if is_ko else "alive" if lives else "dead"
        move = _UNKNOWN if wins_outright or is_ko else None
        answer = dataclasses.replace(answer, proved=True, status=status, move=move)
        if line := solver.best_line():
            answer = dataclasses.replace(answer, move=move and line[0], line=line)
        waited = board.copy()
        waited.to_play, waited.ko = other, NO_POINT
        if wins_outright and mover_wins(waited, threatener=other):
            answer = dataclasses.replace(answer, move="pass", line=[])
    return dataclasses.replace(answer, positions=solver.positions)
