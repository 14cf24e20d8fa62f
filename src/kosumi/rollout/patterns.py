"""Local patterns as numbers, and tables that find a pattern under any symmetry.

A point's state takes three bits: empty, off the board, or a stone's colour with 1, 2 or more
liberties. There are two kinds of pattern:

- A diamond is the states of the 12 points within two steps of a point, and of the point itself.
- A shape is a 3x3 pattern: the states of the four sides, and the colours of the four diagonals in
  two bits each. That is few enough bits to keep every shape in one table of 2**20 entries.
"""

import functools

import numpy as np

from kosumi.board.geometry import (
    BLACK,
    DIAGONALS,
    EDGE,
    EMPTY,
    ORIGIN,
    SIDES,
    STRIDE,
    SYMMETRIES,
    WHITE,
    turn,
)
from kosumi.board.stones import Board, liberties_at
from kosumi.jit.kernels import Array, inline, kernel, signed
from kosumi.jit.rng import mix_bits

_WHITE_BIT = 4  # Alone, it is the edge.
_IN_ATARI = 1

DIAMOND = (*SIDES, *DIAGONALS, *(2 * side for side in SIDES))
DIAMOND_POINTS = len(DIAMOND)
_LOWEST_BIT_OF_EACH_STATE = int("1" * (DIAMOND_POINTS + 1), 8)
_KEY_BITS = 3 * (DIAMOND_POINTS + 1)

_SHAPE_CODES = 2**20
_DIAGONALS_SHIFT = 12
FORBIDDEN = 0  # The number of every shape in which the move is suicide or fills an own eye.

NOT_FOUND = -1
_FREE_SLOT = -1


def _turned_places() -> Array:
    centre = ORIGIN + 2 * STRIDE + 2  # Of a 5x5 board.
    where = turn.py_func  # type: ignore[attr-defined]
    places = [where(centre + offset, 5, 0) for offset in DIAMOND]
    return np.array(
        [
            [places.index(where(centre + offset, 5, symmetry)) for offset in DIAMOND]
            for symmetry in range(SYMMETRIES)
        ]
    )


TURNED_PLACE = _turned_places()  # int64[symmetry, place]: where each place of a diamond goes.


@inline
def state_of(board: Board, point: int) -> int:
    colour = board.colour[point]
    return min(liberties_at(board, point), 3) | (_WHITE_BIT if colour >= WHITE else 0)


@inline
def shape_code(board: Board, point: int) -> int:
    code = 0
    for place in range(4):
        code |= state_of(board, point + SIDES[place]) << 3 * place
        code |= signed(board.colour[point + DIAGONALS[place]]) << _DIAGONALS_SHIFT + 2 * place
    return code


@inline
def diamond_key(states: Array, point: int, mover: int) -> int:
    """Return the diamond around `point` as a number, with the mover's stones shown as Black's."""
    key = signed(states[point]) << 3 * DIAMOND_POINTS
    for place in range(DIAMOND_POINTS):
        key |= signed(states[point + DIAMOND[place]]) << 3 * place
    return key if mover == BLACK else _swap_colours(key)


@inline
def _swap_colours(states: int) -> int:
    stones = (states | states >> 1) & _LOWEST_BIT_OF_EACH_STATE
    return states ^ stones * _WHITE_BIT


@kernel
def turn_diamond(key: int, symmetry: int, bits: int) -> int:
    """Apply a symmetry to a key that has `bits` for each of its 12 places. Higher bits stay."""
    turned = key >> bits * DIAMOND_POINTS << bits * DIAMOND_POINTS
    for place in range(DIAMOND_POINTS):
        turned |= (key >> bits * place & (1 << bits) - 1) << bits * TURNED_PLACE[symmetry, place]
    return turned


@kernel
def standard_form(key: int, bits: int) -> int:
    """Return the one key that stands for a diamond under all eight symmetries."""
    least = key
    for symmetry in range(1, SYMMETRIES):
        least = min(least, turn_diamond(key, symmetry, bits))
    return least


