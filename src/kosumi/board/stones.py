"""The board: stones, chains, liberties, captures and simple ko, kept up to date move by move.

A board is one record of flat arrays, so copying it is cheap. A chain is a set of connected stones
of one colour. One of them is its head, and the facts about the chain are stored at the head's
point.
"""

import hashlib
from typing import TypeAlias

import numpy as np

from kosumi.board.geometry import (
    BLACK,
    EDGE,
    EMPTY,
    MAX_AREA,
    NO_POINT,
    PASS,
    POINTS,
    SIDES,
    opponent,
    point_at,
)
from kosumi.jit.kernels import Struct, inline, kernel, signed, struct

Board: TypeAlias = Struct

LONG_AGO = -10_000  # The move number that set-up stones count as played at.
RECENT_MOVES = 8  # A board remembers so many moves, which `history.py` can take back.

BOARD = np.dtype(
    [
        ("hash", np.int64),  # Zobrist hash of the stones alone.
        ("width", np.int32),
        ("to_play", np.int32),
        ("ko", np.int32),  # The point that `to_play` may not retake, or NO_POINT.
        ("last_move", np.int32),
        ("move_before", np.int32),
        ("move_number", np.int32),
        ("passes", np.int32),  # Consecutive passes.
        ("just_captured", np.int32),  # The last move took these. They end `empties`.
        ("empty_count", np.int32),
        ("placed", np.int32, (3,)),  # By colour: stones ever put on the board.
        ("lost", np.int32, (3,)),  # By colour: stones taken off it.
        # By move number, modulo RECENT_MOVES.
        ("recent_moves", np.uint16, (RECENT_MOVES,)),  # colour * POINTS + point
        ("refilled_at", np.int16, (RECENT_MOVES,)),  # What `played_at` held at that point before.
        # By point.
        ("colour", np.uint8, (POINTS,)),
        ("chain", np.uint16, (POINTS,)),  # The chain's head stone, or NO_POINT.
        ("next_stone", np.uint16, (POINTS,)),  # Links the stones of a chain in a ring.
        ("played_at", np.int16, (POINTS,)),  # The move that last put or took a stone here, or 0.
        ("place_in_empties", np.uint16, (POINTS,)),
        # By head stone.
        ("stones", np.uint16, (POINTS,)),
        ("liberties", np.uint16, (POINTS,)),  # Exact: each is counted once.
        ("liberty_sum", np.uint16, (POINTS,)),  # Of the liberties' points, modulo 2**16.
        ("empties", np.uint16, (MAX_AREA,)),
    ],
    align=True,
)

# int64[colour, point]. Derived from a hash, so that it is the same everywhere and for ever.
ZOBRIST = np.frombuffer(hashlib.shake_128(b"kosumi").digest(8 * 4 * POINTS), "<i8").reshape(4, -1)


def new_board(size: int) -> Board:
    board = struct(BOARD)
    clear(board, size)
    return board


@kernel
def clear(board: Board, size: int) -> None:
    """Make `board` an empty board of that size, with Black to play."""
    board.hash = 0
    board.width = size
    board.to_play = BLACK
    board.ko = board.last_move = board.move_before = NO_POINT
    board.move_number = board.passes = board.just_captured = board.empty_count = 0
    for colour in range(3):
        board.placed[colour] = board.lost[colour] = 0
    for slot in range(RECENT_MOVES):
        board.recent_moves[slot] = board.refilled_at[slot] = 0
    for point in range(POINTS):
        board.colour[point] = EDGE
        board.chain[point] = NO_POINT
        board.played_at[point] = 0
    board.liberties[NO_POINT] = 0
    for row in range(size):
        for column in range(size):
            _make_empty(board, point_at(row, column))


@inline
def liberties_at(board: Board, point: int) -> int:
    """Return the number of liberties of the chain at `point`, or 0 if there is no stone."""
    return signed(board.liberties[board.chain[point]])


@inline
def last_liberty(board: Board, stone: int) -> int:
    """Return the one liberty of a chain that is in atari."""
    return signed(board.liberty_sum[board.chain[stone]])


@inline
def touches(board: Board, point: int, head: int) -> bool:
    """Say whether `point` is next to a stone of the chain with that head."""
    north, east, south, west = SIDES
    chain = board.chain
    return (
        (chain[point + north] == head)
        | (chain[point + east] == head)
        | (chain[point + south] == head)
        | (chain[point + west] == head)
    )


@inline
def chains_around(board: Board, point: int) -> tuple[int, int, int, int]:
    """Return the heads of the chains beside `point`, each once, padded with NO_POINT."""
    north, east = signed(board.chain[point + SIDES[0]]), signed(board.chain[point + SIDES[1]])
    south, west = signed(board.chain[point + SIDES[2]]), signed(board.chain[point + SIDES[3]])
    return (
        north,
        NO_POINT if east == north else east,
        NO_POINT if (south == north) | (south == east) else south,
        NO_POINT if (west == north) | (west == east) | (west == south) else west,
    )


