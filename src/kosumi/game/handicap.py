"""Handicap stones: where they go, and how to recognise them when nobody states their number."""

import itertools
from collections.abc import Sequence

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.board.geometry import BLACK, PASS, WHITE
from kosumi.game.notation import COLUMN_LETTERS


def most_fixed_stones(size: int) -> int:
    """Return the largest handicap for which GTP has a fixed layout on this board."""
    if size < 7:
        return 0
    return 4 if size == 7 or size % 2 == 0 else 9


def fixed_handicap(size: int, stones: int) -> list[str]:
    """Return the points of GTP's fixed layout, which uses the star points."""
    most = most_fixed_stones(size)
    if not 2 <= stones <= most:
        takes = f"2 to {most} fixed stones" if most else "no fixed stones"
        raise KosumiError(f"invalid number of stones: a {size}x{size} board takes {takes}")
    low = 3 if size >= 13 else 2
    middle, high = size // 2, size - 1 - low
    corners = [(low, low), (high, high), (low, high), (high, low)]
    sides = [(low, middle), (high, middle), (middle, low), (middle, high)]
    with_centre = stones >= 5 and stones % 2 == 1
    points = (corners + sides)[: stones - with_centre] + [(middle, middle)] * with_centre
    return [f"{COLUMN_LETTERS[column]}{row + 1}" for column, row in points]


def free_handicap(size: int, stones: int) -> list[str]:
    """Return the points for any number of stones.

    The first ones follow the fixed layout. Each further stone goes on the point that is farthest
    from the other stones and from the edge.
    """
    if not 2 <= stones < size * size:
        raise KosumiError(f"invalid number of stones: it must be 2 to {size * size - 1}")
    fixed = min(stones, most_fixed_stones(size))
    chosen = fixed_handicap(size, fixed) if fixed else []
    columns, rows = np.divmod(np.arange(size * size), size)
    names = [
        f"{COLUMN_LETTERS[column]}{row + 1}" for column, row in zip(columns, rows, strict=True)
    ]
    # The distance to the edge is weighted so that the third line counts as far enough from it.
    distance = 1.3 * np.minimum.reduce([columns, rows, size - 1 - columns, size - 1 - rows]) + 0.5
    for number in range(stones):
        if number == len(chosen):
            chosen.append(names[distance.argmax()])
        place = names.index(chosen[number])
        distance = np.minimum(distance, np.hypot(columns - columns[place], rows - rows[place]))
    return chosen


def implied_handicap(setup: Sequence[tuple[int, int]], moves: Sequence[tuple[int, int]]) -> int:
    """Return how many handicap stones a game begins with. Both lists hold (colour, point).

    A handicap is two or more black stones on an otherwise empty board. They may be set up, or be
    played in a row, as some servers send them. Clients build an arbitrary position with the same
    commands, but then the colours do not take turns: Sabaki, for example, sends all the black
    stones as a handicap and then plays all the white ones.
    """
    if setup:
        white_stones = [point for colour, point in moves[:2] if colour == WHITE and point != PASS]
        is_handicap = all(colour == BLACK for colour, _ in setup) and len(white_stones) < 2
        stones = len(setup)
    else:
        stones = len(list(itertools.takewhile(lambda m: m[0] == BLACK and m[1] != PASS, moves)))
        turns = itertools.pairwise(colour for colour, _ in moves[max(stones - 1, 0) :])
        is_handicap = stones >= 2 and all(first != second for first, second in turns)
    return stones if stones >= 2 and is_handicap else 0
