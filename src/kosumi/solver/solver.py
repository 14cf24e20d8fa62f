"""The solver's outer loop: null-window searches with iterative deepening, until the bounds meet.

Each player has a margin that it is proved to reach. Whichever has had less work so far tries to
prove one point more, with the search of `proof.py`. A success raises its bound, a final failure
solves the problem, and a failure for lack of depth makes its next search deeper.
"""

import dataclasses
import math
import time

from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress
from kosumi.board.geometry import BLACK, EMPTY, PASS, WHITE, opponent, sign
from kosumi.board.stones import Board
from kosumi.game.notation import move_name
from kosumi.jit.kernels import Struct
from kosumi.nn.model import Model
from kosumi.solver.ordering import network_scores
from kosumi.solver.problem import Problem, static_bounds
from kosumi.solver.proof import (
    FINISHED,
    MOST_PLIES,
    NEEDS_ORDERING,
    begin_search,
    continue_search,
    make_move,
    new_search,
    order_moves,
)

KO_THREATS = 3
_KO_WAITS = 2 * KO_THREATS  # Waiting out a simple ko takes one pass more than there are threats.
_POSITIONS_BETWEEN_CHECKS = 20_000
_WORK_FOR_NETWORK = 30  # Positions searched, per point of the board, before the network is used.
_DEPTH_STEP = 2  # The plies that are added after a search has run out of depth.
_LONGEST_LINE = 60
_SECONDS_FOR_THE_LINE = 5.0  # The best line may take this long, even past the time limit.


@dataclasses.dataclass
class _Bound:
    """What one player is proved to reach, and how far its attempts to prove more have come."""

    margin: int  # It is from this player's own view.
    depth: int = _DEPTH_STEP
    work: int = 0


class OutOfTime(Exception):
    """The search reached its deadline, or the greatest depth that it has room for."""


class Solver:
    """Solves one problem. At any time, `least` and `most` are proved bounds on Black's outcome."""

    def __init__(
        self, problem: Problem, board: Board, model: Model, table_bytes: int, progress: Progress
    ) -> None:
        model.check_size(int(board.width))
        try:
            self._search, self._model = new_search(problem, table_bytes), model
        except MemoryError:
            raise KosumiError(f"there is no room for a table of {table_bytes >> 20:,} MB") from None
        self._progress, self._deadline = progress, math.inf
        self._search.query.work_for_network = _WORK_FOR_NETWORK * board.width**2
        self.set_position(board)
        self._load_kernels()

    def _load_kernels(self) -> None:
        """Call each kernel once, so that compiling it takes nothing from the time limit."""
        begin_search(self._search, 0)
        self._order_by_network(0)
        continue_search(self._search, 0)
        make_move(self._search, 0, PASS)
        sign(opponent(BLACK))

    def set_position(self, board: Board, komaster: int = EMPTY) -> None:
        """Start again from this position, with no history but its ko. The table is kept."""
        root, self._search.query.komaster = self._search.frames[0], komaster
        root.board, root.threats = board, KO_THREATS * (komaster != EMPTY)
        root.board.passes, root.waits = 0, _KO_WAITS * (komaster != EMPTY)
        least, most = static_bounds(self._search.problem, root.board)
        self._bounds = {BLACK: _Bound(least), WHITE: _Bound(-most)}

    @property
    def least(self) -> int:
        return self._bounds[BLACK].margin

    @property
    def most(self) -> int:
        return -self._bounds[WHITE].margin

    @property
    def positions(self) -> int:
        return int(self._search.query.positions)

    def solve(self, deadline: float) -> None:
        """Search until the bounds meet. Raise `OutOfTime` at `deadline`, a monotonic time."""
        self._deadline = deadline
        while self.least < self.most:
            prover = min(self._bounds, key=lambda colour: self._bounds[colour].work)
            bound, before = self._bounds[prover], self.positions
            root = self._prove(0, prover, bound.margin + 1, bound.depth)
            bound.work += self.positions - before
            if root.margin > bound.margin:
                bound.margin = int(root.margin)
            elif root.is_final:
                self._bounds[opponent(prover)].margin = -bound.margin
            else:
                bound.depth += _DEPTH_STEP

    def best_line(self) -> list[str]:
        """Return a line of best play for a solved problem.

        It ends where the outcome needs no more search, or where a ko threat would be played.
        """
        self._deadline, line = max(self._deadline, time.monotonic() + _SECONDS_FOR_THE_LINE), []
        for ply in range(_LONGEST_LINE):
            frame = self._search.frames[ply]
            least, most = static_bounds(self._search.problem, frame.board)
            if least == most:
                break
            mover = int(frame.board.to_play)
            target, depth = sign(mover) * self.least, self._bounds[mover].depth
            try:
                while self._prove(ply, mover, target, depth).margin < target:
                    depth += _DEPTH_STEP
            except OutOfTime:
                break
            if ply and frame.best_move == frame.board.ko:
                break
            make_move(self._search, ply, frame.best_move)
            line.append(move_name(int(frame.best_move), int(frame.board.width)))
        return line

    def _prove(self, ply: int, prover: int, target: int, depth: int) -> Struct:
        """Find whether the prover reaches `target` from `ply`, and return that ply's frame."""
        search, query = self._search, self._search.query
        if depth > MOST_PLIES:
            raise OutOfTime
        query.root, query.prover, query.target = ply, prover, target
        begin_search(search, depth)
        komi = 0 if search.problem.defender else sign(prover) * (target - 0.5)
        state = NEEDS_ORDERING
        while state != FINISHED:
            if time.monotonic() >= self._deadline:
                raise OutOfTime
            if state == NEEDS_ORDERING:
                self._order_by_network(komi)
            self._progress.update(self._status(depth))
            state = continue_search(search, _POSITIONS_BETWEEN_CHECKS)
        return search.frames[ply]

    def _order_by_network(self, komi: float) -> None:
        frame, problem = self._search.frames[self._search.query.ply], self._search.problem
        points = problem.points[0, : problem.point_count]
        order_moves(frame, network_scores(self._model, frame.board, komi, points))

    def _status(self, depth: int) -> str:
        bounds = "" if self._search.problem.defender else f"{self.least:+} to {self.most:+}, "
        return f"{bounds}depth {depth}, {self.positions:,} positions"
