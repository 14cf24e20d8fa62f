"""The 17 input planes of AlphaGo Zero (Silver et al. 2017, Methods, "Neural network architecture").

    s = [X(t), Y(t), X(t-1), Y(t-1), ..., X(t-7), Y(t-7), C]

X(t) marks the stones of the player to move as they stand now, and Y(t) the opponent's. The next
planes show the same one move earlier, and so on. Those from before the game's start are 0. C is 1
everywhere if Black is to play. Nothing else of Go is in them: no liberties, no ko and no komi.
"""

import numpy as np

from kosumi.board.geometry import BLACK, POINTS, opponent, point_at, turn
from kosumi.board.history import copy_stones, take_back
from kosumi.board.stones import Board
from kosumi.jit.kernels import Array, kernel, scratch

POSITIONS = 8
BLACK_TO_PLAY = 2 * POSITIONS
PLANES = 17


@kernel
def write_planes(board: Board, symmetry: int, planes: Array) -> None:
    """Describe the position in `planes`, uint8[size, size, PLANES], which must be all 0."""
    colours, emptied_at = scratch(POINTS, np.uint8), scratch(POINTS, np.int16)
    copy_stones(board, colours, emptied_at)
    for age in range(min(POSITIONS, board.move_number + 1)):
        if age:
            take_back(board, age - 1, colours, emptied_at)
        for row in range(board.width):
            for column in range(board.width):
                point = point_at(row, column)
                here = planes[turn(point, board.width, symmetry)]
                here[2 * age] = colours[point] == board.to_play
                here[2 * age + 1] = colours[point] == opponent(board.to_play)
                here[BLACK_TO_PLAY] = board.to_play == BLACK
