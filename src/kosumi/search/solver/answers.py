"""What the solver finds for a board or for a group, as data and in words."""

import contextlib
import dataclasses
import time
from typing import Literal

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress
from kosumi.board.geometry import NO_POINT, opponent, sign
from kosumi.board.stones import Board
from kosumi.game.game import Game, position_of
from kosumi.game.notation import COLOUR_NAMES, move_name, parse_move
from kosumi.model.model import Model
from kosumi.search.solver.enclosure import Enclosure, enclosures
from kosumi.search.solver.problem import MOST_PLACES, life_and_death, whole_board
from kosumi.search.solver.solver import KO_THREATS, OutOfTime, Solver

Status = Literal["alive", "dead", "ko"]

LARGEST_BOARD = 8
_SMALLEST_WITH_AN_OUTSIDE = 6

_BOARD_RULES = (
    "Area scoring, no komi, positional superko from this position on, {}. Two passes end the "
    "game. Stones inside pass-alive land are then dead, and all others alive."
)
_GROUP_RULES = (
    "Play stays inside the wall, which is safe; only the attacker may block outside a gap. Seki is "
    f"life. Alive and dead hold even if the loser has {KO_THREATS} ko threats and the winner none."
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
    to_play: str
    proved: bool = False
    status: Status | None = None
    move: str | None = None  # "pass" if none is needed. None if none helps.
    line: list[str] = dataclasses.field(default_factory=list)
    positions: int = 0
    rules: str = _GROUP_RULES

    def __str__(self) -> str:
        found = "Not solved"
        if self.status:
            how = {None: "whatever is played", "pass": "with no move needed"}
            found = f"{self.status.title()}, " + how.get(self.move, f"starting at {self.move}")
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
    """The group at that point; or else the largest enclosed one, or else the whole board."""
    board = position_of(game).board
    found = enclosures(board) if group or game.size >= _SMALLEST_WITH_AN_OUTSIDE else []
    if group:
        point = parse_move(group, game.size)
        if game.stone_at(group) is None:
            raise KosumiError(f"there is no stone on {group}")
        found = [e for e in found if e.inside[point] and e.defender == board.colour[point]]
    if not found and (group or game.size > LARGEST_BOARD):
        subject = f"the group at {group} is not" if group else "no group is"
        hint = "" if group else f", and a whole board may be at most {LARGEST_BOARD} wide"
        raise KosumiError(f"{subject} walled in within {MOST_PLACES} points{hint}")
    with Progress("Solving") as progress:
        if found:
            return _solve_group(board, found[0], model, allowance, progress)
        return _solve_board(board, game.rules.suicide, model, allowance, progress)


def _solve_board(
    board: Board, suicide: bool, model: Model, allowance: Allowance, progress: Progress
) -> BoardAnswer:
    size, line = int(board.width), []
    solver = Solver(whole_board(size, suicide), board, model, allowance.table_bytes, progress)
    with contextlib.suppress(OutOfTime, KeyboardInterrupt):
        solver.solve(time.monotonic() + allowance.seconds)
        line = solver.best_line()
    return BoardAnswer(
        size=size,
        to_play=COLOUR_NAMES[board.to_play],
        proved=solver.least == solver.most,
        margin=solver.least if solver.least == solver.most else None,
        least=solver.least,
        most=solver.most,
        line=line,
        positions=solver.positions,
        rules=_BOARD_RULES.format("suicide allowed" if suicide else "no suicide"),
    )


def _solve_group(
    board: Board, enclosure: Enclosure, model: Model, allowance: Allowance, progress: Progress
) -> GroupAnswer:
    problem, mover = life_and_death(board, *enclosure), int(board.to_play)
    solver = Solver(problem, board, model, allowance.table_bytes, progress)
    deadline, other = time.monotonic() + allowance.seconds, opponent(mover)
    answer = GroupAnswer(
        colour=COLOUR_NAMES[enclosure.defender],
        stones=[
            move_name(at, int(board.width)) for at in np.flatnonzero(problem.is_group).tolist()
        ],
        to_play=COLOUR_NAMES[mover],
    )

    def mover_wins(start: Board, threatener: int) -> bool:
        solver.set_out(start, threatener)
        solver.solve(deadline)
        return solver.least == sign(mover)

    with contextlib.suppress(OutOfTime, KeyboardInterrupt):
        wins_outright = mover_wins(board, threatener=other)
        is_ko = not wins_outright and mover_wins(board, threatener=mover)
        lives = wins_outright == (mover == enclosure.defender)
        status: Status = "ko" if is_ko else "alive" if lives else "dead"
        line = solver.best_line()
        move = next(iter(line), "pass") if wins_outright or is_ko else None
        answer = dataclasses.replace(answer, proved=True, status=status, move=move, line=line)
        waited = board.copy()
        waited.to_play, waited.ko = other, NO_POINT
        if wins_outright and mover_wins(waited, threatener=other):
            answer = dataclasses.replace(answer, move="pass", line=[])
    return dataclasses.replace(answer, positions=solver.positions)
