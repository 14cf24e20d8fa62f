"""The layers of a KataGo network, as plain data.

Every count of channels is padded with zero weights to a multiple of CHANNEL_BLOCK, which suits the
kernels on any processor. A padded channel is always 0.
"""

import dataclasses
from typing import NamedTuple, TypeAlias

from kosumi.jit.kernels import Array
from kosumi.nn.backends.numba.pointwise import IDENTITY, NO_RMS
from kosumi.nn.backends.numba.quantised import QuantisedLayer

CHANNEL_BLOCK = 32


def padded(channels: int) -> int:
    return channels + -channels % CHANNEL_BLOCK


@dataclasses.dataclass(eq=False)
class Linear:
    """A convolution with no bias. One of width 1 is a dense layer."""

    width: int
    inputs: int
    outputs: int
    weights: Array | QuantisedLayer  # In float they are [y, x, inputs, outputs].


class Norm(NamedTuple):
    """Computes activation(x * scale / rms + bias). In play, batch norm is a scale and a bias."""

    scale: Array
    bias: Array
    activation: int = IDENTITY
    rms: tuple[int, float, int] = (NO_RMS, 0.0, 0)  # As the kernel `normalise` takes it.


class GlobalPooling(NamedTuple):
    """Pools some channels over the whole board, and turns them into a bias for the others."""

    convolution: Linear
    norm: Norm
    to_bias: Linear


class ResidualBlock(NamedTuple):
    """A pre-activation block. In a nested bottleneck, `inner` blocks run between its two layers."""

    first_norm: Norm
    first: Linear
    pooling: GlobalPooling | None
    inner: list["Block"]
    second_norm: Norm
    second: Linear


class AttentionBlock(NamedTuple):
    norm: Norm
    projection: Linear  # To the queries, keys and values together.
    heads: tuple[int, int, int]  # The query heads, the key and value heads, and a value's length.
    frequencies: Array  # [key heads, pairs, 2]: RoPE's angle for each step in x and in y.
    output: Linear


class FeedForwardBlock(NamedTuple):
    norm: Norm
    first: Linear  # To both halves of a SwiGLU.
    second: Linear


Block: TypeAlias = ResidualBlock | AttentionBlock | FeedForwardBlock
Head: TypeAlias = list[Linear | Norm]
"""Layers that run one after another."""


class Network(NamedTuple):
    stem: Array  # [y, x, planes, channels]
    stem_scalars: Linear
    blocks: list[Block]
    final_norm: Norm
    policy_convolution: Linear
    policy_pooling: GlobalPooling
    policy_norm: Norm
    to_policy: Linear
    to_pass: Head  # From the policy's pooled channels.
    value_features: Head
    value_hidden: Head  # From the pooled value features.
    to_result: Head  # The logits of a win, a loss and no result.
    to_score: Head  # Its third output is the lead.
    to_ownership: Linear
