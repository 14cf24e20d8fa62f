"""Kernels for 3x3 convolutions and their gradients in bf16, on AMX.

Each board goes through all the given layers while it is in the processor's cache. A name such as
`by_filters` means the gradient of the loss with respect to the filters.

    boards:  int32[rows, points, channels / 2], where each int32 is a pair of bf16 numbers
    filters: int32[layers, panels, 3, words, PANEL], as `nn/backends/numba/tiles.py` takes them

Within a panel, outputs and biases are in the order of `jit.bf16.widened`: even channels first.
"""

from typing import NamedTuple

import numpy as np

from kosumi.jit.amx import TILE_ROWS, TILE_SHAPES, add_tile_product, configure_tiles, load_tile
from kosumi.jit.bf16 import interleaved, narrowed, transpose_pairs, widened
from kosumi.jit.kernels import Array, inline, kernel
from kosumi.jit.vectors import (
    LANES,
    QUAD,
    add,
    aligned_zeros,
    load,
    store,
    where_positive,
    zeros,
)
from kosumi.nn.backends.numba.tiles import (
    PANEL,
    PLACES,
    TILE_WORDS,
    multiply_patches,
    points_by_place,
    store_sums,
)


class Workspace(NamedTuple):
    """One thread's memory for layers of one shape, on boards of one size."""

    line: int  # How many places lie between a point and the one below it.
    points: Array  # The point whose patch begins at each place, or -1.
    inputs: Array  # int32[places, inputs / 2]: a framed board. Invariant: the frame is 0.
    outputs: Array  # Likewise, for the gradient of a layer's sums.
    sums: Array  # [PLACES, PANEL]
    by_sums: Array  # int32[2, points, outputs / 2]: for the last layer, and for any other.
    # A weight's gradient is a sum over places, so these pair each place with one half a board on.
    paired: Array  # int32[input panels, places / 2, PANEL]
    turned: Array  # int32[outputs, places / 2]

    @staticmethod
    def of(size: int, inputs: int, outputs: int) -> "Workspace":
        points, reach = points_by_place(size), 2 * size + 4
        places, half = len(points) + reach, len(points) // 2
        shapes = [
            (places, inputs // 2),
            (places, outputs // 2),
            (PLACES, PANEL),
            (2, size * size, outputs // 2),
            (inputs // PANEL, half + reach, PANEL),
            (outputs, half),
        ]
        return Workspace(
            size + 1, points, *(aligned_zeros(*each).view(np.int32) for each in shapes)
        )


@kernel
def forward(
    boards: Array, filters: Array, biases: Array, skips: bool, results: Array, workspace: Workspace
) -> None:
    """Apply each layer with its bias and a ReLU, and keep each one's boards in `results`.

    `biases` is [layers, rows, outputs]. With `skips`, the input is added before the last ReLU.
    """
    configure_tiles(TILE_SHAPES)
    for row in range(len(boards)):
        board = boards[row]
        for layer in range(len(results)):
            _frame(results[layer - 1, row] if layer else board, workspace, workspace.inputs)
            added = board if skips and layer == len(results) - 1 else board[:0]
            soon = results[layer][row + 1 : row + 2], boards[row + 1 : row + 2 - layer]
            bias, result = biases[layer, row], results[layer, row]
            _convolve(workspace.inputs, filters[layer], bias, added, result, workspace, soon)


@kernel
def backward(
    boards: Array,
    results: Array,
    by_result: Array,
    reversed_filters: Array,
    skips: bool,
    gradients: tuple[Array, Array, Array],
    workspace: Workspace,
) -> None:
    """Find the gradients of `forward`. `reversed_filters` take a layer's outputs to its inputs.

    `gradients` are for the boards, the filters and the biases. The first may have no rows. The
    second is added to, and is [layers, output panels, input panels, 9, PANEL, PANEL].
    """
    configure_tiles(TILE_SHAPES)
    (by_boards, by_filters, by_biases), last = gradients, len(results) - 1
    by_last, by_inner, no_bias = workspace.by_sums[0], workspace.by_sums[1], by_biases[0, 0][:0]
    for row in range(len(boards)):
        board = boards[row]
        for layer in range(last, -1, -1):
            source, by_sums = (by_result[row], by_last) if layer == last else (by_inner, by_inner)
            _gate(source, results[layer, row], by_sums, by_biases[layer, row])
            _frame(by_sums, workspace, workspace.outputs)
            _frame(results[layer - 1, row] if layer else board, workspace, workspace.inputs)
            _add_filter_gradient(workspace, by_filters[layer])
            if layer or len(by_boards):
                added = by_last if skips and layer == 0 else by_last[:0]
                target, after = by_inner if layer else by_boards[row], slice(row + 1, row + 2)
                soon = results[layer][after], by_result[after] if layer else boards[after]
                filters = reversed_filters[layer]
                _convolve(workspace.outputs, filters, no_bias, added, target, workspace, soon)


@kernel
def _frame(board: Array, workspace: Workspace, framed: Array) -> None:
    size, words, zero = workspace.line - 1, board.shape[1], zeros(1)
    for y in range(size):
        start, to = y * size * words, ((y + 1) * workspace.line + 1) * words
        for at in range(0, size * words, LANES):
            store(framed, to + at, load(board, start + at, zero))


@kernel
def _convolve(
    framed: Array,
    filters: Array,
    bias: Array,  # If there is one, a ReLU follows.
    added: Array,
    result: Array,
    workspace: Workspace,
    soon: tuple[Array, Array],  # The next board's arrays, which are fetched meanwhile.
) -> None:
    numbers, sums, pair, zero = framed.view(np.uint16), workspace.sums, zeros(1), zeros(2)
    words, points, line = result.shape[1], workspace.points, workspace.line
    for panel, weights in enumerate(filters):
        its_bias = load(bias, panel * PANEL, zero) if len(bias) else zero
        wanted, ahead = soon[panel % 2], 0
        fetches = 4 if panel < 2 and len(wanted) else 0
        for first in range(0, len(points), PLACES):
            ahead = multiply_patches(numbers, first, line, weights, sums, wanted, ahead, fetches)
            for place in range(PLACES):
                point = points[np.uint64(first + place)]
                if point >= 0:
                    to = point * words + panel * LANES
                    total = add(load(sums, place * PANEL, zero), its_bias)
                    total = add(total, widened(load(added, to, pair))) if len(added) else total
                    store(
                        result, to, narrowed(where_positive(total, total) if len(bias) else total)
                    )


@kernel
def _gate(by_result: Array, result: Array, by_sums: Array, by_bias: Array) -> None:
    """Take a gradient back through a ReLU, and sum it over the board for the bias."""
    (points, words), pair = result.shape, zeros(1)
    for word in range(0, words, LANES):
        total = zeros(2)
        for at in range(word, points * words, words):
            gates, gradient = widened(load(result, at, pair)), widened(load(by_result, at, pair))
            gradient = where_positive(gates, gradient)
            store(by_sums, at, narrowed(gradient))
            total = add(total, gradient)
        store(by_bias, 2 * word, total)


@kernel
def _add_filter_gradient(workspace: Workspace, by_filters: Array) -> None:
    """Add the products of the framed inputs with the framed gradient of the sums."""
    line, _, inputs, outputs, sums, _, paired, turned = workspace
    half, numbers = turned.shape[1], inputs.view(np.uint16)
    for panel in range(len(paired)):
        _pair_places(inputs, 0, half, panel, paired[panel])
    for panel, by_panel in enumerate(by_filters):
        for place in range(0, half, LANES):
            _pair_places(outputs, place + line + 1, half, panel, sums[:LANES])
            for part in range(0, PANEL, LANES):
                transpose_pairs(
                    sums, part, PANEL, turned, (panel * PANEL + part) * half + place, half
                )
        for other, its_pairs in enumerate(paired):
            for tap, totals in enumerate(by_panel[other]):
                load_tile(0, totals, 0, PANEL * QUAD)
                load_tile(1, totals, LANES, PANEL * QUAD)
                load_tile(2, totals, TILE_ROWS * PANEL, PANEL * QUAD)
                load_tile(3, totals, TILE_ROWS * PANEL + LANES, PANEL * QUAD)
                for place in range(0, half, TILE_WORDS):
                    left, right = panel * PANEL * half + place, place + tap // 3 * line + tap % 3
                    load_tile(4, turned, left, half * QUAD)
                    load_tile(6, its_pairs, right * PANEL, PANEL * QUAD)
                    add_tile_product(0, 4, 6, numbers)
                    load_tile(7, its_pairs, right * PANEL + LANES, PANEL * QUAD)
                    add_tile_product(1, 4, 7, numbers)
                    load_tile(5, turned, left + TILE_ROWS * half, half * QUAD)
                    add_tile_product(2, 5, 6, numbers)
                    add_tile_product(3, 5, 7, numbers)
                store_sums(totals)


@inline
def _pair_places(framed: Array, first: int, half: int, panel: int, pairs: Array) -> None:
    words, pair = framed.shape[1], zeros(1)
    for place in range(len(pairs)):
        at = (first + place) * words + panel * LANES
        both = interleaved(load(framed, at, pair), load(framed, at + half * words, pair))
        store(pairs, place * PANEL, both)
