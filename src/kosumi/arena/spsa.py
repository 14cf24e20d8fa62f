"""Simultaneous perturbation stochastic approximation (SPSA; Spall 1992).

SPSA maximises a noisy function of many parameters with only two measurements a step. Step k draws
a random sign for each parameter, making a vector Δ, and plays θ + c_k Δ against θ - c_k Δ. Then

    θ ← θ + a_k * result / (c_k Δ)

moves every parameter towards the winner's. The perturbation c_k = c / k^0.101 and the gain
a_k = a / (A + k)^0.602 shrink as the steps go on. Stockfish tunes its search this way.
"""

import random
from collections.abc import Sequence

import numpy as np

from kosumi.jit.kernels import Array

_PERTURBATION_DECAY, _GAIN_DECAY = 0.101, 0.602
_STABILITY = 0.1  # A, as a share of all the steps.
_LAST_PERTURBATION = 0.15
_TRAVEL = 3.0  # How far θ would move at the last gain, if the same side won every game.


class Spsa:
    """Optimises the parameters `theta`, each from 0 to 1. Results may arrive in any order."""

    def __init__(self, theta: Sequence[float], steps: int, seed: int) -> None:
        self.theta, self._steps, self._rng = np.array(theta, float), steps, random.Random(seed)

    def perturbation(self, step: int) -> Array:
        """Return c_k Δ for a step, counting from 1."""
        size = _LAST_PERTURBATION * (self._steps / step) ** _PERTURBATION_DECAY
        return size * np.array([self._rng.choice((-1, 1)) for _ in self.theta])

    def update(self, step: int, perturbation: Array, result: float) -> None:
        """Move `theta`. `result` is 1 if θ + c_k Δ won all its games, and -1 if it lost all."""
        offset = _STABILITY * self._steps
        gain = _TRAVEL / self._steps * ((offset + self._steps) / (offset + step)) ** _GAIN_DECAY
        self.theta = (self.theta + gain * result * _LAST_PERTURBATION / perturbation).clip(0, 1)
