"""Multi-head attention among the points of a board, as in KataGo's transformers.

Each point mixes the values of all points, weighted by softmax(query · key) (Vaswani et al. 2017).
Positions enter by a rotary embedding (RoPE): pairs of numbers in a query or key are rotated by
angles that depend on the point, so their product depends only on how two points lie to each other.
"""

from typing import NamedTuple

import numpy as np

from kosumi.jit.kernels import Array, inline, kernel
from kosumi.jit.vector_math import broadcast, exp, largest_lane, maximum, plus, sum_of_lanes
from kosumi.jit.vectors import LANES, aligned_zeros, load, store, zeros
from kosumi.nn.backends.numba.winograd import BLOCK, multiply

_QUERIES_TOGETHER = 4 * BLOCK  # Their scores stay in the processor's first cache.


class AttentionWorkspace(NamedTuple):
    """The arrays for one head at a time. `points` is padded to whole registers."""

    queries: Array  # [points, key length]
    keys: Array  # [key length, points]
    values: Array  # [points, value length]
    scores: Array  # [_QUERIES_TOGETHER, points]
    mixed: Array  # [_QUERIES_TOGETHER, value length]
    sums: Array  # [_QUERIES_TOGETHER]


def new_workspace(points: int, key_length: int, value_length: int) -> AttentionWorkspace:
    points, rows = points + -points % _QUERIES_TOGETHER, _QUERIES_TOGETHER
    value_length += -value_length % LANES
    shapes: list[tuple[int, ...]] = [(points, key_length), (key_length, points)]
    shapes += [(points, value_length), (rows, points), (rows, value_length), (rows,)]
    return AttentionWorkspace(*(aligned_zeros(*shape) for shape in shapes))


@kernel
def attend(
    projected: Array,  # [points, channels]: every head's query, then the keys, then the values.
    heads: tuple[int, int, int],  # The query heads, the key and value heads, and a value's length.
    rotations: Array,  # [key heads, points, key length]: a cosine and a sine for each pair.
    workspace: AttentionWorkspace,
    result: Array,  # [points, channels]: every head's mixed value.
) -> None:
    (query_heads, key_heads, value_length), points = heads, len(projected)
    queries, keys, values, scores, mixed, sums = workspace
    length, padded = keys.shape
    for head in range(query_heads):
        key_head = head * key_heads // query_heads
        _rotate(projected, head * length, rotations[key_head], queries.reshape(-1), length, 1)
        if head % (query_heads // key_heads) == 0:
            first = (query_heads + key_head) * length
            _rotate(projected, first, rotations[key_head], keys.reshape(-1), 1, padded)
            first = (query_heads + key_heads) * length + key_head * value_length
            for point in range(points):
                source = projected[point, first:]
                for at in range(value_length):
                    values[point, at] = source[at]
        for start in range(0, points, len(scores)):
            rows = min(len(scores), points - start)
            multiply(queries[start:], (rows, length), (length, 1), keys, scores, False)
            for row in range(rows):
                sums[row] = _exponentiate(scores[row], points)
            multiply(scores, (rows, points), (padded, 1), values, mixed, False)
            for row in range(rows):
                target, factor = (
                    result[start + row, head * value_length :],
                    np.float32(1) / sums[row],
                )
                for at in range(value_length):
                    target[at] = mixed[row, at] * factor


@inline
def _rotate(
    projected: Array, first: int, rotations: Array, result: Array, point_step: int, step: int
) -> None:
    for point in range(len(projected)):
        source, turn = projected[point, first:], rotations[point]
        for pair in range(len(turn) // 2):
            x, y, to = source[2 * pair], source[2 * pair + 1], point * point_step + 2 * pair * step
            result[np.uint64(to)] = x * turn[2 * pair] - y * turn[2 * pair + 1]
            result[np.uint64(to + step)] = x * turn[2 * pair + 1] + y * turn[2 * pair]


@inline
def _exponentiate(scores: Array, points: int) -> float:
    """Turn one query's scores into the numerators of their softmax, and return the denominator."""
    for at in range(points, len(scores)):
        scores[at] = -np.inf
    total = zeros(1)
    largest = load(scores, 0, total)
    for at in range(LANES, len(scores), LANES):
        largest = maximum(largest, load(scores, at, total))
    shift = broadcast(-largest_lane(largest), total)
    for at in range(0, len(scores), LANES):
        odds = exp(plus(load(scores, at, total), shift))
        store(scores, at, odds)
        total = plus(total, odds)
    return sum_of_lanes(total)
