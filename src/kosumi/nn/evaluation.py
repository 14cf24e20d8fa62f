"""One position's evaluation: asking for it, reading it from a batch of answers, and caching it."""

from typing import TypeAlias

import numpy as np

from kosumi.board.geometry import MAX_MOVES, POINTS, SYMMETRIES, index_of, point_at
from kosumi.board.stones import Board
from kosumi.features.encoder import Inputs, encode
from kosumi.game.packed_rules import PackedRules, area_komi
from kosumi.jit.kernels import Array, Struct, copy_struct, inline, kernel, scratch, structs
from kosumi.jit.rng import mix_bits
from kosumi.nn.outputs import LEAD, WIN, NetworkOutputs

Evaluation: TypeAlias = Struct

ALL_SYMMETRIES = SYMMETRIES  # In place of one symmetry: the average over all of them.

_LOGIT_UNIT = 1024
_LEAST_LOGIT = -30.0
_SEAL_WEIGHTS = np.random.RandomState(0).randint(2**31, size=MAX_MOVES, dtype=np.int32)

# From the view of the player to move.
EVALUATION = np.dtype(
    [
        ("seal", np.int64),  # In the cache: the position's key, mixed with all that follows.
        ("win", np.float32),  # From -1 to 1.
        ("lead", np.float32),
        ("logits", np.int16, (MAX_MOVES,)),  # By `index_of`, unturned. In 1 / _LOGIT_UNIT.
    ],
    align=True,
)


@inline
def logit_of(evaluation: Evaluation, move: int, size: int) -> float:
    return evaluation.logits[index_of(move, size, 0)] / _LOGIT_UNIT


@inline
def symmetry_range(symmetry: int) -> tuple[int, int]:
    """The first symmetry to look under, and how many rows of a batch that takes."""
    return (0, SYMMETRIES) if symmetry == ALL_SYMMETRIES else (symmetry, 1)


@kernel
def encode_symmetries(
    board: Board, rules: PackedRules, symmetry: int, inputs: Inputs, row: int
) -> int:
    """Put a position into a batch from `row` on. Returns the next free row."""
    first, count = symmetry_range(symmetry)
    for view in range(count):
        encode(board, rules, first + view, inputs, row + view)
    return row + count


@kernel
def read_outputs(
    outputs: NetworkOutputs, row: int, size: int, symmetry: int, result: Evaluation
) -> None:
    """Turn back and average the answers to what `encode_symmetries` put at `row`."""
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
    if not np.isfinite(result.win + result.lead):  # The search could never choose again.
        result.win = result.lead = 0.0
    for index in range(moves):
        logit = logits[index] if logits[index] > _LEAST_LOGIT else _LEAST_LOGIT
        result.logits[index] = np.rint(_LOGIT_UNIT * logit)
    for index in range(moves, MAX_MOVES):
        result.logits[index] = 0


@inline
def _turn_back(seen: Array, size: int, symmetry: int, logits: Array) -> None:
    """Set `logits` to those that were `seen` under the symmetry, with the largest at 0."""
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
    """The logits of the mean chances. policies: float32[SYMMETRIES, moves]."""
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


def new_cache(most_bytes: int) -> Array:
    """Threads share it without a lock: an entry that is half written has a broken seal."""
    return structs(EVALUATION, most_bytes // EVALUATION.itemsize)


@inline
def cache_key(board: Board, rules: PackedRules) -> int:
    """Of the history, only the last move counts: the moves before it matter little."""
    state = (board.last_move * POINTS + board.ko) * 3 + min(board.passes, 2)
    state = ((state * POINTS + board.width) * 3 + board.to_play) * 2 + rules.territory
    komi = int(max(-1e6, min(area_komi(board, rules), 1e6)) * 256)
    return board.hash ^ mix_bits(mix_bits(state) + komi)


@kernel
def look_up(cache: Array, key: int, result: Evaluation) -> bool:
    if len(cache) == 0:
        return False
    copy_struct(result, cache[key % len(cache)])
    return result.seal == _seal(key, result)


@kernel
def store(cache: Array, key: int, evaluation: Evaluation) -> None:
    if len(cache) > 0:
        evaluation.seal = _seal(key, evaluation)
        copy_struct(cache[key % len(cache)], evaluation)


@inline
def _seal(key: int, evaluation: Evaluation) -> int:
    digest = mix_bits(int(evaluation.win * 2**20)) + int(evaluation.lead * 2**20)
    for index in range(MAX_MOVES):
        digest += _SEAL_WEIGHTS[index] * evaluation.logits[index]
    return key ^ mix_bits(digest)
