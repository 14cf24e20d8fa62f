"""Convolutions of any width in 8-bit integers, for wide networks, by AMX or by VNNI.

Weights are quantised once, with a scale for each output. A board is quantised when it arrives,
with one scale and a zero point that fit its own range, so nothing is ever clipped. Before that,
each channel is multiplied by a fixed factor that its weights are divided by, so that a few large
channels do not use up the whole range (SmoothQuant, Xiao et al. 2023).

The bytes lie in a frame, as `tiles.py` describes.
"""

from typing import NamedTuple

import numpy as np

from kosumi.jit.amx import TILE_BYTES, TILE_SHAPES, configure_tiles
from kosumi.jit.kernels import Array, inline, kernel
from kosumi.jit.vector_math import (
    broadcast,
    largest_lane,
    maximum,
    minimum,
    plus,
    smallest_lane,
    store_bytes,
    times,
)
from kosumi.jit.vectors import (
    LANES,
    QUAD,
    add_byte_products,
    aligned_zeros,
    load,
    scaled,
    store,
    zeros,
)
from kosumi.nn.backends.numba.tiles import PANEL, PLACES, multiply_patches, packed_bytes

_WEIGHT_LEVELS, _BOARD_LEVELS = 127, 255
_VNNI_ROWS = 6
_TINY = 1e-12


class QuantisedLayer(NamedTuple):
    """A quad is four bytes in an int32. A line is the points of one row of a patch, end to end."""

    filters: Array  # int32[panels, lines, quads of a line in whole tiles, PANEL]
    input_factors: Array  # [inputs]: each channel is multiplied by this before it is quantised.
    units: Array  # [outputs]: what a weight of 1 stands for.
    weight_sums: Array  # [outputs], to take the zero point out again.


class QuantisedWorkspace(NamedTuple):
    framed: Array  # uint8[places, inputs]
    places: Array  # int64[points]: where each point lies in `framed`.
    points: Array  # The point whose patch begins at each place, or -1.
    sums: Array  # int32[PLACES, PANEL]
    factors: Array  # [outputs]: on the board in hand, an output is sum * factor + offset.
    offsets: Array


def quantise_layer(weights: Array, largest_inputs: Array) -> QuantisedLayer:
    """Quantise weights [y, x, inputs, outputs], given how large each input channel tends to get."""
    width, _, _, outputs = weights.shape
    inputs, strengths = largest_inputs, np.sqrt(np.mean(np.square(weights), (0, 1, 3)))
    factors = np.sqrt(strengths / np.maximum(inputs, 0.05 * inputs.mean() + _TINY))
    balanced = weights / np.maximum(factors, _TINY)[:, None]
    units = abs(balanced).max((0, 1, 2)).clip(min=_TINY) / _WEIGHT_LEVELS
    levels = np.rint(balanced / units).astype(np.int8).reshape(width, -1, outputs)
    floats = (array.astype(np.float32) for array in (factors, units, levels.sum((0, 1))))
    return QuantisedLayer(packed_bytes(levels), *floats)


