"""What a score says about strength: Elo, its interval, and the sequential test."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

_PRIOR_DRAWS = 0.5  # For each pair that has met. It keeps a clean sweep finite.
_ELO = 400 / math.log(10)
_Z = 1.959964  # For 95%.
_SPRT_BOUND = math.log(0.95 / 0.05)  # Each kind of error has a chance of 5%.


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


@dataclasses.dataclass
class MatchScore:
    wins: int = 0
    losses: int = 0
    draws: int = 0

    @property
    def games(self) -> int:
        return self.wins + self.losses + self.draws

    def share(self) -> Interval:
        """The share of the points, with Wilson's 95% interval. A draw is half a point."""
        games, pull = self.games, _Z**2
        share = (self.wins + self.draws / 2) / games
        centre = (games * share + pull / 2) / (games + pull)
        reach = _Z * math.sqrt(games * share * (1 - share) + pull / 4) / (games + pull)
        return Interval(
            share, centre - reach if share else 0.0, centre + reach if share < 1 else 1.0
        )

    def elo(self) -> Interval:
        """Infinite where the share is 0 or 1."""
        return Interval(*map(elo_gap, self.share()))

    def log_likelihood_ratio(self, elo0: float, elo1: float) -> float:
        """The evidence for a gap of `elo1` against one of `elo0`."""
        share0, share1 = expected_share(elo0), expected_share(elo1)
        won, lost = self.wins + self.draws / 2, self.losses + self.draws / 2
        return won * math.log(share1 / share0) + lost * math.log((1 - share1) / (1 - share0))

    def sprt(self, elo0: float, elo1: float) -> Literal["H0", "H1"] | None:
        """Wald's test: the hypothesis to accept, or None while the evidence is too thin."""
        ratio = self.log_likelihood_ratio(elo0, elo1)
        return "H1" if ratio >= _SPRT_BOUND else "H0" if ratio <= -_SPRT_BOUND else None


def rate_players(scores: Mapping[tuple[str, str], MatchScore], anchor: str) -> dict[str, Interval]:
    """Maximum-likelihood Elo and 95% intervals, with `anchor` at 0. Games must link everyone."""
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
    reaches = _Z * np.sqrt(covariance.diagonal())
    return {anchor: Interval(0.0, 0.0, 0.0)} | {
        name: Interval(*(_ELO * float(x) for x in (strength, strength - reach, strength + reach)))
        for name, strength, reach in zip(names[1:], strengths, reaches, strict=True)
    }


def expected_share(gap: float) -> float:
    return 1 / (1 + 10 ** (-gap / 400))


def elo_gap(share: float) -> float:
    if not 0 < share < 1:
        return math.copysign(math.inf, share - 0.5)
    return 400 * math.log10(share / (1 - share))
