"""The learning rate at each step, and how far back the weights are averaged.

The rate depends on the step alone, and the weights that play are a running average of those that
learn (Polyak averaging), which smooths out the noise of the last steps. So a run needs no planned
end: it can stop at any step with a good network, and go on later.
"""

import dataclasses
import math
from typing import Literal

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between, check_fields
from kosumi.training.trainer.precision import PrecisionName

_WARM_UP_STEPS = 100


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schedule:
    """The `schedule` table of a stage."""

    optimiser: Literal["soap", "sgd"] = "soap"
    """SOAP learns more from each position. Plain SGD is what the AlphaGo paper used."""
    rate: float = between(0.004, 0)
    steady_steps: int = between(2000, 1)
    """How many steps pass before the rate has fallen much. See `rate_at`."""
    drops_at: tuple[int, ...] = between((), 1)
    """The steps at which SGD's rate falls to a tenth, as in AlphaGo Zero. It then never halves."""
    momentum: float = between(0.0, 0, 0.999)
    """SGD's momentum. AlphaGo had none, and AlphaGo Zero had 0.9."""
    largest_gradient: float | None = between(5.0, 1e-6)
    """A gradient with a larger norm is scaled down to this. Neither paper does that."""
    precision: PrecisionName = "auto"
    weight_decay: float = between(0.02, 0)
    averaged_share: float = between(0.05, 0, 1)
    """The average of the weights looks back over about this share of the steps so far."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.optimiser != "sgd" and (self.drops_at or self.momentum):
            raise KosumiError('drops_at and momentum need optimiser = "sgd"')

    def rate_at(self, step: int, total_steps: int) -> float:
        """Return the learning rate. `total_steps` also counts the network's steps in earlier runs.

        SGD's rate halves every `steady_steps`, as in the paper. SOAP's rises over its first steps,
        while it gathers statistics, and falls as 1 / √(1 + total_steps / steady_steps).
        """
        if self.drops_at:
            return self.rate * 0.1 ** sum(total_steps >= drop for drop in self.drops_at)
        if self.optimiser == "sgd":
            return self.rate * 0.5 ** (total_steps // self.steady_steps)
        warm_up = min(1, step / _WARM_UP_STEPS)
        return self.rate * (warm_up / math.sqrt(1 + total_steps / self.steady_steps))

    def average_decay_at(self, total_steps: int) -> float:
        """Return the share of the average that is kept when the newest weights are mixed in."""
        return 1 - 1 / (1 + self.averaged_share * total_steps)
