"""What a model sees in a position, beside the moves that a search finds there."""

import functools
import math

from kosumi.game.game import Game, position_of
from kosumi.jit.kernels import Array
from kosumi.mcts.result import MoveResult
from kosumi.nn.model import Model
from kosumi.scoring.ownership import estimate_ownership

_LOGISTIC_DEVIATION = math.pi / math.sqrt(3)
_PLIES_SHOWN = 2  # A move and the reply to it.
_NEAR_CERTAINTY = 1 - 1e-6


class PositionAnalysis:
    """Each answer is worked out once. Ownership is float32[size, size], and 1 where Black's."""

    def __init__(self, game: Game, model: Model) -> None:
        self._game, self._model = game, model
        self._after: dict[tuple[str, ...], Array] = {}

    @functools.cached_property
    def ownership(self) -> Array:
        return estimate_ownership(self._game, self._model)

    def ownership_after(self, move: MoveResult) -> Array:
        if (line := move.variation[:_PLIES_SHOWN]) not in self._after:
            game = self._game.copy()
            for name in line:
                game.play(name)
            self._after[line] = estimate_ownership(game, self._model, quick=True)
        return self._after[line]

    @functools.cached_property
    def lead_deviation(self) -> float | None:
        """The spread of the final score, from how fast the network's win rate follows komi."""
        if not self._model.capabilities.has_lead:
            return None
        position, step = position_of(self._game), self._game.size / 4
        even = position.rules.komi + self._model.value(position)[1]
        logits = []
        for komi in (even - step, even + step):
            position.rules.komi = komi
            win = self._model.value(position)[0]
            logits.append(2 * math.atanh(max(-_NEAR_CERTAINTY, min(win, _NEAR_CERTAINTY))))
        slope = max((logits[0] - logits[1]) / (2 * step), 1 / self._game.size**2)
        return _LOGISTIC_DEVIATION / slope
