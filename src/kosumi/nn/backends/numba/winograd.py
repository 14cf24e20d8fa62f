"""Winograd's fast convolution, F(5x5, 3x3), in float (Lavin and Gray 2016).

A tile of 5x5 outputs depends on a patch of 7x7 inputs. Computed directly it takes 225 products for
each pair of channels. Winograd's method transforms the patch and the filter, multiplies them
element by element, and transforms the result back, which takes only 49. Over all channels, each of
the 49 elements is one matrix product. A few boards are worked on at a time, so that their
transforms stay in the processor's cache.

All arrays are float32, and the channels are a multiple of LANES.

    boards:      [rows, size, size, channels]
    transformed: [PATCH ** 2, tiles, channels], for the tiles of a few boards
    filters:     [PATCH ** 2, inputs, outputs]
"""

from typing import NamedTuple

import numpy as np

from kosumi.jit.kernels import Array, inline, kernel, scratch
from kosumi.jit.vectors import (
    CACHE_LINE,
    LANES,
    Vector,
    add,
    add_product,
    aligned_zeros,
    linear_map,
    load,
    prefetch,
    store,
    where_positive,
    zeros,
)

TILE, PATCH = 5, 7  # The widths of a tile of outputs, and of the inputs that it needs.
BLOCK = 4  # So many rows of a matrix product are worked out together.

_LINE = (4 * TILE + 2) * LANES  # The four tiles across a 19x19 board, and their margins.
_STRIP = PATCH * _LINE
_TILES_A_CHANNEL = 1 / 3  # Wider filters take longer to fetch, so they serve more tiles at once.
_ELEMENT_OF_TOTALS = PATCH + 1  # A polynomial's value at 1 is the sum of its coefficients.


def _evaluation(coefficients: int) -> Array:
    """Return the matrix that takes a polynomial's coefficients to its values at seven points."""
    finite = np.vander([0, 1, -1, 2, -2, 0.5], coefficients, increasing=True)
    return np.vstack([finite, np.eye(coefficients)[-1]])


FILTER_TRANSFORM = np.kron(_evaluation(3), _evaluation(3)).astype(np.float32)
_transform_patch = linear_map(np.linalg.inv(_evaluation(PATCH)).T.round(12))
_transform_tile = linear_map(np.pad(_evaluation(TILE), ((0, 0), (1, 1))))
_untransform_tile = linear_map(_evaluation(TILE).T)


@inline
def tiles_across(size: int) -> int:
    return (size + TILE - 1) // TILE


def new_workspace(
    size: int, inputs: int, outputs: int, overlap: bool = True
) -> tuple[Array, Array]:
    """Return memory for the transforms of a few boards, before the filters and after them.

    With `overlap`, each element's product overwrites the element before it, which spares the cache.
    """
    each = tiles_across(size) ** 2
    tiles = each * max(1, round(_TILES_A_CHANNEL * outputs / each))
    tiles += -tiles % BLOCK
    after = aligned_zeros(PATCH**2 + 1, tiles, outputs)
    before = after[1:] if overlap and inputs == outputs else aligned_zeros(PATCH**2, tiles, inputs)
    return before, after[:-1]


class Epilogue(NamedTuple):
    """What is done to a convolution's sums as they are stored. An array with no rows is skipped."""

    biases: Array  # [rows, outputs]
    added: Array  # A skip connection, shaped like the result.
    gates: Array  # The result is 0 wherever this is at most 0. Give the result itself for a ReLU.


class FloatLayers(NamedTuple):
    """Convolutions of one shape, with one thread's workspace for them."""

    filters: Array  # [layers, BANDS ** 2, inputs, outputs]
    transformed: Array
    product: Array

    @staticmethod
    def arranged(weights: Array) -> tuple[Array, ...]:
        """Transform filters of the shape [layers, 9, inputs, outputs]."""
        filters = aligned_zeros(len(weights), PATCH**2, *weights.shape[2:])
        filters[:] = (FILTER_TRANSFORM @ weights.reshape(len(weights), 9, -1)).reshape(
            filters.shape
        )
        return (filters,)

    @staticmethod
    def with_workspace(size: int, filters: Array) -> "FloatLayers":
        return FloatLayers(filters, *new_workspace(size, *filters.shape[2:]))


