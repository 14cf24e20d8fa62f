"""Reading ladders, for the networks' input planes.

The attacker tries both ataris. The chased chain, called the prey, extends or captures a neighbour
that is in atari. If it then has one liberty it is caught, with three it is free, and with two the
ladder goes on.
"""

import numpy as np

from kosumi.board.geometry import EDGE, EMPTY, NO_POINT, POINTS, SIDES, opponent, point_at
from kosumi.board.stones import BOARD, Board, is_playable, liberties_at, play
from kosumi.board.tactics import MOST_RESCUES, capture_size, liberties_after, rescues, two_liberties
from kosumi.jit.kernels import Array, copy_struct, inline, kernel, scratch, structs

# What `mark_ladders` says of a point, as bits.
CAPTURES = 1  # Playing here starts a ladder that captures.
ESCAPES = 2  # Playing here gets a chain in atari out of the ladder.
CATCHABLE = 4  # This stone is caught if its opponent chases it, even though it tries to run.

_MOST_FORKS = 24  # Past this many open choices, only the first move of each is read.
_MOST_MOVES = 400  # A ladder that takes longer, as one with two kos can, counts as free.
_MOST_MOVES_AS_KATAGO = 25_000
_CHOICES = _MOST_FORKS * MOST_RESCUES


def new_reading_boards() -> Array:
    """Return the working memory of the ladder reader. Each thread needs its own."""
    return structs(BOARD, _MOST_FORKS)


@kernel
def mark_ladders(board: Board, boards: Array, marks: Array) -> None:
    """Read every ladder for the player to move, and set the bits in `marks`, uint8[POINTS]."""
    for point in range(POINTS):
        marks[point] = 0
    moves = scratch(MOST_RESCUES, np.uint16)
    for row in range(board.width):
        for column in range(board.width):
            head = point_at(row, column)
            if board.chain[head] != head or board.liberties[head] > 2:
                continue
            attacking = board.liberties[head] == 2
            mover = opponent(board.colour[head]) if attacking else board.colour[head]
            mover_can_win = False
            for index in range(_choices(board, head, attacking, moves)):
                copy_struct(boards[0], board)
                play(boards[0], moves[index], mover)
                if is_caught(boards, head, not attacking, False) == attacking:
                    mover_can_win = True
                    if mover == board.to_play:
                        marks[moves[index]] |= CAPTURES if attacking else ESCAPES
            if mover_can_win == attacking:
                stone = head
                for _ in range(board.stones[head]):
                    marks[stone] |= CATCHABLE
                    stone = board.next_stone[stone]


@kernel
def is_caught(boards: Array, prey: int, attacking: bool, as_katago: bool) -> bool:
    """Read out the ladder on `boards[0]`, and say if the prey dies. This overwrites `boards`.

    With `as_katago` it follows the conventions that KataGo's networks learned with. It reads much
    further, the prey is free if the attacker has to take a ko, and it is caught in a double ko.
    """
    # Invariant: boards[forks] is being read. Each board below it is a position with moves still
    # to try, should the line above it fail for the side that chose it.
    choices = scratch(_CHOICES, np.uint16)
    left = scratch(_MOST_FORKS, np.int64)
    attacker_chose = scratch(_MOST_FORKS, np.bool_)
    prey_colour = boards[0].colour[prey]
    forks = 0
    for moves_read in range(_MOST_MOVES_AS_KATAGO if as_katago else _MOST_MOVES):
        liberties = liberties_at(boards[forks], prey)
        left[forks] = 0
        if as_katago and not attacking and moves_read > 0 and boards[forks].ko != NO_POINT:
            liberties = 3
        elif as_katago and attacking and liberties == 2 and _is_in_double_ko(boards[forks], prey):
            liberties = 1
        if liberties == 1 + attacking:
            moves = choices[forks * MOST_RESCUES : (forks + 1) * MOST_RESCUES]
            left[forks] = _choices(boards[forks], prey, attacking, moves)
        if left[forks] == 0:
            caught = liberties <= 1
            forks -= 1
            while forks >= 0 and attacker_chose[forks] == caught:
                forks -= 1
            if forks < 0:
                return caught
            attacking = attacker_chose[forks]
        attacker_chose[forks] = attacking
        left[forks] -= 1
        move = choices[forks * MOST_RESCUES + left[forks]]
        if left[forks] > 0 and forks + 1 < _MOST_FORKS:
            copy_struct(boards[forks + 1], boards[forks])
            forks += 1
        play(boards[forks], move, opponent(prey_colour) if attacking else prey_colour)
        attacking = not attacking
    return False


@kernel
def _choices(board: Board, prey: int, attacking: bool, moves: Array) -> int:
    """List the legal moves worth reading for the attacker or the prey. Return their number."""
    count = 0
    if attacking:
        first, second = two_liberties(board, prey)
        for atari, way_out in ((first, second), (second, first)):
            hopeless = _room_around(board, way_out, atari) == 3
            if not hopeless and is_playable(board, atari, opponent(board.colour[prey])):
                moves[count] = atari
                count += 1
    else:
        for index in range(rescues(board, prey, moves)):
            if is_playable(board, moves[index], board.colour[prey]):
                moves[count] = moves[index]
                count += 1
    return count


@kernel
def _is_in_double_ko(board: Board, prey: int) -> bool:
    """Say whether both liberties of the prey are kos that it can neither fill nor do without."""
    colour = board.colour[prey]
    for liberty in two_liberties(board, prey):
        for side in SIDES:
            if board.colour[liberty + side] != colour and board.colour[liberty + side] != EDGE:
                return False
        if capture_size(board, liberty, opponent(colour)) != 1:
            return False
        if liberties_after(board, liberty, colour, 3) == 3:
            return False
    for _ in range(board.stones[board.chain[prey]]):
        for side in SIDES:
            is_enemy = board.colour[prey + side] == opponent(colour)
            if is_enemy and liberties_at(board, prey + side) == 1:
                return False
        prey = board.next_stone[prey]
    return True


@inline
def _room_around(board: Board, point: int, taken: int) -> int:
    room = 0
    for side in SIDES:
        room += board.colour[point + side] == EMPTY and point + side != taken
    return room
