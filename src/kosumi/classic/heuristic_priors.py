"""Heuristic priors for UCT: ScratchGo's filters estimate each new move's value before any visit.

The estimate counts as some imaginary visits, as in Gelly and Silver 2011.
"""

import numpy as np

from kosumi.board.areas import count_area
from kosumi.board.geometry import EMPTY, MAX_MOVES, PASS, POINTS, opponent, point_at, sign, turn
from kosumi.board.stones import Board, play
from kosumi.classic.filters import (
    CORNER,
    CORNER_STONES,
    MOST_INPUTS,
    OPENING_PLIES,
    Filters,
    input_count,
    opening_inputs,
    see_passing,
    see_shape,
    see_square,
)
from kosumi.classic.perceptron import Perceptron, output
from kosumi.jit.kernels import Array, copy_struct, inline, kernel, scratch

_VALUE_FOR_A_DEVIATION = 0.1  # What one standard deviation of a filter's ratings adds.
_CORNERS = 4  # The first symmetries, which only mirror.


@kernel
def apply_filters(
    filters: Filters, board: Board, komi: float, moves: Array, values: Array, spare: Board
) -> None:
    """Adjust `values`, float32[moves], by each filter that is present and suits the position."""
    ratings, inputs = scratch(MAX_MOVES, np.float32), scratch(MOST_INPUTS, np.float32)
    for index in range(MOST_INPUTS):
        inputs[index] = 0
    size = board.width
    if input_count(filters.shape):
        for index, move in enumerate(moves):
            if move != PASS:
                see_shape(board, move, 0, inputs)
                ratings[index] = output(filters.shape, inputs)
        _add_deviations(moves, ratings, values)
    if input_count(filters.opening) == opening_inputs(size) and board.move_number < OPENING_PLIES:
        for index, move in enumerate(moves):
            ratings[index] = worth_after(filters.opening, board, move, size, 0, spare, inputs)
        _add_deviations(moves, ratings, values)
    if input_count(filters.joseki) and size >= CORNER:
        _rate_corners(filters.joseki, board, moves, ratings, spare, inputs)
        _add_deviations(moves, ratings, values)
    if input_count(filters.passing) and moves[0] == PASS:
        lead = sign(board.to_play) * (count_area(board.colour, scratch(POINTS, np.uint8)) - komi)
        see_passing(lead, True, board, inputs)
        values[0] = (1 + output(filters.passing, inputs)) / 2


@kernel
def worth_after(
    network: Perceptron,
    board: Board,
    move: int,
    width: int,
    symmetry: int,
    spare: Board,
    inputs: Array,
) -> float:
    """Return a filter's value for the mover after `move`, from a square of the board.

    `spare` is left with the move played.
    """
    copy_struct(spare, board)
    play(spare, move, board.to_play)
    see_square(spare, width, symmetry, input_count(network), inputs)
    return sign(opponent(spare.to_play)) * output(network, inputs)


@kernel
def _rate_corners(
    joseki: Perceptron, board: Board, moves: Array, ratings: Array, spare: Board, inputs: Array
) -> None:
    """Rate each move by its gain over a pass, in every unsettled corner that it lies in."""
    for index in range(len(moves)):
        ratings[index] = 0
    for corner in range(_CORNERS):
        if _stones_in(board, corner) < CORNER_STONES:
            after_pass = worth_after(joseki, board, PASS, CORNER, corner, spare, inputs)
            for index, move in enumerate(moves):
                if move != PASS and max(turn(move, board.width, corner)) < CORNER:
                    value = worth_after(joseki, board, move, CORNER, corner, spare, inputs)
                    ratings[index] += value - after_pass


@inline
def _stones_in(board: Board, corner: int) -> int:
    stones = 0
    for row in range(CORNER):
        for column in range(CORNER):
            point = point_at(*turn(point_at(row, column), board.width, corner))
            stones += board.colour[point] != EMPTY
    return stones


@kernel
def _add_deviations(moves: Array, ratings: Array, values: Array) -> None:
    """Add the ratings to the values in standard deviations, since the filters' scales differ."""
    count = total = squares = 0.0
    for index, move in enumerate(moves):
        if move != PASS:
            count, total, squares = count + 1, total + ratings[index], squares + ratings[index] ** 2
    mean = total / max(count, 1)
    deviation = np.sqrt(max(squares / max(count, 1) - mean**2, 0) + 1e-6)
    for index, move in enumerate(moves):
        if move != PASS:
            values[index] += _VALUE_FOR_A_DEVIATION * (ratings[index] - mean) / deviation
