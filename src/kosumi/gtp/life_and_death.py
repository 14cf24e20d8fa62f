"""Asking any engine the life-and-death questions in GNU Go's regression files.

Other engines lack GNU Go's commands `owl_attack`, `owl_defend` and `dragon_status`. So the engine
is asked for a move instead, with its search confined to the points around the group.
"""

import re
from collections.abc import Callable
from typing import TypeAlias

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game
from kosumi.game.notation import COLUMN_LETTERS, other, point_names
from kosumi.game.rules import LENIENT
from kosumi.records.formats import entries_in

Ask: TypeAlias = Callable[..., str]
"""A function that sends an engine a GTP command and its arguments, and returns the reply."""

LIFE_AND_DEATH = "life_and_death"

# These are GNU Go's replies that name first moves. The code 1 is a win, and 2 or 3 a win by ko.
_ANSWERS = {
    "owl_attack": re.compile(r"[123] (?P<attack>\S+)"),
    "owl_defend": re.compile(r"[123] (?P<defend>\S+)"),
    "dragon_status": re.compile(r"critical (?P<attack>\S+) (?P<defend>\S+)"),
}
_LINK = 2  # Stones within this many lines of each other count as one group.
_MARGIN = 2  # The search may play this many lines outside the group.
_PLIES = 100  # The search is confined for this many moves ahead.


def first_moves(command: str, expected: str) -> dict[str, str]:
    """Return the pattern of the right first moves for each aim, "attack" or "defend".

    `expected` is the reply that a test expects. If that names no move, the result is empty.
    """
    found = _ANSWERS[command].fullmatch(expected) if command in _ANSWERS else None
    answers = found.groupdict() if found else {}
    return {aim: moves for aim, moves in answers.items() if "PASS" not in moves}


def ask_first_move(ask: Ask, aim: str, stone: str) -> str:
    """Return the engine's move to attack or defend the group of `stone`, and take the move back."""
    entry = next(entries_in(ask("printsgf").encode(), "the reply to printsgf"))
    if isinstance(entry, KosumiError):
        raise entry
    game = entry.record().replay(LENIENT, 0)
    if not (owner := game.stone_at(stone)):
        raise KosumiError(f"there is no stone on {stone}")
    points = ",".join(points_around(game, stone.upper()))
    confined = [word for side in "bw" for word in ("allow", side, points, str(_PLIES))]
    mover = owner if aim == "defend" else other(owner)
    move = ask("lz-genmove_analyze", mover, *confined).rpartition("play")[2].strip()
    if move != "resign":
        ask("undo")
    return move


def points_around(game: Game, stone: str) -> list[str]:
    """Return the points of a rectangle around the group that `stone` belongs to."""
    places = {p: (COLUMN_LETTERS.index(p[0]), int(p[1:])) for p in point_names(game.size)}
    remaining = {places[p] for p in places if game.stone_at(p) == game.stone_at(stone)}
    group = [places[stone]]
    for x, y in group:  # The loop also reaches the stones that it adds.
        near = {each for each in remaining if max(abs(each[0] - x), abs(each[1] - y)) <= _LINK}
        remaining -= near
        group += near
    columns, rows = (
        range(min(lines) - _MARGIN, max(lines) + _MARGIN + 1) for lines in zip(*group, strict=True)
    )
    return [point for point, (x, y) in places.items() if x in columns and y in rows]
