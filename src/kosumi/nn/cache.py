"""A cache of evaluations, which spares the network the positions that a search meets again.

It is a hash table that threads share without a lock. Each entry has a checksum of its key and its
content, so an entry that another thread has only half written is taken for a miss.
"""

import numpy as np

from kosumi.board.geometry import MAX_MOVES, POINTS
from kosumi.board.stones import Board
from kosumi.game.packed_rules import PackedRules, area_komi
from kosumi.jit.kernels import Array, copy_struct, inline, kernel, structs
from kosumi.jit.rng import mix_bits
from kosumi.nn.evaluation import EVALUATION, Evaluation

_CHECKSUM_WEIGHTS = np.random.RandomState(0).randint(2**31, size=MAX_MOVES, dtype=np.int32)


def new_cache(most_bytes: int) -> Array:
    """Return an empty cache. With 0 bytes it remembers nothing."""
    return structs(EVALUATION, most_bytes // EVALUATION.itemsize)


@inline
def cache_key(board: Board, rules: PackedRules) -> int:
    """Hash a position. Of its history only the last move counts, as the others matter little."""
    state = (board.last_move * POINTS + board.ko) * 3 + min(board.passes, 2)
    state = ((state * POINTS + board.width) * 3 + board.to_play) * 2 + rules.territory
    komi = int(max(-1e6, min(area_komi(board, rules), 1e6)) * 256)
    return board.hash ^ mix_bits(mix_bits(state) + komi)


@kernel
def look_up(cache: Array, key: int, result: Evaluation) -> bool:
    """Copy the evaluation for `key` into `result`, and say whether the cache had it."""
    if len(cache) == 0:
        return False
    copy_struct(result, cache[key % len(cache)])
    return result.checksum == _checksum(key, result)


@kernel
def store(cache: Array, key: int, evaluation: Evaluation) -> None:
    """Put an evaluation into the cache, in place of whatever had its slot."""
    if len(cache) > 0:
        evaluation.checksum = _checksum(key, evaluation)
        copy_struct(cache[key % len(cache)], evaluation)


@inline
def _checksum(key: int, evaluation: Evaluation) -> int:
    digest = mix_bits(int(evaluation.win * 2**20)) + int(evaluation.lead * 2**20)
    for index in range(MAX_MOVES):
        digest += _CHECKSUM_WEIGHTS[index] * evaluation.logits[index]
    return key ^ mix_bits(digest)
