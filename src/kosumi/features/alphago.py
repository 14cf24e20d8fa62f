"""The input planes of AlphaGo (Silver et al. 2016, Extended Data Table 2).

The policy network reads the first 48 and the value network all 49. Counts are one-hot, with the
last plane of a group standing for that count or more. An illegal move has 0 in every move plane.
"""

import numpy as np

from kosumi.board.geometry import BLACK, EMPTY, POINTS, point_at, turn
from kosumi.board.ladders import CAPTURES, ESCAPES, mark_ladders
from kosumi.board.stones import Board, is_playable, liberties_at
from kosumi.board.tactics import capture_size, is_eye, liberties_after, stones_after
from kosumi.jit.kernels import Array, kernel, scratch

BINS = 8
OWN_STONE, ENEMY_STONE, NO_STONE, ONES = range(4)
TURNS_SINCE = 4  # Its first plane stands for 1.
LIBERTIES = 12  # Its first plane stands for 1.
CAPTURE_SIZE = 20  # Its first plane stands for 0.
SELF_ATARI_SIZE = 28  # Its first plane stands for 1.
LIBERTIES_AFTER = 36  # Its first plane stands for 1.
LADDER_CAPTURE, LADDER_ESCAPE, SENSIBLE, ZEROS, BLACK_TO_PLAY = range(44, 49)
PLANES = 49


@kernel
def write_planes(board: Board, symmetry: int, reading_boards: Array, planes: Array) -> None:
    """Describe the position in `planes`, uint8[size, size, PLANES], which must be all 0."""
    ladders = scratch(POINTS, np.uint8)
    mark_ladders(board, reading_boards, ladders)
    mover = board.to_play
    for row in range(board.width):
        for column in range(board.width):
            point = point_at(row, column)
            here = planes[turn(point, board.width, symmetry)]
            here[ONES] = 1
            here[BLACK_TO_PLAY] = mover == BLACK
            if board.colour[point] != EMPTY:
                here[OWN_STONE if board.colour[point] == mover else ENEMY_STONE] = 1
                here[TURNS_SINCE + min(board.move_number - board.played_at[point], BINS - 1)] = 1
                here[LIBERTIES + min(liberties_at(board, point), BINS) - 1] = 1
                continue
            here[NO_STONE] = 1
            if is_playable(board, point, mover):
                liberties = liberties_after(board, point, mover, BINS)
                here[CAPTURE_SIZE + min(capture_size(board, point, mover), BINS - 1)] = 1
                if liberties == 1:
                    here[SELF_ATARI_SIZE + min(stones_after(board, point, mover), BINS) - 1] = 1
                here[LIBERTIES_AFTER + liberties - 1] = 1
                here[LADDER_CAPTURE] = ladders[point] & CAPTURES != 0
                here[LADDER_ESCAPE] = ladders[point] & ESCAPES != 0
                here[SENSIBLE] = not is_eye(board, point, mover)
