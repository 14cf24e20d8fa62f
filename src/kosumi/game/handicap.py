"""Handicap layouts: the fixed ones of GTP, and our own for any number of stones."""

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.game.notation import COLUMN_LETTERS


def most_fixed_stones(size: int) -> int:
    if size < 7:
        return 0
    return 4 if size == 7 or size % 2 == 0 else 9


def fixed_handicap(size: int, stones: int) -> list[str]:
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
    """The fixed layout as far as it goes, then each time the point with the most room."""
    if not 2 <= stones < size * size:
        raise KosumiError(f"invalid number of stones: it must be 2 to {size * size - 1}")
    fixed = min(stones, most_fixed_stones(size))
    chosen = fixed_handicap(size, fixed) if fixed else []
    columns, rows = np.divmod(np.arange(size * size), size)
    names = [
        f"{COLUMN_LETTERS[column]}{row + 1}" for column, row in zip(columns, rows, strict=True)
    ]
    # The edge crowds a point as a stone just beyond it would, so the third line is roomy enough.
    room = 1.3 * np.minimum.reduce([columns, rows, size - 1 - columns, size - 1 - rows]) + 0.5
    for number in range(stones):
        if number == len(chosen):
            chosen.append(names[room.argmax()])
        place = names.index(chosen[number])
        room = np.minimum(room, np.hypot(columns - columns[place], rows - rows[place]))
    return chosen
