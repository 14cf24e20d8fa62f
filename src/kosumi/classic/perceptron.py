"""A perceptron with one hidden layer, as in ScratchGo: sigmoid hidden units, and a tanh output.

It learns by backpropagation, or by TD(λ) in `td_lambda.py`.
"""

from typing import NamedTuple

import numpy as np

from kosumi.jit.kernels import Array, inline, kernel, scratch

MOST_HIDDEN = 256
_SPREAD = 0.5  # The standard deviation of the initial weights.
_FEW_INPUTS = 18  # With more, the weights begin smaller: their noise would take long to unlearn.


class Perceptron(NamedTuple):
    """The weights of the two layers. The last row of each is its bias."""

    first: Array  # float32[inputs + 1, hidden]
    second: Array  # float32[hidden + 1]


def new_perceptron(inputs: int, hidden: int, seed: int | None = None) -> Perceptron:
    """Return a perceptron with random weights, or with zeros if there is no seed."""
    first, second = np.zeros((inputs + 1, hidden), np.float32), np.zeros(hidden + 1, np.float32)
    if seed is not None:
        rng = np.random.default_rng(seed)
        first[:] = rng.normal(0, _SPREAD * min(1, _FEW_INPUTS / inputs), first.shape)
        second[:] = rng.normal(0, _SPREAD / np.sqrt(hidden), second.shape)
    return Perceptron(first, second)


@inline
def _forward(network: Perceptron, inputs: Array, hidden: Array) -> float:
    first, second = network
    count, units = first.shape[0] - 1, first.shape[1]
    for unit in range(units):
        hidden[unit] = first[count, unit]
    for number in range(count):
        strength = inputs[number]
        if strength:  # Most are 0.
            for unit in range(units):
                hidden[unit] += strength * first[number, unit]
    total = second[units]
    for unit in range(units):
        hidden[unit] = np.float32(1) / (np.float32(1) + np.exp(-hidden[unit]))
        total += hidden[unit] * second[unit]
    return np.tanh(total)


@kernel
def output(network: Perceptron, inputs: Array) -> float:
    """Return the network's output, from -1 to 1. Any inputs beyond those it takes are ignored."""
    return _forward(network, inputs, scratch(MOST_HIDDEN, np.float32))


@kernel
def add_gradient(total: Perceptron, network: Perceptron, inputs: Array, scale: float) -> None:
    """Add `scale` times the gradient of the network's output to `total`, which may be itself."""
    hidden, delta = scratch(MOST_HIDDEN, np.float32), scratch(MOST_HIDDEN, np.float32)
    count, units = network.first.shape[0] - 1, network.first.shape[1]
    slope = scale * (1 - _forward(network, inputs, hidden) ** 2)
    for unit in range(units):
        delta[unit] = slope * network.second[unit] * hidden[unit] * (1 - hidden[unit])
        total.second[unit] += slope * hidden[unit]
        total.first[count, unit] += delta[unit]
    total.second[units] += slope
    for number in range(count):
        strength = inputs[number]
        if strength:
            for unit in range(units):
                total.first[number, unit] += strength * delta[unit]


@kernel
def backpropagate(network: Perceptron, inputs: Array, target: float, rate: float) -> float:
    """Take one step of gradient descent on the squared error, and return that error."""
    error = target - output(network, inputs)
    add_gradient(network, network, inputs, rate * error)
    return error**2
