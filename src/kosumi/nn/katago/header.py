"""The words of a KataGo network file, and its header.

The file is usually compressed with gzip. It is a sequence of words, with each array of weights
either as more words or, after the mark @BIN@, as raw float32. This module does not import NumPy, so
a file that kosumi cannot take is refused before anything slow starts.
"""

import math
import re
from typing import NamedTuple

from kosumi.base.errors import ModelError

OLDEST_VERSION, NEWEST_VERSION = 8, 17
_INPUTS = 22, 19  # Planes, and numbers for the whole board.
_USUAL_LEAD_UNIT = 20.0
_WORD = re.compile(rb"\s{0,100}([!-~]{1,200})(?!\S)")


class Words:
    """Reads through the content of a file. Damage raises ValueError."""

    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def word(self) -> str:
        if not (found := _WORD.match(self.data, self.at)):
            raise ValueError(f"it is cut short or garbled at byte {self.at:,}")
        self.at = found.end()
        return found[1].decode()

    def whole(self, most: int = 2**16) -> int:
        if not ((word := self.word()).isdecimal() and int(word) <= most):
            raise ValueError(f"{word[:20]!r} should be a whole number up to {most:,}")
        return int(word)

    def number(self) -> float:
        if not math.isfinite(number := float(self.word())):
            raise ValueError("a number is not finite")
        return number

    def reserved(self, count: int) -> None:
        """Skip fields that KataGo keeps for options that it may add later."""
        if any(self.word() != "0" for _ in range(count)):
            raise ModelError("it uses an option of a newer KataGo, which kosumi does not know")


class Header(NamedTuple):
    name: str
    version: int
    lead_unit: float  # The network gives its lead in units of this many points.
    assumes_suicide: bool  # Whether its inputs show pass-alive areas as if suicide were legal.


def read_header(words: Words) -> Header:
    """Read the header. Raise `ModelError` for a kind of network that kosumi cannot run."""
    name, version = words.word(), words.whole()
    if not OLDEST_VERSION <= version <= NEWEST_VERSION:
        raise ModelError(
            f"it is a KataGo network of version {version}, "
            f"and kosumi runs versions {OLDEST_VERSION} to {NEWEST_VERSION}"
        )
    if (words.whole(), words.whole()) != _INPUTS:
        raise ValueError("it has the wrong number of inputs")
    lead_unit = [words.number() for _ in range(7)][3] if version >= 13 else _USUAL_LEAD_UNIT
    assumes_suicide = False
    if version >= 15:
        if words.whole():
            raise ModelError("it is KataGo's human-style network, which kosumi cannot run")
        assumes_suicide = bool(words.whole(1))
        words.reserved(6)
    return Header(name, version, lead_unit, assumes_suicide)
