"""TD(λ): learning to predict a game's result from one move to the next (Sutton 1988).

A network with weights w predicts the result Y_t in each position of a game. It need not wait for
the end to learn: the next prediction Y_t+1 knows a little more, so it serves as the target. After
the last move the target is the real result. The difference also corrects the predictions for
earlier positions, less and less the further back they lie. An eligibility trace e keeps their
gradients for that, and begins each game at 0:

    e ← λ e + ∇Y_t
    w ← w + rate (Y_t+1 - Y_t) e

With λ = 0 each position learns only from the next, and with λ = 1 in effect only from the result.
TD-Gammon learned backgammon in this way, by playing against itself (Tesauro 1995).
"""

import numpy as np

from kosumi.classic.perceptron import Perceptron, add_gradient, output
from kosumi.jit.kernels import Array, kernel


@kernel
def td_step(
    network: Perceptron,
    trace: Perceptron,
    inputs: Array,
    target: float,
    rate: float,
    lambda_: float,
) -> float:
    """Update the trace and the network for the position in `inputs`. Return the squared error.

    `trace` has the shape of the network. Give a `lambda_` of 0 in the first position of a game,
    which begins a new trace.
    """
    error = target - output(network, inputs)
    _scale_and_add(trace, lambda_, trace, 0.0)
    add_gradient(trace, network, inputs, 1.0)
    _scale_and_add(network, 1.0, trace, rate * error)
    return error**2


@kernel
def _scale_and_add(total: Perceptron, scale: float, other: Perceptron, other_scale: float) -> None:
    """Set each weight of `total` to scale * total + other_scale * other."""
    kept, added = np.float32(scale), np.float32(other_scale)
    for row in range(total.first.shape[0]):
        for unit in range(total.first.shape[1]):
            total.first[row, unit] = kept * total.first[row, unit] + added * other.first[row, unit]
    for unit in range(len(total.second)):
        total.second[unit] = kept * total.second[unit] + added * other.second[unit]
