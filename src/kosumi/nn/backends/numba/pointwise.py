"""The cheap layers of KataGo's networks: normalisation, activations, pooling and the input layer.

A board is float32[points, channels], and the channels are a multiple of LANES.
"""

import numpy as np

from kosumi.jit.kernels import Array, inline, kernel
from kosumi.jit.vector_math import broadcast, divided, exp, maximum, plus, sum_of_lanes, times
from kosumi.jit.vectors import LANES, Vector, load, store, zeros

IDENTITY, RELU, MISH, SILU = range(4)
NO_RMS, RMS_OF_POINT, RMS_OF_BOARD = range(3)


@inline
def _activate(x: Vector, activation: int) -> Vector:
    if activation == RELU:
        return maximum(x, zeros(1))
    if activation == SILU:  # x / (1 + exp(-x))
        return divided(x, plus(broadcast(1, x), exp(times(x, broadcast(-1, x)))))
    if activation == MISH:  # x tanh(ln(1 + exp(x))), which is x n / (n + 2).
        n = times(exp(x), plus(exp(x), broadcast(2, x)))
        return times(x, divided(n, plus(n, broadcast(2, x))))
    return x


@inline
def _sum_of_squares(board: Array, first: int, end: int) -> float:
    total = zeros(1)
    for at in range(first, end, LANES):
        total = plus(total, times(load(board, at, total), load(board, at, total)))
    return sum_of_lanes(total)


@kernel
def normalise(
    board: Array,
    shift: Array,  # [1, channels]
    scale: Array,
    bias: Array,
    rms: tuple[int, float, int],  # Which kind, its epsilon, and the channels before padding.
    activation: int,
    result: Array,
) -> None:
    """Set `result` to activation((board + shift) * scale / rms + bias)."""
    (points, channels), (kind, epsilon, count), zero = board.shape, rms, zeros(1)
    factor = broadcast(1, zero)
    if kind == RMS_OF_BOARD:
        mean_square = _sum_of_squares(board, 0, board.size) / (points * count)
        factor = broadcast(1 / np.sqrt(mean_square + epsilon), zero)
    for first in range(0, board.size, channels):
        if kind == RMS_OF_POINT:
            mean_square = _sum_of_squares(board, first, first + channels) / np.float32(count)
            factor = broadcast(np.float32(1) / np.sqrt(mean_square + np.float32(epsilon)), zero)
        for at in range(0, channels, LANES):
            x = times(plus(load(board, first + at, zero), load(shift, at, zero)), factor)
            x = plus(times(x, load(scale, at, zero)), load(bias, at, zero))
            store(result, first + at, _activate(x, activation))


@kernel
def swiglu(both: Array, result: Array) -> None:
    """Multiply the SiLU of the first half of each point's channels by the second half."""
    (points, channels), zero = result.shape, zeros(1)
    for point in range(points):
        for at in range(point * channels, (point + 1) * channels, LANES):
            x = _activate(load(both, point * channels + at, zero), SILU)
            store(result, at, times(x, load(both, (point + 1) * channels + at, zero)))


@kernel
def pool(board: Array, for_value: bool, result: Array) -> None:
    """KataGo's global pooling: each channel's mean, the mean scaled by the width, and its maximum.

    The value head has, in place of the maximum, the mean scaled by a square of the width.
    """
    (points, channels), zero = board.shape, zeros(1)
    width = (np.sqrt(points) - 14) / 10
    for at in range(0, channels, LANES):
        total, largest = zero, load(board, at, zero)
        for point in range(points):
            x = load(board, point * channels + at, zero)
            total, largest = plus(total, x), maximum(largest, x)
        mean = times(total, broadcast(1 / points, zero))
        store(result, at, mean)
        store(result, channels + at, times(mean, broadcast(width, zero)))
        third = times(mean, broadcast(width * width - 0.1, zero)) if for_value else largest
        store(result, 2 * channels + at, third)


@kernel
def convolve_planes(planes: Array, filters: Array, bias: Array, result: Array) -> None:
    """Convolve input planes, uint8[size, size, planes], with filters [y, x, planes, channels].

    Few of the inputs are 1 and the others are 0, so it only adds up the filters of those few.
    """
    size, (width, _, depth, channels), zero = len(planes), filters.shape, zeros(2)
    for point in range(size * size):
        for at in range(0, channels, 2 * LANES):
            store(result, point * channels + at, load(bias, at, zero))
    reach = width // 2
    for y in range(size):
        for x in range(size):
            for plane in range(depth):
                if not planes[y, x, plane]:
                    continue
                for to_y in range(max(y - reach, 0), min(y + reach + 1, size)):
                    for to_x in range(max(x - reach, 0), min(x + reach + 1, size)):
                        tap = (y - to_y + reach) * width + x - to_x + reach
                        start, to = (
                            (tap * depth + plane) * channels,
                            (to_y * size + to_x) * channels,
                        )
                        for at in range(0, channels, 2 * LANES):
                            total = plus(
                                load(result, to + at, zero), load(filters, start + at, zero)
                            )
                            store(result, to + at, total)


@kernel
def gather_patches(board: Array, size: int, width: int, patches: Array) -> None:
    """Put the `width` by `width` points around each point side by side, with 0 off the board."""
    channels, zero, to = board.shape[1], zeros(1), 0
    for point in range(size * size):
        for tap in range(width * width):
            y, x = (
                point // size + tap // width - width // 2,
                point % size + tap % width - width // 2,
            )
            is_on_board = 0 <= y < size and 0 <= x < size
            for at in range((y * size + x) * channels, (y * size + x + 1) * channels, LANES):
                store(patches, to, load(board, at, zero) if is_on_board else zero)
                to += LANES
