"""The kernels of Winograd's convolution F(5x5, 3x3) (Lavin and Gray 2016).

It needs 49 products for a tile of 5x5 points, where the direct way needs 225. Boards and filters
are taken to their spectra, multiplied there as 49 matrices, and taken back. Only a few boards are
at work at a time, so that their spectra stay in the processor's cache.

All arrays are float32, and the channels are a multiple of LANES.

    boards:   [rows, size, size, channels]
    spectrum: [BANDS ** 2, tiles, channels], for the tiles of a few boards
    filters:  [BANDS ** 2, inputs, outputs]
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

TILE, BANDS = 5, 7  # Along one axis: the points of a tile, and the bands of its spectrum.
BLOCK = 4  # The rows of a product that are worked out together. A spectrum has room for whole ones.

_LINE = (4 * TILE + 2) * LANES  # The four tiles across a 19x19 board, and their margins.
_STRIP = BANDS * _LINE
_TILES_A_CHANNEL = 1 / 3  # At work together. Wider filters take longer to fetch, and serve more.
_BAND_OF_TOTALS = BANDS + 1  # A polynomial's value at 1 is the sum of its coefficients.


def _evaluation(coefficients: int) -> Array:
    """From a polynomial's coefficients to its bands: its values at six points and at infinity."""
    finite = np.vander([0, 1, -1, 2, -2, 0.5], coefficients, increasing=True)
    return np.vstack([finite, np.eye(coefficients)[-1]])


FILTER_TO_SPECTRUM = np.kron(_evaluation(3), _evaluation(3)).astype(np.float32)
# A patch is a tile with a margin of one point.
_patch_to_bands = linear_map(np.linalg.inv(_evaluation(BANDS)).T.round(12))
_tile_to_bands = linear_map(np.pad(_evaluation(TILE), ((0, 0), (1, 1))))
_bands_to_tile = linear_map(_evaluation(TILE).T)


@inline
def tiles_across(size: int) -> int:
    return (size + TILE - 1) // TILE


def spectra_for(size: int, inputs: int, outputs: int, overlap: bool = True) -> tuple[Array, Array]:
    """Room for a few boards, before the filters and after.

    With `overlap`, each band's product takes the place of the band before, which spares the cache.
    """
    each = tiles_across(size) ** 2
    tiles = each * max(1, round(_TILES_A_CHANNEL * outputs / each))
    tiles += -tiles % BLOCK
    after = aligned_zeros(BANDS**2 + 1, tiles, outputs)
    before = after[1:] if overlap and inputs == outputs else aligned_zeros(BANDS**2, tiles, inputs)
    return before, after[:-1]


class Finish(NamedTuple):
    """What becomes of a convolution's sums. An array with no rows is left out."""

    biases: Array  # [rows, outputs]
    added: Array  # Like the result.
    gates: Array  # Like the result, which is 0 wherever this is. The result itself makes a ReLU.


class FloatLayers(NamedTuple):
    """Convolutions of one shape, with a thread's room for a few boards."""

    filters: Array  # [layers, BANDS ** 2, inputs, outputs]
    spectrum: Array
    product: Array

    @staticmethod
    def arranged(weights: Array) -> tuple[Array, ...]:
        """From [layers, 9, inputs, outputs]."""
        filters = aligned_zeros(len(weights), BANDS**2, *weights.shape[2:])
        filters[:] = np.einsum("bt,ltio->lbio", FILTER_TO_SPECTRUM, weights)
        return (filters,)

    @staticmethod
    def with_room(size: int, filters: Array) -> "FloatLayers":
        return FloatLayers(filters, *spectra_for(size, *filters.shape[2:]))


@inline
def convolve_in_float(
    layers: FloatLayers, layer: int, boards: Array, finish: Finish, result: Array
) -> None:
    convolve(boards, layers.filters[layer], finish, result, layers.spectrum, layers.product)


@kernel
def convolve(
    boards: Array, filters: Array, finish: Finish, result: Array, spectrum: Array, product: Array
) -> None:
    tiles = tiles_across(boards.shape[1]) ** 2
    inputs, few = filters.shape[1], spectrum.shape[1] // tiles
    for first in range(0, len(boards), few):
        end = min(first + few, len(boards))
        for row in range(first, end):
            _to_spectrum(boards[row], True, spectrum, (row - first) * tiles)
        for band in range(BANDS**2):
            _fetch_part(boards[end : end + few], band)
            for soon in (finish.added, finish.gates, result):
                _fetch_part(soon[first:end], band)
            shape = (end - first) * tiles, inputs
            multiply(spectrum[band], shape, (inputs, 1), filters[band], product[band], False)
        for row in range(first, end):
            _to_board(product, (row - first) * tiles, finish, result, row)


