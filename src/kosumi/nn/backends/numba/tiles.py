"""The inner loop of a convolution on AMX, in bytes or in bf16.

A board is stored with a frame of zeros, and each row shares its right frame with the left frame of
the next. The patches of consecutive points then lie at a constant step, so a tile can load one term
of 16 patches at once. The sums for the frame's own places are computed too, and thrown away.

A line is one row of a patch, with its points end to end. A word is four bytes, in an int32.
"""

import numpy as np

from kosumi.jit.amx import (
    TILE_BYTES,
    TILE_ROWS,
    add_tile_product,
    load_tile,
    store_tile,
    zero_tile,
)
from kosumi.jit.kernels import Array, inline
from kosumi.jit.vectors import CACHE_LINE, LANES, QUAD, prefetch

PANEL = 2 * LANES  # So many outputs are worked out together,
PLACES = 2 * TILE_ROWS  # for the patches at so many places.
TILE_WORDS = TILE_BYTES // QUAD


def packed_bytes(levels: Array) -> Array:
    """Pack int8[lines, terms of a line, outputs] as int32[panels, lines, words, PANEL]."""
    lines, terms, outputs = levels.shape
    levels = np.pad(levels, ((0, 0), (0, -terms % TILE_BYTES), (0, -outputs % PANEL)))
    by_word = levels.reshape(lines, -1, QUAD, levels.shape[2] // PANEL, PANEL)
    return by_word.transpose(3, 0, 1, 4, 2).copy().view(np.int32)[..., 0]


def points_by_place(size: int, reach: int = 1) -> Array:
    """Return the point whose patch begins at each place, or -1, for a multiple of PLACES."""
    rows, columns = np.divmod(np.arange(size * size), size)
    corners = rows * (size + reach) + columns
    points = np.full(PLACES * (corners[-1] // PLACES + 1), -1)
    points[corners] = np.arange(size * size)
    return points


@inline
def multiply_patches(
    framed: Array,  # [places, inputs]: uint8, or bf16 as uint16.
    first: int,
    line_places: int,  # How many places lie between one line of a patch and the next.
    filters: Array,  # int32[lines, words of a line in whole tiles, PANEL]
    sums: Array,  # [PLACES, PANEL]
    soon: Array,
    ahead: int,
    fetches: int,
) -> int:
    """Set `sums` to the products of one panel's filters with the patches from place `first` on.

    Between two products it starts to load `fetches` cache lines of the array `soon`, from the
    index `ahead` on. It returns the index that it has reached.
    """
    (lines, words, _), inputs = filters.shape, framed.shape[1]
    step, terms_a_word = inputs * framed.itemsize, QUAD // framed.itemsize
    zero_tile(0)
    zero_tile(1)
    zero_tile(2)
    zero_tile(3)
    for line in range(lines):
        for word in range(0, words, TILE_WORDS):
            at = (first + line * line_places) * inputs + word * terms_a_word
            weights = (line * words + word) * PANEL
            load_tile(4, framed, at, step)
            load_tile(6, filters, weights, PANEL * QUAD)
            add_tile_product(0, 4, 6, framed)
            load_tile(7, filters, weights + LANES, PANEL * QUAD)
            add_tile_product(1, 4, 7, framed)
            load_tile(5, framed, at + TILE_ROWS * inputs, step)
            add_tile_product(2, 5, 6, framed)
            add_tile_product(3, 5, 7, framed)
            for _ in range(fetches):
                prefetch(soon, ahead)
                ahead += CACHE_LINE
    store_sums(sums)
    return ahead


@inline
def store_sums(sums: Array) -> None:
    """Write the first four tiles to the quarters of `sums`, which is [PLACES, PANEL]."""
    store_tile(0, sums, 0, PANEL * QUAD)
    store_tile(1, sums, LANES, PANEL * QUAD)
    store_tile(2, sums, TILE_ROWS * PANEL, PANEL * QUAD)
    store_tile(3, sums, TILE_ROWS * PANEL + LANES, PANEL * QUAD)
