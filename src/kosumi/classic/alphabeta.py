"""Alpha-beta search, with iterative deepening and a transposition table, as chess programs use it.

It is minimax that skips the moves which cannot change the result. A position at the depth limit is
valued by its area score as it stands. That says little about an unfinished game, which is why the
method failed at Go. Below the root it knows only simple ko.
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

_INFINITY = 1000  # Larger than any margin.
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
    [("key", np.int64), *((name, np.int16) for name in ("depth", "lower", "upper", "move"))]
)
_PROGRESS = np.dtype([("ply", np.int64), ("depth", np.int64)])


class Reading(NamedTuple):
    """The result of a search."""

    move: int
    margin: int  # In area, for the player to move, without komi.
    depth: int  # Of the deepest search that was finished.


class AlphaBeta:
    def __init__(self, table_bytes: int) -> None:
        self._frames, self._progress = structs(_FRAME, MOST_DEPTH + 1), struct(_PROGRESS)
        self._table = structs(_ENTRY, max(1, table_bytes // _ENTRY.itemsize))

    def read(
        self, board: Board, moves: Sequence[int], depth: int, deadline: float, stop: Stop
    ) -> Reading:
        """Search ever deeper, and return the best of `moves`. Of equal moves the first wins."""
        root, reading = self._frames[0], Reading(moves[0], 0, 0)
        for goal in range(1, min(depth, MOST_DEPTH) + 1):
            # The best move so far goes first: it is the likeliest to cut the others short.
            ordered = sorted(moves, key=lambda move: move != reading.move)
            root.board, root.moves[: len(moves)], root.count = board, ordered, len(moves)
            root.tried, root.alpha, root.beta, root.best = 0, -_INFINITY, _INFINITY, -_INFINITY
            self._progress.ply, self._progress.depth = 0, goal
            while not _negamax(self._frames, self._table, self._progress, _NODES_BETWEEN_CHECKS):
                if time.monotonic() >= deadline or stop():
                    return reading
            reading = Reading(int(root.best_move), int(root.best), goal)
        return reading


@kernel
def _negamax(frames: Array, table: Array, progress: Struct, nodes: int) -> bool:
    """Search up to so many more nodes, and say whether the root is finished.

    It keeps its own stack in `frames`, and does not recurse, so that it can pause.
    """
    for _ in range(nodes):
        frame, depth = frames[progress.ply], progress.depth - progress.ply
        if frame.tried < frame.count and frame.best < frame.beta:
            child = frames[progress.ply + 1]
            copy_struct(child.board, frame.board)
            play(child.board, frame.moves[frame.tried], frame.board.to_play)
            child.alpha, child.beta = -frame.beta, -max(frame.alpha, frame.best)
            if _open_frame(child, table, depth - 1):
                progress.ply += 1
            else:
                _take_result(frame, -child.best)
        elif progress.ply == 0:
            return True
        else:
            _store(frame, table, depth)
            progress.ply -= 1
            _take_result(frames[progress.ply], -frame.best)
    return False


@inline
def _take_result(frame: Struct, margin: int) -> None:
    if margin > frame.best:
        frame.best, frame.best_move = margin, frame.moves[frame.tried]
    frame.tried += 1


@kernel
def _open_frame(frame: Struct, table: Array, depth: int) -> bool:
    """List the frame's moves and return True, or set its `best` if no search is needed."""
    board = frame.board
    if depth == 0 or board.passes >= 2:
        frame.best = sign(board.to_play) * count_area(board.colour, scratch(POINTS, np.uint8))
        return False
    entry, first = table[_key(board) % len(table)], NO_POINT
    if entry.key == _key(board):
        first = entry.move
        # Only at the same depth: the count swings by a stone with each ply.
        if entry.depth == depth and (entry.lower >= frame.beta or entry.lower == entry.upper):
            frame.best = entry.lower
            return False
        if entry.depth == depth and entry.upper <= frame.alpha:
            frame.best = entry.upper
            return False
    frame.count, frame.tried, frame.best = 0, 0, -_INFINITY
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
def _store(frame: Struct, table: Array, depth: int) -> None:
    """Put the result into the table. One outside the alpha-beta window is only a bound."""
    entry = table[_key(frame.board) % len(table)]
    entry.key, entry.depth, entry.move = _key(frame.board), depth, frame.best_move
    entry.lower = frame.best if frame.best > frame.alpha else -_INFINITY
    entry.upper = frame.best if frame.best < frame.beta else _INFINITY


@inline
def _key(board: Board) -> int:
    state = (board.ko * POINTS + board.width) * 2 + board.passes
    return situation_hash(board.hash, board.to_play) ^ mix_bits(state)
