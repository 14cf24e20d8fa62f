"""Framing a problem: filling the rest of the board, so that nothing else is left to play for.

Everything outside the region becomes one wall of the attacker's stones, with enough eyes to be
pass-alive. Most of that wall says nothing, so the board is then cut down to the smallest square
that holds the region and some of the eyes. A network evaluates a corner on 11x11 nearly three times
as quickly as on 19x19.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import (
    COLUMN,
    EMPTY,
    NO_POINT,
    PASS,
    ROW,
    SIGNS,
    grid,
    opponent,
    point_at,
)
from kosumi.board.stones import new_board, set_up
from kosumi.game.game import Game, Position, position_of
from kosumi.game.notation import move_name, parse_colour
from kosumi.game.packed_rules import pack_rules
from kosumi.game.problem import (
    Problem,
    beside,
    colours_of,
    components,
    grown,
    mask_of,
    with_whole_chains,
)
from kosumi.game.rules import RULE_SETS
from kosumi.jit.kernels import Array

_FEWEST_EYES = 3  # Two would do, but a small network is surer of a wall with more.
_SMALLEST_BOARD = 7
_NEAR_STEPS = 3


class Frame(NamedTuple):
    """A problem on a board of its own. The arrays are bool[width, width] on that board."""

    position: Position  # Its komi makes the game close, so that the network cares about the group.
    region: Array
    stones: Array  # The points of the group in question.
    near: Array  # The points that the group reaches in a few steps, around the attacker's stones.
    defender: int
    window: tuple[slice, slice]  # The rows and columns of the real board that this one shows.
    size: int  # That of the real board.

    @property
    def points_at_stake(self) -> int:
        """About how many points the defender owns if the group lives."""
        return int(self.near.sum())

    def points_of(self, marked: Array) -> Array:
        """Return the marked points, as this board numbers them."""
        return grid(len(marked))[marked]

    def name_of(self, move: int) -> str:
        """Return the name that a move has on the real board."""
        rows, columns = self.window
        shift = point_at(rows.start, columns.start) - point_at(0, 0)
        return move_name(move if move == PASS else move + shift, self.size)


def frame_problem(game: Game, problem: Problem, sizes: Collection[int]) -> Frame:
    """Frame the game's position, on a board of one of these sizes or else of its own."""
    colours, defender = colours_of(game), parse_colour(problem.defender)
    region = mask_of(problem.region, game.size)
    outside = ~with_whole_chains(region, colours == defender)
    for window in _windows(~outside, sizes):
        parts = [(part, _eyes_in(part)) for part in components(outside[window])]
        if all(eyes.sum() >= _FEWEST_EYES for _, eyes in parts):
            break
    colours = colours[window]
    for part, eyes in parts:
        if eyes.sum() >= _FEWEST_EYES:  # A part that is too narrow to live is left as it is.
            colours[part], colours[eyes] = opponent(defender), EMPTY

    board, real = new_board(len(colours)), position_of(game).board
    for point, colour in zip(grid(len(colours)).flat, colours.flat, strict=True):
        if colour != EMPTY:
            set_up(board, int(point), int(colour))
    board.to_play = real.to_play
    if real.ko != NO_POINT and region[ROW[real.ko], COLUMN[real.ko]]:
        board.ko = point_at(ROW[real.ko] - window[0].start, COLUMN[real.ko] - window[1].start)
    region = region[window]
    near = stones = mask_of(problem.stones, game.size)[window]
    for _ in range(_NEAR_STEPS):
        near = near | (beside(near) & region & (colours != opponent(defender)))
    komi = float(SIGNS[defender] * (near.sum() - near.size))
    position = Position(board, pack_rules(RULE_SETS["chinese"], komi), np.empty(0, np.int64))
    return Frame(position, region, stones, near, defender, window, game.size)


def _windows(points: Array, sizes: Collection[int]) -> Iterator[tuple[slice, slice]]:
    """Yield ever larger squares around the points, ending with the whole board.

    Wherever a square cuts the board, it leaves at least one line beyond the points.
    """
    size, wider = len(points), grown(points)
    spans = [np.flatnonzero(wider.any(axis))[[0, -1]].tolist() for axis in (1, 0)]
    least = max(_SMALLEST_BOARD, *(last - first + 1 for first, last in spans))
    for width in range(least, size + 1):
        if width in sizes or width == size:
            top, left = (
                max(0, min((first + last + 1 - width) // 2, size - width)) for first, last in spans
            )
            yield slice(top, top + width), slice(left, left + width)
    if least > size:
        yield slice(0, size), slice(0, size)


def _eyes_in(part: Array) -> Array:
    """Return points of the part that can be left empty, each with its stones all around it."""
    inner, best = ~grown(~part), np.zeros_like(part)
    for row, column in np.ndindex(2, 2):
        eyes = np.zeros_like(part)
        eyes[row::2, column::2] = inner[row::2, column::2]
        best = eyes if eyes.sum() > best.sum() else best
    return best
