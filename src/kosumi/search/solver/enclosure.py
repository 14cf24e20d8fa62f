"""Finding an enclosed group, and the points where its life is decided."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.board.geometry import BLACK, EDGE, EMPTY, SIDES, WHITE, opponent
from kosumi.board.stones import Board
from kosumi.game.tally import beside, reached
from kosumi.search.solver.problem import MOST_PLACES


class Enclosure(NamedTuple):
    defender: int
    inside: Array  # bool[POINTS], with the stones of both colours there.
    rim: Array  # The points just outside a gap in the wall. The attacker may block there.


def enclosures(board: Board) -> list[Enclosure]:
    """Those that can be searched, largest first: a group's own eye may enclose stones too."""
    found = [each for defender in (BLACK, WHITE) for each in _enclosures_of(board, defender)]
    small = [each for each in found if (each.inside | each.rim).sum() <= MOST_PLACES]
    return sorted(small, key=lambda each: -each.inside.sum())


def _enclosures_of(board: Board, defender: int) -> Iterator[Enclosure]:
    """The outside is the largest open space. The wall is the attacker's chains that touch it."""
    on_board, is_attacker = board.colour != EDGE, board.colour == opponent(defender)
    north, east, south, west = (np.roll(is_attacker | ~on_board, side) for side in SIDES)
    gaps = (board.colour == EMPTY) & ((north & south) | (east & west))
    spaces = list(_parts(on_board & ~is_attacker & ~gaps))
    if not spaces:
        return
    outside = max(spaces, key=lambda space: (space & (board.colour == EMPTY)).sum())
    wall = is_attacker & np.isin(board.chain, board.chain[beside(outside) & is_attacker])
    for inside in _parts(on_board & ~outside & ~wall):
        rim = beside(inside) & outside
        if (board.colour[inside] == defender).any() and (board.colour[rim] == EMPTY).all():
            yield Enclosure(defender, inside, rim)


def _parts(points: Array) -> Iterator[Array]:
    while points.any():
        part = reached(np.arange(len(points)) == points.argmax(), points)
        points = points & ~part
        yield part
