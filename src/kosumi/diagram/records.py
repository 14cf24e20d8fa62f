"""Choosing the position or the moves of a game record that a diagram shows."""

import re

from kosumi.base.errors import KosumiError
from kosumi.diagram.figure import (
    CROSS,
    LAST_MOVE,
    SQUARE,
    TRIANGLE,
    Figure,
    cropped,
    moves_figure,
    points_in_use,
    position_figure,
    with_marks,
)
from kosumi.game.problem import parse_region
from kosumi.records.markup import markup_at
from kosumi.records.solution import start_of
from kosumi.records.tree import MoveTree

_RANGE = re.compile(r"([0-9]{1,9})(?:(-)([0-9]{0,9}))?")
_SIGNS = {"circle": LAST_MOVE, "triangle": TRIANGLE, "square": SQUARE, "cross": CROSS}


def record_figure(tree: MoveTree, moves: str | None, at: int | None, caption: str | None) -> Figure:
    """Return a figure of the range `moves`, such as "1-50", with numbered stones.

    Without a range it shows the position after move `at`, or at the end. The default caption names
    the players and the moves.
    """
    nodes = [node for node in tree.root.onward() if node.is_move]
    if moves is None:
        number = len(nodes) if at is None else _within(at, 0, len(nodes))
        *_, last = tree.root.onward()
        node = last if number == len(nodes) else nodes[number].parent or tree.root
        default = tree.title + (f", move {number}" if number else "")
        return position_figure(tree.game_at(node), default if caption is None else caption)
    if at is not None:
        raise KosumiError("give either --moves or --at, not both")
    if not (found := _RANGE.fullmatch(moves.strip().replace("all", "1-"))):
        raise KosumiError(f"--moves takes a range such as 1-50, 51- or all, not {moves!r}")
    first = _within(int(found[1]), 1, len(nodes))
    end = min(int(found[3] or len(nodes)), len(nodes)) if found[2] else first
    if end < first:
        raise KosumiError(f"the range {moves} runs backwards")
    if edits := [number for number in tree.record.edits if first <= number < end]:
        raise KosumiError(f"stones are set up after move {edits[0]}: end the range there")
    played = [move for node in nodes[first - 1 : end] if (move := tree.move_at(node))]
    default = f"{tree.title}, moves {first} to {end}"
    start = tree.game_at(nodes[first - 1].parent or tree.root)
    return moves_figure(start, played, first, default if caption is None else caption)


def problem_figure(tree: MoveTree, caption: str | None) -> Figure:
    """Return a figure of a problem as it is set, with its marks but none of its answer."""
    start = start_of(tree)
    game = tree.game_at(start)
    if not game.setup:
        raise KosumiError(f"{tree.name}: it sets up no stones, so it is not a problem")
    default = f"{game.to_play.title()} to play"
    figure = position_figure(game, default if caption is None else caption)
    # A sign on a stone is part of the question. One on an empty point may give the answer away.
    symbols = markup_at(start, game.size).symbols
    signs = {at: _SIGNS[symbol] for at, symbol in symbols.items() if game.stone_at(at)}
    return with_marks(figure, signs)


def cropped_to(figure: Figure, crop: str) -> Figure:
    """Return the figure cut down to a rectangle such as "A1:G7", or with "auto" to its stones."""
    if crop.lower() == "auto":
        return cropped(figure, points_in_use(figure))
    return cropped(figure, parse_region(crop, figure.size), margin=0)


def _within(number: int, least: int, most: int) -> int:
    if not least <= number <= most:
        raise KosumiError(f"there is no move {number}: the game has {most} moves")
    return number
