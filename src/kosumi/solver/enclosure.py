"""Finding the groups that are enclosed by a wall, and the points on which their life depends."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kosumi.board.areas import mark_pass_alive
from kosumi.board.geometry import BLACK, EDGE, EMPTY, POINTS, SIDES, WHITE, opponent
from kosumi.board.stones import Board
from kosumi.game.score import flood_fill, neighbours_of
from kosumi.jit.kernels import Array
from kosumi.solver.problem import MOST_POINTS

_MOST_SOLVABLE_POINTS = 36  # A larger enclosure, stones included, is seldom solved in time.


class Enclosure(NamedTuple):
    """A part of the board that the attacker has walled in. The arrays are bool[POINTS]."""

    defender: int
    inside: Array  # The points within the wall, with or without stones.
    rim: Array  # The points just outside a gap in the wall. The attacker may block there.
    wall: Array
    wall_liberties: int  # The wall's liberties on its outer side.

    @property
    def is_clear(self) -> bool:
        """Whether the wall clearly is one.

        A wall that is itself hemmed in may be the group in danger, with a stone or two in its eye.
        """
        return bool(self.wall_liberties > self.wall.sum() / 2)


def enclosures(board: Board) -> list[Enclosure]:
    """Return the enclosures that are small enough to search, the largest solvable one first."""
    found = [each for defender in (BLACK, WHITE) for each in _enclosures_of(board, defender)]
    small = [each for each in found if (each.inside | each.rim).sum() <= MOST_POINTS]
    return sorted(
        small, key=lambda each: (each.inside.sum() > _MOST_SOLVABLE_POINTS, -each.inside.sum())
    )


def _enclosures_of(board: Board, defender: int) -> Iterator[Enclosure]:
    """Yield one colour's enclosures.

    The outside is the largest open space, and the wall is the attacker's chains that touch it.
    """
    on_board, is_attacker = board.colour != EDGE, board.colour == opponent(defender)
    north, east, south, west = (np.roll(is_attacker | ~on_board, side) for side in SIDES)
    gaps = (board.colour == EMPTY) & ((north & south) | (east & west))
    spaces = list(_components(on_board & ~is_attacker & ~gaps))
    if not spaces:
        return
    outside = max(spaces, key=lambda space: (space & (board.colour == EMPTY)).sum())
    wall = is_attacker & np.isin(board.chain, board.chain[neighbours_of(outside) & is_attacker])
    for inside in _components(on_board & ~outside & ~wall):
        rim = neighbours_of(inside) & outside
        is_cut_off = (board.colour[(rim | neighbours_of(rim)) & outside] != defender).all()
        if is_cut_off and (board.colour[inside] == defender).any():
            its_wall = wall & np.isin(board.chain, board.chain[neighbours_of(inside) & wall])
            liberties = neighbours_of(its_wall) & ~inside & (board.colour == EMPTY)
            yield Enclosure(defender, inside, rim, its_wall, int(liberties.sum()))


def target_stones(board: Board, enclosure: Enclosure) -> Array:
    """Return the defender's stones as bool[POINTS], less the pass-alive ones unless all are."""
    owners = np.empty(POINTS, np.uint8)
    mark_pass_alive(board, False, owners)
    stones = enclosure.inside & (board.colour == enclosure.defender)
    in_doubt = stones & (owners != enclosure.defender)
    return in_doubt if in_doubt.any() else stones


def _components(points: Array) -> Iterator[Array]:
    """Yield the connected components of a set of points."""
    while points.any():
        part = flood_fill(np.arange(len(points)) == points.argmax(), points)
        points = points & ~part
        yield part
