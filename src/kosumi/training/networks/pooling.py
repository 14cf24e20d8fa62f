"""A layer that lets all the points of a chain, or of a group, hear of each other at once.

A convolution carries news one point further. A shallow network of them alone finds a long chain
alive at one end and dead at the other, and loses capturing races and large groups.
"""

import functools
from typing import Any

import torch
from torch import Tensor, nn

from kosumi.features.groups import MOST_GROUPS
from kosumi.jit.vectors import LANES
from kosumi.nn.backends.numba import pooling
from kosumi.training.networks.layers import RELU_GAIN, Dense


class Groups:
    """One numbering of the points, in the forms that the layers need. Each is made only once."""

    def __init__(self, numbers: Tensor, kind: torch.dtype) -> None:
        """numbers: uint8[rows, size, size], 0 for a point in no group."""
        self.numbers, self._kind = numbers.flatten(1), kind

    @functools.cached_property
    def as_matrices(self) -> tuple[Tensor, Tensor]:
        """Who belongs to whom, [rows, MOST_GROUPS, points], and the groups' sizes."""
        every = torch.arange(1, MOST_GROUPS + 1, device=self.numbers.device)
        members = (self.numbers[:, None].long() == every[:, None]).to(self._kind)
        return members, members.sum(2, keepdim=True)

    @functools.cached_property
    def numbered_through(self) -> tuple[Tensor, Tensor]:
        """The points of all the boards in one row, and the groups' sizes."""
        counts = self.numbers.amax(1, keepdim=True).int()
        numbers = ((self.numbers + counts.cumsum(0) - counts) * (self.numbers > 0)).flatten().int()
        return numbers, numbers.bincount()[:, None]


class GroupPooling(nn.Module):
    """A new one changes nothing. `nn/backends/numba/pooling.py` computes the same for play."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = Dense(2 * channels, channels, RELU_GAIN)
        self.second = Dense(channels, channels, gain=0.0, bias=False)

    def forward(self, trunk: Tensor, groups: Groups) -> Tensor:
        """trunk: [rows, channels, size, size]."""
        boards = trunk.permute(0, 2, 3, 1)
        is_plain = trunk.is_cpu and trunk.dtype == torch.float32
        fits = is_plain and not torch.onnx.is_in_onnx_export() and trunk.shape[1] % LANES == 0
        pool = self._by_kernels if fits else self._by_matrices
        return pool(boards.flatten(1, 2), groups).view_as(boards).permute(0, 3, 1, 2)

    def _shifts(self, sums: Tensor, sizes: Tensor) -> Tensor:
        # A mean cannot count eyes or liberties. A sum can, and its root stays in bounds.
        features = torch.cat([sums / sizes.clamp(min=1), (1 + sums).sqrt()], -1)
        return self.second(self.first(features).relu())

    def _by_matrices(self, points: Tensor, groups: Groups) -> Tensor:
        """In shapes that do not depend on the position, as ONNX and CUDA's graphs need."""
        members, sizes = groups.as_matrices
        shifts = self._shifts(members @ points, sizes)
        if not torch.onnx.is_in_onnx_export():
            return (points + members.mT @ shifts).relu_()
        # A look-up is quicker than the product, but its gradient would add up in half precision.
        table = nn.functional.pad(shifts, (0, 0, 1, 0)).flatten(0, 1)
        first_rows = (MOST_GROUPS + 1) * torch.arange(groups.numbers.shape[0])
        rows = groups.numbers + first_rows[:, None]
        return (points + nn.functional.embedding(rows, table)).relu()

    def _by_kernels(self, points: Tensor, groups: Groups) -> Tensor:
        numbers, sizes = groups.numbered_through
        sum_by_group: Any = _SumByGroup.apply
        add_to_points: Any = _AddToPoints.apply
        same_points, sums = sum_by_group(points.flatten(0, 1).contiguous(), numbers, len(sizes))
        return add_to_points(same_points, numbers, self._shifts(sums, sizes))


class _SumByGroup(torch.autograd.Function):
    """It passes the points on too, so that their two gradients meet here, with no copy."""

    @staticmethod
    def forward(context: Any, points: Tensor, numbers: Tensor, groups: int) -> tuple[Tensor, ...]:
        context.numbers = numbers
        return points, _sums(points, numbers, groups)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        by_points, by_sums = (each.contiguous() for each in gradients)
        return _shifted(by_sums, context.numbers, by_points, by_points, False), None, None


class _AddToPoints(torch.autograd.Function):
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
    pooling.sum_by_group(points.detach().numpy(), numbers.numpy(), sums.numpy())
    return sums


def _shifted(
    shifts: Tensor, numbers: Tensor, points: Tensor, result: Tensor, rectifies: bool
) -> Tensor:
    arrays = [each.detach().numpy() for each in (shifts, numbers, points, result)]
    pooling.add_to_points(arrays[0], arrays[1], arrays[2], arrays[3], rectifies)
    return result
