"""Drawing a search tree as SVG, with a small board for each node. Lengths are in pixels."""

import html
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kosumi.diagram.shapes import INK, PAPER, WOOD
from kosumi.game.game import Game

_COLUMN, _LEVEL, _BOARD, _LINE, _MARGIN = 112, 158, 76, 14, 8
_ACCENT, _FAINT = "#c8372d", "#77726a"
_LEAST_COLUMNS = 3  # The legend needs this much room.
_LEGEND = "Red: the next simulation, by the highest Q + u"


class Branch(NamedTuple):
    """A node to draw, with what is drawn below it."""

    game: Game
    captions: list[str]
    is_selected: bool
    children: list["Branch"]
    hidden: int  # How many of its children are left out.

    @property
    def columns(self) -> int:
        return sum(child.columns for child in self.children) or 1

    @property
    def levels(self) -> int:
        return 1 + max((child.levels for child in self.children), default=0)


def tree_as_svg(root: Branch) -> str:
    """Return an `svg` element with the root at the top."""
    width, height = max(root.columns, _LEAST_COLUMNS) * _COLUMN, root.levels * _LEVEL + _MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        f' height="{height}" role="img" font-family="sans-serif" font-size="12"'
        ' text-anchor="middle">',
        f'<rect width="{width}" height="{height}" fill="{PAPER}"/>',
        *_branch(root, width / 2, _MARGIN),
        _text(width / 2, height - _MARGIN, _LEGEND, _ACCENT),
    ]
    return "\n".join([*parts, "</svg>\n"])


def _branch(branch: Branch, x: float, y: float) -> Iterator[str]:
    """Yield the shapes of a branch whose board has the middle of its top edge at (x, y)."""
    yield from _board(branch.game, x - _BOARD / 2, y, branch.is_selected)
    bottom = y + _BOARD
    for caption in branch.captions:
        yield _text(x, bottom := bottom + _LINE, caption, INK)
    if branch.hidden and branch.children:
        yield _text(x, bottom := bottom + _LINE, f"and {branch.hidden} more", _FAINT)
    left = x - branch.columns * _COLUMN / 2
    for child in branch.children:
        middle, left = left + child.columns * _COLUMN / 2, left + child.columns * _COLUMN
        colour, width = (_ACCENT, 2.5) if child.is_selected else (_FAINT, 1)
        yield (
            f'<path d="M{x:g} {bottom + 5:g}L{middle:g} {y + _LEVEL:g}" stroke="{colour}"'
            f' stroke-width="{width}"/>'
        )
        yield from _branch(child, middle, y + _LEVEL)


def _board(game: Game, x: float, y: float, is_selected: bool) -> Iterator[str]:
    size, board = game.size, np.asarray(game)
    edge = f' stroke="{_ACCENT}" stroke-width="2.5"' if is_selected else ""
    yield f'<rect x="{x:g}" y="{y:g}" width="{_BOARD}" height="{_BOARD}" fill="{WOOD}"{edge}/>'
    step = _BOARD / (size + 0.4)
    yield f'<g transform="translate({x + 0.7 * step:.1f} {y + 0.7 * step:.1f})scale({step:.2f})"'
    lines = "".join(f"M0 {at}H{size - 1}M{at} 0V{size - 1}" for at in range(size))
    yield f' stroke="{INK}" stroke-width="0.04"><path d="{lines}"/>'
    for row, column in np.argwhere(board).tolist():
        fill = INK if board[row, column] > 0 else PAPER
        yield f'<circle cx="{column}" cy="{row}" r="0.46" fill="{fill}"/>'
    if game.moves and (last := game.moves[-1][1]) != "pass":
        row, column = divmod(game.move_index(last), size)
        yield f'<circle cx="{column}" cy="{row}" r="0.2" fill="{_ACCENT}" stroke="none"/>'
    yield "</g>"


def _text(x: float, y: float, text: str, colour: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" fill="{colour}">{html.escape(text)}</text>'
