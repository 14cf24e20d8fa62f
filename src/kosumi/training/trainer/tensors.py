"""A batch as PyTorch tensors, and the type of a loss function."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from kosumi.dataset.samples import Batch


class Tensors(NamedTuple):
    """A network's inputs, followed by the fields of `dataset.samples.Targets`."""

    planes: Tensor
    scalars: Tensor
    policy: Tensor
    reply: Tensor
    win: Tensor
    lead: Tensor
    ownership: Tensor
    counted: Tensor


LossFunction: TypeAlias = Callable[[Any, Any], dict[str, Tensor]]
"""Takes a network and a batch, and returns named means. Training lowers the one named "loss"."""


def tensors_of(batch: Batch, device: torch.device) -> Tensors:
    """Return the batch as tensors in main memory. For a GPU they are pinned, to copy quickly."""
    arrays = (batch.inputs.planes, batch.inputs.scalars, *batch.targets)
    tensors = map(torch.from_numpy, arrays)
    return Tensors(*(each.pin_memory() if device.type == "cuda" else each for each in tensors))