def diamond_table(keys: Array) -> Array:
    """Return a hash table of `keys` under every symmetry, as int64[slots].

    An entry holds a key in its low bits, and above it the pattern's number and the symmetry.
    """
    table = np.full(1 << (len(keys) * SYMMETRIES * 3 // 2).bit_length(), _FREE_SLOT, np.int64)
    _fill_diamond_table(keys, table)
    return table


@kernel
def _fill_diamond_table(keys: Array, table: Array) -> None:
    for number in range(len(keys)):
        for symmetry in range(SYMMETRIES):
            key = turn_diamond(keys[number], symmetry, 3)
            slot = _slot_of(table, key)
            if table[slot] == _FREE_SLOT:
                table[slot] = (number * SYMMETRIES + symmetry) << _KEY_BITS | key


@inline
def _slot_of(table: Array, key: int) -> int:
    slot = mix_bits(key) & len(table) - 1
    while table[slot] != _FREE_SLOT and table[slot] & (1 << _KEY_BITS) - 1 != key:
        slot = (slot + 1) & len(table) - 1
    return slot


@inline
def find_diamond(table: Array, key: int) -> tuple[int, int]:
    """Return the pattern's number or NOT_FOUND, and the symmetry that turns it into `key`."""
    found = table[_slot_of(table, key)] >> _KEY_BITS
    return found >> 3, found & SYMMETRIES - 1


@functools.cache
def shape_numbers() -> Array:
    """Number the shapes so that all symmetries of a shape get the same number.

    The result is uint16[code, mover - BLACK], since a shape is seen from the mover's side.
    """
    numbers = np.zeros((_SHAPE_CODES, 2), np.uint16)
    _number_shapes(numbers)
    return numbers


@kernel
def _number_shapes(numbers: Array) -> None:
    count = FORBIDDEN
    for code in range(_SHAPE_CODES):
        if numbers[code, 0] != FORBIDDEN or not _can_occur(code) or _is_forbidden(code):
            continue
        count += 1
        for symmetry in range(SYMMETRIES):
            sides = turn_diamond(code & (1 << _DIAGONALS_SHIFT) - 1, symmetry, 3)
            diagonals = turn_diamond(code >> _DIAGONALS_SHIFT << 8, symmetry, 2) >> 8
            numbers[sides | diagonals << _DIAGONALS_SHIFT, 0] = count
            # Swapping the two bits of a colour swaps Black and White, and nothing else.
            diagonals = (diagonals & 0b01010101) << 1 | diagonals >> 1 & 0b01010101
            numbers[_swap_colours(sides) | diagonals << _DIAGONALS_SHIFT, 1] = count


@inline
def _side(code: int, place: int) -> int:
    return code >> 3 * (place % 4) & 7


@inline
def _diagonal(code: int, place: int) -> int:
    return code >> _DIAGONALS_SHIFT + 2 * place & 3


@inline
def _can_occur(code: int) -> bool:
    for place in range(4):
        beyond_edge = _side(code, place) == _WHITE_BIT or _side(code, place + 1) == _WHITE_BIT
        if beyond_edge != (_diagonal(code, place) == EDGE):
            return False
    return True


@inline
def _is_forbidden(code: int) -> bool:
    """Say whether Black's move in this shape is suicide, or fills Black's own eye."""
    breathes = on_edge = False
    walled_in, white_diagonals = True, 0
    for place in range(4):
        side = _side(code, place)
        breathes |= side == EMPTY or _IN_ATARI < side < _WHITE_BIT or side == _WHITE_BIT | _IN_ATARI
        walled_in &= EMPTY < side <= _WHITE_BIT
        on_edge |= side == _WHITE_BIT
        white_diagonals += _diagonal(code, place) == WHITE
    return not breathes or (walled_in and white_diagonals + on_edge < 2)
