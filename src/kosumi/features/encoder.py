"""Encoders, which turn a position into a network's inputs.

Training and play both call `encode`, so a network always sees positions as it learned them.
"""

from typing import NamedTuple

import numpy as np

from kosumi.board.ladders import new_reading_boards
from kosumi.board.stones import Board
from kosumi.features import alphago, default, groups
from kosumi.game.packed_rules import PackedRules
from kosumi.jit.kernels import Array, kernel

PLAIN, WITH_GROUPS, ALPHAGO = range(3)
SCALARS = default.SCALARS


class Encoder(NamedTuple):
    kind: int
    planes: int
    numberings: int = 0  # Further planes, which hold the number of each chain and group.


# A model names its encoder. To change what a plane means, add an encoder with a new name.
ENCODERS = {
    "kosumi-1": Encoder(PLAIN, default.PLANES),
    "kosumi-2": Encoder(WITH_GROUPS, default.PLANES, groups.NUMBERINGS),
    "alphago": Encoder(ALPHAGO, alphago.PLANES),
}


class Inputs(NamedTuple):
    """A batch of inputs, with the working memory to fill it. Each thread needs its own."""

    kind: int
    planes: Array  # uint8[rows, size, size, planes + numberings]. A plane is 0 or 1.
    scalars: Array  # float32[rows, SCALARS]
    reading_boards: Array


def new_inputs(encoder: str, rows: int, size: int) -> Inputs:
    """Return an empty batch for the named encoder."""
    kind, planes, numberings = ENCODERS[encoder]
    return Inputs(
        kind,
        np.zeros((rows, size, size, planes + numberings), np.uint8),
        np.zeros((rows, SCALARS), np.float32),
        new_reading_boards(),
    )


@kernel
def encode(board: Board, rules: PackedRules, symmetry: int, inputs: Inputs, row: int) -> None:
    """Write the position, seen under `symmetry` by the player to move, to a row of the batch."""
    planes = inputs.planes[row]
    for y in range(board.width):
        for x in range(board.width):
            for plane in range(planes.shape[2]):
                planes[y, x, plane] = 0
    if inputs.kind == ALPHAGO:
        alphago.write_planes(board, symmetry, inputs.reading_boards, planes)
    else:
        default.write_planes(board, symmetry, inputs.reading_boards, planes)
    if inputs.kind == WITH_GROUPS:
        groups.write_numbers(planes)
    default.write_scalars(board, rules, inputs.scalars[row])
