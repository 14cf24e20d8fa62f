"""The name of each input of each encoder: its planes, and then its numbers for the whole board.

"Own" is the player to move. A name that ends in + stands for that count or more.
"""


def _counts(name: str, first: int, last: int, is_open: bool = False) -> list[str]:
    names = [f"{name} {count}" for count in range(first, last + 1)]
    return [*names[:-1], names[-1] + "+" * is_open]


# These are the names in Silver et al. 2016, Extended Data Table 2.
_ALPHAGO = (
    *("own stone", "opponent stone", "empty", "ones"),
    *_counts("turns since", 1, 8, True),
    *_counts("liberties", 1, 8, True),
    *_counts("capture size", 0, 7, True),
    *_counts("self-atari size", 1, 8, True),
    *_counts("liberties after move", 1, 8, True),
    *("ladder capture", "ladder escape", "sensibleness", "zeros", "black to play"),
)
_ALPHAGO_ZERO = (
    *(
        f"{side} stone" + f" t-{age}" * (age > 0)
        for age in range(8)
        for side in ("own", "opponent")
    ),
    "black to play",
)
_OWN_PLANES = (
    *("ones", "own stone", "opponent stone"),
    *_counts("own liberties", 1, 4),
    *_counts("opponent liberties", 1, 4),
    *_counts("turns since", 1, 5),
    *("turns since 6-12", "illegal", "capture"),
    *_counts("own liberties after move", 1, 3),
    *("opponent liberties after move 0-1", "opponent liberties after move 2"),
    *("ladder stone", "ladder capture", "ladder escape", "own enclosure", "opponent enclosure"),
    *_counts("line", 2, 4),
)
_OWN_NUMBERS = (
    *("komi", "komi parity", "territory scoring", "ko", "one pass", "two passes"),
    *("board size", "fullness"),
)
_KATAGO = (
    *("ones", "own stone", "opponent stone"),
    *_counts("liberties", 1, 3),
    *("ko ban", "encore ko (unused)", "plane 8 (unused)"),
    *_counts("turns since", 1, 5),
    *("ladder stone", "ladder stone t-1", "ladder stone t-2", "ladder capture"),
    *("own area", "opponent area", "own encore stone (unused)", "opponent encore stone (unused)"),
    *_counts("turns since pass", 1, 5),
    *("komi", "superko", "superko kind", "suicide", "territory scoring", "seki tax"),
    *("group tax (unused)", "encore 1 (unused)", "encore 2 (unused)", "pass ends play"),
    *("playout handicap (unused)", "playout doublings (unused)", "button (unused)", "komi parity"),
)

PLANE_NAMES: dict[str, tuple[str, ...]] = {
    "alphago": _ALPHAGO,
    "alphago-zero": _ALPHAGO_ZERO,
    "kosumi-1": (*_OWN_PLANES, *_OWN_NUMBERS),
    "kosumi-2": (*_OWN_PLANES, "chain number", "group number", *_OWN_NUMBERS),
    "katago-7": _KATAGO,
}
