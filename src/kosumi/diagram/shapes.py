"""Laying out a figure as lines, circles and text, so that every format draws the same picture.

The unit is the distance between two lines of the board, and y runs downwards.
"""

import itertools
import textwrap
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from kosumi.board.geometry import COLUMN, ROW
from kosumi.diagram.figure import (
    CROSS,
    LAST_MOVE,
    SQUARE,
    TRIANGLE,
    Figure,
    Intersection,
    star_points,
)
from kosumi.game.notation import COLUMN_LETTERS, parse_move

WOOD, INK, PAPER = "#e8c37e", "#1c1a17", "#fbfaf7"
HIGHLIGHT = "#d9381e"

_MARGIN = 1.3  # From the picture's edge to the first line.
_THIN, _THICK = 0.03, 0.06
_STONE_RADIUS, _STAR_RADIUS, _RING_RADIUS, _CLEARING_RADIUS = 0.475, 0.09, 0.24, 0.33
_HIGHLIGHT_RADIUS, _HIGHLIGHT_WIDTH = 0.56, 0.17
_TEXT_HEIGHT, _LINE_HEIGHT = 0.45, 0.7
_LETTERS_PER_UNIT = 3.4
MOST_CAPTION_LINES = 4
_CUT = 0.5  # Where the board goes on, its lines run this far beyond the last point that is shown.
# The strokes of each sign, as corners around the middle of a point.
_STROKES = {
    TRIANGLE: [[(0, -0.3), (0.26, 0.16), (-0.26, 0.16), (0, -0.3)]],
    SQUARE: [[(-0.21, -0.21), (0.21, -0.21), (0.21, 0.21), (-0.21, 0.21), (-0.21, -0.21)]],
    CROSS: [[(-0.2, -0.2), (0.2, 0.2)], [(-0.2, 0.2), (0.2, -0.2)]],
}


class Line(NamedTuple):
    """A straight line between two points."""

    x1: float
    y1: float
    x2: float
    y2: float
    width: float
    colour: str = INK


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
    rows, columns = figure.shown
    width, height = (len(lines) - 1 + 2 * _MARGIN for lines in (columns, rows))
    lines = footer(figure, round(width * _LETTERS_PER_UNIT))
    shapes = [*_board(figure)]
    for y, row in enumerate(rows):
        for x, column in enumerate(columns):
            shapes += _point(_MARGIN + x, _MARGIN + y, figure.rows[row][column])
    shapes += _highlight(figure)
    shapes += [
        Text(width / 2, height + _LINE_HEIGHT * (n + 0.3), _TEXT_HEIGHT, line)
        for n, line in enumerate(lines)
    ]
    return Picture(width, height + _LINE_HEIGHT * len(lines) + 0.1 * bool(lines), shapes)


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


def _board(figure: Figure) -> Iterator[Line | Circle | Text]:
    (rows, columns), size, away = figure.shown, figure.size, 0.85
    (top, bottom), (left, right) = (
        (
            _MARGIN - _CUT * (lines.start > 0),
            _MARGIN + len(lines) - 1 + _CUT * (lines.stop < size),
        )
        for lines in (rows, columns)
    )
    for number, row in enumerate(rows):
        y = _MARGIN + number
        yield Line(left, y, right, y, _THICK if row in (0, size - 1) else _THIN)
        for x in (_MARGIN - away, _MARGIN + len(columns) - 1 + away):
            yield Text(x, y, 0.36, str(size - row))
    for number, column in enumerate(columns):
        x = _MARGIN + number
        yield Line(x, top, x, bottom, _THICK if column in (0, size - 1) else _THIN)
        for y in (_MARGIN - away, _MARGIN + len(rows) - 1 + away):
            yield Text(x, y, 0.36, COLUMN_LETTERS[column])
    for row, column in sorted(star_points(size)):
        if row in rows and column in columns:
            x, y = _MARGIN + column - columns.start, _MARGIN + row - rows.start
            yield Circle(x, y, _STAR_RADIUS, INK, INK)


def _highlight(figure: Figure) -> Iterator[Circle | Line | Text]:
    """Yield a coloured ring, and then the highlighted point once more inside it."""
    if figure.highlighted is None or figure.highlighted == "pass":
        return
    rows, columns = figure.shown
    point = parse_move(figure.highlighted, figure.size)
    row, column = int(ROW[point]), int(COLUMN[point])
    if row in rows and column in columns:
        x, y = _MARGIN + column - columns.start, _MARGIN + row - rows.start
        yield Circle(x, y, _HIGHLIGHT_RADIUS, WOOD, HIGHLIGHT, _HIGHLIGHT_WIDTH)
        yield from _point(x, y, figure.rows[row][column])


def _point(x: float, y: float, point: Intersection) -> Iterator[Line | Circle | Text]:
    fill = {"black": INK, "white": PAPER, None: WOOD}[point.stone]
    ink = PAPER if point.stone == "black" else INK
    if point.stone:
        yield Circle(x, y, _STONE_RADIUS, fill, INK)
    elif point.label:  # This hides the lines behind the label.
        yield Circle(x, y, _CLEARING_RADIUS, WOOD, WOOD)
    if point.label == LAST_MOVE:
        yield Circle(x, y, _RING_RADIUS, fill, ink, _THICK)
    elif point.label in _STROKES:
        for stroke in _STROKES[point.label]:
            for (x1, y1), (x2, y2) in itertools.pairwise(stroke):
                yield Line(x + x1, y + y1, x + x2, y + y2, _THICK, ink)
    elif point.label:
        yield Text(x, y, 0.52 if len(point.label) < 3 else 1.2 / len(point.label), point.label, ink)
