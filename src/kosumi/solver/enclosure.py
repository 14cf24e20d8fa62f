"""Finding an enclosed group, and the points where its life is decided."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kosumi.board.areas import mark_pass_alive
from kosumi.board.geometry import BLACK, EDGE, EMPTY, POINTS, SIDES, WHITE, opponent
from kosumi.board.stones import Board
from kosumi.game.score import beside, reached
from kosumi.jit.kernels import Array
from kosumi.solver.problem import MOST_PLACES

_FINISHABLE = 36  # Points, with their stones.


class Enclosure(NamedTuple):
    defender: int
    inside: Array  # bool[POINTS], with the stones of both colours there.
    rim: Array  # The points just outside a gap in the wall. The attacker may block there.
    wall: Array
    wall_liberties: int  # On the outside.

    @property
    def is_plain(self) -> bool:
        """A wall that is hemmed in may be the real group, with a stone or two in its eye."""
        return bool(self.wall_liberties > self.wall.sum() / 2)


def enclosures(board: Board) -> list[Enclosure]:
    """Those that can be searched. The largest that is likely to be finished comes first."""
    found = [each for defender in (BLACK, WHITE) for each in _enclosures_of(board, defender)]
    small = [each for each in found if (each.inside | each.rim).sum() <= MOST_PLACES]
    return sorted(small, key=lambda each: (each.inside.sum() > _FINISHABLE, -each.inside.sum()))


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
        is_cut_off = (board.colour[(rim | beside(rim)) & outside] != defender).all()
        if is_cut_off and (board.colour[inside] == defender).any():
            its_wall = wall & np.isin(board.chain, board.chain[beside(inside) & wall])
            liberties = beside(its_wall) & ~inside & (board.colour == EMPTY)
            yield Enclosure(defender, inside, rim, its_wall, int(liberties.sum()))


def stones_in_question(board: Board, enclosure: Enclosure) -> Array:
    """bool[POINTS]: the defender's, without those that are pass-alive if any others remain."""
    owners = np.empty(POINTS, np.uint8)
    mark_pass_alive(board, False, owners)
    stones = enclosure.inside & (board.colour == enclosure.defender)
    in_doubt = stones & (owners != enclosure.defender)
    return in_doubt if in_doubt.any() else stones


def _parts(points: Array) -> Iterator[Array]:
    while points.any():
        part = reached(np.arange(len(points)) == points.argmax(), points)
        points = points & ~part
        yield part
