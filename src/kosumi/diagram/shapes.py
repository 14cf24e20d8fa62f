"""Laying out a figure as lines, circles and text, so that every format draws the same picture.

The unit is the distance between two lines of the board, and y runs downwards.
"""

import textwrap
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from kosumi.diagram.figure import LAST_MOVE, Figure, Intersection, star_points
from kosumi.game.notation import COLUMN_LETTERS

WOOD, INK, PAPER = "#e8c37e", "#1c1a17", "#fbfaf7"

_MARGIN = 1.3  # From the picture's edge to the first line.
_THIN, _THICK = 0.03, 0.06
_STONE_RADIUS, _STAR_RADIUS, _RING_RADIUS = 0.475, 0.09, 0.24
_TEXT_HEIGHT, _LINE_HEIGHT = 0.45, 0.7
_LETTERS_PER_UNIT = 3.4
MOST_CAPTION_LINES = 4


class Line(NamedTuple):
    """A straight line between two points."""

    x1: float
    y1: float
    x2: float
    y2: float
    width: float


class Circle(NamedTuple):
    """A filled circle. `edge` and `width` are the colour and width of its outline."""

    x: float
    y: float
    radius: float
    fill: str
    edge: str
    width: float = _THIN


class Text(NamedTuple):
    """One line of text, centred on (x, y)."""

    x: float
    y: float
    height: float
    text: str
    colour: str = INK


class Picture(NamedTuple):
    """The shapes of a figure, in the order in which they are drawn."""

    width: float
    height: float
    shapes: list[Line | Circle | Text]


def picture_of(figure: Figure) -> Picture:
    """Return the shapes of the board, its stones and the text below it."""
    side = figure.size - 1 + 2 * _MARGIN
    lines = footer(figure, round(side * _LETTERS_PER_UNIT))
    shapes = [*_board(figure.size)]
    for row, points in enumerate(figure.rows):
        for column, point in enumerate(points):
            shapes += _stone(_MARGIN + column, _MARGIN + row, point)
    shapes += [
        Text(side / 2, side + _LINE_HEIGHT * (n + 0.3), _TEXT_HEIGHT, line)
        for n, line in enumerate(lines)
    ]
    return Picture(side, side + _LINE_HEIGHT * len(lines) + 0.1 * bool(lines), shapes)


def footer(figure: Figure, letters: int) -> list[str]:
    """Return the caption and the notes, wrapped to about `letters` Latin letters a line.

    Control characters become spaces, and an East Asian character counts as two letters.
    """
    caption = "".join(
        " " if unicodedata.category(character) in ("Cc", "Cs", "Cn") else character
        for character in figure.caption
    )
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in caption)
    fitting = max(8, letters * len(caption) // max(1, len(caption) + wide))
    lines = textwrap.wrap(caption, fitting, max_lines=MOST_CAPTION_LINES, placeholder="...")
    # The underscores keep each note on one line.
    notes = textwrap.wrap(", ".join(note.replace(" ", "_") for note in figure.notes), letters)
    return lines + [line.replace("_", " ") for line in notes]


def _board(size: int) -> Iterator[Line | Circle | Text]:
    near, far, away = _MARGIN, _MARGIN + size - 1, 0.85
    for number in range(size):
        at, width = near + number, _THICK if number in (0, size - 1) else _THIN
        yield Line(near, at, far, at, width)
        yield Line(at, near, at, far, width)
        for edge in (near - away, far + away):
            yield Text(at, edge, 0.36, COLUMN_LETTERS[number])
            yield Text(edge, at, 0.36, str(size - number))
    for row, column in sorted(star_points(size)):
        yield Circle(near + column, near + row, _STAR_RADIUS, INK, INK)


def _stone(x: float, y: float, point: Intersection) -> Iterator[Circle | Text]:
    fill, ink = (INK, PAPER) if point.stone == "black" else (PAPER, INK)
    if point.stone:
        yield Circle(x, y, _STONE_RADIUS, fill, INK)
    if point.label == LAST_MOVE:
        yield Circle(x, y, _RING_RADIUS, fill, ink, _THICK)
    elif point.label:
        yield Text(x, y, 0.52 if len(point.label) < 3 else 1.2 / len(point.label), point.label, ink)
