"""Which points live or die together, as two planes of numbers for the network to pool by.

A group is the stones of one colour that are joined by a diagonal with nothing in it, or through
empty points beside that colour alone. Those points belong to it, so it includes its eyes.
"""

import numpy as np

from kosumi.board.geometry import COLUMN, DIAGONALS, MAX_AREA, POINTS, ROW, SIDES, point_at
from kosumi.features.default import ENEMY_STONE, OWN_STONE, PLANES
from kosumi.jit.kernels import Array, inline, kernel, scratch

CHAIN, GROUP = range(2)
NUMBERINGS = 2
MOST_GROUPS = 48  # Of each kind. Any more, like those of a single point, get the number 0.

_NOBODY, _OWN, _ENEMY = range(3)  # One bit each.


@kernel
def write_numbers(planes: Array) -> None:
    """Number the chains and the groups, in the last two planes.

    `planes` is uint8[size, size, PLANES + NUMBERINGS], with the stones written and those two planes
    0.
    """
    stones, claims = scratch(POINTS, np.uint8), scratch(POINTS, np.uint8)
    for point in range(POINTS):
        stones[point] = claims[point] = _NOBODY
    for row in range(len(planes)):
        for column in range(len(planes)):
            here = planes[row, column]
            stones[point_at(row, column)] = _OWN * here[OWN_STONE] + _ENEMY * here[ENEMY_STONE]
    for kind in range(NUMBERINGS):
        for row in range(len(planes)):
            for column in range(len(planes)):
                claims[point_at(row, column)] = _claim(stones, point_at(row, column), kind)
        _number(stones, claims, kind, planes)


@inline
def _claim(stones: Array, point: int, kind: int) -> int:
    """Return the player whose chain or group the point belongs to, if any."""
    if stones[point] != _NOBODY or kind == CHAIN:
        return stones[point]
    neighbour = _NOBODY
    for side in SIDES:
        neighbour |= stones[point + side]
    return _NOBODY if neighbour == _OWN | _ENEMY else neighbour


@inline
def _number(stones: Array, claims: Array, kind: int, planes: Array) -> None:
    members, number = scratch(MAX_AREA, np.int64), 0
    for start in range(point_at(0, 0), point_at(len(planes), 0)):
        if claims[start] != _NOBODY and number < MOST_GROUPS:
            count = _gather(stones, claims, kind, start, members)
            number += count > 1
            for member in range(count if count > 1 else 0):
                planes[ROW[members[member]], COLUMN[members[member]], PLANES + kind] = number


@inline
def _gather(stones: Array, claims: Array, kind: int, start: int, members: Array) -> int:
    """List the chain or group of `start`, and clear the claims of its points. Return its size."""
    owner = claims[start]
    members[0], claims[start] = start, _NOBODY
    done, count = 0, 1
    while done < count:
        point, done = members[done], done + 1
        for way in range(len(SIDES)):
            neighbour, across = point + SIDES[way], point + DIAGONALS[way]
            if claims[neighbour] == owner:
                members[count], claims[neighbour], count = neighbour, _NOBODY, count + 1
            if kind == GROUP and stones[point] == stones[across] == claims[across] == owner:
                is_untouched = stones[neighbour] == stones[across - SIDES[way]] == _NOBODY
                if is_untouched:
                    members[count], claims[across], count = across, _NOBODY, count + 1
    return count
