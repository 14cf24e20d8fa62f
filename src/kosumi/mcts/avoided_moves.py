"""Keeping a search away from some moves, as the `avoid` and `allow` options of GTP ask."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import PASS, grid
from kosumi.game.notation import Colour, parse_colour, parse_move
from kosumi.jit.kernels import Array
from kosumi.mcts.simulation import LONGEST_PATH


class AvoidedMoves(NamedTuple):
    """Moves that a player may not make in the first `plies` of a variation."""

    colour: int
    moves: frozenset[int]
    plies: int


def avoiding(size: int, colour: Colour, moves: Iterable[str], plies: int) -> AvoidedMoves:
    """Keep a player from making these moves."""
    points = frozenset(parse_move(move, size) for move in moves)
    return AvoidedMoves(parse_colour(colour), points, min(plies, LONGEST_PATH))


def allowing(size: int, colour: Colour, moves: Iterable[str], plies: int) -> AvoidedMoves:
    """Keep a player to these moves. Passing is allowed only if it is among them."""
    named = avoiding(size, colour, moves, plies)
    return named._replace(moves=frozenset([*grid(size).ravel().tolist(), PASS]) - named.moves)


def mark_avoided(avoided_for: Array, avoided: Iterable[AvoidedMoves]) -> None:
    """Write the avoided moves into a root's `avoided_for`, uint16[colours, POINTS]."""
    avoided_for[:] = 0
    for colour, moves, plies in avoided:
        np.maximum.at(avoided_for[colour], list(moves), plies)