def new_workspace(size: int, width: int, inputs: int, outputs: int) -> QuantisedWorkspace:
    reach = width // 2
    rows, columns = np.divmod(np.arange(size * size), size)
    corners = rows * (size + reach) + columns
    points = np.full(corners[-1] + PLACES, -1)
    points[corners] = np.arange(size * size)
    places = len(points) + (width + 1) * (size + reach) + TILE_BYTES // inputs
    return QuantisedWorkspace(
        aligned_zeros(places, inputs // QUAD).view(np.uint8),
        corners + reach * (size + reach + 1),
        points,
        aligned_zeros(PLACES, PANEL).view(np.int32),
        aligned_zeros(outputs),
        aligned_zeros(outputs),
    )


@kernel
def convolve_by_amx(
    board: Array, layer: QuantisedLayer, workspace: QuantisedWorkspace, adds: bool, result: Array
) -> None:
    """Set `result` to the convolution of `board`, [points, channels], or add that to it."""
    _quantise_board(board, layer, workspace)
    configure_tiles(TILE_SHAPES)
    filters, framed, sums = layer.filters, workspace.framed, workspace.sums
    line_places, blocks = (
        int(np.sqrt(len(board))) + filters.shape[1] // 2,
        len(workspace.points) // PLACES,
    )
    fetches = PLACES // blocks + 1  # The next panel is fetched while this one is at work.
    for panel, weights in enumerate(filters):
        ahead = (panel + 1) * weights.size
        for first in range(0, blocks * PLACES, PLACES):
            ahead = multiply_patches(
                framed, first, line_places, weights, sums, filters, ahead, fetches
            )
            _write_sums(workspace, first, PLACES, panel * PANEL, adds, result)


@kernel
def convolve_by_vnni(
    board: Array, layer: QuantisedLayer, workspace: QuantisedWorkspace, adds: bool, result: Array
) -> None:
    """Like `convolve_by_amx`, in ordinary registers."""
    _quantise_board(board, layer, workspace)
    filters, framed, sums = layer.filters, workspace.framed.view(np.int32), workspace.sums
    (panels, lines, quads, _), step, zero = filters.shape, framed.shape[1], zeros(2)
    line_step = (int(np.sqrt(len(board))) + lines // 2) * step
    for panel in range(panels):
        for first in range(0, len(workspace.points) - PLACES + 1, _VNNI_ROWS):
            a = b = c = d = e = f = zero
            for line in range(lines):
                for quad in range(lines * step):
                    at = first * step + line * line_step + quad
                    weights = load(filters, ((panel * lines + line) * quads + quad) * PANEL, zero)
                    a = add_byte_products(a, framed, at, weights)
                    b = add_byte_products(b, framed, at + step, weights)
                    c = add_byte_products(c, framed, at + 2 * step, weights)
                    d = add_byte_products(d, framed, at + 3 * step, weights)
                    e = add_byte_products(e, framed, at + 4 * step, weights)
                    f = add_byte_products(f, framed, at + 5 * step, weights)
            for row, total in enumerate((a, b, c, d, e, f)):
                store(sums, row * PANEL, total)
            _write_sums(workspace, first, _VNNI_ROWS, panel * PANEL, adds, result)


@kernel
def _quantise_board(board: Array, layer: QuantisedLayer, workspace: QuantisedWorkspace) -> None:
    (points, channels), zero = board.shape, zeros(1)
    low = high = zero
    for at in range(0, channels, LANES):
        least = most = zero
        for point in range(points):
            x = load(board, point * channels + at, zero)
            least, most = minimum(least, x), maximum(most, x)
        low = minimum(low, times(least, load(layer.input_factors, at, zero)))
        high = maximum(high, times(most, load(layer.input_factors, at, zero)))
    # One level is spared for rounding the zero point up.
    unit = max(largest_lane(high) - smallest_lane(low), _TINY) / (_BOARD_LEVELS - 1)
    zero_point = np.ceil(-smallest_lane(low) / unit)
    if layer.filters.shape[1] > 1:
        frame = workspace.framed.reshape(-1)
        for at in range(len(frame)):
            frame[at] = zero_point
    scale, rounding = broadcast(1 / unit, zero), broadcast(zero_point + 0.5, zero)
    for point in range(points):
        to = workspace.places[point] * channels
        for at in range(0, channels, LANES):
            x = times(load(board, point * channels + at, zero), load(layer.input_factors, at, zero))
            store_bytes(workspace.framed, to + at, plus(times(x, scale), rounding))
    for output in range(len(layer.units)):
        workspace.factors[output] = unit * layer.units[output]
        workspace.offsets[output] = (
            -zero_point * layer.weight_sums[output] * workspace.factors[output]
        )


@inline
def _write_sums(
    workspace: QuantisedWorkspace, first: int, rows: int, column: int, adds: bool, result: Array
) -> None:
    zero = zeros(2)
    factors, offsets = load(workspace.factors, column, zero), load(workspace.offsets, column, zero)
    for row in range(rows):
        point = workspace.points[np.uint64(first + row)]
        if point >= 0:
            to = point * result.shape[1] + column
            total = plus(scaled(load(workspace.sums, row * PANEL, zero), factors), offsets)
            store(result, to, plus(total, load(result, to, zero)) if adds else total)
