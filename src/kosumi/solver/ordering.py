"""Move ordering: which moves the solver tries first. It affects the speed, and never the answer.

Most positions are ordered by quick heuristics. The network orders the few on which an earlier
search spent much work.
"""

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
_SETTLED_PENALTY = 1.0  # How much a move's logit is lowered if the owner of its point is certain.
_PASS_LOGIT = -5.0  # The pass's logit, relative to the best move's.
_NO_HISTORY = np.empty(0, np.int64)


@inline
def heuristic_score(board: Board, move: int) -> float:
    """Return a move's score. It favours captures, connections and liberties, and shuns own eyes."""
    mover = board.to_play
    if move == PASS:
        return 0.0
    if is_eye(board, move, mover):
        return -2.0
    captured = capture_size(board, move, mover)
    liberties = liberties_after(board, move, mover, _ENOUGH_LIBERTIES)
    if liberties <= 1 and not captured:
        return -1.0
    score = 4.0 + liberties + 2 * captured
    for head in chains_around(board, move):
        if board.liberties[head]:
            is_own = board.colour[head] == mover
            score += (3 if is_own else 2) / board.liberties[head]
    for way in range(len(SIDES)):
        score -= board.colour[move + SIDES[way]] == EDGE
        score += 0.25 * (board.colour[move + DIAGONALS[way]] == mover)
    return score


def network_scores(model: Model, board: Board, komi: float, points: Array) -> Array:
    """Return float32[POINTS]: each move's score, high if likely and low if its point is settled.

    The pass is scored against the best of the empty `points`.
    """
    position = Position(board, pack_rules(RULE_SETS["chinese"], komi), _NO_HISTORY)
    priors, ownership = model.policy_and_ownership(position)
    scores = np.zeros(POINTS, np.float32)
    scores[grid(int(board.width))] = np.log(priors + 1e-9) - _SETTLED_PENALTY * ownership**2
    open_points = points[board.colour[points] == EMPTY]
    scores[PASS] = scores[open_points].max(initial=-np.inf) + _PASS_LOGIT
    return scores
