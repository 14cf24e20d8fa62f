"""The graph of a review, as SVG. The page or report that shows it chooses its colours."""

import math

from kosumi.base.templates import render
from kosumi.review.findings import findings_of
from kosumi.review.review import PositionEvaluation, Review

_WIDTH, _HEIGHT, _HEIGHT_WITH_LINKS = 400, 120, 220
_BADGE_ROOM = 21  # The least distance between the middles of two badges.
_LEAD_STEP = 10  # The range of the lead's axis is a multiple of this many points.
_TICK_GAPS = (10, 20, 50, 100, 200)  # In moves.
_LABEL_WIDTH = 56  # The room that a tick needs, so that its label can be read on a phone.


def graph_of(review: Review, has_links: bool = False) -> str:
    """Draw Black's win rate and lead, with a dot for each finding.

    Move `n` lies at `n / moves` of the width. With `has_links`, each dot is a link to
    `#move-n`, and the deciding ones get a numbered badge that is large enough for a finger.
    """
    height = _HEIGHT_WITH_LINKS if has_links else _HEIGHT
    step = _WIDTH / max(1, len(review.moves))
    evaluations = _smoothed(review.evaluations)
    largest_lead = max((abs(each.lead) for each in evaluations), default=0)
    lead_range = _LEAD_STEP * max(1, math.ceil(largest_lead / _LEAD_STEP))
    points = [
        {
            "x": round(number * step, 1),
            "win_y": round(height * (1 - each.win_rate), 1),
            "lead_y": round(height / 2 * (1 - 0.95 * each.lead / lead_range), 1),
        }
        for number, each in enumerate(evaluations)
    ]
    gap = next(each for each in _TICK_GAPS if each * step >= _LABEL_WIDTH)
    ticks = [n for n in range(gap, len(review.moves), gap) if n * step < _WIDTH - _LABEL_WIDTH / 2]
    findings = findings_of(review)
    numbers = [each.mistake.number for each in findings if each.is_deciding and has_links]
    dots = {number: (points[number]["x"], points[number]["lead_y"]) for number in numbers}
    return render(
        "kosumi.review",
        "graph.svg",
        width=_WIDTH,
        height=height,
        points=points,
        ticks={number: round(number * step) for number in ticks},
        findings=findings,
        badges=_badge_heights(dots, height),
        has_links=has_links,
        lead_range=lead_range,
    )


def _badge_heights(dots: dict[int, tuple[float, float]], height: int) -> dict[int, float]:
    """Find a height for each dot's numbered badge, above or below it, where it covers no other."""
    badges: dict[int, float] = {}
    for number, (x, y) in dots.items():
        taken = [(dots[other][0], badges[other]) for other in badges] + list(dots.values())
        rows = range(_BADGE_ROOM // 2 + 1, height - _BADGE_ROOM, 4)
        free = [row for row in rows if all(math.dist((x, row), at) >= _BADGE_ROOM for at in taken)]
        badges[number] = min((abs(row - y), row) for row in free or rows)[1]
    return badges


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
