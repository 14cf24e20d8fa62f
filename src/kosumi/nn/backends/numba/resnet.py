"""The backend that runs kosumi's own residual network in compiled kernels.

It computes the same as the PyTorch module in `training/networks/resnet.py`. Its convolutions are in
int8 (`int8.py`, `int8_amx.py`) or in float (`winograd.py`), and everything else is in float.
"""

import io
import math
import threading
import zipfile
from typing import Any, NamedTuple

import numpy as np

from kosumi.base.errors import ModelError
from kosumi.features.default import KOMI, KOMI_UNIT, MIDDLE_WIDTH, WIDTH, WIDTH_UNIT
from kosumi.features.encoder import ENCODERS, Inputs
from kosumi.features.groups import NUMBERINGS
from kosumi.jit.amx import enable_amx
from kosumi.jit.kernels import Array, inline, kernel, kernel_for_class, with_cached_dispatch
from kosumi.jit.vectors import LANES, aligned_zeros
from kosumi.nn.architecture import (
    CERTAINTY,
    CERTAINTY_SHIFT,
    EXTRA_LEAD,
    EXTRA_WIN,
    LEAD_UNIT,
    LEAST_CERTAINTY,
    OWNERSHIP_AT_POINT,
    PASSING,
    POLICY_AT_POINT,
)
from kosumi.nn.backends.numba.int8 import Int8Layers, convolve_in_int8
from kosumi.nn.backends.numba.int8_amx import AmxLayers, convolve_on_amx
from kosumi.nn.backends.numba.pooling import PoolingWorkspace, pool_groups
from kosumi.nn.backends.numba.weights import Weights, arrange, whole_registers
from kosumi.nn.backends.numba.winograd import (
    BLOCK,
    Epilogue,
    FloatLayers,
    convolve_in_float,
    multiply,
    tiles_across,
)
from kosumi.nn.evaluator import Capabilities, Evaluator
from kosumi.nn.outputs import LEAD, WIN, NetworkOutputs, new_outputs

_TILES_TOGETHER = 64  # So many go through all the layers before the next, and stay in the cache.

_convolution_for = kernel_for_class(
    {FloatLayers: convolve_in_float, Int8Layers: convolve_in_int8, AmxLayers: convolve_on_amx}
)


class _Workspace(NamedTuple):
    """One thread's working memory for a chunk of a batch: a few boards of one size."""

    planes: Array  # [chunk, size, size, planes]
    numbers: Array  # int32[chunk, NUMBERINGS, size * size]
    trunk: Array  # [chunk, size, size, channels]. These two have spare memory at their end.
    inner: Array
    by_point: Array  # [size * size + BLOCK, LANES]
    biases: Array  # [chunk, channels]
    features: Array  # [2 * channels + scalars]: the mean, the mean by the width, the scalars.
    summary: Array
    by_board: Array
    pooling: PoolingWorkspace
    stem: Any  # FloatLayers, Int8Layers or AmxLayers.
    blocks: Any  # Likewise: two layers for each.


class CompiledNetwork(NamedTuple):
    """The network as `evaluate_in_kernel` takes it. It serves one thread and one board size."""

    weights: Weights
    workspace: _Workspace

    @property
    def products(self) -> int:
        """Roughly how many multiplications one position takes."""
        blocks, _, channels = self.weights.biases.shape
        return 18 * blocks * channels * self.workspace.trunk[0].size