@inline
def convolve_in_float(
    layers: FloatLayers, layer: int, boards: Array, epilogue: Epilogue, result: Array
) -> None:
    convolve(boards, layers.filters[layer], epilogue, result, layers.transformed, layers.product)


@kernel
def convolve(
    boards: Array,
    filters: Array,
    epilogue: Epilogue,
    result: Array,
    transformed: Array,
    product: Array,
) -> None:
    """Set `result` to the convolution of `boards`. The last two arguments are the workspace."""
    tiles = tiles_across(boards.shape[1]) ** 2
    inputs, chunk = filters.shape[1], transformed.shape[1] // tiles
    for first in range(0, len(boards), chunk):
        end = min(first + chunk, len(boards))
        for row in range(first, end):
            _input_transform(boards[row], True, transformed, (row - first) * tiles)
        for element in range(PATCH**2):
            _fetch_part(boards[end : end + chunk], element)
            for soon in (epilogue.added, epilogue.gates, result):
                _fetch_part(soon[first:end], element)
            shape = (end - first) * tiles, inputs
            multiply(
                transformed[element], shape, (inputs, 1), filters[element], product[element], False
            )
        for row in range(first, end):
            _output_transform(product, (row - first) * tiles, epilogue, result, row)


@kernel
def add_gradients(
    boards: Array,
    by_sums: Array,  # The gradient by the convolution's sums, before any ReLU.
    by_filters: Array,
    by_biases: Array,  # [rows, outputs]
    transformed: Array,
    by_product: Array,
) -> None:
    """Add a convolution's gradients by its transformed filters and by its biases to the totals."""
    tiles = tiles_across(boards.shape[1]) ** 2
    inputs, chunk = by_filters.shape[1], transformed.shape[1] // tiles
    for first in range(0, len(boards), chunk):
        end = min(first + chunk, len(boards))
        for row in range(first, end):
            first_tile = (row - first) * tiles
            _input_transform(boards[row], True, transformed, first_tile)
            _input_transform(by_sums[row], False, by_product, first_tile)
            for totals in by_product[_ELEMENT_OF_TOTALS, first_tile : first_tile + tiles]:
                for channel in range(len(totals)):
                    by_biases[row, channel] += totals[channel]
        for element in range(PATCH**2):
            for soon in (boards, by_sums):
                _fetch_part(soon[end : end + chunk], element)
            shape = inputs, (end - first) * tiles
            multiply(
                transformed[element],
                shape,
                (1, inputs),
                by_product[element],
                by_filters[element],
                True,
            )


