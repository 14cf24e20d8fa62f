"""GPTQ (Frantar et al. 2023): rounding weights to 7 bits in such a way that the errors cancel.

Rounding each weight to its nearest level would shift every point of the board alike. The lead is a
sum over all points, so it would be wrong by several. GPTQ rounds one weight q at a time, and
changes the weights j that are not yet rounded so as to make up for the error:

    w_j ← w_j - (w_q - round(w_q)) · U_qj / U_qq

Here U is the Cholesky factor of H⁻¹, and H = Σ x xᵀ is summed over the layer's inputs x in sample
positions. The bias is treated as a last weight that is never rounded, so it absorbs what is left.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from kosumi.nn.backends.numba.int8 import WEIGHT_LEVELS
from kosumi.training.networks.layers import Convolution

_DAMPING = 0.01


@torch.no_grad()
def round_weights(network: nn.Module, run_examples: Callable[[], None]) -> None:
    """Round a folded network's convolutions in place. `run_examples` runs it on samples."""
    moments: dict[nn.Module, Tensor] = {}

    def watch(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        assert isinstance(layer, Convolution)
        width = layer.weight.shape[2]
        patches = nn.functional.unfold(inputs[0], width, padding=width // 2).mT.flatten(0, 1)
        patches = nn.functional.pad(patches, (0, 1), value=1.0)  # The bias has the input 1.
        moments[layer] = moments.get(layer, 0) + patches.T @ patches

    layers = [layer for layer in network.modules() if isinstance(layer, Convolution)]
    hooks = [layer.register_forward_pre_hook(watch) for layer in layers]
    run_examples()
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        _round_layer(layer, moments[layer].double())


def _round_layer(layer: Convolution, moments: Tensor) -> None:
    assert layer.bias is not None
    moments.diagonal()[:-1] += _DAMPING * moments.diagonal().mean()
    cholesky = torch.linalg.cholesky(torch.linalg.inv(moments), upper=True).numpy()
    weights = torch.cat([layer.weight.flatten(1), layer.bias[:, None]], 1).T.double().numpy().copy()
    # Each output's largest weight keeps its value, so that the quantiser finds the same levels.
    largest = abs(weights[:-1]).argmax(0)
    extremes = weights[largest, range(len(largest))]
    step = abs(extremes).clip(min=1e-12) / WEIGHT_LEVELS
    for place, row in enumerate(weights[:-1]):
        rounded = (row / step).round().clip(-WEIGHT_LEVELS, WEIGHT_LEVELS) * step
        rounded[largest == place] = extremes[largest == place]
        error = (row - rounded) / cholesky[place, place]
        weights[place:] -= cholesky[place, place:, None] * error
    layer.weight.copy_(torch.from_numpy(weights[:-1].T).reshape(layer.weight.shape))
    layer.bias.copy_(torch.from_numpy(weights[-1]))
