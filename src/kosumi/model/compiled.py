"""The joint network in float, by kosumi's own kernels. It mirrors `training/network.py`.

They need a quarter of the products that ONNX Runtime's do. So they are the quickest way on a
processor that has no instructions for int8 products.
"""

import io
import math
import threading
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array, inline, kernel, steady
from kosumi.base.vectors import LANES, aligned_zeros
from kosumi.features.default import KOMI, KOMI_UNIT, MIDDLE_WIDTH, WIDTH, WIDTH_UNIT
from kosumi.model.spectra import (
    BANDS,
    BLOCK,
    FILTER_TO_SPECTRUM,
    Finish,
    convolve,
    multiply,
    spectra_for,
    tiles_across,
)

POLICY_AT_POINT, REPLY_AT_POINT, OWNERSHIP_AT_POINT = range(3)
PASSING, REPLY_PASSING, EXTRA_LEAD, CERTAINTY, EXTRA_WIN = range(5)
LEAD_UNIT, CERTAINTY_SHIFT = 4, 2
LEAST_CERTAINTY = 3.0  # The logit of a lead of the whole board, however unsure the network is.

_TILES_TOGETHER = 64  # So many go through all the layers before the next, and stay in the cache.


class _Weights(NamedTuple):
    """Dense layers are [inputs, outputs]. A last row beyond the inputs is the bias."""

    stem: Array  # [BANDS ** 2, planes, channels]
    stem_scalars: Array
    filters: Array  # [blocks, 2, BANDS ** 2, channels, channels]
    biases: Array  # [blocks, 2, channels]
    pools: Array  # bool[blocks]
    pooled: Array  # [blocks, channels, channels]
    summary: Array
    head: Array  # [channels, channels]. Its bias is with `head_summary`.
    head_summary: Array
    point_outputs: Array  # Its outputs are padded to LANES.
    board_outputs: Array


class _Room(NamedTuple):
    """One thread's working memory for a few boards of one size."""

    planes: Array  # [few, size, size, planes]
    trunk: Array  # [few, size, size, channels]. These two have room for a BLOCK of points more.
    inner: Array
    by_point: Array  # [size * size + BLOCK, LANES]
    biases: Array  # [few, channels]
    features: Array  # [2 * channels + scalars]: the mean, the mean by the width, the scalars.
    summary: Array
    by_board: Array
    stem_spectrum: Array
    spectrum: Array
    product: Array


class CompiledNetwork:
    """With the method of `Network`. Raises ValueError or KeyError if the weights do not suit."""

    def __init__(self, stored: bytes) -> None:
        self._weights = _arranged(dict(np.load(io.BytesIO(stored), allow_pickle=False)))
        self._threads = threading.local()
        self._run_trunk, self._run_heads = steady(_run_trunk), steady(_run_heads)

    def run(self, feed: dict[str, Array]) -> dict[str, Array]:
        planes = np.ascontiguousarray(feed["planes"], np.uint8)
        scalars = np.ascontiguousarray(feed["scalars"], np.float32)
        (rows, size), weights = planes.shape[:2], self._weights
        wanted = (rows, size, size, weights.stem.shape[1]), (rows, len(weights.stem_scalars) - 1)
        if (planes.shape, scalars.shape) != wanted:
            raise ValueError("the inputs do not suit the network")
        rooms = vars(self._threads)
        if size not in rooms:
            rooms[size] = _new_room(weights, size)
        lengths = {"policy": size * size + 1, "value": 2, "ownership": size * size}
        said = {name: np.empty((rows, length), np.float32) for name, length in lengths.items()}
        room = rooms[size]
        for first in range(0, rows, len(room.trunk)):
            few = slice(first, first + len(room.trunk))
            self._run_trunk(weights, room, planes[few], scalars[few])
            self._run_heads(weights, room, scalars[few], *(each[few] for each in said.values()))
        return said


