"""A board for rollouts, which also keeps each move's chance under the rollout policy.

A move changes only the patterns near it, so only those are looked up again. A chance is a whole
number in proportion to the move's probability.
"""

from typing import TypeAlias

import numpy as np

from kosumi.board.geometry import BLACK, DIAGONALS, EMPTY, MAX_AREA, PASS, POINTS, SIDES
from kosumi.board.stones import BOARD, Board, play
from kosumi.jit.kernels import Array, Struct, copy_struct, inline, kernel
from kosumi.jit.rng import random_fraction
from kosumi.rollout.patterns import shape_code, state_of
from kosumi.rollout.policy import Tables

Playout: TypeAlias = Struct

MOVES_FOR_EACH_POINT = 3  # Limits the length of a rollout.
_GROUP = 16  # Points that share a subtotal, so that a draw need not walk the whole board.

PLAYOUT = np.dtype(
    [
        ("board", BOARD),
        # By mover - BLACK. Invariant: a chance is that of the point's 3x3 shape; 0 on a stone.
        ("chance", np.int64, (2, POINTS)),
        ("subtotal", np.int64, (2, POINTS // _GROUP)),
        ("total", np.int64, (2,)),
        ("state", np.uint8, (POINTS,)),
        ("is_stale", np.uint8, (POINTS,)),
        ("stale", np.uint16, (POINTS,)),
        ("stale_count", np.int64),
        ("moves", np.uint16, (MOVES_FOR_EACH_POINT * MAX_AREA,)),  # Those of the last rollout.
        # The caller sets these two, and they hold for every rollout.
        ("is_uniform", np.bool_),  # Draw all sensible moves alike, and ignore the learned policy.
        ("cautious", np.uint8),  # A colour that sacrifices no chain, or EMPTY.
    ],
    align=True,
)


@kernel
def begin(playout: Playout, board: Board, tables: Tables) -> None:
    """Copy `board` into the playout, and look up the pattern of every empty point."""
    copy_struct(playout.board, board)
    for mover in range(2):
        playout.total[mover] = 0
        for point in range(POINTS):
            playout.chance[mover, point] = 0
        for group in range(POINTS // _GROUP):
            playout.subtotal[mover, group] = 0
    for point in range(POINTS):
        playout.state[point] = state_of(board, point)
        playout.is_stale[point] = 0
    playout.stale_count = 0
    for place in range(board.empty_count):
        _look_up(playout, board.empties[place], tables)


@kernel
def advance(playout: Playout, move: int, colour: int, tables: Tables) -> None:
    """Play a move, and update the chances of the points whose patterns it changed."""
    board = playout.board
    play(board, move, colour)
    if move == PASS:
        return
    for mover in range(2):
        set_chance(playout, mover, move, 0)
    _note_change(playout, move)
    for place in range(board.empty_count - board.just_captured, board.empty_count):
        _mark_stale(playout, board.empties[place])
        _note_change(playout, board.empties[place])
    for index in range(playout.stale_count):
        playout.is_stale[playout.stale[index]] = 0
        _look_up(playout, playout.stale[index], tables)
    playout.stale_count = 0


@kernel
def _note_change(playout: Playout, point: int) -> None:
    """Mark the patterns that change when a stone comes to `point` or leaves it."""
    board = playout.board
    playout.state[point] = state_of(board, point)
    for diagonal in DIAGONALS:
        _mark_stale(playout, point + diagonal)
    for side in SIDES:
        stone = point + side
        _mark_stale(playout, stone)
        state = state_of(board, stone)
        if state == playout.state[stone] or board.colour[stone] == EMPTY:
            continue
        for _ in range(board.stones[board.chain[stone]]):
            if playout.state[stone] != state:
                playout.state[stone] = state
                for its_side in SIDES:
                    _mark_stale(playout, stone + its_side)
            stone = board.next_stone[stone]


@inline
def _mark_stale(playout: Playout, point: int) -> None:
    new = (playout.board.colour[point] == EMPTY) & (playout.is_stale[point] == 0)
    playout.stale[playout.stale_count] = point
    playout.stale_count += new
    playout.is_stale[point] |= new


@inline
def _look_up(playout: Playout, point: int, tables: Tables) -> None:
    code = shape_code(playout.board, point)
    for mover in range(2):
        set_chance(playout, mover, point, tables.shape_chances[tables.shape_numbers[code, mover]])


@inline
def set_chance(playout: Playout, mover: int, point: int, chance: int) -> None:
    change = chance - playout.chance[mover, point]
    playout.chance[mover, point] = chance
    playout.subtotal[mover, point // _GROUP] += change
    playout.total[mover] += change


@inline
def draw(playout: Playout, rng: Array) -> int:
    """Draw a point in proportion to the mover's chances. Return PASS if they are all 0."""
    mover = playout.board.to_play - BLACK
    if playout.total[mover] == 0:
        return PASS
    ticket = min(int(random_fraction(rng) * playout.total[mover]), playout.total[mover] - 1)
    group = 0
    while ticket >= playout.subtotal[mover, group]:
        ticket -= playout.subtotal[mover, group]
        group += 1
    point = group * _GROUP
    while ticket >= playout.chance[mover, point]:
        ticket -= playout.chance[mover, point]
        point += 1
    return point
