"""The weaker levels. Needs no Numba.

None of them plays at random. The lower ones draw among a policy's favourite moves, so their
mistakes are moves that a person might make. The higher ones search a little.
"""

import re
from typing import Any

from kosumi.base.errors import KosumiError

FULL = "full"
# The weakest first. The ranks are estimates: docs/measurements.md has the matches behind them.
LEVELS: dict[str, dict[str, Any]] = {
    "25k": {"priors": "tree", "temperature": 2.5, "choices": 15},
    "17k": {"priors": "tree", "temperature": 1.0, "choices": 10},
    "13k": {"temperature": 1.8, "choices": 10},
    "8k": {"temperature": 1.15, "choices": 10},
    "6k": {"temperature": 0.3, "choices": 10},
    "4k": {"visits": 12},
    "2k": {"visits": 48},
    "1d": {"visits": 200},
    FULL: {},
}

_RANK = re.compile(r"([0-9]{1,2}) ?(k|kyu|d|dan)")


def is_level(text: str) -> bool:
    return text.lower() in (FULL, "beginner") or bool(_RANK.fullmatch(text.lower()))


def nearest_level(text: str) -> str:
    """Any rank above the strongest named one is full strength."""
    if not is_level(text := text.strip().lower()):
        raise KosumiError(f"unknown level {text!r}: give a rank such as 10k, or beginner or {FULL}")
    if (wanted := _kyu(text)) is None:
        return FULL if text == FULL else next(iter(LEVELS))
    named = {kyu: name for name in LEVELS if (kyu := _kyu(name)) is not None}
    return FULL if wanted < min(named) else named[min(named, key=lambda kyu: abs(kyu - wanted))]


def _kyu(text: str) -> int | None:
    """The dan ranks carry the count on: 1 dan is 0, and 2 dan is -1."""
    if not (rank := _RANK.fullmatch(text)):
        return None
    return 1 - int(rank[1]) if rank[2].startswith("d") else int(rank[1])
