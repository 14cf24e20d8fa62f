"""What a move would do, worked out without playing it."""

import numpy as np

from kosumi.board.geometry import DIAGONALS, EDGE, EMPTY, NO_POINT, SIDES, opponent
from kosumi.board.stones import (
    ZOBRIST,
    Board,
    chains_around,
    is_suicide,
    last_liberty,
    liberties_at,
)
from kosumi.jit.kernels import Array, inline, kernel, scratch

MOST_LIBERTIES_COUNTED = 8
MOST_RESCUES = 8


@inline
def is_eye(board: Board, point: int, colour: int) -> bool:
    """Say whether `point` is an eye of `colour`.

    It must have that colour on every side, and at most one enemy stone on its diagonals. On the
    edge of the board it may have none.
    """
    for side in SIDES:
        neighbour = board.colour[point + side]
        if neighbour != colour and neighbour != EDGE:
            return False
    enemies, on_edge = 0, False
    for diagonal in DIAGONALS:
        enemies += board.colour[point + diagonal] == opponent(colour)
        on_edge |= board.colour[point + diagonal] == EDGE
    return enemies + on_edge < 2


@inline
def capture_size(board: Board, point: int, colour: int) -> int:
    """Return how many enemy stones a move on the empty `point` would capture."""
    count = 0
    for head in chains_around(board, point):
        if board.colour[head] == opponent(colour) and board.liberties[head] == 1:
            count += board.stones[head]
    return count


@inline
def stones_after(board: Board, point: int, colour: int) -> int:
    """Return the size of the chain that a move on the empty `point` would make."""
    count = 1
    for head in chains_around(board, point):
        if board.colour[head] == colour:
            count += board.stones[head]
    return count


@kernel
def liberties_after(board: Board, point: int, colour: int, enough: int) -> int:
    """Count the liberties of the chain that a move on `point` would make, up to `enough`."""
    found = scratch(MOST_LIBERTIES_COUNTED, np.uint16)
    count = _note_liberties(board, point, point, colour, found, 0, enough)
    for head in chains_around(board, point):
        if board.colour[head] == colour:
            if board.liberties[head] > enough:
                return enough
            stone = head
            for _ in range(board.stones[head]):
                if count == enough:
                    return enough
                count = _note_liberties(board, stone, point, colour, found, count, enough)
                stone = board.next_stone[stone]
    return count


@inline
def _note_liberties(
    board: Board, stone: int, move: int, colour: int, found: Array, count: int, enough: int
) -> int:
    """Add to found[:count] the points beside `stone` that are empty once `move` is played."""
    for side in SIDES:
        point = stone + side
        captured = (
            board.colour[point] == opponent(colour)
            and liberties_at(board, point) == 1
            and last_liberty(board, point) == move
        )
        if count < enough and (captured or (board.colour[point] == EMPTY and point != move)):
            count = add_once(found, count, point)
    return count


@inline
def add_once(points: Array, count: int, point: int) -> int:
    """Append `point` to `points[:count]` unless it is there already. Return the new count."""
    for index in range(count):
        if points[index] == point:
            return count
    points[count] = point
    return count + 1


@kernel
def rescues(board: Board, stone: int, moves: Array) -> int:
    """List the ways out of atari for the chain at `stone`: extending, then capturing a neighbour.

    The moves go into `moves`, uint16[MOST_RESCUES], and their number is returned. They may be
    illegal or useless.
    """
    moves[0] = last_liberty(board, stone)
    count = 1
    enemy = opponent(board.colour[stone])
    for _ in range(board.stones[board.chain[stone]]):
        for side in SIDES:
            neighbour = stone + side
            in_atari = board.colour[neighbour] == enemy and liberties_at(board, neighbour) == 1
            if in_atari and count < MOST_RESCUES:
                count = add_once(moves, count, last_liberty(board, neighbour))
        stone = board.next_stone[stone]
    return count


@kernel
def two_liberties(board: Board, stone: int) -> tuple[int, int]:
    """Return the liberties of a chain that has exactly two."""
    head = board.chain[stone]
    for _ in range(board.stones[head]):
        for side in SIDES:
            if board.colour[stone + side] == EMPTY:
                return stone + side, board.liberty_sum[head] - (stone + side)
        stone = board.next_stone[stone]
    return NO_POINT, NO_POINT


@kernel
def hash_after(board: Board, point: int, colour: int) -> int:
    """Return the hash that the board would have after a move on the empty `point`."""
    suicide = is_suicide(board, point, colour)
    losing = colour if suicide else opponent(colour)
    result = board.hash if suicide else board.hash ^ ZOBRIST[colour, point]
    for head in chains_around(board, point):
        if board.colour[head] == losing and board.liberties[head] == 1:
            stone = head
            for _ in range(board.stones[head]):
                result ^= ZOBRIST[losing, stone]
                stone = board.next_stone[stone]
    return result
