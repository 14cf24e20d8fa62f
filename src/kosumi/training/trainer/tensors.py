"""A batch as PyTorch sees it."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from kosumi.dataset.samples import Batch


class Tensors(NamedTuple):
    """The inputs, and then the fields of `Targets`."""

    planes: Tensor
    scalars: Tensor
    policy: Tensor
    reply: Tensor
    win: Tensor
    lead: Tensor
    ownership: Tensor
    counted: Tensor


Measure: TypeAlias = Callable[[Any, Any], dict[str, Tensor]]
"""How a network does on a batch, on average. It learns by the entry "loss"."""


def tensors_of(batch: Batch, device: torch.device) -> Tensors:
    """Still in main memory, but where `device` can fetch them quickly."""
    arrays = (batch.inputs.planes, batch.inputs.scalars, *batch.targets)
    tensors = map(torch.from_numpy, arrays)
    return Tensors(*(each.pin_memory() if device.type == "cuda" else each for each in tensors))
