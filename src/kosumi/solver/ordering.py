"""Which moves the solver tries first. The order decides its speed, and never its answer."""

import numpy as np

from kosumi.board.geometry import DIAGONALS, EDGE, EMPTY, PASS, POINTS, SIDES, grid
from kosumi.board.stones import Board, chains_around
from kosumi.board.tactics import capture_size, is_eye, liberties_after
from kosumi.game.game import Position
from kosumi.game.packed_rules import pack_rules
from kosumi.game.rules import RULE_SETS
from kosumi.jit.kernels import Array, inline
from kosumi.nn.model import Model

_ENOUGH_LIBERTIES = 4
_SETTLED = 1.0  # How far sure ownership lowers the logit of a move there.
_PASS_LOGIT = -5.0  # Beside that of the best move.
_NO_HISTORY = np.empty(0, np.int64)


@inline
def quick_rating(board: Board, move: int) -> float:
    """For small searches: take, connect, keep liberties, and fill no eye."""
    mover = board.to_play
    if move == PASS:
        return 0.0
    if is_eye(board, move, mover):
        return -2.0
    captured = capture_size(board, move, mover)
    liberties = liberties_after(board, move, mover, _ENOUGH_LIBERTIES)
    if liberties <= 1 and not captured:
        return -1.0
    rating = 4.0 + liberties + 2 * captured
    for head in chains_around(board, move):
        if board.liberties[head]:
            is_own = board.colour[head] == mover
            rating += (3 if is_own else 2) / board.liberties[head]
    for way in range(len(SIDES)):
        rating -= board.colour[move + SIDES[way]] == EDGE
        rating += 0.25 * (board.colour[move + DIAGONALS[way]] == mover)
    return rating


def network_ratings(model: Model, board: Board, komi: float, points: Array) -> Array:
    """float32[POINTS], by move: of `points`, the likely first and the settled last."""
    position = Position(board, pack_rules(RULE_SETS["chinese"], komi), _NO_HISTORY)
    priors, ownership = model.glance(position)
    ratings = np.zeros(POINTS, np.float32)
    ratings[grid(int(board.width))] = np.log(priors + 1e-9) - _SETTLED * ownership**2
    open_points = points[board.colour[points] == EMPTY]
    ratings[PASS] = ratings[open_points].max(initial=-np.inf) + _PASS_LOGIT
    return ratings
