"""Evaluating one position under a symmetry of the board.

AlphaGo shows its networks each position under one of the eight rotations and reflections, drawn at
random, or averages over all eight (Silver et al. 2016, Methods, "Symmetries"). This module encodes
a position that way, and maps the policy back to the real board.
"""

from typing import TypeAlias

import numpy as np

from kosumi.board.geometry import MAX_MOVES, SYMMETRIES, index_of, point_at
from kosumi.board.stones import Board
from kosumi.features.encoder import Inputs, encode, mark_superko
from kosumi.game.packed_rules import PackedRules
from kosumi.jit.kernels import Array, Struct, inline, kernel, scratch
from kosumi.nn.outputs import LEAD, WIN, NetworkOutputs

Evaluation: TypeAlias = Struct

ALL_SYMMETRIES = SYMMETRIES  # In place of one symmetry: the average over all of them.

_LOGIT_UNIT = 1024
_LEAST_LOGIT = -30.0

# The outputs for one position, for the player to move.
EVALUATION = np.dtype(
    [
        ("checksum", np.int64),  # Used only in the cache.
        ("win", np.float32),  # From -1 to 1.
        ("lead", np.float32),
        ("logits", np.int16, (MAX_MOVES,)),  # By `index_of`, in units of 1 / _LOGIT_UNIT.
    ],
    align=True,
)


@inline
def logit_of(evaluation: Evaluation, move: int, size: int) -> float:
    """Return the policy's logit for a move."""
    return evaluation.logits[index_of(move, size, 0)] / _LOGIT_UNIT


@inline
def symmetry_range(symmetry: int) -> tuple[int, int]:
    """Return the first symmetry to use, and how many follow it: one, or all eight."""
    return (0, SYMMETRIES) if symmetry == ALL_SYMMETRIES else (symmetry, 1)


@kernel
def encode_symmetries(
    board: Board, rules: PackedRules, symmetry: int, inputs: Inputs, row: int
) -> int:
    """Put a position into a batch from `row` on. Return the next free row."""
    first, count = symmetry_range(symmetry)
    for view in range(count):
        encode(board, rules, first + view, inputs, row + view)
    return row + count


@kernel
def add_history(
    board: Board, rules: PackedRules, history: Array, symmetry: int, inputs: Inputs, row: int
) -> None:
    """Show what superko forbids after `history`, in the rows that `encode_symmetries` wrote."""
    first, count = symmetry_range(symmetry)
    for view in range(count):
        mark_superko(board, rules, history, first + view, inputs, row + view)


@kernel
def read_outputs(
    outputs: NetworkOutputs, row: int, size: int, symmetry: int, result: Evaluation
) -> None:
    """Set `result` from the outputs for what `encode_symmetries` put at `row`."""
    first, count = symmetry_range(symmetry)
    moves = size * size + 1
    logits = scratch(MAX_MOVES, np.float32)
    if count == 1:
        _turn_back(outputs.policy[row], size, first, logits)
    else:
        _average(outputs.policy[row : row + count], size, logits)
    result.win = result.lead = 0.0
    for view in range(count):
        result.win += outputs.value[row + view, WIN] / count
        result.lead += outputs.value[row + view, LEAD] / count
    if not np.isfinite(result.win + result.lead):  # A NaN would spread through the whole tree.
        result.win = result.lead = 0.0
    for index in range(moves):
        logit = logits[index] if logits[index] > _LEAST_LOGIT else _LEAST_LOGIT
        result.logits[index] = np.rint(_LOGIT_UNIT * logit)
    for index in range(moves, MAX_MOVES):
        result.logits[index] = 0


@inline
def _turn_back(seen: Array, size: int, symmetry: int, logits: Array) -> None:
    """Undo a symmetry of the logits in `seen`, and shift them so that the largest is 0."""
    best = seen[0]
    for logit in seen:
        best = logit if logit > best else best
    # A symmetry is linear: each step along a row or a column is a constant in what was seen.
    corner = index_of(point_at(0, 0), size, symmetry)
    down = index_of(point_at(1, 0), size, symmetry) - corner
    across = index_of(point_at(0, 1), size, symmetry) - corner
    for row in range(size):
        for column in range(size):
            logits[row * size + column] = seen[corner + row * down + column * across] - best
    logits[size * size] = seen[size * size] - best


@kernel
def _average(policies: Array, size: int, logits: Array) -> None:
    """Set `logits` to the log of the mean of eight policies, float32[SYMMETRIES, moves]."""
    moves = size * size + 1
    mean = scratch(MAX_MOVES, np.float32)
    for index in range(moves):
        mean[index] = 0.0
    for symmetry in range(SYMMETRIES):
        _turn_back(policies[symmetry], size, symmetry, logits)
        total = np.float32(0)
        for index in range(moves):
            logits[index] = np.exp(logits[index])
            total += logits[index]
        for index in range(moves):
            mean[index] += logits[index] / (total * SYMMETRIES)
    for index in range(moves):
        logits[index] = np.log(mean[index])
