"""GNU Go's questions of life and death, put to an engine as a move that is confined by `allow`."""

import re
from collections.abc import Callable
from typing import TypeAlias

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game
from kosumi.game.notation import COLUMN_LETTERS, other, point_names
from kosumi.game.rules import LENIENT
from kosumi.records.formats import entries_in

Ask: TypeAlias = Callable[..., str]
"""Sends an engine a GTP command and its arguments, and returns the reply."""

LIFE_AND_DEATH = "life_and_death"

# The replies that name first moves. A win by ko has the code 2 or 3.
_ANSWERS = {
    "owl_attack": re.compile(r"[123] (?P<attack>\S+)"),
    "owl_defend": re.compile(r"[123] (?P<defend>\S+)"),
    "dragon_status": re.compile(r"critical (?P<attack>\S+) (?P<defend>\S+)"),
}
_LINK = 2  # Lines. Stones so near each other are one group.
_MARGIN = 2  # Lines around the group.
_PLIES = 100


def first_moves(command: str, expected: str) -> dict[str, str]:
    """A pattern of the right moves to "attack", to "defend", or both. Most tests have neither."""
    found = _ANSWERS[command].fullmatch(expected) if command in _ANSWERS else None
    answers = found.groupdict() if found else {}
    return {aim: moves for aim, moves in answers.items() if "PASS" not in moves}


def pose(ask: Ask, aim: str, stone: str) -> str:
    """The engine's first move for or against the group of `stone`. Its board stays as it was."""
    entry = next(entries_in(ask("printsgf").encode(), "the reply to printsgf"))
    if isinstance(entry, KosumiError):
        raise entry
    game = entry.record().replay(LENIENT, 0)
    if not (owner := game.stone_at(stone)):
        raise KosumiError(f"there is no stone on {stone}")
    points = ",".join(surroundings(game, stone.upper()))
    confined = [word for side in "bw" for word in ("allow", side, points, str(_PLIES))]
    mover = owner if aim == "defend" else other(owner)
    move = ask("lz-genmove_analyze", mover, *confined).rpartition("play")[2].strip()
    if move != "resign":
        ask("undo")
    return move


def surroundings(game: Game, stone: str) -> list[str]:
    """The points of a rectangle around the group."""
    places = {p: (COLUMN_LETTERS.index(p[0]), int(p[1:])) for p in point_names(game.size)}
    apart = {places[p] for p in places if game.stone_at(p) == game.stone_at(stone)}
    group = [places[stone]]
    for x, y in group:  # It grows meanwhile.
        near = {each for each in apart if max(abs(each[0] - x), abs(each[1] - y)) <= _LINK}
        apart -= near
        group += near
    columns, rows = (
        range(min(lines) - _MARGIN, max(lines) + _MARGIN + 1) for lines in zip(*group, strict=True)
    )
    return [point for point, (x, y) in places.items() if x in columns and y in rows]
