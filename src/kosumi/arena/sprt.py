"""The sequential probability ratio test (SPRT; Wald 1945), which stops a match once it is decided.

The test weighs two hypotheses: that the Elo gap is elo0 (H0), and that it is elo1 (H1). If they
predict shares p0 and p1 of the points, the log-likelihood ratio of the games so far is

    LLR = wins * ln(p1 / p0) + losses * ln((1 - p1) / (1 - p0))

with a draw counted as half of each. The match ends when the LLR leaves the range ±ln(0.95 / 0.05),
which gives either wrong verdict a chance of about 5%.
"""

import math
from typing import Literal

from kosumi.arena.ratings import MatchScore, expected_share

_BOUND = math.log(0.95 / 0.05)


def log_likelihood_ratio(score: MatchScore, elo0: float, elo1: float) -> float:
    """Return the evidence for a gap of `elo1` against a gap of `elo0`."""
    p0, p1 = expected_share(elo0), expected_share(elo1)
    wins, losses = score.wins + score.draws / 2, score.losses + score.draws / 2
    return wins * math.log(p1 / p0) + losses * math.log((1 - p1) / (1 - p0))


def accepted_hypothesis(score: MatchScore, elo0: float, elo1: float) -> Literal["H0", "H1"] | None:
    """Return the hypothesis that the test accepts, or None if it needs more games."""
    ratio = log_likelihood_ratio(score, elo0, elo1)
    return "H1" if ratio >= _BOUND else "H0" if ratio <= -_BOUND else None
