"""Last good reply: the tree tells the rollouts how it answers a move in a given context.

The table is shared by threads without a lock: an entry is one word, written whole.
"""

import numpy as np

from kosumi.board.geometry import NO_POINT, PASS, POINTS
from kosumi.board.stones import Board, is_playable
from kosumi.jit.kernels import Array, inline
from kosumi.jit.rng import mix_bits
from kosumi.rollout.patterns import shape_code

_SLOTS = 2**14
_CONTEXT_BITS = 29  # A shape code above a point.


def new_replies() -> Array:
    return np.zeros(_SLOTS, np.int64)


@inline
def _context(board: Board, point: int) -> int:
    return shape_code(board, point) * POINTS + point


@inline
def _question(board: Board) -> int:
    return _context(board, board.last_move) * 4 + board.to_play


@inline
def remember_reply(replies: Array, board: Board, move: int) -> None:
    if board.last_move > PASS and move > PASS:
        question = _question(board)
        replies[mix_bits(question) & _SLOTS - 1] = question << _CONTEXT_BITS | _context(board, move)


@inline
def recall_reply(replies: Array, board: Board) -> int:
    """The stored answer to the last move, if both points look as they did; else NO_POINT."""
    if board.last_move <= PASS:
        return NO_POINT
    question = _question(board)
    entry = replies[mix_bits(question) & _SLOTS - 1]
    move = entry & POINTS - 1
    if (
        entry >> _CONTEXT_BITS == question
        and entry & (1 << _CONTEXT_BITS) - 1 == _context(board, move)
        and is_playable(board, move, board.to_play)
    ):
        return move
    return NO_POINT