@inline
def _fetch_part(boards: Array, element: int) -> None:
    """Prefetch a share of the boards, since memory is idle while an element is multiplied."""
    share = CACHE_LINE * (boards.size // (CACHE_LINE * PATCH**2) + 1)
    for at in range(element * share, min((element + 1) * share, boards.size), CACHE_LINE):
        prefetch(boards, at)


@kernel
def _input_transform(board: Array, with_margins: bool, transformed: Array, first_tile: int) -> None:
    size, _, channels = board.shape
    across, element_step = tiles_across(size), transformed.shape[1] * channels
    # One row of tiles, for some channels. Invariant: its columns off the board are 0.
    strip, zero = scratch(_STRIP, np.float32), zeros(1)
    for at in range(0, _STRIP, LANES):
        store(strip, at, zero)
    for down in range(across):
        for channel in range(0, channels, LANES):
            for line in range(PATCH):
                y = down * TILE + line - 1
                for x in range(size):
                    at = (y * size + x) * channels + channel
                    point = load(board, at, zero) if 0 <= y < size else zero
                    store(strip, line * _LINE + (1 + x) * LANES, point)
            for at in range(LANES, (1 + size) * LANES, LANES):
                _transform(with_margins, strip, at, _LINE, strip, at, _LINE)
            for line in range(PATCH):
                for tile in range(across):
                    at = line * _LINE + tile * TILE * LANES
                    to = (first_tile + down * across + tile) * channels + channel
                    to += line * PATCH * element_step
                    _transform(with_margins, strip, at, LANES, transformed, to, element_step)


@inline
def _transform(
    with_margins: bool, source: Array, at: int, step: int, target: Array, to: int, element_step: int
) -> None:
    if with_margins:
        _transform_patch(source, at, step, target, to, element_step)
    else:
        _transform_tile(source, at, step, target, to, element_step)


@kernel
def _output_transform(
    transformed: Array, first_tile: int, epilogue: Epilogue, boards: Array, row: int
) -> None:
    biases, added, gates = epilogue
    _, size, _, channels = boards.shape
    across, element_step = tiles_across(size), transformed.shape[1] * channels
    strip, zero = scratch(_STRIP, np.float32), zeros(1)
    for down in range(across):
        for channel in range(0, channels, LANES):
            for line in range(PATCH):
                for tile in range(across):
                    at = (first_tile + down * across + tile) * channels + channel
                    at += line * PATCH * element_step
                    to = line * _LINE + tile * TILE * LANES
                    _untransform_tile(transformed, at, element_step, strip, to, LANES)
            for at in range(0, size * LANES, LANES):
                _untransform_tile(strip, at, _LINE, strip, at, _LINE)
            bias = load(biases, row * channels + channel, zero) if len(biases) else zero
            for line in range(min(TILE, size - down * TILE)):
                for x in range(size):
                    to = ((row * size + down * TILE + line) * size + x) * channels + channel
                    total = add(load(strip, line * _LINE + x * LANES, zero), bias)
                    if len(added):
                        total = add(total, load(added, to, zero))
                    store(boards, to, total)
                    if len(gates):
                        store(boards, to, where_positive(load(gates, to, zero), total))


@kernel
def multiply(
    left: Array,
    shape: tuple[int, int],
    steps: tuple[int, int],  # Between the rows of `left`, and between its columns.
    right: Array,
    result: Array,
    adds: bool,
) -> None:
    """Set `result` to the product of two matrices, or add the product to it.

    `left` and `result` must have spare rows, so that their rows can be rounded up to whole blocks.
    """
    # A block of 4 rows by 3 registers, with its factors, just fits into the 16 of AVX2.
    done, registers = 0, right.shape[1] // LANES
    while done < registers:
        if registers - done == 1:
            _multiply_panel(left, shape, steps, right, result, adds, done * LANES, zeros(1))
            done += 1
        elif registers - done in (2, 4):
            _multiply_panel(left, shape, steps, right, result, adds, done * LANES, zeros(2))
            done += 2
        else:
            _multiply_panel(left, shape, steps, right, result, adds, done * LANES, zeros(3))
            done += 3


@inline
def _multiply_panel(
    left: Array,
    shape: tuple[int, int],
    steps: tuple[int, int],
    right: Array,
    result: Array,
    adds: bool,
    column: int,
    zero: Vector,  # As wide as the panel.
) -> None:
    (rows, terms), (row_step, term_step) = shape, steps
    columns = right.shape[1]
    for row in range(0, rows, BLOCK):
        to = row * columns + column
        a = b = c = d = zero
        if adds:
            a, b = load(result, to, zero), load(result, to + columns, zero)
            c, d = load(result, to + 2 * columns, zero), load(result, to + 3 * columns, zero)
        for term in range(terms):
            # The next element's matrix lies after this one. Fetch it a line at a time.
            prefetch(right, right.size + (row // BLOCK * terms + term) * CACHE_LINE)
            line, at = load(right, term * columns + column, zero), row * row_step + term * term_step
            a = add_product(a, left, at, line)
            b = add_product(b, left, at + row_step, line)
            c = add_product(c, left, at + 2 * row_step, line)
            d = add_product(d, left, at + 3 * row_step, line)
        store(result, to, a)
        store(result, to + columns, b)
        store(result, to + 2 * columns, c)
        store(result, to + 3 * columns, d)
