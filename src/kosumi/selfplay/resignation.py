"""Resignation in self-play, with a threshold that adjusts itself.

Silver et al. 2017, Methods, "Self-play". To save time, a player resigns when its value falls below
a threshold. If it would in fact have won, the game teaches the wrong result. So some games are
audited: nobody may resign in them. They show how often a resignation would have been false, and
the threshold is set as high as it can be while that stays under 5%.
"""

import numpy as np

from kosumi.dataset.corpus import Corpus
from kosumi.dataset.store import colour_of

NEVER = -1.0  # No value is below this threshold.
_MOST_FALSE = 0.05
_FEWEST_RESIGNATIONS = 20  # With fewer, a rate of 5% cannot be told from none.
_THRESHOLDS = np.arange(-0.98, -0.69, 0.02)


def audit(corpus: Corpus, threshold: float) -> tuple[float, dict[str, float]]:
    """Return the next threshold, and metrics that say how the present `threshold` has done.

    The audited games are those that the corpus marks as held out.
    """
    games, values = corpus.games[corpus.games["held_out"]], corpus.search_targets["win"]
    wins = [values[game["start"] : game["start"] + game["length"]] for game in games]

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
