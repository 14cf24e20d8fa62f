"""A convolution with its bias, its skip and its ReLU, as one kernel of cuDNN.

Layers this narrow keep a GPU waiting for its memory, which each separate step would cross again.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_ALIGNMENT = 8  # Channels.


def applies(boards: Tensor, added: Sequence[Tensor]) -> bool:
    is_half = boards.is_cuda and boards.dtype != torch.float32
    is_plain = [each.shape for each in added] in ([], [boards.shape])
    return is_half and is_plain and boards.shape[1] % _ALIGNMENT == 0


def convolve(
    boards: Tensor, weight: Tensor, bias: Tensor | None, skip: Tensor | None = None
) -> Tensor:
    weight = weight.to(boards.dtype).contiguous(memory_format=torch.channels_last)
    apply: Any = _Fused.apply
    return apply(boards, weight, None if bias is None else bias.to(boards.dtype), skip)


def _geometry(weight: Tensor) -> tuple[list[int], list[int], list[int]]:
    """The stride, the padding and the dilation."""
    return [1, 1], [weight.shape[2] // 2] * 2, [1, 1]


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, boards: Tensor, weight: Tensor, bias: Tensor, skip: Tensor | None
    ) -> Tensor:
        geometry = _geometry(weight)
        if skip is None:
            result = torch.cudnn_convolution_relu(boards, weight, bias, *geometry, 1)
        else:
            result = torch.cudnn_convolution_add_relu(boards, weight, skip, 1, bias, *geometry, 1)
        context.save_for_backward(boards, weight, result)
        context.skips = skip is not None
        return result

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        boards, weight, result = context.saved_tensors
        by_sums = torch.ops.aten.threshold_backward(gradients[0], result, 0)
        wanted = context.needs_input_grad[:3]
        by_inputs = torch.ops.aten.convolution_backward(
            by_sums, boards, weight, [len(weight)], *_geometry(weight), False, [0, 0], 1, wanted
        )
        return *by_inputs, by_sums if context.skips else None
