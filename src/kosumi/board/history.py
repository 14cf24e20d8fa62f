"""The recent past of a board: its last moves, and the positions before the last two.

A search copies a board for every simulation, so a board carries no earlier boards with it. It only
notes when each point last changed, which is enough to take two moves back.
"""

import numpy as np

from kosumi.board.geometry import EMPTY, PASS, POINTS, opponent
from kosumi.board.stones import RECENT_MOVE_BITS, Board, clear, last_liberty, liberties_at, set_up
from kosumi.jit.kernels import inline, kernel, scratch

RECENT_MOVES = 64 // RECENT_MOVE_BITS


@inline
def recent_move(board: Board, age: int) -> tuple[int, int]:
    """Return the colour and point of the move `age` moves before the last. EMPTY means none."""
    bits = board.recent_moves >> RECENT_MOVE_BITS * age & (1 << RECENT_MOVE_BITS) - 1
    return bits // POINTS, bits % POINTS


@kernel
def earlier_board(board: Board, moves: int, result: Board) -> None:
    """Set `result` to the stones and the ko as they were one or two `moves` ago."""
    colours, emptied_at = scratch(POINTS, np.uint8), scratch(POINTS, np.int16)
    for point in range(POINTS):
        colours[point] = board.colour[point]
        emptied_at[point] = board.played_at[point] if colours[point] == EMPTY else 0
    for age in range(moves):
        mover, move = recent_move(board, age)
        captured = mover if colours[move] == EMPTY else opponent(mover)  # Suicide takes its own.
        for point in range(POINTS):
            if colours[point] == EMPTY and emptied_at[point] == board.move_number - age:
                colours[point] = captured
        if move > PASS:
            colours[move], emptied_at[move] = EMPTY, board.refilled_at if age == 0 else 0

    clear(result, board.width)
    captures = 0
    for point in range(POINTS):
        if result.colour[point] == EMPTY and colours[point] != EMPTY:
            set_up(result, point, colours[point])
        captures += colours[point] == EMPTY and emptied_at[point] == board.move_number - moves
    _, move = recent_move(board, moves)
    if captures == 1 and liberties_at(result, move) == result.stones[result.chain[move]] == 1:
        result.ko = last_liberty(result, move)