class KernelEvaluator(Evaluator):
    """Runs the weights of a .npz file, which has them under the names that PyTorch gives them."""

    def __init__(
        self, stored: bytes, encoder: str, capabilities: Capabilities, is_int8: bool = False
    ) -> None:
        self.encoder, self.capabilities, self.is_int8 = encoder, capabilities, is_int8
        self._layers: Any = (AmxLayers if enable_amx() else Int8Layers) if is_int8 else FloatLayers
        try:
            self._weights, filters = arrange(np.load(io.BytesIO(stored)), ENCODERS[encoder])
        except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(f"its weights cannot be read: {error}") from None
        self._filters = [self._layers.arranged(each) for each in filters]
        self._per_thread = threading.local()
        self._evaluate = with_cached_dispatch(evaluate_in_kernel)

    def evaluate(
        self, inputs: Inputs, rows: int, policy: bool = True, value: bool = True
    ) -> NetworkOutputs:
        size = inputs.planes.shape[1]
        outputs = new_outputs(rows, size)
        self._evaluate(self.for_kernels(size), inputs.planes[:rows], inputs.scalars[:rows], outputs)
        return outputs

    def for_kernels(self, size: int) -> CompiledNetwork:
        by_size: dict[Any, CompiledNetwork] = vars(self._per_thread)
        if size not in by_size:
            layers = [self._layers.with_workspace(size, *each) for each in self._filters]
            workspace = _new_workspace(self._weights, size, *layers)
            by_size[size] = CompiledNetwork(self._weights, workspace)
        return by_size[size]


def _new_workspace(weights: Weights, size: int, stem: Any, blocks: Any) -> _Workspace:
    channels = len(weights.head)
    chunk = _TILES_TOGETHER // tiles_across(size) ** 2
    trunk, inner = (aligned_zeros(chunk + 1, size, size, channels)[:chunk] for _ in range(2))
    return _Workspace(
        aligned_zeros(chunk, size, size, whole_registers(weights.planes)),
        np.zeros((chunk, NUMBERINGS, size * size), np.int32),
        trunk,
        inner,
        aligned_zeros(size * size + BLOCK, LANES),
        aligned_zeros(chunk, channels),
        aligned_zeros(len(weights.summary) - 1),
        aligned_zeros(weights.summary.shape[1]),
        aligned_zeros(weights.board_outputs.shape[1]),
        PoolingWorkspace.with_channels(channels),
        stem,
        blocks,
    )


@kernel
def evaluate_in_kernel(
    network: CompiledNetwork, planes: Array, scalars: Array, outputs: NetworkOutputs
) -> None:
    """Evaluate a batch, and write the results to the first rows of `outputs`."""
    weights, workspace = network
    for first in range(0, len(planes), len(workspace.trunk)):
        chunk = slice(first, first + len(workspace.trunk))
        _run_trunk(weights, workspace, planes[chunk], scalars[chunk])
        policy, value = outputs.policy[chunk], outputs.value[chunk]
        _run_heads(weights, workspace, scalars[chunk], policy, value, outputs.ownership[chunk])


@kernel
def _run_trunk(weights: Weights, workspace: _Workspace, planes: Array, scalars: Array) -> None:
    rows, mean = len(planes), workspace.features[: workspace.trunk.shape[3]]
    boards, trunk, inner = workspace.planes[:rows], workspace.trunk[:rows], workspace.inner[:rows]
    biases, nothing = workspace.biases[:rows], trunk[:0]
    first, second = Epilogue(biases, nothing, inner), Epilogue(biases, trunk, trunk)
    convolve = _convolution_for(workspace.stem)
    for row in range(rows):
        _unpack(planes[row], weights.planes, boards[row], workspace.numbers[row])
        _dense(scalars[row], weights.stem_scalars, biases[row])
    convolve(workspace.stem, 0, boards, Epilogue(biases, nothing, trunk), trunk)
    for block in range(len(weights.biases)):
        for row in range(rows):
            _copy(weights.biases[block, 0], biases[row])
            if weights.pools[block]:
                _mean(trunk[row], mean)
                _add_products(mean, weights.pooled[block], biases[row])
        convolve(workspace.blocks, 2 * block, trunk, first, inner)
        for row in range(rows):
            _copy(weights.biases[block, 1], biases[row])
        convolve(workspace.blocks, 2 * block + 1, inner, second, trunk)
        for row in range(rows if len(weights.grouped_first) else 0):
            points, numbers = trunk[row].reshape(-1, len(mean)), workspace.numbers[row]
            layers = weights.grouped_first[block], weights.grouped_second[block]
            pool_groups(
                points, numbers[block % NUMBERINGS], layers[0], layers[1], workspace.pooling
            )


