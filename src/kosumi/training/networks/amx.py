"""Convolutions with their gradients in bf16, for training on a processor with AMX.

`amx_kernels.py` does the work. Layers as small as ours would otherwise spend most of their time
waiting for memory. A name such as `by_weight` means the gradient of the loss with respect to it.
"""

import functools
import threading
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from kosumi.jit.amx import TILE_BYTES, enable_amx
from kosumi.jit.kernels import Array
from kosumi.jit.vectors import INSTRUCTIONS, LANES
from kosumi.nn.backends.numba.tiles import PANEL
from kosumi.training.networks import amx_kernels


def has_amx() -> bool:
    """Return whether the processor has Intel's matrix unit, and the system lets us use it."""
    return "amx-bf16" in INSTRUCTIONS and enable_amx()


def has_kernels_for(channels: int) -> bool:
    """Return whether the kernels can take so many inputs or outputs: whole rows of a tile."""
    return channels * torch.bfloat16.itemsize % TILE_BYTES == 0


def is_quicker(boards: Tensor, weight: Tensor) -> bool:
    """Return whether the kernels can do this convolution."""
    outputs, inputs, width, _ = weight.shape
    fits = width == 3 and has_kernels_for(outputs) and has_kernels_for(inputs)
    return fits and boards.is_cpu and boards.dtype == torch.bfloat16 and has_amx()


def convolve(
    boards: Tensor, weights: Sequence[Tensor], biases: Sequence[Tensor], skips: bool
) -> Tensor:
    """Do as `winograd.convolve` does, in bf16. The layers must all have one shape."""
    by_row = torch.stack([bias.float().expand(len(boards), -1) for bias in biases])
    apply: Any = _Convolutions.apply
    points = boards.permute(0, 2, 3, 1).contiguous()
    return apply(points, torch.stack([*weights]), by_row, skips).permute(0, 3, 1, 2)


class _Convolutions(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, boards: Tensor, weights: Tensor, biases: Tensor, skips: bool
    ) -> Tensor:
        layers, outputs, inputs = weights.shape[:3]
        results = boards.new_empty(layers, *boards.shape[:3], outputs)
        workspace = _workspace(threading.get_ident(), boards.shape[1], inputs, outputs)
        even_first = biases.view(-1, LANES, 2).mT.contiguous().view_as(biases).numpy()
        amx_kernels.forward(
            pairs_of(boards), _packed(weights), even_first, skips, pairs_of(results), workspace
        )
        context.skips = skips
        context.save_for_backward(boards, weights, results)
        return results[-1]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        boards, weights, results = context.saved_tensors
        (layers, outputs, inputs, _, _), needs_boards = weights.shape, context.needs_input_grad[0]
        by_boards = torch.empty_like(boards if needs_boards else boards[:0])
        by_filters = torch.zeros(layers, outputs // PANEL, inputs // PANEL, 9, PANEL, PANEL)
        by_biases = torch.empty(layers, len(boards), outputs)
        amx_kernels.backward(
            pairs_of(boards),
            pairs_of(results),
            pairs_of(gradients[0].contiguous()),
            # A convolution's gradient is a convolution, with the filters turned round.
            _packed(weights.flip(3, 4).transpose(1, 2)),
            context.skips,
            (pairs_of(by_boards), by_filters.numpy(), by_biases.numpy()),
            _workspace(threading.get_ident(), boards.shape[1], inputs, outputs),
        )
        by_parity = by_filters.view(*by_filters.shape[:4], 2, LANES, 2, LANES)
        by_weights = by_parity.permute(0, 1, 5, 4, 2, 7, 6, 3).reshape(weights.shape)
        by_biases = by_biases.view(-1, 2, LANES).mT.reshape(by_biases.shape)
        return by_boards if needs_boards else None, by_weights, by_biases, None


@functools.lru_cache(maxsize=256)
def _workspace(_thread: int, size: int, inputs: int, outputs: int) -> amx_kernels.Workspace:
    return amx_kernels.Workspace.of(size, inputs, outputs)


def _packed(weights: Tensor) -> Array:
    """Pack [layers, outputs, inputs, 3, 3] as the kernels' filters."""
    layers, outputs, inputs, _, _ = weights.shape
    split = weights.reshape(layers, outputs // PANEL, LANES, 2, inputs // 2, 2, 3, 3)
    ordered = split.permute(0, 1, 6, 7, 4, 3, 2, 5)
    rounded = ordered.to(torch.bfloat16, memory_format=torch.contiguous_format)
    return rounded.view(torch.int32).view(layers, outputs // PANEL, 3, -1, PANEL).numpy()


def pairs_of(boards: Tensor) -> Array:
    """Return bf16[..., size, size, channels] as int32[..., points, channels / 2], not copied."""
    return boards.detach().view(torch.int32).flatten(-3, -2).numpy()
