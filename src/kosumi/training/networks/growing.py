"""Giving a trained network more blocks or channels, without changing what it computes.

This is the idea of Net2Net (Chen et al. 2016). A new block begins by adding nothing. A new channel
keeps its random weights, but every old channel begins by ignoring it.
"""

import torch
from torch import Tensor

from kosumi.training.networks.resnet import PolicyValueNetwork

_NEW_GAIN = 0.3  # For new channels of the trunk. With 0, their ReLU would pass no gradient.


@torch.no_grad()
def copy_into(larger: PolicyValueNetwork, trained: PolicyValueNetwork) -> None:
    """Make `larger`, which is new, compute the same as `trained`."""
    old, new = trained.architecture.channels, larger.architecture.channels
    weights = larger.state_dict()
    for name, stored in trained.state_dict().items():
        target = weights[name]
        if stored.ndim == 1:
            if name.endswith("gain"):
                target[len(stored) :].clamp_(min=_NEW_GAIN)
            target[: len(stored)] = stored
        elif stored.shape[1] == target.shape[1]:
            target[: len(stored)] = stored
        else:
            if name.replace("weight", "gain") in weights:
                # Standardising centres each row. A centred row stays the same beside zeros.
                stored = stored - stored.mean([*range(1, stored.ndim)], keepdim=True)
            target[: len(stored)] = 0
            target[: len(stored), _old_inputs(stored.shape[1], target.shape[1], old, new)] = stored


def _old_inputs(before: int, after: int, old: int, new: int) -> Tensor:
    """Return where a layer's old inputs now lie. They are sets of channels, and then scalars."""
    sets = (after - before) // (new - old)
    inputs = torch.arange(before)
    return inputs + (inputs // old).clamp(max=sets) * (new - old)
