"""The joint network: one residual trunk for every board size, and all the outputs.

Nothing in it depends on the size: it has convolutions, and dense layers on pooled channels.
`nn/backends/numba/resnet.py` computes the same for play, so a change here must be made there too.
"""

import dataclasses
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from kosumi.base.settings import between, check_ranges
from kosumi.features.default import KOMI, KOMI_UNIT, MIDDLE_WIDTH, SCALARS, WIDTH, WIDTH_UNIT
from kosumi.features.encoder import ENCODERS
from kosumi.nn.architecture import (
    CERTAINTY_SHIFT,
    LEAD_UNIT,
    LEAST_CERTAINTY,
    OWNERSHIP_AT_POINT,
)
from kosumi.training.networks.layers import RELU_GAIN, Convolution, Dense, as_boards, convolve
from kosumi.training.networks.pooling import GroupPooling, Groups

_SUMMARY = 64  # Features of the whole board, in the head.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Architecture:
    blocks: int = between(6, 1, 100)
    channels: int = between(48, 1, 1024)
    pool_every: int = between(3, 1)
    """Every block of this number also sees the mean of the whole board."""
    encoder: Literal["kosumi-1", "kosumi-2", "alphago"] = "kosumi-2"
    """With `kosumi-2` the blocks end by pooling over chains and over groups, in turn."""

    def __post_init__(self) -> None:
        check_ranges(self)

    @property
    def weights(self) -> int:
        """Roughly."""
        return 9 * self.channels * (ENCODERS[self.encoder].planes + 2 * self.blocks * self.channels)


class Outputs(NamedTuple):
    """All from the view of the player to move."""

    policy: Tensor  # [rows, size * size + 1] logits, row by row, the pass last.
    win: Tensor  # [rows] logit.
    lead: Tensor  # [rows] points.
    ownership: Tensor  # [rows, size * size]; tanh of it is the expected owner.
    reply: Tensor  # Like the policy, for the opponent's next move. It only helps learning.


class _Block(nn.Module):
    def __init__(self, channels: int, pools: bool) -> None:
        super().__init__()
        self.first = Convolution(channels, channels, RELU_GAIN)
        # A new block changes nothing, so a deep network starts out as easy as a shallow one.
        self.second = Convolution(channels, channels, gain=0.0)
        self.pooled = Dense(channels, channels, gain=0.5, bias=False) if pools else None

    def forward(self, trunk: Tensor) -> Tensor:
        pooled = None if self.pooled is None else self.pooled(_mean(trunk))
        return convolve(trunk, [self.first, self.second], pooled, skips=True)


class JointNetwork(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        channels = architecture.channels
        _, self._planes, self._numberings = ENCODERS[architecture.encoder]
        self.stem = Convolution(self._planes, channels, gain=3.0)
        self.stem_scalars = nn.Linear(SCALARS, channels, bias=False)
        self.blocks = nn.ModuleList(
            _Block(channels, pools=number % architecture.pool_every == 0)
            for number in range(1, architecture.blocks + 1)
        )
        self.grouped = nn.ModuleList(
            GroupPooling(channels) for _ in self.blocks if self._numberings
        )
        self.head = Dense(channels, channels, RELU_GAIN)
        self.summary = Dense(2 * channels + SCALARS, _SUMMARY, RELU_GAIN)
        self.head_summary = Dense(_SUMMARY, channels, gain=0.5, bias=False)
        self.point_outputs = nn.Linear(channels, 3)
        self.board_outputs = nn.Linear(_SUMMARY, 5)
        nn.init.normal_(self.point_outputs.weight, std=0.2)
        nn.init.zeros_(self.point_outputs.weight[OWNERSHIP_AT_POINT])
        for start_at_zero in (self.point_outputs.bias, *self.board_outputs.parameters()):
            nn.init.zeros_(start_at_zero)

    def forward(self, planes: Tensor, scalars: Tensor) -> Outputs:
        """planes: uint8[rows, size, size, planes]. scalars: float32[rows, SCALARS]."""
        boards = as_boards(planes[..., : self._planes])
        trunk = convolve(boards, [self.stem], self.stem_scalars(scalars))
        numberings = [
            Groups(planes[..., self._planes + at], trunk.dtype) for at in range(self._numberings)
        ]
        for at, block in enumerate(self.blocks):
            trunk = block(trunk)
            if self.grouped:
                trunk = self.grouped[at](trunk, numberings[at % len(numberings)])

        points = trunk.permute(0, 2, 3, 1).flatten(1, 2)  # [rows, size * size, channels]
        mean = points.mean(1) if torch.onnx.is_in_onnx_export() else _mean(trunk)
        summary = self.summary(torch.cat([mean, mean * scalars[:, WIDTH, None], scalars], 1)).relu()
        head = (self.head(points) + self.head_summary(summary)[:, None]).relu_()
        policy, reply, ownership = self.point_outputs(head).unbind(2)
        passing, reply_passing, extra_lead, certainty, extra_win = self.board_outputs(
            summary
        ).unbind(1)

        # The network counts: its lead is its own ownership map plus komi, and its win rate is
        # that lead over its doubt. So both follow komi, and hold in games far from even.
        lead = ownership.tanh().sum(1) + KOMI_UNIT * scalars[:, KOMI] + LEAD_UNIT * extra_lead
        width = MIDDLE_WIDTH + WIDTH_UNIT * scalars[:, WIDTH]
        certainty = nn.functional.softplus(certainty - CERTAINTY_SHIFT)
        win = lead * (certainty + LEAST_CERTAINTY / (width * width)) + extra_win
        return Outputs(
            torch.cat([policy, passing[:, None]], 1),
            win,
            lead,
            ownership,
            torch.cat([reply, reply_passing[:, None]], 1),
        )


def _mean(trunk: Tensor) -> Tensor:
    if torch.onnx.is_in_onnx_export():  # ONNX Runtime has this form in int8.
        return nn.functional.adaptive_avg_pool2d(trunk, 1).flatten(1)
    # Taken so, its gradient is one number for each channel, and is never spread out in memory.
    return trunk.permute(0, 2, 3, 1).sum((1, 2)) / trunk.shape[2] ** 2
