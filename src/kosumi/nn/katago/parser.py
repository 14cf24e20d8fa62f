"""Reading the layers of a KataGo network file, for model versions 8 to 17.

The file describes each layer in turn: a name, its sizes, and its weights. The kernels check no
bounds, so this module checks that each layer takes as many channels as the one before it gives.
"""

import math
import re

import numpy as np

from kosumi.base.errors import ModelError
from kosumi.features.katago import PLANES, SCALARS
from kosumi.jit.kernels import Array
from kosumi.nn.backends.numba.pointwise import (
    IDENTITY,
    MISH,
    RELU,
    RMS_OF_BOARD,
    RMS_OF_POINT,
    SILU,
)
from kosumi.nn.katago.header import Words, read_header
from kosumi.nn.katago.layers import (
    AttentionBlock,
    Block,
    FeedForwardBlock,
    GlobalPooling,
    Head,
    Linear,
    Network,
    Norm,
    ResidualBlock,
    padded,
)

_ACTIVATIONS = {"IDENTITY": IDENTITY, "RELU": RELU, "MISH": MISH, "SILU": SILU}
_BINARY_MARK = re.compile(rb"\s*@BIN@")
_WIDEST_FILTER, _DEEPEST_NESTING = 9, 4


def parse_network(data: bytes) -> Network:
    """Read the uncompressed content of a file. Damage raises ValueError."""
    return _Parser(data).network()


def _padded_vector(numbers: Array) -> Array:
    return np.pad(numbers, (0, padded(len(numbers)) - len(numbers))).astype(np.float32)


