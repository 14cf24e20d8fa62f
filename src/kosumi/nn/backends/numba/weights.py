"""Arranging the weights of kosumi's own network as its kernels read them.

The kernels check no bounds, so each stored array is copied into one of the shape that they expect.
They also work on whole registers, so channels and input planes are padded with zero weights.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kosumi.features.encoder import SCALARS, Encoder
from kosumi.jit.kernels import Array
from kosumi.jit.vectors import LANES, aligned_zeros


class Weights(NamedTuple):
    """All but the filters. A dense layer is [inputs, outputs], with its bias in one more row."""

    planes: int  # How many input planes there are, before padding.
    stem_scalars: Array
    biases: Array  # [blocks, 2, channels]
    pools: Array  # bool[blocks]: whether the block sees the mean of the whole board.
    pooled: Array  # [blocks, channels, channels]
    grouped_first: Array  # [blocks or 0, 2 * channels + 1, channels]
    grouped_second: Array  # [blocks or 0, channels, channels]
    summary: Array
    head: Array  # [channels, channels]. Its bias is with `head_summary`.
    head_summary: Array
    point_outputs: Array
    board_outputs: Array


def whole_registers(count: int) -> int:
    return count + -count % LANES


def arrange(stored: Mapping[str, Array], encoder: Encoder) -> tuple[Weights, list[Array]]:
    """Return the weights, and the filters of the stem and of the blocks.

    Both sets of filters are [layers, 9, inputs, channels]. If the stored arrays do not fit
    together, this raises ValueError or LookupError.
    """
    count, hidden = len(stored["stem.bias"]), len(stored["summary.bias"])
    blocks = [f"blocks.{n}" for n in range(len(stored)) if f"blocks.{n}.first.bias" in stored]
    layers = [f"{block}.{layer}" for block in blocks for layer in ("first", "second")]
    grouped = [f"grouped.{number}" for number in range(len(blocks)) if encoder.numberings]
    # Where the real channels lie among the padded ones, in one set of channels and in two.
    channels, once = whole_registers(count), np.arange(count)
    twice = np.concatenate([once, channels + once])

    def dense(name: str, rows: Array, inputs: int, outputs: int, bias: str = "") -> Array:
        layer, weight = aligned_zeros(inputs + 1, outputs), stored[f"{name}.weight"]
        layer[rows, : len(weight)] = weight.T
        layer[-1, : len(weight)] = stored.get(f"{bias or name}.bias", 0)
        return layer

    def stack(arrays: list[Array], *shape: int) -> Array:
        whole = aligned_zeros(len(arrays), *shape)
        for place, array in zip(whole, arrays, strict=True):
            place[tuple(map(slice, array.shape))] = array
        return whole

    def square(name: str) -> Array:
        is_there = f"{name}.weight" in stored
        return dense(name, once, channels, channels)[:-1] if is_there else np.zeros((0, 0))

    def filters(names: list[str], inputs: int) -> Array:
        kernels = [stored[f"{name}.weight"].reshape(count, inputs, 9).T for name in names]
        return stack(kernels, 9, whole_registers(inputs), channels)

    features = np.concatenate([twice, 2 * channels + np.arange(SCALARS)])
    first_layers = [dense(f"{name}.first", twice, 2 * channels, channels) for name in grouped]
    weights = Weights(
        planes=encoder.planes,
        stem_scalars=dense("stem_scalars", np.arange(SCALARS), SCALARS, channels, bias="stem"),
        biases=stack([stored[f"{name}.bias"] for name in layers], channels).reshape(
            -1, 2, channels
        ),
        pools=np.array([f"{name}.pooled.weight" in stored for name in blocks], np.bool_),
        pooled=stack([square(f"{name}.pooled") for name in blocks], channels, channels),
        grouped_first=stack(first_layers, 2 * channels + 1, channels),
        grouped_second=stack([square(f"{name}.second") for name in grouped], channels, channels),
        summary=dense("summary", features, 2 * channels + SCALARS, hidden),
        head=dense("head", once, channels, channels)[:-1],
        head_summary=dense("head_summary", np.arange(hidden), hidden, channels, bias="head"),
        point_outputs=dense("point_outputs", once, channels, LANES),
        board_outputs=dense("board_outputs", np.arange(hidden), hidden, LANES),
    )
    return weights, [filters(["stem"], encoder.planes), filters(layers, count)]
