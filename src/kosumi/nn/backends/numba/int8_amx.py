"""The convolution of `int8.py` on AMX. It gives exactly the same results, more quickly."""

from typing import NamedTuple

import numpy as np

from kosumi.jit.amx import TILE_BYTES, TILE_SHAPES, configure_tiles
from kosumi.jit.kernels import Array, inline, kernel
from kosumi.jit.vector_math import broadcast, times
from kosumi.jit.vectors import LANES, QUAD, Vector, add, aligned_zeros, load, scaled, zeros
from kosumi.nn.backends.numba.int8 import put_rectified, quantised_filters, round_board
from kosumi.nn.backends.numba.tiles import (
    PANEL,
    PLACES,
    multiply_patches,
    packed_bytes,
    points_by_place,
)
from kosumi.nn.backends.numba.winograd import Epilogue


class AmxLayers(NamedTuple):
    """Convolutions of one shape, with one thread's workspace. `tiles.py` explains the layout."""

    filters: Array  # int32[layers, panels, 3, words, PANEL]
    units: Array  # [layers, outputs]: what a weight of 1 stands for.
    framed: Array  # uint8[rows, (size + 1) * inputs]. Invariant: the frame is 0.
    points: Array  # The point whose patch begins at each place, or -1.
    sums: Array  # int32[PLACES, PANEL]

    @staticmethod
    def arranged(weights: Array) -> tuple[Array, ...]:
        """Quantise and pack filters of the shape [layers, 9, inputs, outputs]."""
        levels, units = quantised_filters(weights)
        packed = np.stack([packed_bytes(each.reshape(3, -1, each.shape[2])) for each in levels])
        filters = aligned_zeros(*packed.shape).view(np.int32)
        filters[:] = packed
        return filters, units, np.array(weights.shape[2])

    @staticmethod
    def with_workspace(size: int, filters: Array, units: Array, inputs: Array) -> "AmxLayers":
        points = points_by_place(size)
        rows = (len(points) + TILE_BYTES // LANES) // (size + 1) + 4  # For the last tile's reach.
        framed = aligned_zeros(rows, (size + 1) * int(inputs) // QUAD).view(np.uint8)
        return AmxLayers(
            filters, units, framed, points, aligned_zeros(PLACES, PANEL).view(np.int32)
        )


@kernel
def convolve_on_amx(
    layers: AmxLayers, layer: int, boards: Array, epilogue: Epilogue, result: Array
) -> None:
    """Convolve `boards` with one layer, and apply a ReLU. The epilogue must have biases."""
    configure_tiles(TILE_SHAPES)
    (_, size, _, inputs), outputs, sums = boards.shape, result.shape[3], layers.sums
    by_place = layers.framed.reshape(-1, inputs)
    for row in range(len(boards)):
        unit = round_board(boards[row], layers.framed)
        for panel, filters in enumerate(layers.filters[layer]):
            for first in range(0, len(layers.points), PLACES):
                multiply_patches(by_place, first, size + 1, filters, sums, sums, 0, 0)
                where = layer, row, first, panel * PANEL
                if (panel + 1) * PANEL <= outputs:
                    _put_sums(layers, unit, epilogue, result, where, zeros(2))
                else:
                    _put_sums(layers, unit, epilogue, result, where, zeros(1))


@inline
def _put_sums(
    layers: AmxLayers,
    unit: float,  # What a byte of 1 stands for, on the board in hand.
    epilogue: Epilogue,
    result: Array,
    where: tuple[int, int, int, int],
    zero: Vector,  # As wide as the panel.
) -> None:
    (layer, row, first, column), (_, size, _, outputs) = where, result.shape
    factors = times(broadcast(unit, zero), load(layers.units, layer * outputs + column, zero))
    bias = load(epilogue.biases, row * outputs + column, zero)
    for place in range(PLACES):
        point = layers.points[np.uint64(first + place)]
        if point >= 0:
            total = add(scaled(load(layers.sums, place * PANEL, zero), factors), bias)
            put_rectified(
                total, epilogue.added, result, (row * size * size + point) * outputs + column
            )
