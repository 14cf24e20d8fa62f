"""A layer that lets all the points of a chain, or of a group, hear of each other at once.

A convolution carries news one point further. A shallow network of them alone finds a long chain
alive at one end and dead at the other, and loses capturing races and large groups.
"""

from typing import Any

import torch
from torch import Tensor, nn

from kosumi.base.vectors import LANES
from kosumi.features.groups import MOST_GROUPS
from kosumi.model import pooling
from kosumi.training.layers import RELU_GAIN, Dense


class GroupPooling(nn.Module):
    """A new one changes nothing. `model/pooling.py` computes the same for play."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = Dense(2 * channels, channels, RELU_GAIN)
        self.second = Dense(channels, channels, gain=0.0, bias=False)

    def forward(self, trunk: Tensor, numbers: Tensor) -> Tensor:
        """trunk: [rows, channels, size, size]. numbers: uint8[rows, size, size]."""
        boards = trunk.permute(0, 2, 3, 1)
        is_plain = trunk.is_cpu and trunk.dtype == torch.float32
        fits = is_plain and not torch.onnx.is_in_onnx_export() and trunk.shape[1] % LANES == 0
        pool = self._by_kernels if fits else self._by_matrices
        return pool(boards.flatten(1, 2), numbers.flatten(1)).view_as(boards).permute(0, 3, 1, 2)

    def _shifts(self, sums: Tensor, sizes: Tensor) -> Tensor:
        # A mean cannot count eyes or liberties. A sum can, and its root stays in bounds.
        features = torch.cat([sums / sizes.clamp(min=1), (1 + sums).sqrt()], -1)
        return self.second(self.first(features).relu())

    def _by_matrices(self, points: Tensor, numbers: Tensor) -> Tensor:
        """In shapes that do not depend on the position, as ONNX and CUDA's graphs need."""
        every = torch.arange(1, MOST_GROUPS + 1, device=points.device)
        members = (numbers[:, None].long() == every[:, None]).to(points.dtype)
        shifts = self._shifts(members @ points, members.sum(2, keepdim=True))
        if not torch.onnx.is_in_onnx_export():
            return (points + members.transpose(1, 2) @ shifts).relu()
        # A look-up is quicker than the product, but its gradient would add up in half precision.
        table = nn.functional.pad(shifts, (0, 0, 1, 0)).flatten(0, 1)
        first_rows = (MOST_GROUPS + 1) * torch.arange(numbers.shape[0])
        return (points + nn.functional.embedding(numbers + first_rows[:, None], table)).relu()

    def _by_kernels(self, points: Tensor, numbers: Tensor) -> Tensor:
        """The groups of all the boards are numbered through."""
        counts = numbers.amax(1, keepdim=True).int()
        numbers = ((numbers + counts.cumsum(0) - counts) * (numbers > 0)).flatten().int()
        sizes = numbers.bincount()[:, None]
        add_up: Any = _AddUp.apply
        hand_out: Any = _HandOut.apply
        same_points, sums = add_up(points.flatten(0, 1).contiguous(), numbers, len(sizes))
        return hand_out(same_points, numbers, self._shifts(sums, sizes))


class _AddUp(torch.autograd.Function):
    """It passes the points on too, so that their two gradients meet here, with no copy."""

    @staticmethod
    def forward(context: Any, points: Tensor, numbers: Tensor, groups: int) -> tuple[Tensor, ...]:
        context.numbers = numbers
        return points, _sums(points, numbers, groups)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        by_points, by_sums = (each.contiguous() for each in gradients)
        return _shifted(by_sums, context.numbers, by_points, by_points, False), None, None


class _HandOut(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, points: Tensor, numbers: Tensor, shifts: Tensor) -> Tensor:
        result = _shifted(shifts, numbers, points, torch.empty_like(points), True)
        context.groups = len(shifts)
        context.save_for_backward(numbers, result)
        return result

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        numbers, result = context.saved_tensors
        by_points = torch.ops.aten.threshold_backward(gradients[0], result, 0).contiguous()
        return by_points, None, _sums(by_points, numbers, context.groups)


def _sums(points: Tensor, numbers: Tensor, groups: int) -> Tensor:
    sums = points.new_zeros(groups, points.shape[1])
    pooling.add_up(points.detach().numpy(), numbers.numpy(), sums.numpy())
    return sums


def _shifted(
    shifts: Tensor, numbers: Tensor, points: Tensor, result: Tensor, rectifies: bool
) -> Tensor:
    arrays = [each.detach().numpy() for each in (shifts, numbers, points, result)]
    pooling.hand_out(arrays[0], arrays[1], arrays[2], arrays[3], rectifies)
    return result
