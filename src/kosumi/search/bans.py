"""Keeping a search away from some moves, or to them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.board.geometry import PASS, grid
from kosumi.game.notation import Colour, parse_colour, parse_move
from kosumi.search.leaves import LONGEST_PATH


class Ban(NamedTuple):
    """Moves that a player may not make in the first `plies` of a variation."""

    colour: int
    moves: frozenset[int]
    plies: int


def avoiding(size: int, colour: Colour, moves: Iterable[str], plies: int) -> Ban:
    points = frozenset(parse_move(move, size) for move in moves)
    return Ban(parse_colour(colour), points, min(plies, LONGEST_PATH))


def allowing(size: int, colour: Colour, moves: Iterable[str], plies: int) -> Ban:
    """Bans every other move, and the pass unless it is named."""
    named = avoiding(size, colour, moves, plies)
    return named._replace(moves=frozenset([*grid(size).ravel().tolist(), PASS]) - named.moves)


def mark_bans(banned_for: Array, bans: Iterable[Ban]) -> None:
    """banned_for: uint16[colours, POINTS], a root's."""
    banned_for[:] = 0
    for colour, moves, plies in bans:
        np.maximum.at(banned_for[colour], list(moves), plies)
