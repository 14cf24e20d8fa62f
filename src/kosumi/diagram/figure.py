"""The content of a diagram: stones, labels and a caption, independent of any file format."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from kosumi.board.geometry import COLUMN, ROW
from kosumi.game.game import Game
from kosumi.game.notation import Colour, parse_move, point_names

LAST_MOVE, TRIANGLE, SQUARE, CROSS = "○", "△", "□", "\N{MULTIPLICATION SIGN}"


class Intersection(NamedTuple):
    """What a diagram shows on one point of the board."""

    stone: Colour | None = None
    label: str = ""  # A number, a letter, or one of the four signs above.


@dataclasses.dataclass(frozen=True)
class Figure:
    """A board with its labels, and the text below it."""

    rows: list[list[Intersection]]  # The top row comes first.
    caption: str = ""
    notes: Sequence[str] = ()  # Such as "12 at 5", for moves that cannot be shown on the board.
    crop: tuple[range, range] | None = None  # The rows and columns to draw, if not all.
    highlighted: str | None = None  # A point that gets a coloured ring, except in plain text.

    @property
    def shown(self) -> tuple[range, range]:
        """The rows and the columns that are drawn."""
        return self.crop or (range(self.size), range(self.size))

    @property
    def size(self) -> int:
        """The number of lines on the board."""
        return len(self.rows)


def position_figure(game: Game, caption: str = "") -> Figure:
    """Return a figure of the current position, with the last move marked."""
    points = _intersections(game)
    if game.moves and (last := game.moves[-1][1]) != "pass":
        points[last] = points[last]._replace(label=LAST_MOVE)
    return Figure(_rows(points, game.size), caption)


def moves_figure(
    start: Game, moves: Sequence[tuple[Colour, str]], first: int = 1, caption: str = ""
) -> Figure:
    """Return a figure of the position `start` with `moves` on it, numbered from `first`.

    As in a Go book, captured stones stay on the board, and a later move there gets a note.
    """
    points, notes = _intersections(start), []
    for number, (colour, move) in enumerate(moves, first):
        if move == "pass":
            notes.append(f"{number} passes")
        elif points[move].stone:
            notes.append(f"{number} at {points[move].label or move}")
        else:
            points[move] = Intersection(colour, str(number))
    return Figure(_rows(points, start.size), caption, notes)


def with_marks(figure: Figure, marks: Mapping[str, str]) -> Figure:
    """Return the figure with these labels or signs on these points. Move numbers are kept."""
    points = dict(zip(point_names(figure.size), itertools.chain(*figure.rows), strict=True))
    for name, label in marks.items():
        if not points[name].label.isdecimal():
            points[name] = points[name]._replace(label=label)
    return dataclasses.replace(figure, rows=_rows(points, figure.size))


def cropped(figure: Figure, points: Iterable[str], margin: int = 2) -> Figure:
    """Return the figure cut down to these points, with `margin` more lines on each side.

    A side that would then end within `margin` lines of the board's edge goes on to that edge.
    """
    places = [parse_move(point, figure.size) for point in points if point != "pass"]
    if not places:
        return figure

    def span(lines: list[int]) -> range:
        first, end = min(lines) - margin, max(lines) + 1 + margin
        return range(
            first if first > margin else 0, end if end < figure.size - margin else figure.size
        )

    return dataclasses.replace(
        figure, crop=(span(ROW[places].tolist()), span(COLUMN[places].tolist()))
    )


def points_in_use(figure: Figure) -> list[str]:
    """Return the points that have a stone or a label."""
    points = zip(point_names(figure.size), itertools.chain(*figure.rows), strict=True)
    return [name for name, point in points if point.stone or point.label]


def star_points(size: int) -> set[tuple[int, int]]:
    """Return the row and column of each star point, the dots that are printed on a board."""
    low, middle = 3 if size >= 12 else 2, size // 2
    corners = [low, size - 1 - low] * (size >= 7)
    lines = corners + [middle] * (size % 2 == 1 and size >= 15)
    centre = {(middle, middle)} if size % 2 == 1 and size >= 5 else set()
    return {(row, column) for row in lines for column in lines} | centre


def _intersections(game: Game) -> dict[str, Intersection]:
    return {name: Intersection(game.stone_at(name)) for name in point_names(game.size)}


def _rows(points: dict[str, Intersection], size: int) -> list[list[Intersection]]:
    flat = list(points.values())
    return [flat[start : start + size] for start in range(0, len(flat), size)]
