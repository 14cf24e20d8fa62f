"""The kernels that `graph_search.py` calls for each new position: its board, value and moves.

`group` and `points` are int64 arrays of points. A value is for the player to move.
"""

import numpy as np

from kosumi.board.areas import count_with_pass_alive, mark_pass_alive
from kosumi.board.geometry import (
    BLACK,
    DIAGONALS,
    EMPTY,
    PASS,
    POINTS,
    SIDES,
    WHITE,
    index_of,
    opponent,
    sign,
)
from kosumi.board.stones import Board, is_suicide, liberties_at, play
from kosumi.jit.kernels import Array, copy_struct, inline, kernel, scratch, signed

_PRIOR_TEMPERATURE = 1.3
_UNIFORM_SHARE = 0.15  # Of the priors. A vital point is often one that the network overlooks.
_PASS_PRIOR = 0.01
_FAR_WEIGHT = 0.3  # The prior of a point that is not near the group is multiplied by this.
_FEW_LIBERTIES = 2


@kernel
def replay(board: Board, start: Board, moves: Array) -> tuple[int, int, int]:
    """Set `board` to the position after the moves. Return its hash, its ko and its captures."""
    copy_struct(board, start)
    for move in moves:
        play(board, move, signed(board.to_play))
    board.passes = 0  # Or the network would expect the game to end.
    return board.hash, signed(board.ko), signed(board.lost[BLACK] + board.lost[WHITE])


@kernel
def certain_value(board: Board, group: Array, is_over: bool) -> float:
    """Return the mean owner of the group's points, or NaN while one of them can still change."""
    owners = scratch(POINTS, np.uint8)
    if is_over:
        count_with_pass_alive(board, False, owners)
    else:
        mark_pass_alive(board, False, owners)
    total = 0
    for point in group:
        if owners[point] == EMPTY and not is_over:
            return np.nan
        total += sign(owners[point])
    return sign(board.to_play) * total / len(group)


@kernel
def network_value(board: Board, group: Array, ownership: Array, symmetry: int) -> float:
    """Return the mean of the network's ownership over the group's points."""
    total = 0.0
    for point in group:
        total += ownership[index_of(point, board.width, symmetry)]
    return total / len(group) if np.isfinite(total) else 0.0


@kernel
def list_moves(
    board: Board,
    points: Array,
    is_near: Array,
    defender: int,
    may_retake: bool,
    logits: Array,
    symmetry: int,
    moves: Array,
    priors: Array,
) -> int:
    """Write the legal moves and their priors, with the likeliest first, and return their number.

    A point that is not near the group is left out unless the fight has reached it. Such moves would
    only put off the outcome, for ever in a seki.
    """
    odds, weights = scratch(POINTS, np.float64), scratch(POINTS, np.float64)
    total_odds = total_weight = 1e-300
    for index, point in enumerate(points):
        odds[index], weights[index] = -1.0, 1.0 if is_near[index] else _FAR_WEIGHT
        is_open = board.colour[point] == EMPTY and (point != board.ko or may_retake)
        is_open = is_open and (is_near[index] or _is_in_the_fight(board, point, defender))
        if is_open and not is_suicide(board, point, board.to_play):
            logit = logits[index_of(point, board.width, symmetry)] / _PRIOR_TEMPERATURE
            odds[index] = weights[index] * (np.exp(logit) if abs(logit) < 200 else 0.0)
            total_odds += odds[index]
            total_weight += weights[index]
    moves[0], priors[0], count = PASS, _PASS_PRIOR, 1
    for index, point in enumerate(points):
        if odds[index] >= 0:
            share = (1 - _UNIFORM_SHARE) * odds[index] / total_odds
            share += _UNIFORM_SHARE * weights[index] / total_weight
            _insert(moves, priors, count, point, (1 - _PASS_PRIOR) * share)
            count += 1
    return count


@inline
def _is_in_the_fight(board: Board, point: int, defender: int) -> bool:
    """Return whether the point is by a defender's stone, or the liberty of a weak attacker's."""
    for way in range(len(SIDES)):
        beside = point + SIDES[way]
        if (board.colour[beside] == defender) | (board.colour[point + DIAGONALS[way]] == defender):
            return True
        is_attackers = board.colour[beside] == opponent(defender)
        if is_attackers and liberties_at(board, beside) <= _FEW_LIBERTIES:
            return True
    return False


@inline
def _insert(moves: Array, priors: Array, count: int, move: int, prior: float) -> None:
    """Add a move to the first `count`, which are sorted by falling prior."""
    at = count
    while at > 0 and priors[at - 1] < prior:
        moves[at], priors[at] = moves[at - 1], priors[at - 1]
        at -= 1
    moves[at], priors[at] = move, prior
