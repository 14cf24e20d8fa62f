"""A network's outputs for a batch of positions."""

from typing import NamedTuple

import numpy as np

from kosumi.jit.kernels import Array

WIN, LEAD = range(2)


class NetworkOutputs(NamedTuple):
    """Each output is for the player to move, under the symmetry that the input had.

    An output that the network lacks is 0.
    """

    policy: Array  # float32[rows, size * size + 1] logits, row by row, the pass last.
    value: Array  # float32[rows, 2]: WIN from -1 to 1, and LEAD in points.
    ownership: Array  # float32[rows, size * size], from -1 to 1.


NO_OUTPUTS = NetworkOutputs(*np.zeros((3, 0, 0), np.float32))


def new_outputs(rows: int, size: int) -> NetworkOutputs:
    area = size * size
    return NetworkOutputs(*(np.zeros((rows, length), np.float32) for length in (area + 1, 2, area)))


def softmax(logits: Array) -> Array:
    """Turn each row of logits into probabilities."""
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)
