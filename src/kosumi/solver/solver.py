"""The solver from outside: it asks ever harder questions, until the two players' bounds meet."""

import dataclasses
import math
import time

from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress
from kosumi.board.geometry import BLACK, EMPTY, WHITE, opponent, sign
from kosumi.board.stones import Board
from kosumi.game.notation import move_name
from kosumi.jit.kernels import Struct
from kosumi.nn.model import Model
from kosumi.solver.ordering import network_ratings
from kosumi.solver.problem import Problem, sure_bounds
from kosumi.solver.proof import (
    ANSWERED,
    MOST_PLIES,
    WANTS_ADVICE,
    begin,
    new_reader,
    read_on,
    step,
    take_advice,
)

KO_THREATS = 3
_KO_WAITS = 2 * KO_THREATS  # A simple ko needs one more than the threats.
_POSITIONS_BETWEEN_CHECKS = 20_000
_WORK_FOR_ADVICE = 30  # Positions, for each point of the board.
_DEEPER = 2  # Plies, after a search that ran out of depth.
_LONGEST_LINE = 60
_SECONDS_FOR_THE_LINE = 5.0  # Past the limit. The table has nearly all of it.


@dataclasses.dataclass
class _Claim:
    """One player's side of the argument."""

    margin: int  # Its own, and proved.
    depth: int = _DEEPER
    work: int = 0


class OutOfTime(Exception):
    pass


class Solver:
    """`least` and `most` are always proved bounds on Black's outcome."""

    def __init__(
        self, problem: Problem, board: Board, model: Model, table_bytes: int, progress: Progress
    ) -> None:
        model.check_size(int(board.width))
        try:
            self._reader, self._model = new_reader(problem, table_bytes), model
        except MemoryError:
            raise KosumiError(f"there is no room for a table of {table_bytes >> 20:,} MB") from None
        self._progress, self._deadline = progress, math.inf
        self._reader.question.work_for_advice = _WORK_FOR_ADVICE * board.width**2
        self.set_out(board)

    def set_out(self, board: Board, threatener: int = EMPTY) -> None:
        """Begin at this position, with no history but its ko. The table is kept."""
        root, self._reader.question.threatener = self._reader.frames[0], threatener
        root.board, root.threats = board, KO_THREATS * (threatener != EMPTY)
        root.board.passes, root.waits = 0, _KO_WAITS * (threatener != EMPTY)
        least, most = sure_bounds(self._reader.problem, root.board)
        self._claims = {BLACK: _Claim(least), WHITE: _Claim(-most)}

    @property
    def least(self) -> int:
        return self._claims[BLACK].margin

    @property
    def most(self) -> int:
        return -self._claims[WHITE].margin

    @property
    def positions(self) -> int:
        return int(self._reader.question.positions)

    def solve(self, deadline: float) -> None:
        """Each player in turn tries for one point more. Raises OutOfTime."""
        self._deadline = deadline
        while self.least < self.most:
            prover = min(self._claims, key=lambda colour: self._claims[colour].work)
            claim, before = self._claims[prover], self.positions
            root = self._ask(0, prover, claim.margin + 1, claim.depth)
            claim.work += self.positions - before
            if root.margin > claim.margin:
                claim.margin = int(root.margin)
            elif root.is_final:
                self._claims[opponent(prover)].margin = -claim.margin
            else:
                claim.depth += _DEEPER

    def best_line(self) -> list[str]:
        """Once solved: moves that each keep the outcome, until it is sure or a ko threat is due."""
        self._deadline, line = max(self._deadline, time.monotonic() + _SECONDS_FOR_THE_LINE), []
        for ply in range(_LONGEST_LINE):
            frame = self._reader.frames[ply]
            least, most = sure_bounds(self._reader.problem, frame.board)
            if least == most:
                break
            mover = int(frame.board.to_play)
            target, depth = sign(mover) * self.least, self._claims[mover].depth
            try:
                while self._ask(ply, mover, target, depth).margin < target:
                    depth += _DEEPER
            except OutOfTime:
                break
            if ply and frame.best_move == frame.board.ko:
                break
            step(self._reader, ply, frame.best_move)
            line.append(move_name(int(frame.best_move), int(frame.board.width)))
        return line

    def _ask(self, ply: int, prover: int, target: int, depth: int) -> Struct:
        """Returns the frame with the answer."""
        reader, question = self._reader, self._reader.question
        if depth > MOST_PLIES:
            raise OutOfTime
        question.root, question.prover, question.target = ply, prover, target
        begin(reader, depth)
        komi = 0 if reader.problem.defender else sign(prover) * (target - 0.5)
        state, points = WANTS_ADVICE, reader.problem.points[0, : reader.problem.places]
        while state != ANSWERED:
            if time.monotonic() >= self._deadline:
                raise OutOfTime
            if state == WANTS_ADVICE:
                frame = reader.frames[question.ply]
                take_advice(frame, network_ratings(self._model, frame.board, komi, points))
            self._progress.update(self._standing(depth))
            state = read_on(reader, _POSITIONS_BETWEEN_CHECKS)
        return reader.frames[ply]

    def _standing(self, depth: int) -> str:
        bounds = "" if self._reader.problem.defender else f"{self.least:+} to {self.most:+}, "
        return f"{bounds}depth {depth}, {self.positions:,} positions"
