"""Checks on the values that callers pass to `Game` and `Rules`."""

import numbers
from collections.abc import Iterable
from typing import Any

from kosumi.base.errors import KosumiError

_LONGEST_QUOTE = 40


def quoted(value: Any) -> str:
    """Return a value as an error message shows it, cut short if it is long."""
    try:
        return repr(value)[:_LONGEST_QUOTE]
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "a huge number"


def is_between(value: Any, least: float, most: float) -> bool:
    """Return whether `value` is a number in the range. NaN, True and False are not."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_number and least <= value <= most


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    """Return `value` as an int, or raise an error about the argument `name`."""
    if not is_between(value, least, most) or value != int(value):
        raise KosumiError(
            f"{name} must be a whole number from {least} to {most}, not {quoted(value)}"
        )
    return int(value)


def point_list(name: str, value: Any) -> list[str]:
    """Return a collection of points as a list, or raise an error about the argument `name`."""
    try:
        if isinstance(value, Iterable) and not isinstance(value, str):
            return list(value)
    except TypeError:  # A NumPy array with no dimensions only claims to be iterable.
        pass
    raise KosumiError(f'{name} must be a list of points such as ["D4"], not {quoted(value)}')
