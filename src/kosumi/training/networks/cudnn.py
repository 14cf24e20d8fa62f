"""A convolution with its bias, its skip connection and its ReLU, in one call to cuDNN.

Each of the three small operations after a convolution would read and write all the features once
more. cuDNN can apply them while it writes the result. PyTorch offers that only without a gradient,
so the gradient is given here.
"""

from typing import Any

import torch
from torch import Tensor

_CHANNELS_TOGETHER = 8  # Tensor cores read the channels in sets of this many.
_ONES, _ZEROS = [1, 1], [0, 0]


def is_quicker(boards: Tensor, weight: Tensor) -> bool:
    """Return whether this convolution can run on a GPU's tensor cores."""
    fits = not any(channels % _CHANNELS_TOGETHER for channels in weight.shape[:2])
    return boards.is_cuda and boards.dtype in (torch.float16, torch.bfloat16) and fits


def convolve(boards: Tensor, weight: Tensor, bias: Any, added: Tensor | None) -> Tensor:
    """Return relu(convolution + bias + added), on boards of the same size."""

    def laid_out(tensor: Tensor) -> Tensor:
        return tensor.to(boards.dtype).contiguous(memory_format=torch.channels_last)

    if added is not None:
        added = laid_out(added.expand(-1, -1, *boards.shape[2:]))
    fused: Any = _FusedConvolution.apply
    return fused(laid_out(boards), laid_out(weight), bias.to(boards.dtype), added)


class _FusedConvolution(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, boards: Tensor, weight: Tensor, bias: Tensor, added: Tensor | None
    ) -> Tensor:
        # These are the stride, the padding and the dilation.
        context.layout = layout = _ONES, [weight.shape[2] // 2] * 2, _ONES
        if added is None:
            result = torch.cudnn_convolution_relu(boards, weight, bias, *layout, 1)
        else:
            result = torch.cudnn_convolution_add_relu(boards, weight, added, 1, bias, *layout, 1)
        context.save_for_backward(boards, weight, result)
        return result

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        boards, weight, result = context.saved_tensors
        *needed, needs_added = context.needs_input_grad
        by_sums = torch.ops.aten.threshold_backward(gradients[0], result, 0)
        found = torch.ops.aten.convolution_backward(
            by_sums, boards, weight, [len(weight)], *context.layout, False, _ZEROS, 1, needed
        )
        return *found, by_sums if needs_added else None