@inline
def _unpack(planes: Array, depth: int, board: Array, numbers: Array) -> None:
    """Split the inputs into the first `depth` planes, as floats, and the numbers of the groups."""
    size = len(board)
    for y in range(size):
        for x in range(size):
            _copy(planes[y, x, :depth], board[y, x])
            for kind in range(planes.shape[2] - depth):
                numbers[kind, y * size + x] = planes[y, x, depth + kind]


@kernel
def _run_heads(
    weights: Weights,
    workspace: _Workspace,
    scalars: Array,
    policy: Array,
    value: Array,
    ownership: Array,
) -> None:
    area, channels = ownership.shape[1], workspace.trunk.shape[3]
    head, bias = workspace.inner[0].reshape(area, channels), workspace.biases[0]
    shape, steps, last_bias = (area, channels), (channels, 1), weights.point_outputs[channels]
    for row in range(len(scalars)):
        _summarise(
            weights, workspace.trunk[row], scalars[row], workspace.features, workspace.summary
        )
        _dense(workspace.summary, weights.head_summary, bias)
        multiply(workspace.trunk[row].reshape(shape), shape, steps, weights.head, head, False)
        for point in range(area):
            for channel in range(channels):
                head[point, channel] = max(head[point, channel] + bias[channel], np.float32(0))
        multiply(head, shape, steps, weights.point_outputs, workspace.by_point, False)
        for point in range(area):
            policy[row, point] = (
                workspace.by_point[point, POLICY_AT_POINT] + last_bias[POLICY_AT_POINT]
            )
            owner = workspace.by_point[point, OWNERSHIP_AT_POINT] + last_bias[OWNERSHIP_AT_POINT]
            ownership[row, point] = math.tanh(owner)
        _dense(workspace.summary, weights.board_outputs, workspace.by_board)
        policy[row, area] = workspace.by_board[PASSING]
        value[row, WIN], value[row, LEAD] = _win_and_lead(
            workspace.by_board, scalars[row], ownership[row]
        )


@inline
def _summarise(
    weights: Weights, trunk: Array, scalars: Array, features: Array, summary: Array
) -> None:
    """Pool the trunk, and compute from it the features of the whole board."""
    channels = trunk.shape[2]
    _mean(trunk, features[:channels])
    for channel in range(channels):
        features[channels + channel] = features[channel] * scalars[WIDTH]
    _copy(scalars, features[2 * channels :])
    _dense(features, weights.summary, summary)
    for unit in range(len(summary)):
        summary[unit] = max(summary[unit], np.float32(0))


@inline
def _win_and_lead(by_board: Array, scalars: Array, ownership: Array) -> tuple[float, float]:
    """Return the expected result, from -1 to 1, and the lead. `nn/architecture.py` explains it."""
    lead = KOMI_UNIT * scalars[KOMI] + LEAD_UNIT * by_board[EXTRA_LEAD]
    for owner in ownership:
        lead += owner
    width = MIDDLE_WIDTH + WIDTH_UNIT * scalars[WIDTH]
    raw = by_board[CERTAINTY] - CERTAINTY_SHIFT
    certainty = max(raw, 0.0) + math.log1p(math.exp(-abs(raw))) + LEAST_CERTAINTY / (width * width)
    return math.tanh((lead * certainty + by_board[EXTRA_WIN]) / 2), lead


@kernel
def _mean(board: Array, mean: Array) -> None:
    points = board.reshape(-1, len(mean))
    for channel in range(len(mean)):
        mean[channel] = 0
    for point in range(len(points)):
        for channel in range(len(mean)):
            mean[channel] += points[point, channel]
    for channel in range(len(mean)):
        mean[channel] /= len(points)


@kernel
def _dense(inputs: Array, layer: Array, outputs: Array) -> None:
    _copy(layer[len(inputs)], outputs)
    _add_products(inputs, layer, outputs)


@kernel
def _add_products(inputs: Array, layer: Array, outputs: Array) -> None:
    for row in range(len(inputs)):
        factor = inputs[row]
        for column in range(len(outputs)):
            outputs[column] += factor * layer[row, column]


@inline
def _copy(source: Array, target: Array) -> None:
    for at in range(len(source)):
        target[at] = source[at]
