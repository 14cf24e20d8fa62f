"""The player that takes its move straight from the policy, with no search.

At temperature T, it samples a move a with a probability in proportion to p(a)^(1/T), where p is the
policy. At T = 0 it plays the top move. The AlphaGo paper tests its policy networks this way
(Silver et al. 2016), and kosumi's weaker levels are this player at various temperatures.
"""

import dataclasses
import random

from kosumi.mcts.result import SearchResult
from kosumi.nn.model import Model
from kosumi.players.search import SearchPlayer
from kosumi.players.spec import PlayerSettings


class PolicyPlayer(SearchPlayer):
    """Gets its priors from a search of one visit, so it passes and resigns as a search does."""

    def __init__(self, model: Model, settings: PlayerSettings) -> None:
        super().__init__(model, dataclasses.replace(settings, visits=1))
        self._rng = random.Random(settings.seed)

    def _select_move(self, result: SearchResult) -> SearchResult:
        if not (temperature := self._settings.temperature):
            return result
        moves = result.moves[: self._settings.choices]
        weights = [(move.prior / moves[0].prior) ** (1 / temperature) for move in moves]
        return dataclasses.replace(result, best_move=self._rng.choices(moves, weights)[0].move)
