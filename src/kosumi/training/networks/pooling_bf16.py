"""The two kernels of pooling over groups, for points whose channels are in bf16.

`nn/backends/numba/pooling.py` has those for float32. NumPy has no bf16, so here the points
come as uint16: a bf16 number is the upper half of a float32. The groups' sums stay in float32.
"""

import numpy as np

from kosumi.jit.kernels import Array, inline, kernel


@inline
def _widened(bits: int) -> np.float32:
    return np.uint32(np.uint32(bits) << np.uint32(16)).view(np.float32)


@inline
def _rounded(number: np.float32) -> np.uint16:
    return np.uint16(np.uint32(np.float32(number).view(np.uint32) + np.uint32(0x8000)) >> 16)


@kernel
def sum_by_group(points: Array, numbers: Array, sums: Array) -> None:
    """Add each point that is in a group to that group's row of `sums`."""
    for point, group in enumerate(numbers):
        if group:
            source, target = points[point], sums[group]
            for channel in range(len(source)):
                target[channel] += _widened(source[channel])


@kernel
def add_in_place(shifts: Array, numbers: Array, points: Array, rectifies: bool) -> None:
    """Add its group's shift to each point that is in one, and apply a ReLU to it if asked."""
    least = np.float32(0 if rectifies else -np.inf)
    for point, group in enumerate(numbers):
        if group:
            shift, target = shifts[group], points[point]
            for channel in range(len(target)):
                target[channel] = _rounded(max(_widened(target[channel]) + shift[channel], least))
