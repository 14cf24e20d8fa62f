"""The graph of a review, as SVG. The page or report that shows it chooses its colours."""

import math

from kosumi.base.templates import render
from kosumi.review.review import PositionEvaluation, Review

_WIDTH, _HEIGHT = 400, 120
_LEAD_STEP = 10  # The range of the lead's axis is a multiple of this many points.
_MOVES_BETWEEN_TICKS = 50


def graph_of(review: Review) -> str:
    """Draw Black's win rate and lead. Move `n` lies at `n / moves` of the width."""
    step = _WIDTH / max(1, len(review.moves))
    evaluations = _smoothed(review.evaluations)
    largest_lead = max((abs(each.lead) for each in evaluations), default=0)
    lead_range = _LEAD_STEP * max(1, math.ceil(largest_lead / _LEAD_STEP))
    points = [
        {
            "x": round(number * step, 1),
            "win_y": round(_HEIGHT * (1 - each.win_rate), 1),
            "lead_y": round(_HEIGHT / 2 * (1 - 0.95 * each.lead / lead_range), 1),
        }
        for number, each in enumerate(evaluations)
    ]
    # A tick within ten moves of the end would have no room for its label.
    ticks = range(_MOVES_BETWEEN_TICKS, len(review.moves) - 9, _MOVES_BETWEEN_TICKS)
    return render(
        "kosumi.review",
        "graph.svg",
        width=_WIDTH,
        height=_HEIGHT,
        points=points,
        ticks={number: round(number * step) for number in ticks},
        mistakes=review.mistakes,
        lead_range=lead_range,
    )


def _smoothed(evaluations: list[PositionEvaluation]) -> list[PositionEvaluation]:
    """Average each position that has not been searched with the one before it.

    The network alone favours the player to move, which would make the graph zigzag.
    """
    return [
        PositionEvaluation((now.win_rate + before.win_rate) / 2, (now.lead + before.lead) / 2, 1)
        if now.visits == 1
        else now
        for before, now in zip(evaluations[:1] + evaluations, evaluations, strict=False)
    ]
