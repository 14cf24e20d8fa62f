"""Solving a whole board or a group: by proof where that succeeds, and else by an estimate."""

import contextlib
import dataclasses
import math
import time

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress, say
from kosumi.board.geometry import EMPTY, NO_POINT, POINTS, grid, opponent, sign
from kosumi.board.stones import Board
from kosumi.game.game import Game, chains_at, position_of
from kosumi.game.notation import COLOUR_NAMES, move_name, point_names
from kosumi.game.problem import Problem, is_local, names_of, problem_in, problem_of_group
from kosumi.jit.kernels import Array
from kosumi.mcts.search import Search, SearchCallback
from kosumi.mcts.settings import SearchSettings
from kosumi.nn.model import Model
from kosumi.solver.answers import BOARD_RULES, ESTIMATE_RULES, BoardAnswer, GroupAnswer
from kosumi.solver.enclosure import Enclosure, enclosures, target_stones
from kosumi.solver.estimate import ProblemSearch, Status
from kosumi.solver.problem import life_and_death, whole_board
from kosumi.solver.solver import OutOfTime, Solver

_LARGEST_BOARD = 8
_FEW_LIBERTIES = 2  # The answer warns of a chain in the wall that has no more than this.
_SMALLEST_WITH_AN_OUTSIDE = 6  # A smaller board is solved whole by default.
_FIRST_SHARE, _FIRST_SHARE_IF_SMALL = 0.05, 0.25  # Of the time, for a first try at a proof.
_MOST_QUICK_POINTS = 14  # A proof with more empty points is seldom quick.
_ESTIMATE_SECONDS = 3.0
_ESTIMATE_SHARE = 0.1  # Of a long time limit, if a proof may still come.
_BOARD_VISITS = 200  # For the estimated move on a whole board.
_PROGRESS_SECONDS = 0.25


@dataclasses.dataclass(frozen=True)
class SolverLimits:
    """The time and the memory that the solver may use. Compiling does not count as time."""

    seconds: float
    table_bytes: int


def solve(
    game: Game,
    model: Model,
    limits: SolverLimits,
    group: str | None = None,
    region: frozenset[str] | None = None,
) -> BoardAnswer | GroupAnswer:
    """Solve the chain at the point `group`, or the problem in `region`.

    With neither, solve the problem that the stones make, an enclosed group, or the whole board.
    """
    board, points = position_of(game).board, grid(game.size)
    walls = enclosures(board) if group or region or game.size >= _SMALLEST_WITH_AN_OUTSIDE else []
    if region:
        walls = [each for each in walls if names_of(each.inside[points]) <= region]
    if group:
        stones = chains_at(game, [group])
        problem = problem_of_group(game, names_of(stones[points]), region)
        walls = [e for e in walls if e.inside[stones].all() and _surrounds(e, problem, game.size)]
        proof = _GroupProof(board, walls[0], stones, model, limits) if walls else None
        return _solve_group(game, problem, proof, model, limits.seconds)

    walls, whole = [each for each in walls if each.is_clear], None
    if region or (game.size > _LARGEST_BOARD and is_local(game)):
        whole = problem_in(game, region)
        # Another enclosure may be only an eye of the group, with a stone or two in it.
        walls = [each for each in walls if _surrounds(each, whole, game.size)]
    if walls:
        stones = target_stones(board, walls[0])
        problem = problem_of_group(game, names_of(stones[points]), region)
        proof = _GroupProof(board, walls[0], stones, model, limits)
        return _solve_group(game, problem, proof, model, limits.seconds)
    if whole:
        return _solve_group(game, whole, None, model, limits.seconds)
    if game.size > _LARGEST_BOARD:
        raise KosumiError("found no problem on this board: name it with --group or --region")
    return solve_board(game, model, limits)


def _surrounds(enclosure: Enclosure, problem: Problem, size: int) -> bool:
    """Return whether an enclosure holds at least half of the problem's group."""
    inside = problem.stones & names_of(enclosure.inside[grid(size)])
    is_defenders = COLOUR_NAMES[enclosure.defender] == problem.defender
    return is_defenders and 2 * len(inside) >= len(problem.stones)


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
    is_settled = solver.least == solver.most and solver.positions == 0  # No move is left to matter.
    move = line[0] if line else "pass"
    if is_estimated := not (line or is_settled):
        move = _likely_move(game, model, (solver.least + solver.most) / 2)
    return BoardAnswer(
        size=game.size,
        to_play=game.to_play,
        proved=solver.least == solver.most,
        margin=solver.least if solver.least == solver.most else None,
        least=solver.least,
        most=solver.most,
        move=move,
        estimated=is_estimated,
        line=line,
        positions=solver.positions,
        rules=BOARD_RULES.format("suicide allowed" if game.rules.suicide else "no suicide"),
    )


def _likely_move(game: Game, model: Model, komi: float) -> str:
    """Return the move that a short search of the whole board prefers."""
    game = game.copy()
    game.komi = komi
    return Search(model, SearchSettings(memory_mb=4, seed=0)).run(game, _BOARD_VISITS).best_move


