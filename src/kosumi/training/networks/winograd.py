"""Winograd convolutions with their gradients, for training on a CPU.

`nn/backends/numba/winograd.py` explains the method and has the kernels. Layers as small as ours
spend more time waiting for memory than computing. So the biases, the ReLUs and the skip connection
are applied while a board is still in the processor's cache, and so are their gradients.

A name such as `by_weight` means the gradient of the loss with respect to the weight.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from kosumi.jit.kernels import Array
from kosumi.jit.vectors import LANES
from kosumi.nn.backends.numba import winograd

_SMALLEST_BOARD = 7  # On smaller boards, too much of each tile lies off the board.
_FILTER_TRANSFORM = torch.from_numpy(winograd.FILTER_TRANSFORM)


def is_quicker(boards: Tensor, weight: Tensor) -> bool:
    """Return whether the kernels can do this convolution, and are quicker at it than PyTorch."""
    outputs, inputs, width, _ = weight.shape
    fits = width == 3 and outputs % LANES == inputs % LANES == 0
    is_plain = boards.is_cpu and boards.dtype == torch.float32
    return fits and is_plain and boards.shape[2] >= _SMALLEST_BOARD


def convolve(
    boards: Tensor, weights: Sequence[Tensor], biases: Sequence[Tensor], skips: bool
) -> Tensor:
    """Apply each layer in turn, as `relu(conv2d(boards, weight, padding=1) + bias)`.

    A bias is [outputs] or [rows, outputs]. With `skips`, the input is added before the last ReLU.
    """
    by_row = (bias.expand(len(boards), -1).contiguous() for bias in biases)
    apply: Any = _Convolutions.apply
    # The channels lie last in memory already, so nothing is copied.
    return apply(skips, boards.permute(0, 2, 3, 1).contiguous(), *weights, *by_row).permute(
        0, 3, 1, 2
    )


class _Convolutions(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, skips: bool, first: Tensor, *layers: Tensor) -> Tensor:
        weights, biases = layers[: len(layers) // 2], layers[len(layers) // 2 :]
        boards = [first]
        for number, (weight, bias) in enumerate(zip(weights, biases, strict=True), 1):
            result = first.new_empty(*first.shape[:3], len(weight))
            added = first if skips and number == len(weights) else first[:0]
            boards.append(_convolve(boards[-1], weight, bias, added, result, result))
        context.skips = skips
        context.save_for_backward(*weights, *boards)
        return boards[-1]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        count = len(context.saved_tensors) // 2
        weights, boards = context.saved_tensors[:count], context.saved_tensors[count:]
        by_last = torch.ops.aten.threshold_backward(gradients[0], boards[-1], 0).contiguous()
        by_weights: list[Tensor] = []
        by_biases: list[Tensor] = []
        by_sums = by_last
        for number in reversed(range(count)):
            by_weight, by_bias = _gradients(boards[number], by_sums)
            by_weights.insert(0, by_weight)
            by_biases.insert(0, by_bias)
            if number == 0 and not context.needs_input_grad[1]:
                return None, None, *by_weights, *by_biases
            # A convolution's gradient is a convolution, with the filters turned round.
            turned, none = weights[number].flip(2, 3).transpose(0, 1), by_last[:0]
            added = by_last if number == 0 and context.skips else none
            gates, result = boards[number] if number else none, torch.empty_like(boards[number])
            by_sums = _convolve(by_sums, turned, by_bias[:0], added, gates, result)
        return None, by_sums, *by_weights, *by_biases


def _convolve(
    boards: Tensor, weight: Tensor, biases: Tensor, added: Tensor, gates: Tensor, result: Tensor
) -> Tensor:
    outputs, inputs = weight.shape[:2]
    filters = _FILTER_TRANSFORM @ weight.permute(2, 3, 1, 0).reshape(9, -1)
    source, target, by_element = _arrays(boards, result, filters.view(-1, inputs, outputs))
    epilogue = winograd.Epilogue(*_arrays(biases, added, gates))
    workspace = winograd.new_workspace(boards.shape[1], inputs, outputs)
    winograd.convolve(source, by_element, epilogue, target, *workspace)
    return result


def _gradients(boards: Tensor, by_sums: Tensor) -> tuple[Tensor, Tensor]:
    """Return the gradients with respect to a layer's weight, and to its bias in each row."""
    inputs, outputs = boards.shape[3], by_sums.shape[3]
    by_filters = boards.new_zeros(winograd.PATCH**2, inputs, outputs)
    by_biases = boards.new_zeros(len(boards), outputs)
    workspace = winograd.new_workspace(boards.shape[1], inputs, outputs, overlap=False)
    source, by_result, *sums = _arrays(boards, by_sums, by_filters, by_biases)
    winograd.add_gradients(source, by_result, sums[0], sums[1], *workspace)
    by_weight = _FILTER_TRANSFORM.T @ by_filters.flatten(1)
    return by_weight.view(3, 3, inputs, outputs).permute(3, 2, 0, 1), by_biases


def _arrays(*tensors: Tensor) -> list[Array]:
    return [each.detach().numpy() for each in tensors]
