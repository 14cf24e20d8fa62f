"""The joint network by kosumi's own kernels. It mirrors `training/networks/resnet.py`.

Its convolutions are in int8 (`int8.py`) or in float (`spectra.py`). All else is in float.
"""

import io
import math
import threading
from typing import Any, NamedTuple

import numpy as np

from kosumi.features.default import KOMI, KOMI_UNIT, MIDDLE_WIDTH, WIDTH, WIDTH_UNIT
from kosumi.features.groups import NUMBERINGS
from kosumi.jit.kernels import Array, inline, kernel, kernel_for_class, with_cached_dispatch
from kosumi.jit.vectors import LANES, aligned_zeros
from kosumi.nn.backends.numba.int8 import Int8Layers, convolve_in_int8
from kosumi.nn.backends.numba.pooling import PoolingRoom, pool_groups
from kosumi.nn.backends.numba.winograd import (
    BLOCK,
    Finish,
    FloatLayers,
    convolve_in_float,
    multiply,
    tiles_across,
)
from kosumi.nn.outputs import LEAD, WIN, NetworkOutputs, new_outputs

POLICY_AT_POINT, REPLY_AT_POINT, OWNERSHIP_AT_POINT = range(3)
PASSING, REPLY_PASSING, EXTRA_LEAD, CERTAINTY, EXTRA_WIN = range(5)
LEAD_UNIT, CERTAINTY_SHIFT = 4, 2
LEAST_CERTAINTY = 3.0  # The logit of a lead of the whole board, however unsure the network is.

_TILES_TOGETHER = 64  # So many go through all the layers before the next, and stay in the cache.

_convolution_for = kernel_for_class({FloatLayers: convolve_in_float, Int8Layers: convolve_in_int8})


class _Weights(NamedTuple):
    """Dense layers are [inputs, outputs]. A last row beyond the inputs is the bias."""

    stem_scalars: Array
    biases: Array  # [blocks, 2, channels]
    pools: Array  # bool[blocks]
    pooled: Array  # [blocks, channels, channels]
    grouped_first: Array  # [blocks or 0, 2 * channels + 1, channels]
    grouped_second: Array  # [blocks or 0, channels, channels]
    summary: Array
    head: Array  # [channels, channels]. Its bias is with `head_summary`.
    head_summary: Array
    point_outputs: Array  # Its outputs are padded to LANES.
    board_outputs: Array


class _Room(NamedTuple):
    """One thread's working memory for a few boards of one size."""

    planes: Array  # [few, size, size, planes]
    numbers: Array  # int32[few, NUMBERINGS, size * size]
    trunk: Array  # [few, size, size, channels]. These two have room for a BLOCK of points more.
    inner: Array
    by_point: Array  # [size * size + BLOCK, LANES]
    biases: Array  # [few, channels]
    features: Array  # [2 * channels + scalars]: the mean, the mean by the width, the scalars.
    summary: Array
    by_board: Array
    pooling: PoolingRoom
    stem: Any  # FloatLayers or Int8Layers.
    blocks: Any  # Likewise: two layers for each.


class Evaluator(NamedTuple):
    """A network for kernels to call, with `answer`. It serves one thread and one size of board."""

    weights: _Weights
    room: _Room

    @property
    def products(self) -> int:
        """Roughly, for one position."""
        blocks, _, channels = self.weights.biases.shape
        return 18 * blocks * channels * self.room.trunk[0].size


class CompiledNetwork:
    """With the method of `Network`. Raises ValueError or KeyError if the weights do not suit."""

    def __init__(self, stored: bytes, int8: bool = False) -> None:
        arrays = dict(np.load(io.BytesIO(stored), allow_pickle=False))
        self._weights, self._planes = _arranged(arrays), arrays["stem.weight"].shape[1]
        self._layers: Any = Int8Layers if int8 else FloatLayers
        self._filters = [self._layers.arranged(each) for each in _filters(arrays)]
        self._threads, self._answer = threading.local(), with_cached_dispatch(answer)

    def evaluator(self, planes: Array, scalars: Array) -> Evaluator:
        """This thread's, for inputs like these."""
        (rows, size), weights = planes.shape[:2], self._weights
        depth = self._planes + (NUMBERINGS if len(weights.grouped_first) else 0)
        wanted = (rows, size, size, depth), (rows, len(weights.stem_scalars) - 1)
        if (planes.shape, scalars.shape) != wanted:
            raise ValueError("the inputs do not suit the network")
        by_size = vars(self._threads)
        if size not in by_size:
            layers = [self._layers.with_room(size, *each) for each in self._filters]
            by_size[size] = Evaluator(weights, _new_room(weights, size, self._planes, *layers))
        return by_size[size]

    def run(self, feed: dict[str, Array]) -> dict[str, Array]:
        planes = np.ascontiguousarray(feed["planes"], np.uint8)
        scalars = np.ascontiguousarray(feed["scalars"], np.float32)
        outputs = new_outputs(*planes.shape[:2])
        self._answer(self.evaluator(planes, scalars), planes, scalars, outputs)
        return outputs._asdict()


