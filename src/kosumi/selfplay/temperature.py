"""Temperature: how freely self-play chooses among the moves that its search likes.

AlphaGo Zero draws each move a by its visit count N(a) (Silver et al. 2017, Methods, "Self-play"):

    π(a) ∝ N(a) ^ (1 / τ)

The temperature τ is 1 for the first 30 moves, so that the openings vary. Then it is nearly 0, so
that the most visited move is played and the result is a fair verdict on the earlier positions.

We draw by the Gumbel-max trick: if each g(a) is a standard Gumbel variable, then the move with the
largest log N(a) + τ · g(a) has exactly that distribution. Gumbel search adds the same noise τ · g
to its logits, so one temperature serves both kinds of search.
"""

import numpy as np

from kosumi.jit.kernels import Array, inline
from kosumi.selfplay.settings import PlaySettings

_NEARLY_ZERO = 1e-6  # This still breaks ties between moves with equal visits at random.


def temperature_noise(
    settings: PlaySettings, size: int, move_numbers: Array, rng: np.random.Generator
) -> Array:
    """Return τ · g as float32[games, size * size + 1], for games that are at these move numbers."""
    shape = (len(move_numbers), size**2 + 1)
    late = settings.temperature if settings.root == "gumbel" else _NEARLY_ZERO
    temperatures = np.where(move_numbers < int(settings.sampled_share * shape[1]), 1.0, late)
    gumbel = -np.log(rng.standard_exponential(shape, np.float32) + np.float32(1e-20))
    return gumbel * temperatures[:, None].astype(np.float32)


@inline
def draw_move(log_visits: Array, noise: Array) -> int:
    """Return the index of the move with the largest log N(a) + τ · g(a)."""
    best = 0
    for index in range(len(log_visits)):
        if log_visits[index] + noise[index] > log_visits[best] + noise[best]:
            best = index
    return best
