"""What is to be solved: where the players may play, and when a position has a sure outcome.

An outcome is Black's margin in area. For a group it is +1 if Black has its way, and else -1.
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

MOST_PLACES = 64  # A set of them is one number.
_FEWEST_TO_LIVE = 2  # Stones, on 2x2.

# A place is the number of a point that can change.
_PROBLEM = np.dtype(
    [
        ("places", np.int64),
        ("symmetries", np.int64),
        ("points", np.uint16, (SYMMETRIES, MOST_PLACES)),  # What each place shows, once turned.
        ("bits", np.int64, (POINTS, SYMMETRIES)),  # The inverse: a point's place, as a set.
        ("is_open", np.uint8, (3, POINTS)),  # By colour: may it play there?
        ("suicide", np.bool_),
        ("defender", np.int64),  # EMPTY for a whole board.
        ("is_group", np.uint8, (POINTS,)),  # The stones in question, at the start.
    ],
    align=True,
)


def whole_board(size: int, suicide: bool) -> Problem:
    points = grid(size).ravel()
    problem = _new_problem(points[np.argsort(turned_indices(size))])
    problem.suicide = suicide
    return problem


def life_and_death(defender: int, group: Array, inside: Array, rim: Array) -> Problem:
    """group, inside, rim: bool[POINTS]. Only the attacker may play on the rim."""
    problem = _new_problem(np.flatnonzero(inside | rim)[None])
    problem.defender, problem.is_group = defender, group
    problem.is_open[defender] = inside
    return problem


def _new_problem(points: Array) -> Problem:
    problem = struct(_PROBLEM)
    problem.symmetries, problem.places = points.shape
    for symmetry, turned in enumerate(points):
        problem.points[symmetry, : len(turned)] = turned
        problem.bits[turned, symmetry] = np.int64(1) << np.arange(len(turned))
    problem.is_open[:, points[0]] = True
    return problem


@kernel
def sure_bounds(problem: Problem, board: Board) -> tuple[int, int]:
    """Black's least and most outcome, whatever the history."""
    owners = scratch(POINTS, np.uint8)
    if problem.defender != EMPTY:
        return _fate_of_group(problem, board, owners)
    if board.passes >= 2:
        margin = count_with_pass_alive(board, problem.suicide, owners)
        return margin, margin
    least, most = -problem.places, problem.places
    if max(stones_of(board, BLACK), stones_of(board, WHITE)) >= _FEWEST_TO_LIVE:
        mark_pass_alive(board, problem.suicide, owners)
        for point in problem.points[0, : problem.places]:
            least += 2 * (owners[point] == BLACK)
            most -= 2 * (owners[point] == WHITE)
    return least, most


@inline
def _fate_of_group(problem: Problem, board: Board, owners: Array) -> tuple[int, int]:
    """It is dead once none of its points has a stone of its colour. Seki and escape are life."""
    defender, points = problem.defender, problem.points[0, : problem.places]
    stands, lives = False, board.passes >= 2
    for point in points:
        stands |= problem.is_group[point] > 0 and board.colour[point] == defender
    if not stands:
        return sign(opponent(defender)), sign(opponent(defender))
    if board.to_play == defender:
        for point in points:
            is_gap = not problem.is_open[defender, point] and board.colour[point] == EMPTY
            lives |= is_gap and _touches_group(problem, board, point)
    else:  # Benson's test is slow on a large board. Every other move is often enough.
        mark_pass_alive(board, False, owners)
        for point in points:
            is_own = problem.is_group[point] > 0 and board.colour[point] == defender
            lives |= is_own and owners[point] == defender
    return (sign(defender), sign(defender)) if lives else (-1, 1)


@inline
def _touches_group(problem: Problem, board: Board, point: int) -> bool:
    for stone in problem.points[0, : problem.places]:
        is_own = problem.is_group[stone] > 0 and board.colour[stone] == problem.defender
        if is_own and touches(board, point, board.chain[stone]):
            return True
    return False


@inline
def stones_of(board: Board, colour: int) -> int:
    return board.placed[colour] - board.lost[colour]
