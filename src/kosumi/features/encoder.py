"""Encoders, which turn a position into a network's inputs.

Training and play both call `encode`, so a network always sees positions as it learned them.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from kosumi.board.ladders import new_reading_boards
from kosumi.board.stones import Board
from kosumi.features import alphago, alphago_zero, default, groups, katago
from kosumi.game.packed_rules import PackedRules
from kosumi.jit.kernels import Array, inline, kernel, kernel_for_class

PLAIN, WITH_GROUPS, ALPHAGO, ALPHAGO_ZERO = range(4)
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
    "alphago-zero": Encoder(ALPHAGO_ZERO, alphago_zero.PLANES),
}
KATAGO, KATAGO_WITH_SUICIDE = "katago-7", "katago-7-suicide"


class OwnInputs(NamedTuple):
    """A batch of inputs, with the working memory to fill it. Each thread needs its own."""

    kind: int
    planes: Array  # uint8[rows, size, size, planes + numberings]. A plane is 0 or 1.
    scalars: Array  # float32[rows, SCALARS]
    reading_boards: Array


Inputs: TypeAlias = OwnInputs | katago.KataGoInputs


def new_inputs(encoder: str, rows: int, size: int) -> Inputs:
    """Return an empty batch for the named encoder."""
    if encoder in (KATAGO, KATAGO_WITH_SUICIDE):
        return katago.new_inputs(rows, size, encoder == KATAGO_WITH_SUICIDE)
    kind, planes, numberings = ENCODERS[encoder]
    return OwnInputs(
        kind,
        np.zeros((rows, size, size, planes + numberings), np.uint8),
        np.zeros((rows, SCALARS), np.float32),
        new_reading_boards(),
    )


@kernel
def _encode_own(
    board: Board, rules: PackedRules, symmetry: int, inputs: OwnInputs, row: int
) -> None:
    planes = inputs.planes[row]
    for y in range(board.width):
        for x in range(board.width):
            for plane in range(planes.shape[2]):
                planes[y, x, plane] = 0
    if inputs.kind == ALPHAGO:
        alphago.write_planes(board, symmetry, inputs.reading_boards, planes)
    elif inputs.kind == ALPHAGO_ZERO:
        alphago_zero.write_planes(board, symmetry, planes)
    else:
        default.write_planes(board, symmetry, inputs.reading_boards, planes)
    if inputs.kind == WITH_GROUPS:
        groups.write_numbers(planes)
    default.write_scalars(board, rules, inputs.scalars[row])


@inline
def _ignore_superko(
    board: Board, rules: PackedRules, history: Array, symmetry: int, inputs: OwnInputs, row: int
) -> None:
    pass


# The kind of inputs chooses the kernel, so KataGo's is compiled only for those who use it.
_encoder_for = kernel_for_class({OwnInputs: _encode_own, katago.KataGoInputs: katago.encode})
_superko_for = kernel_for_class(
    {OwnInputs: _ignore_superko, katago.KataGoInputs: katago.mark_superko}
)


@kernel
def encode(board: Board, rules: PackedRules, symmetry: int, inputs: Inputs, row: int) -> None:
    """Write the position, seen under `symmetry` by the player to move, to a row of the batch."""
    _encoder_for(inputs)(board, rules, symmetry, inputs, row)


@kernel
def mark_superko(
    board: Board, rules: PackedRules, history: Array, symmetry: int, inputs: Inputs, row: int
) -> None:
    """Add the moves that `history` forbids to an encoded row, if its encoder shows them."""
    _superko_for(inputs)(board, rules, history, symmetry, inputs, row)