def _linear(*parts: Array, groups: int = 1) -> Linear:
    """Pad weights [y, x, inputs, outputs]. The outputs of several parts are laid side by side.

    The inputs come in `groups` of equal size, each of which was padded on its own.
    """
    width, _, inputs, outputs = parts[0].shape
    whole = np.zeros(
        (width, width, groups, padded(inputs // groups), len(parts), padded(outputs)), np.float32
    )
    for number, part in enumerate(parts):
        whole[:, :, :, : inputs // groups, number, :outputs] = part.reshape(
            width, width, groups, -1, outputs
        )
    whole = whole.reshape(width, width, -1, len(parts) * padded(outputs))
    return Linear(width, whole.shape[2], whole.shape[3], whole)


class _Parser(Words):
    """Each method reads one part of the file, given how many channels go into that part."""

    def network(self) -> Network:
        self._version = read_header(self).version
        self.word()
        blocks, channels, *_ = (self.whole() for _ in range(6))
        has_rms_norm = self._version >= 15 and self.whole(1)
        self.reserved(5 if self._version >= 15 else 0)
        stem = self._convolution(PLANES, channels)
        stem = np.pad(stem, [(0, 0)] * 3 + [(0, padded(channels) - channels)])
        stem_scalars = _linear(self._dense(SCALARS, channels))
        trunk = [self._block(channels, 1) for _ in range(blocks)]
        final_norm = self._final_rms_norm(channels) if has_rms_norm else self._batch_norm(channels)
        policy_head, value_head = self._policy_head(channels), self._value_head(channels)
        return Network(stem, stem_scalars, trunk, final_norm, *policy_head, *value_head)

    def _block(self, channels: int, depth: int) -> Block:
        kind, _ = self.word(), self.word()
        if kind == "transformer_attention_block":
            return self._attention(channels)
        if kind == "transformer_ffn_block":
            return self._feed_forward(channels)
        is_nested = kind == "nested_bottleneck_block" and depth < _DEEPEST_NESTING
        if not (is_nested or kind in ("ordinary_block", "gpool_block")):
            raise ValueError(f"it has a block of the unknown kind {kind[:40]!r}")
        inner_blocks = self.whole() if is_nested else 0
        first_norm, first = self._batch_norm(channels), self._convolution(channels)
        middle = first.shape[3]
        pooling = self._pooling(channels, middle)[0] if kind == "gpool_block" else None
        inner = [self._block(middle, depth + 1) for _ in range(inner_blocks)]
        second_norm, second = self._batch_norm(middle), self._convolution(middle, channels)
        return ResidualBlock(
            first_norm, _linear(first), pooling, inner, second_norm, _linear(second)
        )

    def _pooling(self, channels: int, outputs: int) -> tuple[GlobalPooling, int]:
        """Also return how many numbers the pooling gives."""
        convolution = self._convolution(channels)
        pooled = convolution.shape[3]
        norm, to_bias = self._batch_norm(pooled), self._dense(3 * pooled, outputs)
        return GlobalPooling(_linear(convolution), norm, _linear(to_bias, groups=3)), 3 * pooled

    def _attention(self, channels: int) -> AttentionBlock:
        heads, key_heads, length, value_length = (self.whole(1024) for _ in range(4))
        has_rope, learns_rope = self.whole(1), self.whole(1)
        if not key_heads or heads % key_heads or length % 2:
            raise ValueError("its attention heads do not fit together")
        norm = self._rms_norm(channels)
        queries = self._dense(channels, heads * length) / np.float32(math.sqrt(length))
        keys = self._dense(channels, key_heads * length)
        values = self._dense(channels, key_heads * value_length)
        output = self._dense(heads * value_length, channels)
        frequencies = np.zeros((key_heads, length // 2, 2))
        if has_rope and learns_rope:
            self.word()
            self._expect(*frequencies.shape)
            frequencies[:] = self._floats(*frequencies.shape)
        elif has_rope:  # The first half of the pairs turns with y, and the second half with x.
            _, base, half = self.word(), self.number(), length // 4
            steps = max(base, 1.0) ** (-np.arange(length // 2 - half) * 2 / (length // 2))
            frequencies[:, :half, 1], frequencies[:, half:, 0] = steps[:half], steps
        projection = _linear(np.concatenate([queries, keys, values], 3))
        shape = heads, key_heads, value_length
        return AttentionBlock(norm, projection, shape, frequencies, _linear(output))

    def _feed_forward(self, channels: int) -> FeedForwardBlock:
        self._expect(channels)
        hidden = self.whole()
        if not self.whole(1):
            raise ModelError("it has a transformer without SwiGLU, which kosumi cannot run")
        norm = self._rms_norm(channels)
        first = _linear(self._dense(channels, hidden), self._dense(channels, hidden))
        return FeedForwardBlock(norm, first, _linear(self._dense(hidden, channels)))

    def _policy_head(self, channels: int) -> tuple[Linear, GlobalPooling, Norm, Linear, Head]:
        self.word()
        if self._version >= 17:
            self.whole()  # How many policies it has. Only the first is used here.
            self.reserved(3)
        convolution = self._convolution(channels)
        hidden = convolution.shape[3]
        pooling, pooled = self._pooling(channels, hidden)
        norm, to_policy, to_pass = (
            self._batch_norm(hidden),
            self._convolution(hidden),
            self._dense(pooled),
        )
        passing: Head = [_linear(to_pass, groups=3)]
        if self._version >= 15:
            hidden = to_pass.shape[3]
            passing.append(self._bias(hidden)._replace(activation=self._activation()))
            passing.append(_linear(self._dense(hidden)))
        return _linear(convolution), pooling, norm, _linear(to_policy), passing

    def _value_head(self, channels: int) -> tuple[Head, Head, Head, Head, Linear]:
        self.word()
        self.reserved(3 if self._version >= 17 else 0)
        convolution = self._convolution(channels)
        features = convolution.shape[3]
        norm, dense = self._batch_norm(features), self._dense(3 * features)
        hidden, scores = dense.shape[3], 6 if self._version >= 9 else 4
        return (
            [_linear(convolution), norm],
            [_linear(dense, groups=3), self._bias(hidden)._replace(activation=self._activation())],
            [_linear(self._dense(hidden, 3)), self._bias(3)],
            [_linear(self._dense(hidden, scores)), self._bias(scores)],
            _linear(self._convolution(features, 1)),
        )

    def _convolution(self, inputs: int, outputs: int | None = None) -> Array:
        _, width = self.word(), self.whole(_WIDEST_FILTER)
        self._expect(width, inputs)
        outputs = self._outputs(outputs)
        self._expect(1, 1)  # No dilation.
        if width % 2 == 0:
            raise ValueError("a convolution has an even width")
        return self._floats(width, width, inputs, outputs)

    def _dense(self, inputs: int, outputs: int | None = None) -> Array:
        self.word()
        self._expect(inputs)
        return self._floats(1, 1, inputs, self._outputs(outputs))

    def _bias(self, channels: int) -> Norm:
        self.word()
        self._expect(channels)
        return Norm(_padded_vector(np.ones(channels)), _padded_vector(self._floats(channels)))

    def _batch_norm(self, channels: int) -> Norm:
        """An activation follows it."""
        self.word()
        self._expect(channels)
        epsilon, has_scale, has_bias = self.number(), self.whole(1), self.whole(1)
        mean, variance = self._floats(channels), self._floats(channels) + epsilon
        if variance.min() <= 0:
            raise ValueError("a variance is not positive")
        scale = (self._floats(channels) if has_scale else 1) / np.sqrt(variance)
        bias = (self._floats(channels) if has_bias else 0) - scale * mean
        return Norm(_padded_vector(scale), _padded_vector(bias), self._activation())

    def _rms_norm(self, channels: int) -> Norm:
        self.word()
        self._expect(channels)
        rms, scale = (RMS_OF_POINT, self.number(), channels), _padded_vector(self._floats(channels))
        return Norm(scale, np.zeros_like(scale), rms=rms)

    def _final_rms_norm(self, channels: int) -> Norm:
        self.word()
        self._expect(channels)
        epsilon, kind = self.number(), RMS_OF_BOARD if self.whole(1) else RMS_OF_POINT
        self.reserved(1)
        scale, bias = (_padded_vector(self._floats(channels)) for _ in range(2))
        return Norm(scale, bias, self._activation(), (kind, epsilon, channels))

    def _activation(self) -> int:
        self.word()
        name = self.word().removeprefix("ACTIVATION_") if self._version >= 11 else "RELU"
        if name not in _ACTIVATIONS:
            raise ValueError(f"it has the unknown activation {name[:40]!r}")
        return _ACTIVATIONS[name]

    def _outputs(self, expected: int | None) -> int:
        if not (outputs := self.whole()) or expected not in (None, outputs):
            raise ValueError(f"its layers do not fit together at byte {self.at:,}")
        return outputs

    def _expect(self, *sizes: int) -> None:
        for size in sizes:
            self._outputs(size)

    def _floats(self, *shape: int) -> Array:
        count = math.prod(shape)
        if count > len(self.data):
            raise ValueError("it is cut short")
        mark = _BINARY_MARK.match(self.data, self.at)
        if mark and mark.end() + 4 * count <= len(self.data):
            numbers = np.frombuffer(self.data, "<f4", count, mark.end())
            self.at = mark.end() + 4 * count
        elif not mark and (
            text := re.compile(rb"(?:\s++\S++){%d}" % count).match(self.data, self.at)
        ):
            numbers, self.at = np.array(text[0].split(), np.float32), text.end()
        else:
            raise ValueError("it is cut short")
        if not np.isfinite(numbers).all():
            raise ValueError("a weight is not a number")
        return numbers.reshape(shape)
