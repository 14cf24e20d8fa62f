"""Elo ratings, with confidence intervals, from the results of games.

In the Elo model, a player who is rated d points higher expects this share of the points:

    share = 1 / (1 + 10^(-d / 400))

For two players, that formula turns the observed share and its interval into a gap. For more,
`rate_players` finds the ratings under which all the results are most likely.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

_PRIOR_DRAWS = 0.5  # Drawn games added to each pair, so that a clean sweep has a finite rating.
_ELO = 400 / math.log(10)  # Elo points for one unit of log-odds.
_Z = 1.959964  # 95% of a normal distribution lies within so many standard deviations.


class Interval(NamedTuple):
    """An estimate with its 95% confidence interval."""

    estimate: float
    low: float
    high: float


@dataclasses.dataclass
class MatchScore:
    """One player's results against another."""

    wins: int = 0
    losses: int = 0
    draws: int = 0

    @property
    def games(self) -> int:
        return self.wins + self.losses + self.draws

    def share(self) -> Interval:
        """Return the share of the points, with Wilson's 95% interval. A draw is half a point."""
        games, z_squared = self.games, _Z**2
        share = (self.wins + self.draws / 2) / games
        centre = (games * share + z_squared / 2) / (games + z_squared)
        half_width = (
            _Z * math.sqrt(games * share * (1 - share) + z_squared / 4) / (games + z_squared)
        )
        return Interval(
            share, centre - half_width if share else 0.0, centre + half_width if share < 1 else 1.0
        )

    def elo(self) -> Interval:
        """Return the Elo gap and its interval. A share of 0 or 1 gives an infinite gap."""
        return Interval(*map(elo_gap, self.share()))


def rate_players(scores: Mapping[tuple[str, str], MatchScore], anchor: str) -> dict[str, Interval]:
    """Return each player's maximum-likelihood Elo and its 95% interval, with `anchor` at 0.

    Every player must be linked to the anchor by a chain of games.
    """
    names = list(dict.fromkeys([anchor, *(name for pair in scores for name in pair)]))
    sides = np.zeros((len(scores), len(names)))
    for row, (first, second) in enumerate(scores):
        sides[row, [names.index(first), names.index(second)]] = 1, -1
    sides = sides[:, 1:]
    games = np.array([score.games + _PRIOR_DRAWS for score in scores.values()])
    points = np.array([score.wins + (score.draws + _PRIOR_DRAWS) / 2 for score in scores.values()])
    strengths = np.zeros(len(names) - 1)
    for _ in range(200):  # Newton's method, in steps short enough not to overshoot.
        expected = 1 / (1 + np.exp(-sides @ strengths))
        covariance = np.linalg.inv(sides.T * (games * expected * (1 - expected)) @ sides)
        step = covariance @ sides.T @ (points - games * expected)
        strengths += step / max(1, abs(step).max())
        if abs(step).max() < 1e-9:
            break
    half_widths = _Z * np.sqrt(covariance.diagonal())
    return {anchor: Interval(0.0, 0.0, 0.0)} | {
        name: Interval(
            *(_ELO * float(x) for x in (strength, strength - half_width, strength + half_width))
        )
        for name, strength, half_width in zip(names[1:], strengths, half_widths, strict=True)
    }


def expected_share(gap: float) -> float:
    """Return the share of the points expected by a player who is `gap` Elo stronger."""
    return 1 / (1 + 10 ** (-gap / 400))


def elo_gap(share: float) -> float:
    """Return the Elo gap at which this share of the points is expected."""
    if not 0 < share < 1:
        return math.copysign(math.inf, share - 0.5)
    return 400 * math.log10(share / (1 - share))
