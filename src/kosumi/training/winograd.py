"""A 3x3 convolution for training on a CPU, by Winograd's F(4x4, 3x3) (Lavin and Gray 2016).

Training spends nearly all its time in convolutions, which already run near the processor's peak.
This way needs 36 products for a tile of 4x4 points, where the direct one needs 144. Boards and
filters are taken to their spectra, multiplied there as 36 matrices, and taken back.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from kosumi.base.jit import Array, inline, kernel, scratch

_TILE, _BANDS = 4, 6  # Along one axis: the points of a tile, and the bands of its spectrum.
_PATCH_TO_BANDS = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_TILE_TO_BANDS = np.array(
    [[1, 0, 0, 0], [1, 1, 1, 1], [1, -1, 1, -1], [1, 2, 4, 8], [1, -2, 4, -8], [0, 0, 0, 1]]
)
_FILTER_TO_BANDS = (
    torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_FILTER_TO_SPECTRUM = torch.kron(_FILTER_TO_BANDS, _FILTER_TO_BANDS)

_SMALLEST_BOARD = 7  # Below this, the tiles waste too much.
_TERMS = 6  # No row of a transform, or of its transpose, has more that are not 0.
_RUN = 384  # Numbers worked on at a time, so that they stay in the cache.
_WORK = 5 * _BANDS * _RUN  # A 19x19 board has five tiles a side.


def pays(boards: Tensor) -> bool:
    return boards.is_cpu and boards.shape[2] >= _SMALLEST_BOARD


def convolve(boards: Tensor, weight: Tensor) -> Tensor:
    """As `conv2d(boards, weight, padding=1)`."""
    rows, inputs, size, _ = boards.shape
    to_spectrum, from_spectrum = _transforms(size)
    filters = (_FILTER_TO_SPECTRUM @ weight.flatten(0, 1).flatten(1).T).view(_BANDS**2, -1, inputs)
    # Memory runs by point, then row, then channel. The layers between keep it so.
    spectrum = _apply(boards.permute(2, 3, 0, 1).reshape(size * size, -1), *to_spectrum)
    product = spectrum.view(_BANDS**2, -1, inputs) @ filters.mT.contiguous()
    output = _apply(product.view(len(spectrum), -1), *from_spectrum)
    return output.view(size, size, rows, -1).permute(2, 3, 0, 1)


class _Transform(NamedTuple):
    """A sparse matrix M, applied to a square X of vectors as M X M'."""

    terms: Array  # int64[outputs, _TERMS]: the columns in each row of M.
    weights: Array  # float32[outputs, _TERMS]
    sources: Array  # int64[inputs, inputs]: where each vector of X is.
    targets: Array  # int64[outputs, outputs]: where each vector of the result goes.


@functools.cache
def _transforms(size: int) -> tuple[tuple[_Transform, _Transform], tuple[_Transform, _Transform]]:
    """To the spectrum and back, each with its transpose, which carries its gradient."""
    tiles = -(-size // _TILE)
    patches, outputs = np.zeros((2, _BANDS, tiles, tiles * _TILE + 2))
    for tile in range(tiles):
        patches[:, tile, tile * _TILE : tile * _TILE + _BANDS] = _PATCH_TO_BANDS
        outputs[:, tile, tile * _TILE + 1 : (tile + 1) * _TILE + 1] = _TILE_TO_BANDS
    points = np.arange(size * size).reshape(size, size)
    by_band = np.arange((_BANDS * tiles) ** 2).reshape(_BANDS, _BANDS, tiles, tiles)
    bands = by_band.transpose(0, 2, 1, 3).reshape(_BANDS * tiles, -1).copy()

    def sparse(matrix: Array, sources: Array, targets: Array) -> _Transform:
        terms = np.argsort(matrix == 0, axis=1, kind="stable")[:, :_TERMS].copy()
        weights = np.take_along_axis(matrix, terms, 1).astype(np.float32)
        return _Transform(np.where(weights, terms, terms[:, :1]), weights, sources, targets)

    forth, back = (
        dense.reshape(_BANDS * tiles, -1)[:, 1 : size + 1] for dense in (patches, outputs)
    )
    return (
        (sparse(forth, points, bands), sparse(forth.T, bands, points)),
        (sparse(back.T, bands, points), sparse(back, points, bands)),
    )


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, source: Tensor, transform: _Transform, transpose: _Transform
    ) -> Tensor:
        context.transforms = transpose, transform
        target = source.new_empty(transform.targets.size, source.shape[1])
        _transform(transform, source.detach().reshape(-1).numpy(), target.numpy())
        return target

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _apply(gradients[0], *context.transforms), None, None


_apply: Any = _Linear.apply


@kernel
def _transform(transform: _Transform, source: Array, target: Array) -> None:
    """source: float32[inputs * inputs * length]. target: float32[outputs * outputs, length]."""
    terms, weights, sources, targets = transform
    work = scratch(_WORK, np.float32)
    starts = scratch(_TERMS, np.int64)
    length = target.shape[1]
    for first in range(0, length, _RUN):
        run = min(_RUN, length - first)
        for row in range(len(targets)):
            for column in range(len(sources)):
                for term in range(_TERMS):
                    starts[term] = sources[terms[row, term], column] * length + first
                _mix(source, starts, weights[row], work[column * _RUN :][:run])
            for column in range(len(targets)):
                for term in range(_TERMS):
                    starts[term] = terms[column, term] * _RUN
                _mix(work, starts, weights[column], target[targets[row, column], first:][:run])


@inline
def _mix(source: Array, starts: Array, weights: Array, target: Array) -> None:
    """Set `target` to a weighted sum of six runs of `source`. Unrolled, to be vectorised."""
    a, b, c = source[starts[0] :], source[starts[1] :], source[starts[2] :]
    d, e, f = source[starts[3] :], source[starts[4] :], source[starts[5] :]
    wa, wb, wc, wd, we, wf = weights[0], weights[1], weights[2], weights[3], weights[4], weights[5]
    for at in range(len(target)):
        target[at] = (wa * a[at] + wb * b[at] + wc * c[at]) + (wd * d[at] + we * e[at] + wf * f[at])