def _arranged(stored: dict[str, Array]) -> _Weights:
    """The kernels check no bounds, so each array is put into one of the shape that they expect."""
    (channels, planes, _, _), (_, scalars) = (
        stored[f"{name}.weight"].shape for name in ("stem", "stem_scalars")
    )
    if channels % LANES or planes % LANES:
        raise ValueError("the channels do not fill whole registers")
    blocks, summary = (
        sum(name.endswith("first.bias") for name in stored),
        len(stored["summary.bias"]),
    )

    def filters(name: str, inputs: int) -> Array:
        weight = stored[f"{name}.weight"].transpose(2, 3, 1, 0).reshape(9, inputs, channels)
        return np.einsum("bt,tio->bio", FILTER_TO_SPECTRUM, weight)

    def dense(name: str, bias: str, inputs: int, outputs: int, padding: int = 0) -> Array:
        layer = aligned_zeros(inputs + 1, outputs + padding)
        layer[:-1, :outputs] = stored[f"{name}.weight"].T
        layer[-1, :outputs] = stored.get(f"{bias}.bias", 0)
        return layer

    weights = _Weights(
        stem=aligned_zeros(BANDS**2, planes, channels),
        stem_scalars=dense("stem_scalars", "stem", scalars, channels),
        filters=aligned_zeros(blocks, 2, BANDS**2, channels, channels),
        biases=aligned_zeros(blocks, 2, channels),
        pools=np.array([f"blocks.{n}.pooled.weight" in stored for n in range(blocks)], np.bool_),
        pooled=aligned_zeros(blocks, channels, channels),
        summary=dense("summary", "summary", 2 * channels + scalars, summary),
        head=dense("head", "", channels, channels)[:-1],
        head_summary=dense("head_summary", "head", summary, channels),
        point_outputs=dense("point_outputs", "point_outputs", channels, 3, LANES - 3),
        board_outputs=dense("board_outputs", "board_outputs", summary, 5),
    )
    weights.stem[:] = filters("stem", planes)
    for block in range(blocks):
        for layer, name in enumerate((f"blocks.{block}.first", f"blocks.{block}.second")):
            weights.filters[block, layer] = filters(name, channels)
            weights.biases[block, layer] = stored[f"{name}.bias"]
        if weights.pools[block]:
            weights.pooled[block] = stored[f"blocks.{block}.pooled.weight"].T
    return weights


def _new_room(weights: _Weights, size: int) -> _Room:
    _, planes, channels = weights.stem.shape
    few = _TILES_TOGETHER // tiles_across(size) ** 2
    trunk, inner = (aligned_zeros(few + 1, size, size, channels)[:few] for _ in range(2))
    return _Room(
        aligned_zeros(few, size, size, planes),
        trunk,
        inner,
        aligned_zeros(size * size + BLOCK, LANES),
        aligned_zeros(few, channels),
        aligned_zeros(len(weights.summary) - 1),
        aligned_zeros(weights.summary.shape[1]),
        aligned_zeros(weights.board_outputs.shape[1]),
        spectra_for(size, planes, channels)[0],
        *spectra_for(size, channels, channels),
    )


@kernel
def _run_trunk(weights: _Weights, room: _Room, planes: Array, scalars: Array) -> None:
    rows, mean = len(planes), room.features[: room.trunk.shape[3]]
    boards, trunk, inner = room.planes[:rows], room.trunk[:rows], room.inner[:rows]
    biases, nothing, product = room.biases[:rows], trunk[:0], room.product
    first, second = Finish(biases, nothing, inner), Finish(biases, trunk, trunk)
    _copy(planes.reshape(-1), boards.reshape(-1))
    for row in range(rows):
        _dense(scalars[row], weights.stem_scalars, biases[row])
    convolve(
        boards, weights.stem, Finish(biases, nothing, trunk), trunk, room.stem_spectrum, product
    )
    for block in range(len(weights.filters)):
        for row in range(rows):
            _copy(weights.biases[block, 0], biases[row])
            if weights.pools[block]:
                _mean(trunk[row], mean)
                _add_products(mean, weights.pooled[block], biases[row])
        convolve(trunk, weights.filters[block, 0], first, inner, room.spectrum, product)
        for row in range(rows):
            _copy(weights.biases[block, 1], biases[row])
        convolve(inner, weights.filters[block, 1], second, trunk, room.spectrum, product)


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
        value[row, 0], value[row, 1] = _count(room.by_board, scalars[row], ownership[row])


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
