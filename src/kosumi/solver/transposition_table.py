"""The solver's transposition table, which knows when a result depends on the moves before.

Under superko, history can matter in two ways.

1. The loser was refused a move, because it would have repeated a position from before this one.
   Such a result is never stored.
2. A stored result is met after another history, which would refuse one of the winner's moves. So
   each result has a footprint: what all the positions that the winner moves to have in common.
   It is reused only if no earlier position fits that footprint.

Keys are whole positions, not hashes, so two positions are never mistaken for one another.
"""

from typing import TypeAlias

import numpy as np

from kosumi.board.geometry import BLACK, EMPTY, SYMMETRIES, WHITE
from kosumi.board.stones import Board
from kosumi.jit.kernels import Array, Struct, inline, kernel, scratch, structs
from kosumi.jit.rng import mix_bits
from kosumi.solver.problem import MOST_PLACES, Problem

Footprint: TypeAlias = Struct

FINAL = 2**15 - 1  # The depth of a result that no deeper search can change.
_WAYS = 4  # Entries that a position may take.

# Stones are sets of places, under the symmetry that makes them least.
KEY = np.dtype([("black", np.int64), ("white", np.int64), ("state", np.int64)])
FOOTPRINT = np.dtype(
    [
        ("black", np.int64),  # The stones that all the positions have.
        ("white", np.int64),
        ("fewest", np.int64),  # Of the winner's stones, in any of them.
    ]
)
_ENTRY = np.dtype(
    [
        ("key", KEY),
        ("footprint", FOOTPRINT),
        ("work", np.int64),  # Positions searched. 0 if the entry is free.
        ("margin", np.int16),  # The prover's: at least this if it won, else at most.
        ("depth", np.int16),
        ("place", np.int16),  # Of the move that last won here.
        ("is_proof", np.bool_),
    ],
    align=True,
)
NO_PLACE, PASS_PLACE = -1, MOST_PLACES


def new_table(most_bytes: int) -> Array:
    """The system provides the memory only as the table comes to use it."""
    return structs(_ENTRY, max(1, most_bytes // (_WAYS * _ENTRY.itemsize)) * _WAYS)


@kernel
def set_stones(key: Struct, stones: Array, problem: Problem, board: Board) -> int:
    """Set the key's stones, and `stones` by colour as they lie. Returns the key's symmetry."""
    black, white = scratch(SYMMETRIES, np.int64), scratch(SYMMETRIES, np.int64)
    for symmetry in range(SYMMETRIES):
        black[symmetry] = white[symmetry] = 0
    for point in problem.points[0, : problem.places]:
        if board.colour[point] != EMPTY:
            sets = black if board.colour[point] == BLACK else white
            for symmetry in range(SYMMETRIES):
                sets[symmetry] |= problem.bits[point, symmetry]
    least = 0
    for symmetry in range(1, problem.symmetries):
        if (black[symmetry], white[symmetry]) < (black[least], white[least]):
            least = symmetry
    key.black, key.white = black[least], white[least]
    stones[BLACK], stones[WHITE] = black[0], white[0]
    return least


@kernel
def find(table: Array, key: Struct) -> int:
    """The key's entry; or else the one to give up for it, which took the least work."""
    mixed = mix_bits(mix_bits(mix_bits(key.black) ^ key.white) ^ key.state)
    cheapest = first = mixed % (len(table) // _WAYS) * _WAYS
    for number in range(first, first + _WAYS):
        if holds(table[number], key):
            return number
        cheapest = number if table[number].work < table[cheapest].work else cheapest
    return cheapest


@inline
def holds(entry: Struct, key: Struct) -> bool:
    own = entry.key
    return own.black == key.black and own.white == key.white and own.state == key.state


@inline
def clear_footprint(footprint: Footprint) -> None:
    """That of no position at all: nothing fits it."""
    footprint.black = footprint.white = -1
    footprint.fewest = MOST_PLACES + 1


@inline
def widen(footprint: Footprint, black: int, white: int, winners_stones: int) -> None:
    footprint.black &= black
    footprint.white &= white
    footprint.fewest = min(footprint.fewest, winners_stones)


@inline
def fits(footprint: Footprint, black: int, white: int, winners_stones: int) -> bool:
    lacking = (footprint.black & ~black) | (footprint.white & ~white)
    return lacking == 0 and winners_stones >= footprint.fewest


@kernel
def turn_footprint(
    turned: Footprint, footprint: Footprint, problem: Problem, before: int, after: int
) -> None:
    """From the view under the symmetry `before` to that under `after`."""
    turned.black = turned.white = 0
    turned.fewest = footprint.fewest
    for place in range(problem.places):
        bit = problem.bits[problem.points[before, place], after]
        turned.black |= bit * (footprint.black >> place & 1)
        turned.white |= bit * (footprint.white >> place & 1)


@inline
def place_of(problem: Problem, point: int, symmetry: int) -> int:
    """PASS_PLACE for anything that is no place."""
    for place in range(problem.places):
        if problem.points[symmetry, place] == point:
            return place
    return PASS_PLACE
