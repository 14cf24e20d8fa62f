"""The kernels of pooling over groups, for points whose channels are in bf16.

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
def add_to_points(
    shifts: Array, numbers: Array, points: Array, result: Array, rectifies: bool
) -> None:
    """Add each group's row of `shifts` to its points. `result` may be `points` itself."""
    least = np.float32(0 if rectifies else -np.inf)
    for point, group in enumerate(numbers):
        shift, source, target = shifts[group], points[point], result[point]
        share = np.float32(group > 0)
        for channel in range(len(target)):
            total = _widened(source[channel]) + share * shift[channel]
            target[channel] = _rounded(max(total, least))


@kernel
def keep_where_positive(gradient: Array, outputs: Array, result: Array) -> None:
    """Take a gradient back through the ReLU that gave `outputs`. All three arrays are flat."""
    for at in range(len(result)):
        result[at] = gradient[at] * np.uint16(outputs[at] != 0)
