"""The opponent to suggest after a win or a loss."""

from kosumi.players.levels import LEVELS
from kosumi.web.game_state import GameSettings
from kosumi.web.messages import Message

_MOST_STONES = {9: 5}  # By board size. Other boards take nine handicap stones.


def next_game(last: GameSettings, has_won: bool) -> Message | None:
    """Return the fields of the form for a game that is one step harder or easier, if there is one.

    A step is one level. At either end of the ladder it is one handicap stone, and a winner gives
    up the stones before moving up.
    """
    if last.level not in LEVELS:
        return None
    levels, stones = list(LEVELS), last.handicap if last.colour == "black" else 0
    fields = {key: getattr(last, key) for key in ("size", "colour", "level", "handicap", "rules")}
    rank = levels.index(last.level) + (1 if has_won else -1)
    if has_won and stones > 1:
        return fields | {"handicap": stones - 1 if stones > 2 else 0}
    if 0 <= rank < len(levels):
        return fields | {"level": levels[rank]}
    if not has_won and stones < _MOST_STONES.get(last.size, 9):
        return fields | {"colour": "black", "handicap": max(stones + 1, 2)}
    return None
