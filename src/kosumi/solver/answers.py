"""Solving a whole board or a group, and the answers as data and as text."""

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
from kosumi.solver.enclosure import Enclosure, enclosures, target_stones
from kosumi.solver.problem import MOST_POINTS, life_and_death, whole_board
from kosumi.solver.solver import KO_THREATS, OutOfTime, Solver

Status = Literal["alive", "dead", "ko"]

_UNKNOWN = "unknown"
_LARGEST_BOARD = 8
_FEW_LIBERTIES = 2  # The answer warns of a chain in the wall that has no more than this.
_SMALLEST_WITH_AN_OUTSIDE = 6  # A smaller board is solved whole by default.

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
    """The value of a whole board. Its fields are those of `kosumi solve --json`."""

    size: int
    to_play: str
    proved: bool
    margin: int | None  # Black's margin, or None if it is not proved.
    least: int  # These two are proved bounds on that margin.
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
    """The status of a group. Its fields are those of `kosumi solve --json`."""

    colour: str
    stones: list[str]
    weak_wall: list[str]  # One stone from each of the wall's chains that is short of liberties.
    to_play: str
    proved: bool = False
    status: Status | None = None
    move: str | None = None  # It is "pass" if no move is needed, and None if no move helps.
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
class SolverLimits:
    """The time and the memory that the solver may use. Compiling does not count as time."""

    seconds: float
    table_bytes: int


def solve(
    game: Game, model: Model, limits: SolverLimits, group: str | None = None
) -> BoardAnswer | GroupAnswer:
    """Solve the chain at the point `group`; failing that an enclosed group, or the whole board."""
    board = position_of(game).board
    if group:
        stones = chains_at(game, [group])
        colour = board.colour[stones][0]
        found = [e for e in enclosures(board) if e.inside[stones].all() and e.defender == colour]
        if not found:
            raise KosumiError(f"the group at {group} is not walled in within {MOST_POINTS} points")
        return _solve_group(board, found[0], stones, model, limits)
    found = enclosures(board) if game.size >= _SMALLEST_WITH_AN_OUTSIDE else []
    if clear := next((each for each in found if each.is_clear), None):
        return _solve_group(board, clear, target_stones(board, clear), model, limits)
    if game.size > _LARGEST_BOARD:
        raise KosumiError("no group is plainly walled in: close the wall, or name it with --group")
    return solve_board(game, model, limits)


def solve_board(game: Game, model: Model, limits: SolverLimits) -> BoardAnswer:
    """Find Black's margin under best play, or bounds on it if the time runs out."""
    if game.size > _LARGEST_BOARD:
        raise KosumiError(f"a whole board may be at most {_LARGEST_BOARD} wide")
    problem, board, line = whole_board(game.size, game.rules.suicide), position_of(game).board, []
    progress = Progress("Solving")
    solver = Solver(problem, board, model, limits.table_bytes, progress)
    with progress, contextlib.suppress(OutOfTime, KeyboardInterrupt):
        solver.solve(time.monotonic() + limits.seconds)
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
    board: Board, enclosure: Enclosure, stones: Array, model: Model, limits: SolverLimits
) -> GroupAnswer:
    """Find the status. It is ko if the player to move wins only when it has the ko threats."""
    problem = life_and_death(enclosure.defender, stones, enclosure.inside, enclosure.rim)
    progress, mover, other = Progress("Solving"), int(board.to_play), opponent(int(board.to_play))
    solver = Solver(problem, board, model, limits.table_bytes, progress)
    deadline = time.monotonic() + limits.seconds

    def names(points: Array) -> list[str]:
        return [move_name(at, int(board.width)) for at in np.flatnonzero(points).tolist()]

    is_short = (board.liberties[board.chain] <= _FEW_LIBERTIES) & (board.chain == np.arange(POINTS))
    answer = GroupAnswer(
        colour=COLOUR_NAMES[enclosure.defender],
        stones=names(stones),
        weak_wall=names(enclosure.wall & is_short),
        to_play=COLOUR_NAMES[mover],
    )

    def mover_wins(start: Board, komaster: int) -> bool:
        solver.set_position(start, komaster)
        solver.solve(deadline)
        return solver.least == sign(mover)

    with progress, contextlib.suppress(OutOfTime, KeyboardInterrupt):
        wins_outright = mover_wins(board, komaster=other)
        is_ko = not wins_outright and mover_wins(board, komaster=mover)
        lives = wins_outright == (mover == enclosure.defender)
        status: Status = "ko" if is_ko else "alive" if lives else "dead"
        move = _UNKNOWN if wins_outright or is_ko else None
        answer = dataclasses.replace(answer, proved=True, status=status, move=move)
        if line := solver.best_line():
            answer = dataclasses.replace(answer, move=move and line[0], line=line)
        waited = board.copy()
        waited.to_play, waited.ko = other, NO_POINT
        if wins_outright and mover_wins(waited, komaster=other):
            answer = dataclasses.replace(answer, move="pass", line=[])
    return dataclasses.replace(answer, positions=solver.positions)
