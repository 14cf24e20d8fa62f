"""Playout cap randomisation: most moves of a self-play game get only a fast search.

Wu 2019 (KataGo), section 3.1. A network's value needs many games, since each has only one result.
Its policy needs deep searches, since a shallow one merely repeats the priors. So each move is drawn
for a full search with probability `full_share`, and only those moves are learned from. The others
get a fast search without noise, which just moves the game along.
"""

import numpy as np

from kosumi.jit.kernels import Array
from kosumi.selfplay.settings import PlaySettings

_FULL_SHARE_WHEN_DECIDED = 0.25  # A game that is as good as over has little left to teach.


def draw_full_searches(settings: PlaySettings, certainty: Array, rng: np.random.Generator) -> Array:
    """Return for each game whether its next move gets the full search.

    `certainty` runs from 0 for an even game to 1 for a game whose winner is sure.
    """
    is_decided = certainty > 2 * settings.decided_above - 1
    full_share = settings.full_share * np.where(is_decided, _FULL_SHARE_WHEN_DECIDED, 1)
    return rng.random(len(certainty)) < full_share
