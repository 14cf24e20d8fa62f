"""Alpha-beta, with iterative deepening and a transposition table. A leaf is worth its area count.

That count says little about an unfinished game, which is why this method failed at Go. Below the
root it knows only simple ko.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kosumi.board.areas import count_area
from kosumi.board.geometry import MAX_MOVES, NO_POINT, PASS, POINTS, sign
from kosumi.board.stones import BOARD, Board, is_playable, play
from kosumi.board.tactics import is_eye
from kosumi.game.packed_rules import situation_hash
from kosumi.jit.kernels import Array, Struct, copy_struct, inline, kernel, scratch, struct, structs
from kosumi.jit.rng import mix_bits
from kosumi.mcts.settings import MOST_DEPTH, Stop

_BEYOND = 1000  # Any margin.
_NODES_BETWEEN_CHECKS = 2000

# One position of the line that is being read. Margins are those of its player to move.
_FRAME = np.dtype(
    [
        ("board", BOARD),
        ("moves", np.uint16, (MAX_MOVES,)),
        *((name, np.int64) for name in ("count", "tried", "alpha", "beta", "best", "best_move")),
    ],
    align=True,
)
_ENTRY = np.dtype(
    [("key", np.int64), *((name, np.int16) for name in ("depth", "least", "most", "move"))]
)
_PLACE = np.dtype([("ply", np.int64), ("depth", np.int64)])


class Reading(NamedTuple):
    move: int
    margin: int  # In area, for the player to move, without komi.
    depth: int  # Of the deepest search that was finished.


class AlphaBeta:
    def __init__(self, table_bytes: int) -> None:
        self._frames, self._place = structs(_FRAME, MOST_DEPTH + 1), struct(_PLACE)
        self._table = structs(_ENTRY, max(1, table_bytes // _ENTRY.itemsize))

    def read(
        self, board: Board, moves: Sequence[int], depth: int, deadline: float, stop: Stop
    ) -> Reading:
        """The best of `moves`. Of equal ones, the first."""
        root, reading = self._frames[0], Reading(moves[0], 0, 0)
        for goal in range(1, min(depth, MOST_DEPTH) + 1):
            # The best move so far goes first: it is the likeliest to cut the others short.
            ordered = sorted(moves, key=lambda move: move != reading.move)
            root.board, root.moves[: len(moves)], root.count = board, ordered, len(moves)
            root.tried, root.alpha, root.beta, root.best = 0, -_BEYOND, _BEYOND, -_BEYOND
            self._place.ply, self._place.depth = 0, goal
            while not _read_on(self._frames, self._table, self._place, _NODES_BETWEEN_CHECKS):
                if time.monotonic() >= deadline or stop():
                    return reading
            reading = Reading(int(root.best_move), int(root.best), goal)
        return reading


@kernel
def _read_on(frames: Array, table: Array, place: Struct, nodes: int) -> bool:
    """Negamax, with `frames` for its stack so that it can pause. True once the root is done."""
    for _ in range(nodes):
        frame, depth = frames[place.ply], place.depth - place.ply
        if frame.tried < frame.count and frame.best < frame.beta:
            child = frames[place.ply + 1]
            copy_struct(child.board, frame.board)
            play(child.board, frame.moves[frame.tried], frame.board.to_play)
            child.alpha, child.beta = -frame.beta, -max(frame.alpha, frame.best)
            if _needs_reading(child, table, depth - 1):
                place.ply += 1
            else:
                _hear(frame, -child.best)
        elif place.ply == 0:
            return True
        else:
            _remember(frame, table, depth)
            place.ply -= 1
            _hear(frames[place.ply], -frame.best)
    return False


@inline
def _hear(frame: Struct, margin: int) -> None:
    if margin > frame.best:
        frame.best, frame.best_move = margin, frame.moves[frame.tried]
    frame.tried += 1


@kernel
def _needs_reading(frame: Struct, table: Array, depth: int) -> bool:
    """List the frame's moves; or set its `best`, if it is a leaf or the table settles it."""
    board = frame.board
    if depth == 0 or board.passes >= 2:
        frame.best = sign(board.to_play) * count_area(board.colour, scratch(POINTS, np.uint8))
        return False
    entry, first = table[_key(board) % len(table)], NO_POINT
    if entry.key == _key(board):
        first = entry.move
        # Only at the same depth: the count swings by a stone with each ply.
        if entry.depth == depth and (entry.least >= frame.beta or entry.least == entry.most):
            frame.best = entry.least
            return False
        if entry.depth == depth and entry.most <= frame.alpha:
            frame.best = entry.most
            return False
    frame.count, frame.tried, frame.best = 0, 0, -_BEYOND
    for point in board.empties[: board.empty_count]:
        if is_playable(board, point, board.to_play) and not is_eye(board, point, board.to_play):
            frame.moves[frame.count] = point
            frame.count += 1
    frame.moves[frame.count] = PASS
    frame.count += 1
    for index in range(frame.count):
        if frame.moves[index] == first:
            frame.moves[index], frame.moves[0] = frame.moves[0], first
    return True


@inline
def _remember(frame: Struct, table: Array, depth: int) -> None:
    """A result outside the window is only a bound."""
    entry = table[_key(frame.board) % len(table)]
    entry.key, entry.depth, entry.move = _key(frame.board), depth, frame.best_move
    entry.least = frame.best if frame.best > frame.alpha else -_BEYOND
    entry.most = frame.best if frame.best < frame.beta else _BEYOND


@inline
def _key(board: Board) -> int:
    state = (board.ko * POINTS + board.width) * 2 + board.passes
    return situation_hash(board.hash, board.to_play) ^ mix_bits(state)
