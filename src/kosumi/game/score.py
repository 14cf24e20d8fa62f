"""The sum at the end of a game, once it is known which stones are dead and which are in seki."""

import dataclasses
from typing import NamedTuple

import numpy as np

from kosumi.board.areas import count_area
from kosumi.board.geometry import BLACK, EDGE, EMPTY, POINTS, SIDES, WHITE
from kosumi.board.stones import Board
from kosumi.game.rules import Rules
from kosumi.jit.kernels import Array


class Marks(NamedTuple):
    """bool[POINTS] each."""

    dead: Array
    seki: Array
    teire: Array = np.zeros(POINTS, bool)  # Points that their owner would still have to fill.


class Points(NamedTuple):
    """One player's. What the rules do not count is 0."""

    territory: int
    stones: int
    prisoners: int  # With the dead stones.
    komi: float
    handicap_bonus: int


@dataclasses.dataclass(frozen=True)
class Score:
    black: Points
    white: Points
    owners: Array  # uint8[POINTS]: the colour of each living stone and each point of territory.

    @property
    def margin(self) -> float:
        """Black's."""
        return float(sum(self.black) - sum(self.white))


def surroundings(board: Board, dead: Array) -> Array:
    """uint8[POINTS]: the colour of each living stone, and of the stones that enclose each point."""
    owners = np.empty(POINTS, np.uint8)
    count_area(np.where(dead, EMPTY, board.colour).astype(np.uint8), owners)
    owners[owners == EDGE] = EMPTY
    return owners


def add_up_score(board: Board, rules: Rules, komi: float, bonus: int, marks: Marks) -> Score:
    dead, seki, teire = marks
    living, owners = np.where(dead, EMPTY, board.colour), surroundings(board, dead)
    if not rules.seki_eyes:
        owners[reached(seki, living == EMPTY) & ~seki] = EMPTY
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


def beside(points: Array) -> Array:
    """bool[POINTS]: the neighbours of the marked points."""
    return np.logical_or.reduce([np.roll(points, side) for side in SIDES])


def reached(starts: Array, passable: Array) -> Array:
    """bool[POINTS]: `starts`, and all that a walk from them over `passable` points comes to."""
    while (further := beside(starts) & passable & ~starts).any():
        starts = starts | further
    return starts
