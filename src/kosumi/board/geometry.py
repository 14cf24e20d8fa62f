"""Points, colours and the eight symmetries of the board.

A point is an index into one padded grid. Boards of every size sit in its top left, so the step to a
neighbour is a constant. Two columns of padding lie between the rows, because a pattern may look two
steps off the board.
"""

import functools

import numpy as np

from kosumi.jit.kernels import inline

MIN_SIZE, MAX_SIZE = 2, 19
MAX_AREA = MAX_SIZE * MAX_SIZE
MAX_MOVES = MAX_AREA + 1  # Every point, and a pass.
STRIDE = MAX_SIZE + 2
ORIGIN = 2 * STRIDE + 2  # The top left point.
POINTS = 512  # The length of an array that is indexed by point.

NO_POINT, PASS = 0, 1  # Both lie in the padding.

EMPTY, BLACK, WHITE, EDGE = 0, 1, 2, 3
SIGNS = np.array([0, 1, -1, 0])  # `sign`, for an array of colours.

SIDES = (-STRIDE, 1, STRIDE, -1)  # Clockwise from north.
DIAGONALS = (1 - STRIDE, 1 + STRIDE, STRIDE - 1, -1 - STRIDE)  # Clockwise from north-east.

SYMMETRIES = 8
_MIRROR_COLUMNS, _MIRROR_ROWS, _TRANSPOSE = 1, 2, 4

ROW = ((np.arange(POINTS) - ORIGIN) // STRIDE).astype(np.int8)  # From the top.
COLUMN = ((np.arange(POINTS) - ORIGIN) % STRIDE).astype(np.int8)


@inline
def opponent(colour: int) -> int:
    return BLACK + WHITE - colour


@inline
def sign(colour: int) -> int:
    """Return +1 for Black, -1 for White, and else 0. It turns Black's score into this colour's."""
    return int(colour == BLACK) - int(colour == WHITE)


@inline
def point_at(row: int, column: int) -> int:
    return ORIGIN + row * STRIDE + column


@inline
def turn(point: int, size: int, symmetry: int) -> tuple[int, int]:
    """Return the row and column that `point` has after the board is rotated or reflected."""
    row, column = int(ROW[point]), int(COLUMN[point])
    if symmetry & _MIRROR_COLUMNS:
        column = size - 1 - column
    if symmetry & _MIRROR_ROWS:
        row = size - 1 - row
    if symmetry & _TRANSPOSE:
        row, column = column, row
    return row, column


@inline
def index_of(move: int, size: int, symmetry: int) -> int:
    """Return a move's index in a policy, under `symmetry`: row by row, with the pass last."""
    if move == PASS:
        return size * size
    row, column = turn(move, size, symmetry)
    return row * size + column


def grid(size: int) -> np.ndarray:
    """Return the points of a board as int64[size, size], with the top row first."""
    return ORIGIN + STRIDE * np.arange(size)[:, None] + np.arange(size)


@functools.cache
def turned_indices(size: int) -> np.ndarray:
    """Return each point's `index_of` under each symmetry, as int64[SYMMETRIES, size * size]."""
    points = grid(size).ravel().tolist()
    return np.array([[index_of(point, size, s) for point in points] for s in range(SYMMETRIES)])
