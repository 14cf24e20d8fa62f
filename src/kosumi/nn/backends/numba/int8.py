"""Convolution in 8-bit integers, for processors with VNNI, which multiply four bytes in one step.

Activations come and go in float, and must not be negative. Each board is quantised with its own
scale, so nothing is clipped and no row of a batch depends on another.
"""

from typing import NamedTuple

import numpy as np

from kosumi.jit.kernels import Array, inline, kernel
from kosumi.jit.vectors import (
    LANES,
    QUAD,
    Vector,
    add,
    add_byte_products,
    aligned_zeros,
    load,
    scaled,
    store,
    where_positive,
    zeros,
)
from kosumi.nn.backends.numba.winograd import BLOCK, Epilogue

WEIGHT_LEVELS = 64  # On each side of 0. With more, ONNX Runtime's products saturate without VNNI.
_BOARD_LEVELS = 255
_TINY = 1e-12


class Int8Layers(NamedTuple):
    """Convolutions of one shape, with one thread's workspace. A quad is four bytes in an int32."""

    filters: Array  # int32[layers, 9 * inputs / QUAD, outputs]: quads of signed weights.
    units: Array  # [layers, outputs]: what a weight of 1 stands for.
    framed: Array  # uint8[size + 2, (size + 2) * inputs]. Invariant: the frame is 0.
    corners: Array  # The quad of `framed` at which each point's 3x3 patch begins, in whole blocks.
    factors: Array  # [outputs]: what a sum of 1 stands for, on the board in hand.

    @staticmethod
    def arranged(weights: Array) -> tuple[Array, ...]:
        """Quantise and pack filters of the shape [layers, 9, inputs, outputs]."""
        levels, units = quantised_filters(weights)
        quads = levels.reshape(len(levels), -1, QUAD, levels.shape[3]).swapaxes(2, 3).copy()
        filters = aligned_zeros(*quads.shape[:3]).view(np.int32)
        filters[:] = quads.view(np.int32)[..., 0]
        return filters, units

    @staticmethod
    def with_workspace(size: int, filters: Array, units: Array) -> "Int8Layers":
        quads, outputs = filters.shape[1] // 9, filters.shape[2]
        rows, columns = np.divmod(np.arange(size * size), size)
        return Int8Layers(
            filters,
            units,
            aligned_zeros(size + 2, (size + 2) * quads).view(np.uint8),
            np.pad((rows * (size + 2) + columns) * quads, (0, -size * size % BLOCK)),
            aligned_zeros(outputs),
        )


def quantised_filters(weights: Array) -> tuple[Array, Array]:
    """Return [layers, 9, inputs, outputs] as int8, and what a weight of 1 stands for by output."""
    units = abs(weights).max((1, 2)).clip(min=_TINY) / np.float32(WEIGHT_LEVELS)
    return np.rint(weights / units[:, None, None]).astype(np.int8), np.ascontiguousarray(units)


@kernel
def convolve_in_int8(
    layers: Int8Layers, layer: int, boards: Array, epilogue: Epilogue, result: Array
) -> None:
    """Convolve `boards` with one layer, and apply a ReLU. The epilogue must have biases."""
    registers = result.shape[3] // LANES
    for row in range(len(boards)):
        unit = round_board(boards[row], layers.framed)
        for output in range(len(layers.factors)):
            layers.factors[output] = unit * layers.units[layer, output]
        done = 0
        while done < registers:
            if registers - done == 1:
                _convolve_panel(layers, layer, epilogue, result, row, done * LANES, zeros(1))
                done += 1
            elif registers - done in (2, 4):
                _convolve_panel(layers, layer, epilogue, result, row, done * LANES, zeros(2))
                done += 2
            else:
                _convolve_panel(layers, layer, epilogue, result, row, done * LANES, zeros(3))
                done += 3


@inline
def round_board(board: Array, framed: Array) -> float:
    """Quantise a board into `framed`, and return what a byte of 1 stands for."""
    size, _, channels = board.shape
    # Floats that are not negative have the order of their bits, and whole numbers vectorise.
    bits, most = board.reshape(-1).view(np.int32), np.int32(0)
    for at in range(len(bits)):
        most = max(most, bits[at])
    largest = max(np.int32(most).view(np.float32), np.float32(_TINY))
    scale = np.float32(_BOARD_LEVELS) / largest
    for y in range(size):
        line, rounded = board[y].reshape(-1), framed[y + 1, channels:]
        for at in range(len(line)):
            rounded[at] = np.int32(line[at] * scale + np.float32(0.5))
    return largest / np.float32(_BOARD_LEVELS)  # type: ignore[return-value]


@inline
def _convolve_panel(
    layers: Int8Layers,
    layer: int,
    epilogue: Epilogue,
    result: Array,
    row: int,
    column: int,
    zero: Vector,  # As wide as the panel.
) -> None:
    _, size, _, outputs = result.shape
    filters, quads = layers.filters[layer], layers.framed.view(np.int32)
    area, terms, corners = size * size, len(filters) // 3, layers.corners
    for point in range(0, area, BLOCK):
        a = b = c = d = zero
        for y in range(3):  # The three points of a patch's line lie end to end.
            for term in range(terms):
                line = load(filters, (y * terms + term) * outputs + column, zero)
                at = y * quads.shape[1] + term
                a = add_byte_products(a, quads, corners[point] + at, line)
                b = add_byte_products(b, quads, corners[point + 1] + at, line)
                c = add_byte_products(c, quads, corners[point + 2] + at, line)
                d = add_byte_products(d, quads, corners[point + 3] + at, line)
        factors = load(layers.factors, column, zero)
        bias = load(epilogue.biases, row * outputs + column, zero)
        to = (row * area + point) * outputs + column
        put_rectified(add(scaled(a, factors), bias), epilogue.added, result, to)
        if point + 1 < area:  # A square leaves 0 or 1 over whole blocks.
            put_rectified(add(scaled(b, factors), bias), epilogue.added, result, to + outputs)
            put_rectified(add(scaled(c, factors), bias), epilogue.added, result, to + 2 * outputs)
            put_rectified(add(scaled(d, factors), bias), epilogue.added, result, to + 3 * outputs)


@inline
def put_rectified(total: Vector, added: Array, result: Array, to: int) -> None:
    """Store a convolution's sums after the skip connection, if there is one, and a ReLU."""
    if len(added):
        total = add(total, load(added, to, total))
    store(result, to, where_positive(total, total))
