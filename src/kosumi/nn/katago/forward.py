"""The forward pass of a KataGo network, planned once for a board size as a list of kernel calls.

The methods of `ForwardPass` read like the network itself, but each only sets memory aside and notes
a call. Running the network is then a short loop in Python, and the kernels release the GIL.
"""

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from kosumi.features.katago import PLANES, SCALARS
from kosumi.jit.amx import enable_amx
from kosumi.jit.kernels import Array, bind
from kosumi.jit.vectors import aligned_zeros
from kosumi.nn.backends.numba import attention, pointwise, quantised, winograd
from kosumi.nn.katago.layers import (
    AttentionBlock,
    Block,
    FeedForwardBlock,
    GlobalPooling,
    Head,
    Linear,
    Network,
    Norm,
    padded,
)


class ForwardPass:
    """Evaluates one position at a time, for one thread. Fill `planes` and `scalars`, and `run` it.

    `transforms` has Winograd's form of the filters that should be convolved by his method.
    `observe` is called during each run with each of the trunk's layers and that layer's input.
    """

    def __init__(
        self,
        network: Network,
        size: int,
        transforms: dict[Linear, Array],
        observe: Callable[[Linear, Array], None] | None = None,
    ) -> None:
        self._size, self._transforms, self._observe = size, transforms, observe
        self._calls: list[Callable[[], Any]] = []
        self._in_use: list[Array] = []
        self._free: dict[tuple[int, ...], list[Array]] = collections.defaultdict(list)
        self._workspace = functools.cache(lambda make, *shape: make(*shape))

        self.planes = np.zeros((size, size, PLANES), np.uint8)
        scalars = self._buffer(1, padded(SCALARS))
        self.scalars, trunk = scalars[0, :SCALARS], self._buffer(size * size, network.stem.shape[3])
        bias = self._linear(network.stem_scalars, scalars)
        self._call(pointwise.convolve_planes, self.planes, network.stem, bias, trunk)
        for block in network.blocks:
            self._block(block, trunk)
        trunk, self._observe = self._norm(network.final_norm, trunk), None

        pooled, bias = self._global_pooling(network.policy_pooling, trunk)
        hidden = self._norm(
            network.policy_norm, self._linear(network.policy_convolution, trunk), bias
        )
        self.policy = self._linear(network.to_policy, hidden)[:, 0]
        self.passing = self._head(network.to_pass, pooled)[0]
        features = self._head(network.value_features, trunk)
        hidden = self._head(network.value_hidden, self._pool(features, for_value=True))
        self.result = self._head(network.to_result, hidden)[0, :3]
        self.score = self._head(network.to_score, hidden)[0]
        self.ownership = self._linear(network.to_ownership, features)[:, 0]

    def run(self) -> None:
        for call in self._calls:
            call()

    def _block(self, block: Block, trunk: Array) -> None:
        """Add the block's output to the trunk."""
        with self._reusing_memory():
            if isinstance(block, AttentionBlock):
                projected = self._linear(block.projection, self._norm(block.norm, trunk))
                self._linear(block.output, self._attend(block, projected), add_to=trunk)
            elif isinstance(block, FeedForwardBlock):
                both = self._linear(block.first, self._norm(block.norm, trunk))
                hidden = self._buffer(len(trunk), block.second.inputs)
                self._call(pointwise.swiglu, both, hidden)
                self._linear(block.second, hidden, add_to=trunk)
            else:
                x = self._norm(block.first_norm, trunk)
                middle = self._linear(block.first, x)
                bias = self._global_pooling(block.pooling, x)[1] if block.pooling else None
                for inner in block.inner:
                    self._block(inner, middle)
                self._linear(block.second, self._norm(block.second_norm, middle, bias), trunk)

    def _global_pooling(self, layer: GlobalPooling, x: Array) -> tuple[Array, Array]:
        """Return the pooled channels, and the bias that they give."""
        pooled = self._pool(self._norm(layer.norm, self._linear(layer.convolution, x)))
        return pooled, self._linear(layer.to_bias, pooled)

    def _head(self, layers: Head, x: Array) -> Array:
        for layer in layers:
            x = self._linear(layer, x) if isinstance(layer, Linear) else self._norm(layer, x)
        return x

    def _norm(self, layer: Norm, x: Array, shift: Array | None = None) -> Array:
        result = self._buffer(*x.shape)
        shift = self._workspace(aligned_zeros, 1, x.shape[1]) if shift is None else shift
        arguments = layer.scale, layer.bias, layer.rms, layer.activation
        self._call(pointwise.normalise, x, shift, *arguments, result)
        return result

    def _pool(self, x: Array, for_value: bool = False) -> Array:
        result = self._buffer(1, 3 * x.shape[1])
        self._call(pointwise.pool, x, for_value, result)
        return result

    def _attend(self, block: AttentionBlock, projected: Array) -> Array:
        y, x = np.divmod(np.arange(self._size**2), self._size)
        angles = np.einsum("hfa,ap->hpf", block.frequencies, np.stack([x, y]))
        rotations = np.stack([np.cos(angles), np.sin(angles)], 3).astype(np.float32)
        rotations = np.ascontiguousarray(rotations.reshape(*angles.shape[:2], -1))
        workspace = self._workspace(
            attention.new_workspace, len(x), rotations.shape[2], block.heads[2]
        )
        result = self._workspace(self._new_buffer, len(x), block.output.inputs)
        self._call(attention.attend, projected, block.heads, rotations, workspace, result)
        return result

    def _linear(self, layer: Linear, x: Array, add_to: Array | None = None) -> Array:
        size, adds, shape = self._size, add_to is not None, (layer.inputs, layer.outputs)
        result = self._buffer(len(x), layer.outputs) if add_to is None else add_to
        if self._observe and len(x) > 1:
            self._calls.append(functools.partial(self._observe, layer, x))
        if isinstance(layer.weights, quantised.QuantisedLayer):
            convolve = quantised.convolve_by_amx if enable_amx() else quantised.convolve_by_vnni
            workspace = self._workspace(quantised.new_workspace, size, layer.width, *shape)
            self._call(convolve, x, layer.weights, workspace, adds, result)
        elif layer in self._transforms:
            board, target = (array.reshape(1, size, size, -1) for array in (x, result))
            epilogue = winograd.Epilogue(x[:0], target if adds else target[:0], target[:0])
            workspace = self._workspace(winograd.new_workspace, size, *shape)
            self._call(
                winograd.convolve, board, self._transforms[layer], epilogue, target, *workspace
            )
        else:
            matrix = layer.weights.reshape(-1, layer.outputs)
            if layer.width > 1:
                board, x = x, self._workspace(self._new_buffer, len(x), len(matrix))
                self._call(pointwise.gather_patches, board, size, layer.width, x)
            self._call(winograd.multiply, x, x.shape, (len(matrix), 1), matrix, result, adds)
        return result

    def _call(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._calls.append(bind(function, *arguments))

    @staticmethod
    def _new_buffer(points: int, channels: int) -> Array:
        """A matrix product works on whole blocks of rows, so it needs some to spare."""
        return aligned_zeros(points + winograd.BLOCK, channels)[:points]

    def _buffer(self, *shape: int) -> Array:
        free = self._free[shape]
        self._in_use.append(free.pop() if free else self._new_buffer(*shape))
        return self._in_use[-1]

    @contextlib.contextmanager
    def _reusing_memory(self) -> Iterator[None]:
        """Let later layers reuse the buffers of this block, so that all stay in the cache."""
        first = len(self._in_use)
        yield
        while len(self._in_use) > first:
            buffer = self._in_use.pop()
            self._free[buffer.shape].append(buffer)
