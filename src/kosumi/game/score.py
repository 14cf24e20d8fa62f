"""Adding up the score, once it is known which stones are dead and which are in seki.

Deciding that is the hard part, which the package `scoring` does.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from kosumi.board.areas import count_area
from kosumi.board.geometry import BLACK, EDGE, EMPTY, POINTS, SIDES, WHITE
from kosumi.board.stones import Board
from kosumi.game.rules import Rules
from kosumi.jit.kernels import Array


class Marks(NamedTuple):
    """The judgements that a count needs. Each is bool[POINTS]."""

    dead: Array
    seki: Array
    teire: Array = np.zeros(POINTS, bool)  # Points that their owner must still fill.


class Points(NamedTuple):
    """The parts of one player's score. A part that the rules do not count is 0."""

    territory: int
    stones: int
    prisoners: int  # The opponent's dead stones are included.
    komi: float
    handicap_bonus: int


@dataclasses.dataclass(frozen=True)
class Score:
    """The count of a finished game."""

    black: Points
    white: Points
    owners: Array  # uint8[POINTS]: the colour of each living stone and each point of territory.

    @property
    def margin(self) -> float:
        """Black's lead in points, which is negative if White wins."""
        return float(sum(self.black) - sum(self.white))


def surrounding_owners(board: Board, dead: Array) -> Array:
    """Return uint8[POINTS]: the owner of each point once the dead stones are removed.

    An empty point belongs to the colour that surrounds it, and is EMPTY if it reaches both.
    """
    owners = np.empty(POINTS, np.uint8)
    count_area(np.where(dead, EMPTY, board.colour).astype(np.uint8), owners)
    owners[owners == EDGE] = EMPTY
    return owners


def add_up_score(board: Board, rules: Rules, komi: float, bonus: int, marks: Marks) -> Score:
    """Count a finished game. `bonus` is what White gets for Black's handicap stones."""
    dead, seki, teire = marks
    living, owners = np.where(dead, EMPTY, board.colour), surrounding_owners(board, dead)
    if not rules.seki_eyes:
        owners[flood_fill(seki, living == EMPTY) & ~seki] = EMPTY
    owners[teire] = EMPTY
    by_area = rules.scoring == "area"

    def points(colour: int, other: int) -> Points:
        prisoners = board.lost[other] + np.count_nonzero(dead & (board.colour == other))
        return Points(
            territory=int(np.count_nonzero((owners == colour) & (living == EMPTY))),
            stones=int(np.count_nonzero(living == colour)) if by_area else 0,
            prisoners=0 if by_area else int(prisoners),
            komi=komi if colour == WHITE else 0.0,
            handicap_bonus=bonus if colour == WHITE else 0,
        )

    return Score(points(BLACK, WHITE), points(WHITE, BLACK), owners)


def neighbours_of(points: Array) -> Array:
    """Return bool[POINTS]: the neighbours of the marked points."""
    return np.logical_or.reduce([np.roll(points, side) for side in SIDES])


def flood_fill(starts: Array, passable: Array) -> Array:
    """Return bool[POINTS]: a flood fill from `starts` through the `passable` points."""
    while (further := neighbours_of(starts) & passable & ~starts).any():
        starts = starts | further
    return starts
