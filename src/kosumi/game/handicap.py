"""The fixed handicap layouts of GTP."""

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