def _count_blocks(stored: dict[str, Array]) -> int:
    return sum(name.startswith("blocks.") and name.endswith("first.bias") for name in stored)


def _filters(stored: dict[str, Array]) -> list[Array]:
    """The stem's and the blocks', each as [layers, 9, inputs, channels]."""
    channels, planes, _, _ = stored["stem.weight"].shape
    blocks = range(_count_blocks(stored))
    layers = [f"blocks.{block}.{layer}" for block in blocks for layer in ("first", "second")]
    return [
        np.stack([stored[f"{name}.weight"].transpose(2, 3, 1, 0) for name in names])
        .reshape(len(names), 9, inputs, channels)
        .astype(np.float32)
        for names, inputs in ((["stem"], planes), (layers, channels))
    ]


def _arranged(stored: dict[str, Array]) -> _Weights:
    """The kernels check no bounds, so each array is put into one of the shape that they expect."""
    (channels, planes, _, _), (_, scalars) = (
        stored[f"{name}.weight"].shape for name in ("stem", "stem_scalars")
    )
    if channels % LANES or planes % LANES:
        raise ValueError("the channels do not fill whole registers")
    blocks, summary = _count_blocks(stored), len(stored["summary.bias"])

    def dense(name: str, bias: str, inputs: int, outputs: int, padding: int = 0) -> Array:
        layer = aligned_zeros(inputs + 1, outputs + padding)
        layer[:-1, :outputs] = stored[f"{name}.weight"].T
        layer[-1, :outputs] = stored.get(f"{bias}.bias", 0)
        return layer

    grouped = blocks if "grouped.0.first.bias" in stored else 0
    weights = _Weights(
        stem_scalars=dense("stem_scalars", "stem", scalars, channels),
        biases=aligned_zeros(blocks, 2, channels),
        pools=np.array([f"blocks.{n}.pooled.weight" in stored for n in range(blocks)], np.bool_),
        pooled=aligned_zeros(blocks, channels, channels),
        grouped_first=aligned_zeros(grouped, 2 * channels + 1, channels),
        grouped_second=aligned_zeros(grouped, channels, channels),
        summary=dense("summary", "summary", 2 * channels + scalars, summary),
        head=dense("head", "", channels, channels)[:-1],
        head_summary=dense("head_summary", "head", summary, channels),
        point_outputs=dense("point_outputs", "point_outputs", channels, 3, LANES - 3),
        board_outputs=dense("board_outputs", "board_outputs", summary, 5),
    )
    for block in range(blocks):
        for layer, name in enumerate((f"blocks.{block}.first", f"blocks.{block}.second")):
            weights.biases[block, layer] = stored[f"{name}.bias"]
        if weights.pools[block]:
            weights.pooled[block] = stored[f"blocks.{block}.pooled.weight"].T
    for block in range(grouped):
        first = f"grouped.{block}.first"
        weights.grouped_first[block] = dense(first, first, 2 * channels, channels)
        weights.grouped_second[block] = stored[f"grouped.{block}.second.weight"].T
    return weights


def _new_room(weights: _Weights, size: int, planes: int, stem: Any, blocks: Any) -> _Room:
    channels = len(weights.head)
    few = _TILES_TOGETHER // tiles_across(size) ** 2
    trunk, inner = (aligned_zeros(few + 1, size, size, channels)[:few] for _ in range(2))
    return _Room(
        aligned_zeros(few, size, size, planes),
        np.zeros((few, NUMBERINGS, size * size), np.int32),
        trunk,
        inner,
        aligned_zeros(size * size + BLOCK, LANES),
        aligned_zeros(few, channels),
        aligned_zeros(len(weights.summary) - 1),
        aligned_zeros(weights.summary.shape[1]),
        aligned_zeros(weights.board_outputs.shape[1]),
        PoolingRoom.with_channels(channels),
        stem,
        blocks,
    )


