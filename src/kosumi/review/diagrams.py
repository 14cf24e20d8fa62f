"""The diagrams of a mistake. The game's move and the engine's moves never share their numbers."""

import dataclasses
from collections.abc import Sequence

from kosumi.diagram.figure import LAST_MOVE, SQUARE, TRIANGLE, Figure, moves_figure, with_marks
from kosumi.diagram.formats import as_svg
from kosumi.game.notation import turns_from
from kosumi.review.findings import opponents_last_move
from kosumi.review.mistakes import MoveEvaluation
from kosumi.review.review import Review


def game_figure(review: Review, mistake: MoveEvaluation) -> Figure:
    """Return the game's move, ringed and under its own number, with its reason marked."""
    figure = moves_figure(
        review.games[mistake.number - 1], [(mistake.colour, mistake.played[0])], mistake.number
    )
    if reason := mistake.reason:
        sign = TRIANGLE if reason.is_about_stones else SQUARE
        figure = with_marks(figure, dict.fromkeys(reason.points, sign))
    highlighted = None if mistake.played[0] == "pass" else mistake.played[0]
    return dataclasses.replace(_with_last_move(figure, review, mistake), highlighted=highlighted)


def game_diagram(review: Review, mistake: MoveEvaluation) -> str:
    """Return the same as SVG."""
    return as_svg(game_figure(review, mistake))


def line_diagram(review: Review, mistake: MoveEvaluation, line: Sequence[str]) -> str:
    """Return an engine's line from the position before the mistake, numbered from 1, as SVG."""
    figure = moves_figure(review.games[mistake.number - 1], turns_from(mistake.colour, line))
    return as_svg(_with_last_move(figure, review, mistake))


def _with_last_move(figure: Figure, review: Review, mistake: MoveEvaluation) -> Figure:
    last = opponents_last_move(review, mistake)
    return with_marks(figure, {last: LAST_MOVE}) if last and last != "pass" else figure