@inline
def is_suicide(board: Board, point: int, colour: int) -> bool:
    """Say whether a stone on the empty `point` would be left with no liberty."""
    for side in SIDES:
        neighbour = board.colour[point + side]
        if neighbour == EMPTY:
            return False
        # A friend with another liberty, or an enemy with none, lets the stone breathe.
        if neighbour != EDGE and (neighbour == colour) == (liberties_at(board, point + side) > 1):
            return False
    return True


@inline
def is_playable(board: Board, point: int, colour: int) -> bool:
    """Say whether `point` is empty, and a move there is neither suicide nor retakes a ko.

    Superko is left to the caller, which has the game's history.
    """
    return (
        board.colour[point] == EMPTY
        and not (point == board.ko and colour == board.to_play)
        and not is_suicide(board, point, colour)
    )


@kernel
def play(board: Board, move: int, colour: int) -> None:
    """Pass, or put a stone on an empty point and make the captures. Legality is not checked."""
    board.ko = NO_POINT
    board.just_captured = 0
    board.move_before, board.last_move = board.last_move, move
    board.to_play = opponent(colour)
    board.move_number += 1
    slot = board.move_number & RECENT_MOVES - 1
    board.recent_moves[slot] = colour * POINTS + move
    if move == PASS:
        board.passes += 1
        return
    board.passes = 0
    head = _add_stone(board, move, colour)
    board.refilled_at[slot], board.played_at[move] = board.played_at[move], board.move_number
    for side in SIDES:
        if board.colour[move + side] == board.to_play and liberties_at(board, move + side) == 0:
            _remove_chain(board, board.chain[move + side])
    if board.liberties[head] == 0:
        _remove_chain(board, head)
    elif board.just_captured == 1 and board.stones[head] == 1 and board.liberties[head] == 1:
        board.ko = board.liberty_sum[head]


@kernel
def set_up(board: Board, point: int, colour: int) -> None:
    """Put a stone on an empty point. It is not a move and captures nothing."""
    _add_stone(board, point, colour)
    board.played_at[point] = LONG_AGO


@inline
def _add_stone(board: Board, point: int, colour: int) -> int:
    """Place the stone, join it to its friends, and return the head of its chain."""
    board.empty_count -= 1
    moved = board.empties[board.empty_count]
    board.empties[board.place_in_empties[point]] = moved
    board.place_in_empties[moved] = board.place_in_empties[point]
    board.colour[point] = colour
    board.hash ^= ZOBRIST[colour, point]
    board.placed[colour] += 1

    # The largest friend keeps its head, so that few stones are renamed.
    around = chains_around(board, point)
    head = point
    board.next_stone[point] = point
    board.stones[point] = board.liberties[point] = board.liberty_sum[point] = 0
    for other in around:
        if other != NO_POINT:
            board.liberties[other] -= 1
            board.liberty_sum[other] -= point
            if board.colour[other] == colour and board.stones[other] > board.stones[head]:
                head = other
    _absorb(board, head, point)
    for other in around:
        if other != head and board.colour[other] == colour:
            _absorb(board, head, other)
    return head


@inline
def _absorb(board: Board, head: int, other: int) -> None:
    """Move the ring of stones through `other` into the chain of `head`."""
    stone = other
    while True:
        for side in SIDES:
            # A liberty that already touches the chain has been counted.
            if board.colour[stone + side] == EMPTY and not touches(board, stone + side, head):
                board.liberties[head] += 1
                board.liberty_sum[head] += stone + side
        board.chain[stone] = head
        board.stones[head] += 1
        stone = board.next_stone[stone]
        if stone == other:
            break
    ring = board.next_stone
    ring[head], ring[other] = ring[other], ring[head]


@kernel
def _remove_chain(board: Board, head: int) -> None:
    colour, count = board.colour[head], board.stones[head]
    board.lost[colour] += count
    board.just_captured += count
    stone = head
    for _ in range(count):
        board.hash ^= ZOBRIST[colour, stone]
        board.chain[stone] = NO_POINT
        board.played_at[stone] = board.move_number
        _make_empty(board, stone)
        for other in chains_around(board, stone):
            if other != NO_POINT and other != head:
                board.liberties[other] += 1
                board.liberty_sum[other] += stone
        stone = board.next_stone[stone]


@inline
def _make_empty(board: Board, point: int) -> None:
    board.colour[point] = EMPTY
    board.empties[board.empty_count] = point
    board.place_in_empties[point] = board.empty_count
    board.empty_count += 1
