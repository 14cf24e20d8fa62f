"""Last good reply: the search tree tells the rollouts how it answers a move.

The tree stores its likeliest reply to each move, under the 3x3 patterns around both. A rollout that
meets the same patterns plays that reply with high probability (Silver et al. 2016, Methods,
"Rollout policy"). Threads share the table without a lock, because an entry is one word that is
written whole.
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
def _last_move_context(board: Board) -> int:
    return _context(board, board.last_move) * 4 + board.to_play


@inline
def remember_reply(replies: Array, board: Board, move: int) -> None:
    """Store `move` as the reply to the board's last move."""
    if board.last_move > PASS and move > PASS:
        key = _last_move_context(board)
        replies[mix_bits(key) & _SLOTS - 1] = key << _CONTEXT_BITS | _context(board, move)


@inline
def recall_reply(replies: Array, board: Board) -> int:
    """Return the stored reply to the last move if both patterns match, and else NO_POINT."""
    if board.last_move <= PASS:
        return NO_POINT
    key = _last_move_context(board)
    entry = replies[mix_bits(key) & _SLOTS - 1]
    move = entry & POINTS - 1
    if (
        entry >> _CONTEXT_BITS == key
        and entry & (1 << _CONTEXT_BITS) - 1 == _context(board, move)
        and is_playable(board, move, board.to_play)
    ):
        return move
    return NO_POINT
