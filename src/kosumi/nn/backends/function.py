"""The backend that calls the user's own Python function in place of a network."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kosumi.base.errors import ModelError
from kosumi.board.geometry import MAX_SIZE, MIN_SIZE
from kosumi.features.encoder import Inputs
from kosumi.features.planes import planes_of
from kosumi.game.game import Game
from kosumi.game.validation import quoted
from kosumi.jit.kernels import Array
from kosumi.nn.evaluator import Capabilities, Evaluator
from kosumi.nn.outputs import WIN, NetworkOutputs, new_outputs

GameFunction: TypeAlias = Callable[[list[Game]], tuple[ArrayLike, ArrayLike]]
PlaneFunction: TypeAlias = Callable[[Array], tuple[ArrayLike, ArrayLike]]

_LEAST_WEIGHT = 1e-50  # As a share of the largest. It stands for 0, which has no logarithm.
_ROUNDING = 1e-4  # How far a value may be beyond -1 or 1.


class FunctionEvaluator(Evaluator):
    """The function returns move weights and values. It takes the planes of `encoder`, or games."""

    capabilities = Capabilities(
        tuple(range(MIN_SIZE, MAX_SIZE + 1)), has_lead=False, has_ownership=False
    )

    def __init__(self, function: Callable[[Any], Any], encoder: str | None) -> None:
        self._function, self.takes_games = function, encoder is None
        self.encoder = encoder or "kosumi-1"  # A search has inputs, even if nothing reads them.

    def evaluate(
        self, inputs: Inputs, rows: int, policy: bool = True, value: bool = True
    ) -> NetworkOutputs:
        size = inputs.planes.shape[1]
        if not rows:
            return new_outputs(0, size)
        return _checked(self._function(planes_of(self.encoder, inputs, rows)), rows, size)

    def evaluate_games(self, games: list[Game]) -> NetworkOutputs:
        """Evaluate one or more games, which the function may keep or change."""
        rows, size = len(games), games[0].size
        return _checked(self._function(games), rows, size)


def _checked(returned: Any, rows: int, size: int) -> NetworkOutputs:
    """Turn what the function returned into a network's outputs, or say what is wrong with it."""
    if not (isinstance(returned, tuple | list) and len(returned) == 2):
        raise ModelError(f"the evaluator must return (weights, values), not {quoted(returned)}")
    layout = "a row for each game, with each point and then the pass"
    weights = _array("move weights", returned[0], (rows, size * size + 1), layout)
    values = _array("values", returned[1], (rows,), "one for each game")
    if (least := weights.min()) < 0:
        raise ModelError(
            f"the evaluator's move weights must not be negative, but one is {least:g}: "
            "if they are logits, return their softmax"
        )
    if abs(extreme := values[abs(values).argmax()]) > 1 + _ROUNDING:
        raise ModelError(f"the evaluator's values must be from -1 to 1, but one is {extreme:g}")
    outputs, largest = new_outputs(rows, size), weights.max(1, keepdims=True)
    outputs.policy[:] = np.log(np.maximum(weights / np.where(largest, largest, 1), _LEAST_WEIGHT))
    outputs.value[:, WIN] = values.clip(-1, 1)
    return outputs


def _array(name: str, given: Any, shape: tuple[int, ...], layout: str) -> Array:
    try:
        array = np.asarray(given).astype(float)
    except (TypeError, ValueError, RuntimeError) as error:  # The last is PyTorch's.
        raise ModelError(f"the evaluator's {name} are not an array of numbers: {error}") from None
    if array.shape != shape:
        raise ModelError(
            f"the evaluator's {name} must have the shape {shape}, {layout}, not {array.shape}"
        )
    if not np.isfinite(array).all():
        fault = "NaN" if np.isnan(array).any() else "infinity"
        raise ModelError(f"the evaluator's {name} must be finite numbers, but they include {fault}")
    return array