class _GroupProof:
    """The exact search of an enclosed group. `answer` holds what it has proved so far."""

    def __init__(
        self, board: Board, enclosure: Enclosure, stones: Array, model: Model, limits: SolverLimits
    ) -> None:
        problem = life_and_death(enclosure.defender, stones, enclosure.inside, enclosure.rim)
        self._board, self._defender, self._progress = board, enclosure.defender, Progress("Solving")
        self._solver = Solver(problem, board, model, limits.table_bytes, self._progress)
        self.knows_move = False  # Whether the first move is proved, or that there is none.
        self.is_finished = False  # Whether it is also known if that move is needed.
        is_small = (enclosure.inside & (board.colour == EMPTY)).sum() <= _MOST_QUICK_POINTS
        self.first_share = _FIRST_SHARE_IF_SMALL if is_small else _FIRST_SHARE

        def names(points: Array) -> list[str]:
            return [move_name(at, int(board.width)) for at in np.flatnonzero(points).tolist()]

        is_head = board.chain == np.arange(POINTS)
        is_short = is_head & (board.liberties[board.chain] <= _FEW_LIBERTIES)
        self.answer = GroupAnswer(
            colour=COLOUR_NAMES[enclosure.defender],
            stones=names(stones),
            weak_wall=names(enclosure.wall & is_short),
            to_play=COLOUR_NAMES[board.to_play],
        )

    def run(self, seconds: float) -> None:
        """Search for at most so long. A second call finds the work of the first in the table."""
        try:
            with self._progress, contextlib.suppress(OutOfTime):
                self._prove(time.monotonic() + seconds)
                self.is_finished = True
        finally:
            self.answer = dataclasses.replace(self.answer, positions=self._solver.positions)

    def _prove(self, deadline: float) -> None:
        """Find the status. It is ko if the player to move wins only when it has the ko threats."""
        board, solver = self._board, self._solver
        mover, other = int(board.to_play), opponent(int(board.to_play))

        def mover_wins(start: Board, komaster: int) -> bool:
            solver.set_position(start, komaster)
            solver.solve(deadline)
            return solver.least == sign(mover)

        wins_outright = mover_wins(board, komaster=other)
        is_ko = not wins_outright and mover_wins(board, komaster=mover)
        lives, helps = wins_outright == (mover == self._defender), wins_outright or is_ko
        status: Status = "ko" if is_ko else "alive" if lives else "dead"
        self.answer = dataclasses.replace(self.answer, proved=True, status=status)
        self.knows_move |= not helps
        if line := solver.best_line():
            move, self.knows_move = line[0] if helps else None, True
            self.answer = dataclasses.replace(self.answer, move=move, line=line)
        waited = board.copy()
        waited.to_play, waited.ko = other, NO_POINT
        if wins_outright and mover_wins(waited, komaster=other):
            self.answer = dataclasses.replace(self.answer, move="pass", line=[])
            self.knows_move = True


def _solve_group(
    game: Game, problem: Problem, proof: _GroupProof | None, model: Model, seconds: float
) -> GroupAnswer:
    """Try briefly for a proof, then estimate, and then give the proof the rest of the time.

    So a long search has an estimate to show while it runs, and when Ctrl-C ends it.
    """
    search = ProblemSearch(model, game, problem)
    search.run(visits=1)  # This loads the kernels.
    deadline = time.monotonic() + seconds
    for_estimate = _ESTIMATE_SECONDS if math.isinf(seconds) else seconds
    with contextlib.suppress(KeyboardInterrupt):
        if proof:
            proof.run(min(seconds, _ESTIMATE_SECONDS) * proof.first_share)
            for_estimate = max(_ESTIMATE_SECONDS, _ESTIMATE_SHARE * for_estimate)
        if not (proof and proof.knows_move):
            with Progress("Estimating") as progress:
                show = SearchCallback(
                    _PROGRESS_SECONDS, lambda result: progress.update(f"{result.visits:,} visits")
                )
                search.run(seconds=min(for_estimate, deadline - time.monotonic()), callback=show)
        if proof and not proof.is_finished and time.monotonic() < deadline:
            if not proof.knows_move:
                say(f"Estimate: {search.describe()} Now trying for a proof. Ctrl-C stops.")
            proof.run(deadline - time.monotonic())
    if proof and proof.knows_move:
        return proof.answer

    status, move, line = search.estimate()
    if proof and proof.answer.proved:
        return dataclasses.replace(proof.answer, estimated=True, move=move, line=line)
    return GroupAnswer(
        colour=problem.defender,
        stones=[point for point in point_names(game.size) if point in problem.stones],
        weak_wall=proof.answer.weak_wall if proof else [],
        to_play=game.to_play,
        estimated=True,
        status=status,
        move=move,
        line=line,
        positions=search.run(visits=1).visits + (proof.answer.positions if proof else 0),
        rules=ESTIMATE_RULES,
    )
