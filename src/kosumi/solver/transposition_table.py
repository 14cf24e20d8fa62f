"""The solver's transposition table, with a guard against graph history interaction (GHI).

GHI is the problem that the same position can have different results after different moves. Under
superko that happens in two ways.

1. The loser was refused a move, because it would have repeated a position from before this one.
   Such a result is never stored.
2. A stored result is reached by other moves, after which one of the winner's moves is forbidden.
   To detect that, each result has a footprint: the stones common to all the positions that the
   winner moves to in its proof. The result is reused only if no earlier position matches that.

Keys are whole positions, not hashes, so two positions are never mistaken for one another.
"""

from typing import TypeAlias

import numpy as np

from kosumi.board.geometry import BLACK, EMPTY, SYMMETRIES, WHITE
from kosumi.board.stones import Board
from kosumi.jit.kernels import Array, Struct, inline, kernel, scratch, structs
from kosumi.jit.rng import mix_bits
from kosumi.solver.problem import MOST_POINTS, Problem

Footprint: TypeAlias = Struct

FINAL = 2**15 - 1  # The depth of a result that no deeper search can change.
_WAYS = 4  # A position may be stored in any of so many neighbouring entries.

# Stones are bit sets, under whichever symmetry gives the smallest numbers.
KEY = np.dtype([("black", np.int64), ("white", np.int64), ("state", np.int64)])
FOOTPRINT = np.dtype(
    [
        ("black", np.int64),  # The stones that all the positions have.
        ("white", np.int64),
        ("fewest", np.int64),  # The fewest stones that the winner has in any of them.
    ]
)
_ENTRY = np.dtype(
    [
        ("key", KEY),
        ("footprint", FOOTPRINT),
        ("work", np.int64),  # How many positions were searched for it, or 0 if the entry is free.
        ("margin", np.int16),  # For the prover: a lower bound if `is_proof`, else an upper one.
        ("depth", np.int16),
        ("index", np.int16),  # The index of the move that last won here.
        ("is_proof", np.bool_),
    ],
    align=True,
)
NO_INDEX, PASS_INDEX = -1, MOST_POINTS


def new_table(most_bytes: int) -> Array:
    """Return an empty table. The system provides its memory only as it comes to be used."""
    return structs(_ENTRY, max(1, most_bytes // (_WAYS * _ENTRY.itemsize)) * _WAYS)


@kernel
def set_stones(key: Struct, stones: Array, problem: Problem, board: Board) -> int:
    """Fill in the key's stones, and `stones` as they lie. Return the key's symmetry."""
    black, white = scratch(SYMMETRIES, np.int64), scratch(SYMMETRIES, np.int64)
    for symmetry in range(SYMMETRIES):
        black[symmetry] = white[symmetry] = 0
    for point in problem.points[0, : problem.point_count]:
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
def find_entry(table: Array, key: Struct) -> int:
    """Return the number of the key's entry, or else that of the cheapest entry to replace."""
    mixed = mix_bits(mix_bits(mix_bits(key.black) ^ key.white) ^ key.state)
    cheapest = first = mixed % (len(table) // _WAYS) * _WAYS
    for number in range(first, first + _WAYS):
        if has_key(table[number], key):
            return number
        cheapest = number if table[number].work < table[cheapest].work else cheapest
    return cheapest


@inline
def has_key(entry: Struct, key: Struct) -> bool:
    own = entry.key
    return own.black == key.black and own.white == key.white and own.state == key.state


@inline
def clear_footprint(footprint: Footprint) -> None:
    """Make it the footprint of no positions at all, which nothing matches."""
    footprint.black = footprint.white = -1
    footprint.fewest = MOST_POINTS + 1


@inline
def widen_footprint(footprint: Footprint, black: int, white: int, winners_stones: int) -> None:
    """Widen the footprint so that it also matches the position with these stones."""
    footprint.black &= black
    footprint.white &= white
    footprint.fewest = min(footprint.fewest, winners_stones)


@inline
def matches_footprint(footprint: Footprint, black: int, white: int, winners_stones: int) -> bool:
    """Return whether the position with these stones could be one of the footprint's."""
    lacking = (footprint.black & ~black) | (footprint.white & ~white)
    return lacking == 0 and winners_stones >= footprint.fewest


@kernel
def transform_footprint(
    transformed: Footprint, footprint: Footprint, problem: Problem, before: int, after: int
) -> None:
    """Write to `transformed` the footprint, converted from the symmetry `before` to `after`."""
    transformed.black = transformed.white = 0
    transformed.fewest = footprint.fewest
    for index in range(problem.point_count):
        bit = problem.bits[problem.points[before, index], after]
        transformed.black |= bit * (footprint.black >> index & 1)
        transformed.white |= bit * (footprint.white >> index & 1)


@inline
def index_of_point(problem: Problem, point: int, symmetry: int) -> int:
    """Return the point's index under the symmetry, or `PASS_INDEX` if the problem lacks it."""
    for index in range(problem.point_count):
        if problem.points[symmetry, index] == point:
            return index
    return PASS_INDEX
