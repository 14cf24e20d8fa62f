"""The kernels that pool a board's channels over each group, and hand a result back to its points.

All arrays are float32 but the numbers, and the channels are a multiple of LANES.

    points:  [points, channels]
    numbers: int32[points]: each one's row among the groups, or 0 if it has none.
"""

from typing import NamedTuple

import numpy as np

from kosumi.jit.kernels import Array, kernel
from kosumi.jit.vectors import LANES, add, aligned_zeros, load, store, where_positive, zeros
from kosumi.nn.backends.numba.winograd import BLOCK, multiply

_ROWS = 256 + BLOCK  # For whatever number a byte holds.


class PoolingRoom(NamedTuple):
    sizes: Array  # [groups]
    sums: Array  # [groups, channels]
    features: Array  # [groups, 2 * channels]
    hidden: Array  # [groups, channels]

    @staticmethod
    def with_channels(channels: int) -> "PoolingRoom":
        widths = channels, 2 * channels, channels
        return PoolingRoom(aligned_zeros(_ROWS), *(aligned_zeros(_ROWS, each) for each in widths))


@kernel
def pool_groups(
    points: Array, numbers: Array, first: Array, second: Array, room: PoolingRoom
) -> None:
    """Change one board in place, as `GroupPooling` does. The last row of `first` is its bias."""
    sizes, sums, features, hidden = room
    channels, groups, one = points.shape[1], 1, np.float32(1)
    for number in numbers:
        groups = max(groups, number + 1)
    for group in range(groups):
        sizes[group] = 0
        for channel in range(channels):
            sums[group, channel] = 0
    for number in numbers:
        sizes[number] += one
    add_up(points, numbers, sums)
    for group in range(groups):
        share = one / max(sizes[group], one)
        for channel in range(channels):
            features[group, channel] = share * sums[group, channel]
        for channel in range(channels):
            features[group, channels + channel] = np.sqrt(one + sums[group, channel])
    multiply(features, (groups, 2 * channels), (2 * channels, 1), first, hidden, False)
    for group in range(groups):
        for channel in range(channels):
            total = hidden[group, channel] + first[2 * channels, channel]
            hidden[group, channel] = max(total, np.float32(0))
    multiply(hidden, (groups, channels), (channels, 1), second, sums, False)
    hand_out(sums, numbers, points, points, True)


@kernel
def add_up(points: Array, numbers: Array, sums: Array) -> None:
    channels, zero = points.shape[1], zeros(1)
    for point in range(len(numbers)):
        for channel in range(0, channels if numbers[point] else 0, LANES):
            at, to = point * channels + channel, numbers[point] * channels + channel
            store(sums, to, add(load(sums, to, zero), load(points, at, zero)))


@kernel
def hand_out(shifts: Array, numbers: Array, points: Array, result: Array, rectifies: bool) -> None:
    """Add each group's row of `shifts` to its points. `result` may be `points` itself."""
    channels, zero = points.shape[1], zeros(1)
    for point in range(len(numbers)):
        for channel in range(0, channels, LANES):
            total = load(points, point * channels + channel, zero)
            if numbers[point]:
                total = add(total, load(shifts, numbers[point] * channels + channel, zero))
            total = where_positive(total, total) if rectifies else total
            store(result, point * channels + channel, total)
