"""The levels of play, and the ranks that name them.

No level plays at random. The lower ones draw among a policy's favourite moves, so their mistakes
are moves that a person might make. The higher ones search a little. The command line imports this
module at its start, so it must not import NumPy or Numba.
"""

import re
from typing import Any

from kosumi.base.errors import KosumiError

FULL = "full"
# The settings of each level, weakest first. docs/measurements.md compares them with people.
LEVELS: dict[str, dict[str, Any]] = {
    "30k": {"priors": "tree", "temperature": 2.5, "choices": 15},
    "25k": {"priors": "tree", "temperature": 1.0, "choices": 10},
    "17k": {"temperature": 2.2, "choices": 10},
    "13k": {"temperature": 1.65, "choices": 10},
    "8k": {"temperature": 1.3, "choices": 10},
    "6k": {"temperature": 1.12, "choices": 10},
    "4k": {"temperature": 0.95, "choices": 10},
    "2k": {"temperature": 0.8, "choices": 10},
    "1d": {"temperature": 0.6, "choices": 10},
    "2d": {"visits": 4},
    "3d": {"visits": 12},
    "4d": {"visits": 48},
    "5d": {"visits": 200},
    "6d": {"visits": 1600},
    FULL: {},
}

_RANK = re.compile(r"([0-9]{1,2}) ?(k|kyu|d|dan)")


def is_level(text: str) -> bool:
    """Return whether `text` is a rank such as "10k", or "beginner" or "full"."""
    return text.lower() in (FULL, "beginner") or bool(_RANK.fullmatch(text.lower()))


def nearest_level(text: str) -> str:
    """Return the level nearest to a rank. Any rank above the strongest level is full strength."""
    if not is_level(text := text.strip().lower()):
        raise KosumiError(f"unknown level {text!r}: give a rank such as 10k, or beginner or {FULL}")
    if (wanted := _kyu(text)) is None:
        return FULL if text == FULL else next(iter(LEVELS))
    named = {kyu: name for name in LEVELS if (kyu := _kyu(name)) is not None}
    return FULL if wanted < min(named) else named[min(named, key=lambda kyu: abs(kyu - wanted))]


def _kyu(text: str) -> int | None:
    """Return a rank as a number of kyu, where 1 dan is 0 and 2 dan is -1, or None for no rank."""
    if not (rank := _RANK.fullmatch(text)):
        return None
    return 1 - int(rank[1]) if rank[2].startswith("d") else int(rank[1])
