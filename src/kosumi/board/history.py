"""The recent past of a board: its last moves, and the positions before them.

A search copies a board for every simulation, so a board carries no earlier boards with it. It only
notes its last few moves, and when each point last changed. That is enough to take those moves back.
"""

import numpy as np

from kosumi.board.geometry import EMPTY, PASS, POINTS, opponent
from kosumi.board.stones import RECENT_MOVES, Board, clear, last_liberty, liberties_at, set_up
from kosumi.jit.kernels import Array, inline, kernel, scratch, signed


@inline
def recent_move(board: Board, age: int) -> tuple[int, int]:
    """Return the colour and point of the move `age` moves before the last. EMPTY means none."""
    bits = signed(board.recent_moves[(board.move_number - age) % RECENT_MOVES])
    return bits // POINTS, bits % POINTS


@inline
def copy_stones(board: Board, colours: Array, emptied_at: Array) -> None:
    """Fill in the two arrays, each by point, from which `take_back` works."""
    for point in range(POINTS):
        colours[point] = board.colour[point]
        emptied_at[point] = board.played_at[point] if colours[point] == EMPTY else 0


@kernel
def take_back(board: Board, age: int, colours: Array, emptied_at: Array) -> None:
    """Undo the move of that age in the arrays, in which all later moves must have been undone."""
    mover, move = recent_move(board, age)
    number = board.move_number - age
    captured = mover if colours[move] == EMPTY else opponent(mover)  # Suicide takes its own.
    if move > PASS:
        for point in range(POINTS):
            if colours[point] == EMPTY and emptied_at[point] == number:
                colours[point] = captured
        colours[move], emptied_at[move] = EMPTY, board.refilled_at[number % RECENT_MOVES]


@kernel
def earlier_board(board: Board, moves: int, result: Board) -> None:
    """Set `result` to the stones and the ko as they were a few `moves` ago."""
    colours, emptied_at = scratch(POINTS, np.uint8), scratch(POINTS, np.int16)
    copy_stones(board, colours, emptied_at)
    for age in range(moves):
        take_back(board, age, colours, emptied_at)

    clear(result, board.width)
    captures = 0
    for point in range(POINTS):
        if result.colour[point] == EMPTY and colours[point] != EMPTY:
            set_up(result, point, colours[point])
        captures += colours[point] == EMPTY and emptied_at[point] == board.move_number - moves
    _, move = recent_move(board, moves)
    if captures == 1 and liberties_at(result, move) == result.stones[result.chain[move]] == 1:
        result.ko = last_liberty(result, move)
