"""A problem for the solver: where the players may play, and when a position is decided.

The outcome of a whole board is Black's margin by area. The outcome of a life-and-death problem is
+1 if Black succeeds, and -1 if White does. Benson's algorithm (Benson 1976) finds the stones that
can never be captured, and the bounds that follow from it end most lines early.
"""

from typing import TypeAlias

import numpy as np

from kosumi.board.areas import count_with_pass_alive, mark_pass_alive
from kosumi.board.geometry import (
    BLACK,
    EMPTY,
    POINTS,
    SYMMETRIES,
    WHITE,
    grid,
    opponent,
    sign,
    turned_indices,
)
from kosumi.board.stones import Board, touches
from kosumi.jit.kernels import Array, Struct, inline, kernel, scratch, struct

Problem: TypeAlias = Struct

MOST_POINTS = 64  # So that a set of the points fits in one 64-bit number.
_FEWEST_TO_LIVE = 2  # No fewer stones can be pass-alive. Two are enough on 2x2.

# The points that can change are numbered from 0. A point's index is its bit in a set of points.
_PROBLEM = np.dtype(
    [
        ("point_count", np.int64),
        ("symmetries", np.int64),
        ("points", np.uint16, (SYMMETRIES, MOST_POINTS)),  # The point at each index.
        ("bits", np.int64, (POINTS, SYMMETRIES)),  # The inverse: each point's bit.
        ("is_open", np.uint8, (3, POINTS)),  # Whether each colour may play on each point.
        ("suicide", np.bool_),
        ("defender", np.int64),  # The group's colour, or EMPTY for a whole board.
        ("is_group", np.uint8, (POINTS,)),  # Where the group's stones stand at the start.
    ],
    align=True,
)


def whole_board(size: int, suicide: bool) -> Problem:
    """Return the problem of finding Black's margin on a whole board."""
    points = grid(size).ravel()
    problem = _new_problem(points[np.argsort(turned_indices(size))])
    problem.suicide = suicide
    return problem


def life_and_death(defender: int, group: Array, inside: Array, rim: Array) -> Problem:
    """Return the problem of whether a group lives.

    The arrays are bool[POINTS]. Both players may play `inside`, and the attacker also on the `rim`.
    """
    problem = _new_problem(np.flatnonzero(inside | rim)[None])
    problem.defender, problem.is_group = defender, group
    problem.is_open[defender] = inside
    return problem


def _new_problem(points: Array) -> Problem:
    problem = struct(_PROBLEM)
    problem.symmetries, problem.point_count = points.shape
    for symmetry, transformed in enumerate(points):
        problem.points[symmetry, : len(transformed)] = transformed
        problem.bits[transformed, symmetry] = np.int64(1) << np.arange(len(transformed))
    problem.is_open[:, points[0]] = True
    return problem


@kernel
def static_bounds(problem: Problem, board: Board) -> tuple[int, int]:
    """Return a lower and an upper bound on Black's outcome that need no search."""
    owners = scratch(POINTS, np.uint8)
    if problem.defender != EMPTY:
        return _group_bounds(problem, board, owners)
    if board.passes >= 2:
        margin = count_with_pass_alive(board, problem.suicide, owners)
        return margin, margin
    least, most = -problem.point_count, problem.point_count
    if max(stones_of(board, BLACK), stones_of(board, WHITE)) >= _FEWEST_TO_LIVE:
        mark_pass_alive(board, problem.suicide, owners)
        for point in problem.points[0, : problem.point_count]:
            least += 2 * (owners[point] == BLACK)
            most -= 2 * (owners[point] == WHITE)
    return least, most


@inline
def _group_bounds(problem: Problem, board: Board, owners: Array) -> tuple[int, int]:
    """Return the bounds for a group.

    It is dead once none of its original points has a stone of its colour. It is alive if it is
    pass-alive, if it can escape, or if it still stands after two passes, as in seki.
    """
    defender, points = problem.defender, problem.points[0, : problem.point_count]
    stands, lives = False, board.passes >= 2
    for point in points:
        stands |= problem.is_group[point] > 0 and board.colour[point] == defender
    if not stands:
        return sign(opponent(defender)), sign(opponent(defender))
    if board.to_play == defender:
        for point in points:
            is_gap = not problem.is_open[defender, point] and board.colour[point] == EMPTY
            lives |= is_gap and _touches_group(problem, board, point)
    else:  # Benson's test is slow on a large board. Running it every second ply is enough.
        mark_pass_alive(board, False, owners)
        for point in points:
            is_own = problem.is_group[point] > 0 and board.colour[point] == defender
            lives |= is_own and owners[point] == defender
    return (sign(defender), sign(defender)) if lives else (-1, 1)


@inline
def _touches_group(problem: Problem, board: Board, point: int) -> bool:
    for stone in problem.points[0, : problem.point_count]:
        is_own = problem.is_group[stone] > 0 and board.colour[stone] == problem.defender
        if is_own and touches(board, point, board.chain[stone]):
            return True
    return False


@inline
def stones_of(board: Board, colour: int) -> int:
    """Return how many stones of the colour are on the board."""
    return board.placed[colour] - board.lost[colour]