@kernel
def add_gradients(
    boards: Array,
    by_sums: Array,  # The gradient by the convolution's sums, before any ReLU.
    by_filters: Array,
    by_biases: Array,  # [rows, outputs]
    spectrum: Array,
    by_product: Array,
) -> None:
    tiles = tiles_across(boards.shape[1]) ** 2
    inputs, few = by_filters.shape[1], spectrum.shape[1] // tiles
    for first in range(0, len(boards), few):
        end = min(first + few, len(boards))
        for row in range(first, end):
            first_tile = (row - first) * tiles
            _to_spectrum(boards[row], True, spectrum, first_tile)
            _to_spectrum(by_sums[row], False, by_product, first_tile)
            for totals in by_product[_BAND_OF_TOTALS, first_tile : first_tile + tiles]:
                for channel in range(len(totals)):
                    by_biases[row, channel] += totals[channel]
        for band in range(BANDS**2):
            for soon in (boards, by_sums):
                _fetch_part(soon[end : end + few], band)
            shape = inputs, (end - first) * tiles
            multiply(spectrum[band], shape, (1, inputs), by_product[band], by_filters[band], True)


@inline
def _fetch_part(boards: Array, band: int) -> None:
    """Memory is idle while a band is multiplied. Let it fetch that band's share of the boards."""
    share = CACHE_LINE * (boards.size // (CACHE_LINE * BANDS**2) + 1)
    for at in range(band * share, min((band + 1) * share, boards.size), CACHE_LINE):
        prefetch(boards, at)


@kernel
def _to_spectrum(board: Array, with_margins: bool, spectrum: Array, first_tile: int) -> None:
    size, _, channels = board.shape
    across, band_step = tiles_across(size), spectrum.shape[1] * channels
    # One row of tiles, for some channels. Invariant: its columns off the board are 0.
    strip, zero = scratch(_STRIP, np.float32), zeros(1)
    for at in range(0, _STRIP, LANES):
        store(strip, at, zero)
    for down in range(across):
        for channel in range(0, channels, LANES):
            for line in range(BANDS):
                y = down * TILE + line - 1
                for x in range(size):
                    at = (y * size + x) * channels + channel
                    point = load(board, at, zero) if 0 <= y < size else zero
                    store(strip, line * _LINE + (1 + x) * LANES, point)
            for at in range(LANES, (1 + size) * LANES, LANES):
                _to_bands(with_margins, strip, at, _LINE, strip, at, _LINE)
            for line in range(BANDS):
                for tile in range(across):
                    at = line * _LINE + tile * TILE * LANES
                    to = (first_tile + down * across + tile) * channels + channel
                    to += line * BANDS * band_step
                    _to_bands(with_margins, strip, at, LANES, spectrum, to, band_step)


@inline
def _to_bands(
    with_margins: bool, source: Array, at: int, step: int, target: Array, to: int, band_step: int
) -> None:
    if with_margins:
        _patch_to_bands(source, at, step, target, to, band_step)
    else:
        _tile_to_bands(source, at, step, target, to, band_step)


@kernel
def _to_board(spectrum: Array, first_tile: int, finish: Finish, boards: Array, row: int) -> None:
    biases, added, gates = finish
    _, size, _, channels = boards.shape
    across, band_step = tiles_across(size), spectrum.shape[1] * channels
    strip, zero = scratch(_STRIP, np.float32), zeros(1)
    for down in range(across):
        for channel in range(0, channels, LANES):
            for line in range(BANDS):
                for tile in range(across):
                    at = (first_tile + down * across + tile) * channels + channel
                    at += line * BANDS * band_step
                    to = line * _LINE + tile * TILE * LANES
                    _bands_to_tile(spectrum, at, band_step, strip, to, LANES)
            for at in range(0, size * LANES, LANES):
                _bands_to_tile(strip, at, _LINE, strip, at, _LINE)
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
    """Set `result` to the product of two matrices, or add that to it.

    The rows of `left` and of `result` must have room to be rounded up to whole blocks.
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
    (rows, rules), (row_step, term_step) = shape, steps
    columns = right.shape[1]
    for row in range(0, rows, BLOCK):
        to = row * columns + column
        a = b = c = d = zero
        if adds:
            a, b = load(result, to, zero), load(result, to + columns, zero)
            c, d = load(result, to + 2 * columns, zero), load(result, to + 3 * columns, zero)
        for term in range(rules):
            # The next band's matrix lies after this one. Fetch it a line at a time.
            prefetch(right, right.size + (row // BLOCK * rules + term) * CACHE_LINE)
            line, at = load(right, term * columns + column, zero), row * row_step + term * term_step
            a = add_product(a, left, at, line)
            b = add_product(b, left, at + row_step, line)
            c = add_product(c, left, at + 2 * row_step, line)
            d = add_product(d, left, at + 3 * row_step, line)
        store(result, to, a)
        store(result, to + columns, b)
        store(result, to + 2 * columns, c)
        store(result, to + 3 * columns, d)
