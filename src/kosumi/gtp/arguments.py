"""Parsing the arguments of GTP commands. A bad one is a "syntax error", in GTP's own words."""

import contextlib
import math
from collections.abc import Iterator

from kosumi.base.errors import KosumiError
from kosumi.game.notation import COLOUR_NAMES, Colour, parse_colour


@contextlib.contextmanager
def failing_with(words: str) -> Iterator[None]:
    """Begin the message of any error in the block with `words`, which clients look for."""
    try:
        yield
    except (KosumiError, OSError) as error:
        raise KosumiError(f"{words}: {error}") from None


def as_colour(text: str) -> Colour:
    """Return the colour for "b", "black", "w" or "white"."""
    with failing_with("syntax error"):
        return COLOUR_NAMES[parse_colour(text)]


def as_number(text: str, least: float = -math.inf, most: float = math.inf) -> float:
    """Return a finite number within the limits."""
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise KosumiError(f"syntax error: {text[:40]!r} is not a number")
    if not least <= number <= most:
        limit = f"less than {least:g}" if number < least else f"more than {most:g}"
        raise KosumiError(f"syntax error: {text[:40]} is {limit}")
    return number


def as_whole(text: str, least: float = -math.inf, most: float = math.inf) -> int:
    """Return a whole number within the limits."""
    if not (number := as_number(text, least, most)).is_integer():
        raise KosumiError(f"syntax error: {text[:40]!r} is not a whole number")
    return int(number)
