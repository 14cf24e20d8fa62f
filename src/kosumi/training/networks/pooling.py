"""Pooling over groups: a layer that shares information among all the points of a chain or group.

A 3x3 convolution carries information only one point further. So a shallow network can find a long
chain alive at one end and dead at the other, and it loses capturing races and large groups. This
layer sums the features of each group's points, passes the sums through two dense layers, and adds
the result to every point of the group.
"""

import functools
from typing import Any

import torch
from torch import Tensor, nn

from kosumi.features.groups import MOST_GROUPS
from kosumi.jit.kernels import Array
from kosumi.jit.vectors import LANES
from kosumi.nn.backends.numba import pooling
from kosumi.training.networks import pooling_bf16
from kosumi.training.networks.layers import RELU_GAIN, Dense


class Groups:
    """Says which group each point is in. The layers need that in two forms, each made only once."""

    def __init__(self, numbers: Tensor, kind: torch.dtype) -> None:
        """`numbers`, uint8[rows, size, size], has each point's group, or 0 if it is in none."""
        self.numbers, self._kind = numbers.flatten(1), kind

    @functools.cached_property
    def as_matrices(self) -> tuple[Tensor, Tensor]:
        """A membership matrix of shape [rows, MOST_GROUPS, points], and the groups' sizes."""
        every = torch.arange(1, MOST_GROUPS + 1, device=self.numbers.device)
        members = (self.numbers[:, None].long() == every[:, None]).to(self._kind)
        if members.is_cuda:  # Tensor cores need a multiple of 8 numbers in each stored row.
            members = members.mT.contiguous().mT
        return members, members.sum(2, keepdim=True).to(self._kind)

    @functools.cached_property
    def numbered_through(self) -> tuple[Tensor, Tensor]:
        """Each point's group, numbered through the whole batch, and the groups' sizes."""
        counts = self.numbers.amax(1, keepdim=True).int()
        numbers = ((self.numbers + counts.cumsum(0) - counts) * (self.numbers > 0)).flatten().int()
        return numbers, numbers.bincount()[:, None]


class GroupPooling(nn.Module):
    """The layer. Until it has learned, it passes its input on unchanged.

    `nn/backends/numba/pooling.py` computes the same for play.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = Dense(2 * channels, channels, RELU_GAIN)
        self.second = Dense(channels, channels, gain=0.0, bias=False)

    def forward(self, trunk: Tensor, groups: Groups) -> Tensor:
        """Return new features with the shape of `trunk`, which is [rows, channels, size, size]."""
        boards = trunk.permute(0, 2, 3, 1)
        is_plain = trunk.is_cpu and trunk.dtype in (torch.float32, torch.bfloat16)
        fits = is_plain and not torch.onnx.is_in_onnx_export() and trunk.shape[1] % LANES == 0
        pool = self._by_kernels if fits else self._by_matrices
        return pool(boards.flatten(1, 2), groups).view_as(boards).permute(0, 3, 1, 2)

    def _shifts(self, sums: Tensor, sizes: Tensor) -> Tensor:
        # A mean cannot count eyes or liberties. A sum can, and its square root never gets large.
        features = torch.cat([sums / sizes.clamp(min=1), (1 + sums).sqrt()], -1)
        return self.second(self.first(features).relu())

    def _by_matrices(self, points: Tensor, groups: Groups) -> Tensor:
        """Pool with tensors whose shapes are fixed, as ONNX and CUDA graphs require."""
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
        # The number of groups keeps changing, and a product in bf16 is compiled for each shape.
        with torch.autocast("cpu", enabled=False):
            return add_to_points(same_points, numbers, self._shifts(sums, sizes))


class _SumByGroup(torch.autograd.Function):
    """Sums each group's points. It returns the points too, so that their gradients add in place."""

    @staticmethod
    def forward(context: Any, points: Tensor, numbers: Tensor, groups: int) -> tuple[Tensor, ...]:
        context.numbers = numbers
        return points, _sums(points, numbers, groups)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        by_points, by_sums = (each.contiguous() for each in gradients)
        return _shifted(by_sums, context.numbers, by_points, is_gradient=True), None, None


class _AddToPoints(torch.autograd.Function):
    """Adds each group's shift to its points, and applies a ReLU."""

    @staticmethod
    def forward(context: Any, points: Tensor, numbers: Tensor, shifts: Tensor) -> Tensor:
        result = _shifted(shifts, numbers, points, is_gradient=False)
        context.groups = len(shifts)
        context.save_for_backward(numbers, result)
        return result

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        numbers, result = context.saved_tensors
        if result.dtype == torch.bfloat16:  # PyTorch's own operation is slow for these.
            by_points = torch.empty_like(result)
            flat = (_array(each).ravel() for each in (gradients[0], result, by_points))
            pooling_bf16.keep_where_positive(*flat)
        else:
            by_points = torch.ops.aten.threshold_backward(gradients[0], result, 0).contiguous()
        return by_points, None, _sums(by_points, numbers, context.groups)


def _sums(points: Tensor, numbers: Tensor, groups: int) -> Tensor:
    sums = torch.zeros(groups, points.shape[1])
    kernels = pooling_bf16 if points.dtype == torch.bfloat16 else pooling
    kernels.sum_by_group(_array(points), numbers.numpy(), sums.numpy())
    return sums


def _shifted(shifts: Tensor, numbers: Tensor, points: Tensor, is_gradient: bool) -> Tensor:
    """Add each group's shift to its points: in place to a gradient, or else with a ReLU."""
    result = points if is_gradient else torch.empty_like(points)
    kernels = pooling_bf16 if points.dtype == torch.bfloat16 else pooling
    kernels.add_to_points(
        _array(shifts), numbers.numpy(), _array(points), _array(result), not is_gradient
    )
    return result


def _array(tensor: Tensor) -> Array:
    return (
        tensor.detach()
        .view(torch.uint16 if tensor.dtype == torch.bfloat16 else tensor.dtype)
        .numpy()
    )
