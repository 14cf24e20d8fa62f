"""Layers with standardised weights (Brock et al. 2021), in place of batch norm.

Each output's weights are centred and scaled to a learned gain. Without that, the optimiser's noise
makes them grow, and the network defends itself by switching whole blocks off. Batch norm would do
the same work, but its statistics differ from one board size to the next.
"""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn

from kosumi.training import winograd

_Network = TypeVar("_Network", bound=nn.Module)

RELU_GAIN = 1.7  # Makes up for the variance that a ReLU takes.
_FIRST_SPREAD = 0.1  # Of the raw weights. A step of the learning rate is measured against it.


class _Standardised(nn.Module):
    def __init__(self, shape: tuple[int, ...], gain: float, bias: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(_FIRST_SPREAD * torch.randn(shape))
        self.gain: Tensor | None = nn.Parameter(torch.full(shape[:1], gain))
        self.bias = nn.Parameter(torch.zeros(shape[0])) if bias else None

    def standard_weight(self) -> Tensor:
        if self.gain is None:
            return self.weight
        rows = self.weight.flatten(1)
        centred = nn.functional.layer_norm(rows, rows.shape[1:], eps=1e-8)
        return (centred * (self.gain[:, None] / rows.shape[1] ** 0.5)).view(self.weight.shape)


class Dense(_Standardised):
    def __init__(self, inputs: int, outputs: int, gain: float, bias: bool = True) -> None:
        super().__init__((outputs, inputs), gain, bias)

    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.linear(features, self.standard_weight(), self.bias)


class Convolution(_Standardised):
    """Padded, so that the board keeps its size."""

    def __init__(self, inputs: int, outputs: int, gain: float, width: int = 3) -> None:
        super().__init__((outputs, inputs, width, width), gain, bias=True)
        self._width = width

    def forward(self, boards: Tensor) -> Tensor:
        assert self.bias is not None
        if self.gain is not None and self._width == 3 and winograd.pays(boards):
            return winograd.convolve(boards, self.standard_weight()) + self.bias[:, None, None]
        return nn.functional.conv2d(boards, self.standard_weight(), self.bias, 1, self._width // 2)


@torch.no_grad()
def folded(network: _Network) -> _Network:
    """A copy that computes the same with plain weights, for export."""
    network = copy.deepcopy(network)
    for layer in network.modules():
        if isinstance(layer, _Standardised):
            layer.weight.copy_(layer.standard_weight())
            layer.gain = None
    return network
