"""What a model says of a batch of positions."""

from typing import NamedTuple

import numpy as np

from kosumi.jit.kernels import Array

WIN, LEAD = range(2)


class NetworkOutputs(NamedTuple):
    """All from the view of the player to move, and under the symmetry of the question.

    What the model cannot say is 0.
    """

    policy: Array  # float32[rows, size * size + 1] logits, row by row, the pass last.
    value: Array  # float32[rows, 2]: WIN from -1 to 1, and LEAD in points.
    ownership: Array  # float32[rows, size * size], from -1 to 1.


def new_outputs(rows: int, size: int) -> NetworkOutputs:
    area = size * size
    return NetworkOutputs(*(np.zeros((rows, length), np.float32) for length in (area + 1, 2, area)))