@kernel
def answer(network: Evaluator, planes: Array, scalars: Array, outputs: NetworkOutputs) -> None:
    weights, room = network
    for first in range(0, len(planes), len(room.trunk)):
        few = slice(first, first + len(room.trunk))
        _run_trunk(weights, room, planes[few], scalars[few])
        policy, value = outputs.policy[few], outputs.value[few]
        _run_heads(weights, room, scalars[few], policy, value, outputs.ownership[few])


@kernel
def _run_trunk(weights: _Weights, room: _Room, planes: Array, scalars: Array) -> None:
    rows, mean = len(planes), room.features[: room.trunk.shape[3]]
    boards, trunk, inner = room.planes[:rows], room.trunk[:rows], room.inner[:rows]
    biases, nothing = room.biases[:rows], trunk[:0]
    first, second = Finish(biases, nothing, inner), Finish(biases, trunk, trunk)
    convolve = _convolution_for(room.stem)
    for row in range(rows):
        _unpack(planes[row], boards[row], room.numbers[row])
        _dense(scalars[row], weights.stem_scalars, biases[row])
    convolve(room.stem, 0, boards, Finish(biases, nothing, trunk), trunk)
    for block in range(len(weights.biases)):
        for row in range(rows):
            _copy(weights.biases[block, 0], biases[row])
            if weights.pools[block]:
                _mean(trunk[row], mean)
                _add_products(mean, weights.pooled[block], biases[row])
        convolve(room.blocks, 2 * block, trunk, first, inner)
        for row in range(rows):
            _copy(weights.biases[block, 1], biases[row])
        convolve(room.blocks, 2 * block + 1, inner, second, trunk)
        for row in range(rows if len(weights.grouped_first) else 0):
            points, numbers = trunk[row].reshape(-1, len(mean)), room.numbers[row]
            layers = weights.grouped_first[block], weights.grouped_second[block]
            pool_groups(points, numbers[block % NUMBERINGS], layers[0], layers[1], room.pooling)


@inline
def _unpack(planes: Array, board: Array, numbers: Array) -> None:
    size, _, depth = board.shape
    for y in range(size):
        for x in range(size):
            _copy(planes[y, x, :depth], board[y, x])
            for kind in range(planes.shape[2] - depth):
                numbers[kind, y * size + x] = planes[y, x, depth + kind]


@kernel
def _run_heads(
    weights: _Weights, room: _Room, scalars: Array, policy: Array, value: Array, ownership: Array
) -> None:
    area, channels = ownership.shape[1], room.trunk.shape[3]
    head, bias = room.inner[0].reshape(area, channels), room.biases[0]
    shape, steps, last_bias = (area, channels), (channels, 1), weights.point_outputs[channels]
    for row in range(len(scalars)):
        _summarise(weights, room.trunk[row], scalars[row], room.features, room.summary)
        _dense(room.summary, weights.head_summary, bias)
        multiply(room.trunk[row].reshape(shape), shape, steps, weights.head, head, False)
        for point in range(area):
            for channel in range(channels):
                head[point, channel] = max(head[point, channel] + bias[channel], np.float32(0))
        multiply(head, shape, steps, weights.point_outputs, room.by_point, False)
        for point in range(area):
            policy[row, point] = room.by_point[point, POLICY_AT_POINT] + last_bias[POLICY_AT_POINT]
            owner = room.by_point[point, OWNERSHIP_AT_POINT] + last_bias[OWNERSHIP_AT_POINT]
            ownership[row, point] = math.tanh(owner)
        _dense(room.summary, weights.board_outputs, room.by_board)
        policy[row, area] = room.by_board[PASSING]
        value[row, WIN], value[row, LEAD] = _count(room.by_board, scalars[row], ownership[row])


@inline
def _summarise(
    weights: _Weights, trunk: Array, scalars: Array, features: Array, summary: Array
) -> None:
    channels = trunk.shape[2]
    _mean(trunk, features[:channels])
    for channel in range(channels):
        features[channels + channel] = features[channel] * scalars[WIDTH]
    _copy(scalars, features[2 * channels :])
    _dense(features, weights.summary, summary)
    for unit in range(len(summary)):
        summary[unit] = max(summary[unit], np.float32(0))


@inline
def _count(by_board: Array, scalars: Array, ownership: Array) -> tuple[float, float]:
    """The expected result, from -1 to 1, and the lead."""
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
