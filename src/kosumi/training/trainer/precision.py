"""The precision in which a network learns: bf16 where that is quicker, and otherwise float32.

bf16 has the range of float32, so gradients need no scaling. The weights and the optimiser always
stay in float32. The choice depends on the hardware and the sizes alone, never on a timing, so that
a run repeats exactly.
"""

import contextlib
import functools
from typing import Any, Literal, NamedTuple

import torch
from torch import nn

from kosumi.jit.vectors import INSTRUCTIONS
from kosumi.training.networks.layers import Convolution

PrecisionName = Literal["auto", "float32", "bf16"]

# On AMX, bf16 beats the Winograd kernels once the channels times the board's width reach this.
_LEAST_WORK_FOR_AMX = 400


class Precision(NamedTuple):
    """A stage's `schedule.precision`, with what "auto" needs to know of its network."""

    name: PrecisionName
    channels: int  # Of kosumi's own convolutions, or 0 if the network has none.

    @staticmethod
    def of(network: nn.Module, name: PrecisionName) -> "Precision":
        widths = [len(each.weight) for each in network.modules() if isinstance(each, Convolution)]
        return Precision(name, max(widths, default=0))

    def is_bf16(self, device: torch.device, size: int) -> bool:
        """Return whether batches of this board size are learned in bf16."""
        if self.name != "auto":
            return self.name == "bf16"
        if device.type == "cuda":
            return torch.cuda.is_bf16_supported(including_emulation=False)
        return device.type == "cpu" and self.channels * size >= _LEAST_WORK_FOR_AMX and has_amx()

    def context(self, device: torch.device, batch: Any) -> contextlib.AbstractContextManager[Any]:
        """Return the context in which to compute the loss of a batch."""
        if self.is_bf16(device, batch[0].shape[1]):
            return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)
        return contextlib.nullcontext()


@functools.cache
def has_amx() -> bool:
    """Return whether the processor has Intel's matrix unit, and the system lets PyTorch use it."""
    return "amx-bf16" in INSTRUCTIONS and torch.cpu._init_amx()
