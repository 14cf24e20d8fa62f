"""Colours and moves as players write them, such as "black" and "D4", and as the board has them."""

import itertools
import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

from kosumi.base.errors import KosumiError
from kosumi.board.geometry import BLACK, COLUMN, ORIGIN, PASS, ROW, STRIDE, WHITE, grid
from kosumi.game.validation import quoted

Colour: TypeAlias = Literal["black", "white"]

COLUMN_LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"
COLOUR_NAMES: dict[int, Colour] = {BLACK: "black", WHITE: "white"}
_COLOURS = {"b": BLACK, "black": BLACK, "w": WHITE, "white": WHITE}
_VERTEX = re.compile(r"([A-HJ-Z])([0-9]{1,2})")


def parse_colour(text: str) -> int:
    """Return BLACK or WHITE for a colour's name or its first letter."""
    if not isinstance(text, str) or text.lower() not in _COLOURS:
        raise KosumiError(f"{quoted(text)} is not a colour: use black or white")
    return _COLOURS[text.lower()]


def other(colour: Colour) -> Colour:
    """Return the opponent's colour."""
    return "white" if colour == "black" else "black"


def turns_from(colour: Colour, moves: Iterable[str]) -> list[tuple[Colour, str]]:
    """Pair each move with its colour, given that `colour` starts and the players take turns."""
    return list(zip(itertools.cycle([colour, other(colour)]), moves, strict=False))


def parse_move(text: str, size: int) -> int:
    """Return the board's index for a point such as "D4", or PASS for "pass"."""
    word = text.upper() if isinstance(text, str) else ""
    if word == "PASS":
        return PASS
    vertex = _VERTEX.fullmatch(word)
    if not vertex:
        raise KosumiError(f"{quoted(text)} is not a move: use a point such as D4, or pass")
    column, row = COLUMN_LETTERS.index(vertex[1]), size - int(vertex[2])
    if column >= size or not 0 <= row < size:
        raise KosumiError(f"{word} is not on a {size}x{size} board")
    return ORIGIN + row * STRIDE + column


def move_name(move: int, size: int) -> str:
    """Return a name such as "D4" or "pass". This is the inverse of `parse_move`."""
    return "pass" if move == PASS else f"{COLUMN_LETTERS[COLUMN[move]]}{size - ROW[move]}"


def point_names(size: int) -> list[str]:
    """Return the name of every point, row by row from the top left."""
    return [move_name(point, size) for point in grid(size).ravel().tolist()]


def result_name(margin: float) -> str:
    """Return the result for Black's lead in points, such as "B+3.5", "W+12" or "0" for a draw."""
    return f"{'B' if margin > 0 else 'W'}+{abs(margin):g}" if margin else "0"
