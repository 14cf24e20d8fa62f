"""The policy-value network: a residual network with one trunk and several outputs.

AlphaGo Zero merged the policy and the value into one such network (Silver et al. 2017, Methods,
"Neural network architecture"). As in KataGo (Wu 2019), ours also predicts the score and who owns
each point, and some of its blocks see the mean over the whole board. It has only convolutions and
dense layers on pooled channels, so one network plays on every board size.

`nn/backends/numba/resnet.py` computes the same for play, so a change here must be made there too.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kosumi.features.default import KOMI, KOMI_UNIT, MIDDLE_WIDTH, SCALARS, WIDTH, WIDTH_UNIT
from kosumi.features.encoder import ENCODERS
from kosumi.nn.architecture import (
    CERTAINTY_SHIFT,
    LEAD_UNIT,
    LEAST_CERTAINTY,
    OWNERSHIP_AT_POINT,
)
from kosumi.training.networks.architecture import Architecture
from kosumi.training.networks.layers import RELU_GAIN, Convolution, Dense, as_boards, convolve
from kosumi.training.networks.pooling import GroupPooling, Groups

_SUMMARY = 64  # The head describes the whole board by this many features.


class Outputs(NamedTuple):
    """The network's outputs, all from the view of the player to move."""

    policy: Tensor  # [rows, size * size + 1] logits, row by row, the pass last.
    win: Tensor  # [rows] logit.
    lead: Tensor  # [rows] points.
    ownership: Tensor  # [rows, size * size]. Its tanh is the expected owner.
    reply: Tensor  # Like the policy, for the opponent's next move. It only helps learning.


class _Block(nn.Module):
    """A residual block: two convolutions, whose result is added to their input."""

    def __init__(self, channels: int, pools: bool) -> None:
        super().__init__()
        self.first = Convolution(channels, channels, RELU_GAIN)
        # A new block changes nothing, so a deep network starts out as easy as a shallow one.
        self.second = Convolution(channels, channels, gain=0.0)
        self.pooled = Dense(channels, channels, gain=0.5, bias=False) if pools else None

    def forward(self, trunk: Tensor) -> Tensor:
        pooled = None if self.pooled is None else self.pooled(_mean(trunk))
        return convolve(trunk, [self.first, self.second], pooled, skips=True)


class PolicyValueNetwork(nn.Module):
    """The policy-value network as a PyTorch module."""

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
        """Evaluate uint8[rows, size, size, planes] and float32[rows, SCALARS]."""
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
        # Half precision is too coarse for what follows, such as a lead of a hundred points.
        policy, reply, ownership = self.point_outputs(head).float().unbind(2)
        of_board = self.board_outputs(summary).float()
        passing, reply_passing, extra_lead, certainty, extra_win = of_board.unbind(1)

        # The lead is the sum of the ownership map, plus komi and a correction. The win rate is
        # sigmoid(lead * certainty + bias). So both move with komi, even in very uneven games.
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
    if torch.onnx.is_in_onnx_export():  # ONNX Runtime can run this form of the mean in int8.
        return nn.functional.adaptive_avg_pool2d(trunk, 1).flatten(1)
    # In this form the gradient stays one number for each channel, and is not copied to each point.
    return trunk.permute(0, 2, 3, 1).sum((1, 2)) / trunk.shape[2] ** 2
