"""A perceptron with one hidden layer, as in ScratchGo: sigmoid units, and a tanh output.

It learns by backpropagation, or by TD(λ) (Sutton 1988, Tesauro 1995).
"""

from typing import NamedTuple

import numpy as np

from kosumi.jit.kernels import Array, inline, kernel, scratch

MOST_HIDDEN = 256
_SPREAD = 0.5  # Of the first weights.
_FEW_INPUTS = 18  # With more, the weights begin smaller: their noise would take long to unlearn.


class Perceptron(NamedTuple):
    """The last row of each layer is its bias."""

    first: Array  # float32[inputs + 1, hidden]
    second: Array  # float32[hidden + 1]


def new_perceptron(inputs: int, hidden: int, seed: int | None = None) -> Perceptron:
    """With no seed its weights are 0, as those of an eligibility trace are."""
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
    """From -1 to 1. inputs: float32[at least as many as the network takes]."""
    return _forward(network, inputs, scratch(MOST_HIDDEN, np.float32))


@kernel
def add_gradient(total: Perceptron, network: Perceptron, inputs: Array, scale: float) -> None:
    """total += scale * the gradient of the network's output. The two may be one."""
    hidden, blame = scratch(MOST_HIDDEN, np.float32), scratch(MOST_HIDDEN, np.float32)
    count, units = network.first.shape[0] - 1, network.first.shape[1]
    slope = scale * (1 - _forward(network, inputs, hidden) ** 2)
    for unit in range(units):
        blame[unit] = slope * network.second[unit] * hidden[unit] * (1 - hidden[unit])
        total.second[unit] += slope * hidden[unit]
        total.first[count, unit] += blame[unit]
    total.second[units] += slope
    for number in range(count):
        strength = inputs[number]
        if strength:
            for unit in range(units):
                total.first[number, unit] += strength * blame[unit]


@kernel
def backpropagate(network: Perceptron, inputs: Array, target: float, rate: float) -> float:
    """One step down the square error, which it returns."""
    error = target - output(network, inputs)
    add_gradient(network, network, inputs, rate * error)
    return error**2


@kernel
def td_step(
    network: Perceptron, trace: Perceptron, inputs: Array, target: float, rate: float, fade: float
) -> float:
    """e ← λ e + ∇Y, then w ← w + rate (target - Y) e. Returns the square error.

    `target` is the next position's output, or the result. `fade` is λ; 0 begins a new trace.
    """
    error = target - output(network, inputs)
    _mix(trace, trace, fade, 0.0)
    add_gradient(trace, network, inputs, 1.0)
    _mix(network, trace, 1.0, rate * error)
    return error**2


@kernel
def _mix(own: Perceptron, other: Perceptron, own_share: float, other_share: float) -> None:
    kept, taken = np.float32(own_share), np.float32(other_share)
    for row in range(own.first.shape[0]):
        for unit in range(own.first.shape[1]):
            own.first[row, unit] = kept * own.first[row, unit] + taken * other.first[row, unit]
    for unit in range(len(own.second)):
        own.second[unit] = kept * own.second[unit] + taken * other.second[unit]
