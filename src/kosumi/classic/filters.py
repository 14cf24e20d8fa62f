"""ScratchGo's filters: four small perceptrons that each rate one aspect of a move.

The aspects are passing, the opening, joseki and local shape. This module has their inputs, and the
file that they are kept in.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kosumi.base.arrays import ArrayFormat
from kosumi.base.errors import KosumiError
from kosumi.board.geometry import (
    BLACK,
    DIAGONALS,
    EDGE,
    EMPTY,
    MAX_AREA,
    SIDES,
    STRIDE,
    WHITE,
    point_at,
    sign,
    turn,
)
from kosumi.board.stones import Board, liberties_at
from kosumi.classic.perceptron import MOST_HIDDEN, Perceptron, new_perceptron
from kosumi.jit.kernels import Array, inline, kernel

_FORMAT = ArrayFormat("kosumi's filters", "filters_format", 1)
SHIPPED = Path(__file__).parents[1] / "model" / "filters.npz"

OPENING_PLIES = 10
CORNER, CORNER_STONES = 5, 8  # A corner's width, and the stones that end its joseki.
_MOST_LIBERTIES = 4
_REACH = 2  # How far a shape extends from its move.

PASS_INPUTS = 3
RAW_CORNER_INPUTS = 2 * CORNER**2 + 1
RICH_CORNER_INPUTS = 2 * (_MOST_LIBERTIES + 1) * CORNER**2 + 1
SHAPE_INPUTS = 3 * (2 * _REACH + 1) ** 2 + len(SIDES)
MOST_INPUTS = 2 * MAX_AREA + 1


class Filters(NamedTuple):
    """The four filters. One with no hidden units is absent."""

    passing: Perceptron = new_perceptron(0, 0)  # The mover's result, if it passes or plays.
    opening: Perceptron = new_perceptron(0, 0)  # Black's result. It is for one board size.
    joseki: Perceptron = new_perceptron(0, 0)  # Black's share of a corner.
    shape: Perceptron = new_perceptron(0, 0)  # Tells an expert's move from a random one.


def read_filters(path: Path, names: Iterable[str] | None = None) -> Filters:
    """Read the named filters, which the file must have. By default, read all that it has."""
    with _FORMAT.reading(path) as arrays:
        found = {
            name: _checked(*(arrays[f"{name}.{layer}"] for layer in Perceptron._fields))
            for name in (Filters._fields if names is None else names)
        }
    if absent := [name for name in names or () if not found[name].first.size]:
        raise KosumiError(f"{path}: has no {absent[0]} filter")
    return Filters(**found)


def _checked(first: Array, second: Array) -> Perceptron:
    rows, units = first.shape
    fits = 0 < rows <= MOST_INPUTS + 1 and units <= MOST_HIDDEN and second.shape == (units + 1,)
    if not (fits and np.isfinite(first).all() and np.isfinite(second).all()):
        raise ValueError
    return Perceptron(*(np.ascontiguousarray(layer, np.float32) for layer in (first, second)))


def write_filters(filters: Filters, path: Path) -> None:
    layers = {
        f"{name}.{part}": layer
        for name, network in filters._asdict().items()
        for part, layer in network._asdict().items()
    }
    _FORMAT.write(path, layers)


@inline
def input_count(network: Perceptron) -> int:
    return network.first.shape[0] - 1


@inline
def opening_inputs(size: int) -> int:
    return 2 * size * size + 1


# Each of these fills the start of `inputs`, which is float32[MOST_INPUTS].


@inline
def see_passing(lead: float, passes: bool, board: Board, inputs: Array) -> None:
    """Encode the mover's present lead, and whether this move and the last are passes."""
    inputs[0], inputs[1], inputs[2] = np.tanh(lead / 2), passes, board.passes > 0


@kernel
def see_square(board: Board, width: int, symmetry: int, count: int, inputs: Array) -> None:
    """Encode a square at a corner, which may be the whole board, and the player to move.

    With RICH_CORNER_INPUTS a stone also shows its liberties, and an empty point whose stones are
    near.
    """
    kinds = (count - 1) // (2 * width * width)
    for number in range(count):
        inputs[number] = 0
    for row in range(width):
        for column in range(width):
            point = point_at(*turn(point_at(row, column), board.width, symmetry))
            colour, kind = int(board.colour[point]), 0
            if kinds > 1:
                kind = min(liberties_at(board, point), _MOST_LIBERTIES)
                colour = colour or _nearest_colour(board, point)
            if colour != EMPTY:
                inputs[((row * width + column) * 2 + colour - BLACK) * kinds + kind] = 1
    inputs[count - 1] = sign(board.to_play)


@inline
def _nearest_colour(board: Board, point: int) -> int:
    pull = 0
    for way in range(len(SIDES)):
        pull += 2 * sign(board.colour[point + SIDES[way]])
        pull += sign(board.colour[point + DIAGONALS[way]])
        pull += sign(board.colour[point + 2 * SIDES[way]])
    return BLACK if pull > 0 else WHITE if pull < 0 else EMPTY


@kernel
def see_shape(board: Board, move: int, symmetry: int, inputs: Array) -> None:
    """Encode the 5x5 points around a move, and which chains beside it are short of liberties."""
    width = 2 * _REACH + 1
    for number in range(SHAPE_INPUTS):
        inputs[number] = 0
    for row in range(width):
        for column in range(width):
            point = move + (row - _REACH) * STRIDE + column - _REACH
            colour = board.colour[point]
            if colour != EMPTY:
                seen_row, seen_column = turn(point_at(row, column), width, symmetry)
                kind = 2 if colour == EDGE else int(colour != board.to_play)
                inputs[3 * (seen_row * width + seen_column) + kind] = 1
    for side in SIDES:
        if 0 < liberties_at(board, move + side) <= 2:
            is_enemy = board.colour[move + side] != board.to_play
            inputs[3 * width**2 + 2 * is_enemy + liberties_at(board, move + side) - 1] = 1
