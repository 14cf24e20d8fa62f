"""One position's evaluation: asking for it, reading it from a batch of answers, and caching it."""

from typing import TypeAlias

import numpy as np

from kosumi.base.chance import scramble
from kosumi.base.jit import Array, Struct, copy_struct, inline, kernel, scratch, structs
from kosumi.board.geometry import MAX_MOVES, PASS, POINTS, SYMMETRIES, index_of, point_at
from kosumi.board.stones import Board
from kosumi.features.encoder import Inputs, encode
from kosumi.game.terms import Terms, area_komi
from kosumi.model.networks import LEAD, WIN, Answers

Evaluation: TypeAlias = Struct

ALL_SYMMETRIES = SYMMETRIES  # In place of one symmetry: the average over all of them.

_LOGIT_UNIT = 1024
_LEAST_LOGIT = -30.0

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
def views(symmetry: int) -> tuple[int, int]:
    """The first symmetry to look under, and how many rows of a batch that takes."""
    return (0, SYMMETRIES) if symmetry == ALL_SYMMETRIES else (symmetry, 1)


@kernel
def ask(board: Board, terms: Terms, symmetry: int, inputs: Inputs, row: int) -> int:
    """Put a position into a batch from `row` on. Returns the next free row."""
    first, count = views(symmetry)
    for view in range(count):
        encode(board, terms, first + view, inputs, row + view)
    return row + count


@kernel
def read_answer(answers: Answers, row: int, size: int, symmetry: int, result: Evaluation) -> None:
    """Turn back and average the answers to what `ask` put at `row`."""
    first, count = views(symmetry)
    moves = size * size + 1
    mean = scratch(MAX_MOVES, np.float32)
    chances = scratch(MAX_MOVES, np.float32)
    for index in range(moves):
        mean[index] = 0.0
    result.win = result.lead = 0.0
    for view in range(count):
        logits = answers.policy[row + view]
        best, total = logits[0], np.float32(0)
        for index in range(moves):
            best = max(best, logits[index])
        for index in range(moves):
            chances[index] = np.exp(logits[index] - best)
            total += chances[index]
        for index in range(moves):
            move = PASS if index == moves - 1 else point_at(index // size, index % size)
            mean[index] += chances[index_of(move, size, first + view)] / (total * count)
        result.win += answers.value[row + view, WIN] / count
        result.lead += answers.value[row + view, LEAD] / count
    if not np.isfinite(result.win + result.lead):  # The search could never choose again.
        result.win = result.lead = 0.0
    for index in range(MAX_MOVES):
        logit = np.log(mean[index]) if index < moves else 0.0
        result.logits[index] = round(
            _LOGIT_UNIT * (logit if logit > _LEAST_LOGIT else _LEAST_LOGIT)
        )


def new_cache(most_bytes: int) -> Array:
    """Threads share it without a lock: an entry that is half written has a broken seal."""
    return structs(EVALUATION, most_bytes // EVALUATION.itemsize)


@inline
def cache_key(board: Board, terms: Terms) -> int:
    """Of the history, only the last move counts: the moves before it matter little."""
    state = (board.last_move * POINTS + board.ko) * 3 + min(board.passes, 2)
    state = ((state * POINTS + board.width) * 3 + board.to_play) * 2 + terms.territory
    komi = int(max(-1e6, min(area_komi(board, terms), 1e6)) * 256)
    return board.hash ^ scramble(scramble(state) + komi)


@kernel
def recall(cache: Array, key: int, result: Evaluation) -> bool:
    if len(cache) == 0:
        return False
    copy_struct(result, cache[key % len(cache)])
    return result.seal == _seal(key, result)


@kernel
def remember(cache: Array, key: int, evaluation: Evaluation) -> None:
    if len(cache) > 0:
        evaluation.seal = _seal(key, evaluation)
        copy_struct(cache[key % len(cache)], evaluation)


@inline
def _seal(key: int, evaluation: Evaluation) -> int:
    digest = scramble(int(evaluation.win * 2**20)) + int(evaluation.lead * 2**20)
    for index in range(MAX_MOVES):
        digest = digest * 1_000_003 + evaluation.logits[index]
    return key ^ scramble(digest)
