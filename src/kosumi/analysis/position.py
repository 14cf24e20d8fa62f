"""The parts of an analysis that come from the model alone: ownership and the score's spread."""

import functools
import math

from kosumi.game.game import Game, position_of
from kosumi.jit.kernels import Array
from kosumi.mcts.result import MoveResult
from kosumi.nn.model import Model
from kosumi.scoring.ownership import estimate_ownership

_LOGISTIC_DEVIATION = math.pi / math.sqrt(3)  # The standard deviation of the logistic distribution.
_PLIES_SHOWN = 2  # A move's ownership is that after the move and the expected reply.
_NEAR_CERTAINTY = 1 - 1e-6


class PositionAnalysis:
    """A model's view of one position. Each answer is computed once, when it is first needed."""

    def __init__(self, game: Game, model: Model) -> None:
        self._game, self._model = game, model
        self._after: dict[tuple[str, ...], Array] = {}

    @functools.cached_property
    def ownership(self) -> Array:
        """The expected owner of each point: float32[size, size], 1 for Black and -1 for White."""
        return estimate_ownership(self._game, self._model)

    def ownership_after(self, move: MoveResult) -> Array:
        """Return the ownership after a move and the reply that the search expects."""
        if (line := move.variation[:_PLIES_SHOWN]) not in self._after:
            game = self._game.copy()
            for name in line:
                game.play(name)
            self._after[line] = estimate_ownership(game, self._model, quick=True)
        return self._after[line]

    @functools.cached_property
    def lead_deviation(self) -> float | None:
        """The standard deviation of the final score, or None if the model predicts no score.

        The model does not predict this directly. If the score has a logistic distribution, the
        logit of the win rate falls linearly as komi rises, and its slope gives the spread. So the
        model is asked for its win rate at one komi on each side of the even one.
        """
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
