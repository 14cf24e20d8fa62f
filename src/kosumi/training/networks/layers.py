"""Layers with standardised weights (Brock et al. 2021), in place of batch norm.

The n weights w that lead to each output are centred, and scaled to a length that is learned:

    ŵ = gain · (w - mean(w)) / (std(w) · √n)

Without this, the optimiser's noise makes the weights grow, and the network defends itself by
switching whole blocks off. Batch norm would prevent that too, but its statistics differ from one
board size to the next.
"""

import copy
from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from kosumi.training.networks import amx, cudnn, winograd

_Network = TypeVar("_Network", bound=nn.Module)

RELU_GAIN = 1.7  # This makes up for the variance that a ReLU removes.
_FIRST_SPREAD = 0.1  # The raw weights' first deviation, which sets the scale of learning rates.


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
    """A fully connected layer, with no activation."""

    def __init__(self, inputs: int, outputs: int, gain: float, bias: bool = True) -> None:
        super().__init__((outputs, inputs), gain, bias)

    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.linear(features, self.standard_weight(), self.bias)


class Convolution(_Standardised):
    """A convolution that is padded so that the board keeps its size, followed by a ReLU."""

    def __init__(self, inputs: int, outputs: int, gain: float, width: int = 3) -> None:
        super().__init__((outputs, inputs, width, width), gain, bias=True)

    def forward(self, boards: Tensor, added: Tensor | None = None) -> Tensor:
        """Apply the convolution, add `added` if it is given, and then apply the ReLU."""
        weight = self.standard_weight()
        if cudnn.is_quicker(boards, weight):
            return cudnn.convolve(boards, weight, self.bias, added)
        sums = nn.functional.conv2d(boards, weight, self.bias, 1, weight.shape[2] // 2)
        return (sums if added is None else sums.add_(added)).relu_()


def convolve(
    boards: Tensor, layers: Sequence[Any], shift: Tensor | None = None, skips: bool = False
) -> Tensor:
    """Apply each `Convolution` in turn, in kosumi's own kernels where those are quicker.

    `shift`, with shape [rows, channels], is added before the first ReLU. With `skips`, two or more
    layers form a residual block: their input is added before the last ReLU.
    """
    for kernels in (winograd, amx):
        if all(
            each.gain is not None and kernels.is_quicker(boards, each.weight) for each in layers
        ):
            weights, biases = (
                [each.standard_weight() for each in layers],
                [each.bias for each in layers],
            )
            biases[0] = biases[0] if shift is None else biases[0] + shift
            return kernels.convolve(boards, weights, biases, skips)
    first, *others = layers
    features = first(boards, None if shift is None else shift[:, None, None].permute(0, 3, 1, 2))
    for layer in others:
        features = layer(features, boards if skips and layer is layers[-1] else None)
    return features


def as_boards(planes: Tensor) -> Tensor:
    """Turn uint8[rows, size, size, planes] into the float[rows, planes, size, size] of PyTorch."""
    device = planes.device.type
    is_half = device != "mps" and torch.is_autocast_enabled(device)
    boards = planes.to(torch.get_autocast_dtype(device)) if is_half else planes.float()
    return boards.permute(0, 3, 1, 2)


class GainCorrection:
    """Keeps an average of several networks from amplifying the signal in each of its layers.

    The mean of some vectors is shorter than they are. Standardising would stretch it back, by about
    1% in each layer, and the whole network would be overconfident. So the gains must shrink too.
    """

    def __init__(self, network: nn.Module) -> None:
        layers = (each for each in network.modules() if isinstance(each, _Standardised))
        self._layers = [each for each in layers if each.gain is not None]

    @torch.no_grad()
    def lengths(self) -> Tensor:
        """Return the standard deviation of each output's weights, for all layers in one vector."""
        lengths = [layer.weight.flatten(1).std(1, correction=0) for layer in self._layers]
        return torch.cat(lengths) if lengths else torch.empty(0)

    @torch.no_grad()
    def apply(self, mean_lengths: Tensor) -> None:
        """Correct the gains of an average, given the same average of its networks' `lengths`."""
        if gains := [layer.gain for layer in self._layers if layer.gain is not None]:
            factors = self.lengths() / mean_lengths
            torch._foreach_mul_(gains, torch.split(factors, [len(gain) for gain in gains]))


@torch.no_grad()
def folded(network: _Network) -> _Network:
    """Return a copy that computes the same with plain weights, for play and for export."""
    network = copy.deepcopy(network)
    for layer in network.modules():
        if isinstance(layer, _Standardised):
            layer.weight.copy_(layer.standard_weight())
            layer.gain = None
    return network
