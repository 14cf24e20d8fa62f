"""Choosing when self-play may resign, from the games in which it could not (Silver et al. 2017)."""

import numpy as np

from kosumi.dataset.corpus import Corpus
from kosumi.dataset.store import colour_of

NEVER = -1.0
_MOST_FALSE = 0.05
_FEWEST_RESIGNATIONS = 20  # With fewer, one in twenty cannot be told from none.
_THRESHOLDS = np.arange(-0.98, -0.69, 0.02)


def audit(corpus: Corpus, threshold: float) -> tuple[float, dict[str, float]]:
    """The boldest threshold under which few who resign would have won, and how the last one did."""
    games = corpus.games[corpus.games["held_out"]]
    wins = [corpus.advice["win"][game["start"] : game["start"] + game["length"]] for game in games]

    def would_have_won(level: float) -> list[bool]:
        firsts = [np.flatnonzero(each < level)[:1] for each in wins]
        return [
            game["winner"] == colour_of(corpus.moves[game["start"] + first[0]])
            for game, first in zip(games, firsts, strict=True)
            if len(first)
        ]

    metrics = {}
    if outcomes := would_have_won(threshold):
        metrics["false_resignations"] = float(np.mean(outcomes))
    safe = [
        float(level)
        for level in _THRESHOLDS
        if len(outcomes := would_have_won(level)) >= _FEWEST_RESIGNATIONS
        and np.mean(outcomes) < _MOST_FALSE
    ]
    chosen = max(safe, default=NEVER)
    return chosen, metrics | {"resign_below": chosen}
