"""Dame and teire.

Dame are the neutral points between two territories. When they are filled, a chain may run short
of liberties, and its owner must then add a stone inside the territory. Such a move is a teire.
Players often pass before any of this is played, but the point of a teire is not territory.
"""

from kosumi.board.geometry import BLACK, EMPTY, NO_POINT, POINTS, WHITE, opponent
from kosumi.board.stones import Board, chains_around, clear, is_playable, play, set_up
from kosumi.board.tactics import capture_size, liberties_after
from kosumi.jit.kernels import Array, kernel


@kernel
def is_safe(board: Board, point: int, colour: int) -> bool:
    """Return whether `colour` can play on `point` and keep at least two liberties."""
    return is_playable(board, point, colour) and liberties_after(board, point, colour, 2) == 2


@kernel
def mark_teire(start: Board, dead: Array, owners: Array, board: Board, teire: Array) -> None:
    """Fill the dame, and mark in `teire` the points of territory that this forces to be filled.

    `dead` and `teire` are bool[POINTS]. `owners` is uint8[POINTS], with the colour that the count
    gives each point to. `board` is working memory.
    """
    for owner in range(BLACK, WHITE + 1):
        clear(board, start.width)
        for point in range(POINTS):
            if start.chain[point] != NO_POINT and not dead[point]:
                set_up(board, point, start.colour[point])
        is_changed = True
        while is_changed:
            is_changed = False
            for point in range(POINTS):
                if board.colour[point] != EMPTY:
                    continue
                friends, is_in_atari = 0, False
                for head in chains_around(board, point):
                    friends += board.colour[head] == owner
                    is_in_atari |= board.colour[head] == owner and board.liberties[head] == 1
                mover = EMPTY
                if owners[point] == owner:
                    if is_in_atari and is_safe(board, point, owner):
                        mover, teire[point] = owner, True
                elif owners[point] == EMPTY:
                    # The owner takes a neutral point that joins or saves their stones.
                    if (friends > 1 or is_in_atari) and is_safe(board, point, owner):
                        mover = owner
                    elif is_safe(board, point, opponent(owner)):
                        mover = opponent(owner)
                if mover != EMPTY and capture_size(board, point, mover) == 0:
                    play(board, point, mover)
                    is_changed = True
