"""The arguments of GTP commands."""

import math

from kosumi.base.errors import KosumiError
from kosumi.game.notation import COLOUR_NAMES, Colour, parse_colour


def as_colour(text: str) -> Colour:
    try:
        return COLOUR_NAMES[parse_colour(text[:40])]
    except KosumiError as error:
        raise KosumiError(f"syntax error: {error}") from None


def as_number(text: str, least: float = -math.inf) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise KosumiError(f"syntax error: {text[:40]!r} is not a number")
    if number < least:
        raise KosumiError(f"syntax error: {text[:40]} is less than {least:g}")
    return number


def as_whole(text: str, least: float = -math.inf) -> int:
    if not (number := as_number(text, least)).is_integer():
        raise KosumiError(f"syntax error: {text[:40]!r} is not a whole number")
    return int(number)
