"""The graph of a review, as SVG. The page or report that shows it gives it its colours."""

import math

from kosumi.review.review import PositionEvaluation, Review

_WIDTH, _HEIGHT = 400, 120
_LEAST_RANGE = 10  # Points, each way.
_MOVES_BETWEEN_TICKS = 50


def graph_of(review: Review) -> str:
    """Up is good for Black. Move `n` lies at `n / moves` of the width."""
    step, middle = _WIDTH / max(1, len(review.moves)), _HEIGHT / 2
    standings = _steadied(review.standings)
    most = max((abs(each.lead) for each in standings), default=0)
    reach = _LEAST_RANGE * max(1, math.ceil(most / _LEAST_RANGE))
    wins = [_HEIGHT * (1 - each.win_rate) for each in standings]
    leads = [middle * (1 - 0.95 * each.lead / reach) for each in standings]

    def points(heights: list[float]) -> str:
        return " ".join(f"{number * step:.1f},{y:.1f}" for number, y in enumerate(heights))

    end = max(0, len(wins) - 1) * step
    parts = [
        f'<svg class="graph" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img"'
        ' aria-label="Black\'s win rate and lead, by move">',
        f'<polygon class="win" points="0,{middle} {points(wins)} {end:.1f},{middle}"/>',
        f'<path class="rule" d="M0 {middle}H{_WIDTH}"/>',
    ]
    for number in range(_MOVES_BETWEEN_TICKS, len(review.moves) - 9, _MOVES_BETWEEN_TICKS):
        parts.append(f'<path class="rule" d="M{number * step:.1f} 0V{_HEIGHT}"/>')
        parts.append(f'<text x="{number * step + 2:.1f}" y="{_HEIGHT - 3}">{number}</text>')
    parts.append(f'<polyline class="lead" points="{points(leads)}"/>')
    for number in (mistake.number for mistake in review.mistakes):
        centre = f'cx="{number * step:.1f}" cy="{leads[number]:.1f}"'
        parts.append(f'<circle class="mistake" {centre} r="2.5"/>')
    parts.append(
        f'<text x="3" y="11">B+{reach}</text><text x="3" y="{_HEIGHT - 3}">W+{reach}</text>'
    )
    return "".join([*parts, "</svg>"])


def _steadied(standings: list[PositionEvaluation]) -> list[PositionEvaluation]:
    """With no search, the figures swing with the turn. A mean of two positions takes that out."""
    return [
        PositionEvaluation((now.win_rate + before.win_rate) / 2, (now.lead + before.lead) / 2, 1)
        if now.visits == 1
        else now
        for before, now in zip(standings[:1] + standings, standings, strict=False)
    ]
