"""The precision in which a network learns: bf16 where that is quicker, and otherwise float32.

bf16 has the range of float32, so gradients need no scaling. The weights and the optimiser always
stay in float32. The choice depends on the hardware and the sizes alone, never on a timing, so that
a run repeats exactly.
"""

import contextlib
import math
from typing import Any, Literal, NamedTuple

import torch
from torch import nn

from kosumi.training.networks.amx import has_amx, has_kernels_for
from kosumi.training.networks.layers import Convolution
from kosumi.training.networks.modules import ModuleNetwork

PrecisionName = Literal["auto", "float32", "bf16"]

# Each call in bf16 has a fixed cost. So on AMX it is quicker only once a layer's output has enough
# numbers. How many depends on whose kernels do the work in each precision.
_NUMBERS_FOR_OUR_KERNELS = 80_000  # Ours in both.
_NUMBERS_TO_BEAT_PYTORCH = 200_000  # PyTorch's in both.
_NUMBERS_TO_BEAT_WINOGRAD = 400_000  # PyTorch's in bf16, and ours in float32.
_FEWEST_CHANNELS = 32  # A row of AMX's tiles holds so many.


class Precision(NamedTuple):
    """A stage's `schedule.precision`, with what "auto" needs to know of its network."""

    name: PrecisionName
    points_for_amx: float = math.inf  # AMX gains once a thread's boards have so many points in all.

    @staticmethod
    def of(network: nn.Module, name: PrecisionName) -> "Precision":
        """A user's own module may not bear bf16, so "auto" never gives it that on a CPU."""
        widths = [len(each.weight) for each in network.modules() if isinstance(each, Convolution)]
        channels = max(widths, default=0)
        numbers = (
            _NUMBERS_FOR_OUR_KERNELS if has_kernels_for(channels) else _NUMBERS_TO_BEAT_WINOGRAD
        )
        if isinstance(network, ModuleNetwork) and not network.architecture.own_module:
            channels, numbers = network.architecture.channels, _NUMBERS_TO_BEAT_PYTORCH
        return Precision(name, numbers / channels if channels >= _FEWEST_CHANNELS else math.inf)

    def is_bf16(self, device: torch.device, points: int) -> bool:
        """Return whether to learn in bf16 from boards that have so many points in all."""
        if self.name != "auto":
            return self.name == "bf16"
        if device.type == "cuda":
            return torch.cuda.is_bf16_supported(including_emulation=False)
        return device.type == "cpu" and points >= self.points_for_amx and has_amx()

    def context(self, device: torch.device, batch: Any) -> contextlib.AbstractContextManager[Any]:
        """Return the context in which to compute the loss of a batch, whose planes come first."""
        if self.is_bf16(device, batch[0].shape[:3].numel()):
            return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)
        return contextlib.nullcontext()
