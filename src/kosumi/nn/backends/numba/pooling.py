"""Pooling over groups: summing the channels of each group of stones, and adding a result back.

All arrays but `numbers` are float32, and the channels are a multiple of LANES.

    points:  [points, channels]
    numbers: int32[points], the number of each point's group, or 0 if it has none
"""

from typing import NamedTuple

import numpy as np

from kosumi.jit.kernels import Array, kernel
from kosumi.jit.vectors import LANES, add, aligned_zeros, load, store, where_positive, zeros
from kosumi.nn.backends.numba.winograd import BLOCK, multiply

_ROWS = 256 + BLOCK  # For whatever number a byte holds.


class PoolingWorkspace(NamedTuple):
    sizes: Array  # [groups]
    sums: Array  # [groups, channels]
    features: Array  # [groups, 2 * channels]
    hidden: Array  # [groups, channels]

    @staticmethod
    def with_channels(channels: int) -> "PoolingWorkspace":
        widths = channels, 2 * channels, channels
        return PoolingWorkspace(
            aligned_zeros(_ROWS), *(aligned_zeros(_ROWS, each) for each in widths)
        )


@kernel
def pool_groups(
    points: Array, numbers: Array, first: Array, second: Array, workspace: PoolingWorkspace
) -> None:
    """Apply `GroupPooling` to one board, in place. The last row of `first` is its bias."""
    sizes, sums, features, hidden = workspace
    channels, groups, one = points.shape[1], 1, np.float32(1)
    for number in numbers:
        groups = max(groups, number + 1)
    for group in range(groups):
        sizes[group] = 0
        for channel in range(channels):
            sums[group, channel] = 0
    for number in numbers:
        sizes[number] += one
    sum_by_group(points, numbers, sums)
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
    add_to_points(sums, numbers, points, points, True)


@kernel
def sum_by_group(points: Array, numbers: Array, sums: Array) -> None:
    """Add each point's channels to its group's row of `sums`."""
    channels, zero = points.shape[1], zeros(1)
    for point in range(len(numbers)):
        for channel in range(0, channels if numbers[point] else 0, LANES):
            at, to = point * channels + channel, numbers[point] * channels + channel
            store(sums, to, add(load(sums, to, zero), load(points, at, zero)))


@kernel
def add_to_points(
    shifts: Array, numbers: Array, points: Array, result: Array, rectifies: bool
) -> None:
    """Add each group's row of `shifts` to its points. `result` may be `points` itself."""
    channels, zero = points.shape[1], zeros(1)
    for point in range(len(numbers)):
        for channel in range(0, channels, LANES):
            total = load(points, point * channels + channel, zero)
            if numbers[point]:
                total = add(total, load(shifts, numbers[point] * channels + channel, zero))
            total = where_positive(total, total) if rectifies else total
            store(result, point * channels + channel, total)
