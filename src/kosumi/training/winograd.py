"""A 3x3 convolution for training on a CPU, by Winograd's F(5x5, 3x3) (Lavin and Gray 2016).

Training spends nearly all its time in convolutions, which already run near the processor's peak.
This way needs 49 products for a tile of 5x5 points, where the direct one needs 225. Boards and
filters are taken to their spectra, multiplied there as 49 matrices, and taken back.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from kosumi.base.jit import Array, inline, kernel, scratch

_TILE, _BANDS = 5, 7  # Along one axis: the points of a tile, and the bands of its spectrum.
_SMALLEST_BOARD = 7  # Below this, the tiles waste too much.
_TERMS = 8  # No row of a transform, or of its transpose, has more that are not 0.
_RUN = 384  # Numbers transformed at a time.
_WORK = 4 * _BANDS * _RUN  # A 19x19 board has four tiles a side.
_SPECTRUM_BYTES = 2**21  # Rows are taken a few at a time, so that their spectra stay in the cache.


def _evaluation(coefficients: int) -> Array:
    """From a polynomial's coefficients to its bands: its values at six points and at infinity."""
    finite = np.vander([0, 1, -1, 2, -2, 0.5], coefficients, increasing=True)
    return np.vstack([finite, np.eye(coefficients)[-1]])


_TILE_TO_BANDS = _evaluation(_TILE)
_PATCH_TO_BANDS = np.linalg.inv(_evaluation(_BANDS)).T.round(12)
_FILTER_TO_SPECTRUM = torch.tensor(np.kron(_evaluation(3), _evaluation(3)), dtype=torch.float32)


def pays(boards: Tensor) -> bool:
    return boards.is_cpu and boards.dtype == torch.float32 and boards.shape[2] >= _SMALLEST_BOARD


def convolve(boards: Tensor, weight: Tensor) -> Tensor:
    """As `conv2d(boards, weight, padding=1)`."""
    outputs, inputs = weight.shape[:2]
    filters = _FILTER_TO_SPECTRUM @ weight.permute(2, 3, 1, 0).reshape(9, -1)
    # Memory runs by point, then row, then channel. The layers between keep it so.
    points = boards.permute(2, 3, 0, 1).contiguous()
    apply: Any = _Convolution.apply
    return apply(points, filters.view(-1, inputs, outputs)).permute(2, 3, 0, 1)


class _Convolution(torch.autograd.Function):
    """points: [size, size, rows, inputs]. filters: [bands, inputs, outputs]."""

    @staticmethod
    def forward(context: Any, points: Tensor, filters: Tensor) -> Tensor:
        context.save_for_backward(points, filters)
        patches, tiles = _transforms(len(points))
        result = points.new_empty(*points.shape[:3], filters.shape[2])
        for rows in _few_rows(points):
            tiles.add_up(patches.spectrum(points, rows) @ filters, result, rows)
        return result

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor]:
        (points, filters), gradient = context.saved_tensors, gradients[0].contiguous()
        patches, tiles = _transforms(len(points))
        by_points = torch.empty_like(points) if context.needs_input_grad[0] else None
        by_filters, transposed = torch.zeros_like(filters), filters.mT.contiguous()
        for rows in _few_rows(points):
            # Working the spectrum out again is quicker than fetching a saved one from memory.
            by_product = tiles.spectrum(gradient, rows)
            by_filters.baddbmm_(patches.spectrum(points, rows).mT, by_product)
            if by_points is not None:
                patches.add_up(by_product @ transposed, by_points, rows)
        return by_points, by_filters


def _few_rows(points: Tensor) -> Iterator[range]:
    size, _, rows, channels = points.shape
    row_bytes = 4 * channels * (_BANDS * -(-size // _TILE)) ** 2
    parts = min(rows, -(-rows * row_bytes // _SPECTRUM_BYTES))
    return (range(rows * part // parts, rows * (part + 1) // parts) for part in range(parts))


class _Sparse(NamedTuple):
    """A sparse matrix M, applied to a square X of vectors as M X M'."""

    terms: Array  # int64[outputs, _TERMS]: the columns in each row of M.
    weights: Array  # float32[outputs, _TERMS]
    sources: Array  # int64[inputs, inputs]: where each vector of X is.
    targets: Array  # int64[outputs, outputs]: where each vector of the result goes.


class _Transform:
    """From the points of a board to their spectrum, and its transpose, which leads back."""

    def __init__(self, matrix: Array) -> None:
        """matrix: [bands, tiles, size], along one axis."""
        _, tiles, size = matrix.shape
        points = np.arange(size * size).reshape(size, size)
        by_band = np.arange((_BANDS * tiles) ** 2).reshape(_BANDS, _BANDS, tiles, tiles)
        bands = by_band.transpose(0, 2, 1, 3).reshape(_BANDS * tiles, -1).copy()
        self._forth = _sparse(matrix.reshape(-1, size), points, bands)
        self._back = _sparse(matrix.reshape(-1, size).T, bands, points)

    def spectrum(self, points: Tensor, rows: range) -> Tensor:
        """[bands, tiles * rows, channels]"""
        channels = points.shape[3]
        result = points.new_empty(self._forth.targets.size, len(rows) * channels)
        source = points.detach().numpy().reshape(-1)[rows.start * channels :]
        steps = points.shape[2] * channels, result.shape[1]
        _apply(self._forth, source, result.numpy().reshape(-1), *steps, result.shape[1])
        return result.view(_BANDS**2, -1, channels)

    def add_up(self, spectrum: Tensor, points: Tensor, rows: range) -> None:
        """Set those rows of `points`."""
        channels = points.shape[3]
        target, length = points.numpy().reshape(-1)[rows.start * channels :], len(rows) * channels
        _apply(
            self._back,
            spectrum.numpy().reshape(-1),
            target,
            length,
            points.shape[2] * channels,
            length,
        )


@functools.cache
def _transforms(size: int) -> tuple[_Transform, _Transform]:
    """For the patches of the input, which overlap, and for the tiles of the output."""
    count = -(-size // _TILE)
    patches, tiles = np.zeros((2, _BANDS, count, count * _TILE + 2))  # With the padding.
    for tile in range(count):
        patches[:, tile, tile * _TILE : tile * _TILE + _BANDS] = _PATCH_TO_BANDS
        tiles[:, tile, tile * _TILE + 1 : (tile + 1) * _TILE + 1] = _TILE_TO_BANDS
    return _Transform(patches[..., 1 : size + 1]), _Transform(tiles[..., 1 : size + 1])


def _sparse(matrix: Array, sources: Array, targets: Array) -> _Sparse:
    matrix = np.pad(matrix, ((0, 0), (0, _TERMS)))  # So that every row has enough.
    terms = np.argsort(matrix == 0, axis=1, kind="stable")[:, :_TERMS].copy()
    weights = np.take_along_axis(matrix, terms, 1).astype(np.float32)
    return _Sparse(np.where(weights, terms, terms[:, :1]), weights, sources, targets)


@kernel
def _apply(
    matrix: _Sparse, source: Array, target: Array, source_step: int, target_step: int, length: int
) -> None:
    """source and target: flat float32, with a vector of `length` at every step."""
    terms, weights, sources, targets = matrix
    work = scratch(_WORK, np.float32)
    starts = scratch(_TERMS, np.int64)
    for first in range(0, length, _RUN):
        run = min(_RUN, length - first)
        for row in range(len(targets)):
            for column in range(len(sources)):
                for term in range(_TERMS):
                    starts[term] = sources[terms[row, term], column] * source_step + first
                _mix(source, starts, weights[row], work[column * _RUN :][:run])
            for column in range(len(targets)):
                for term in range(_TERMS):
                    starts[term] = terms[column, term] * _RUN
                start = targets[row, column] * target_step + first
                _mix(work, starts, weights[column], target[start:][:run])


@inline
def _mix(source: Array, starts: Array, weights: Array, target: Array) -> None:
    """Set `target` to a weighted sum of runs of `source`, in loops that can be vectorised."""
    a, b, c, d = source[starts[0] :], source[starts[1] :], source[starts[2] :], source[starts[3] :]
    wa, wb, wc, wd = weights[0], weights[1], weights[2], weights[3]
    if weights[4] == 0:  # The zeros come last.
        for at in range(len(target)):
            target[at] = (wa * a[at] + wb * b[at]) + (wc * c[at] + wd * d[at])
        return
    e, f, g, h = source[starts[4] :], source[starts[5] :], source[starts[6] :], source[starts[7] :]
    we, wf, wg, wh = weights[4], weights[5], weights[6], weights[7]
    if wg == 0:
        for at in range(len(target)):
            first = (wa * a[at] + wb * b[at]) + (wc * c[at] + wd * d[at])
            target[at] = first + (we * e[at] + wf * f[at])
        return
    for at in range(len(target)):
        first = (wa * a[at] + wb * b[at]) + (wc * c[at] + wd * d[at])
        target[at] = first + ((we * e[at] + wf * f[at]) + (wg * g[at] + wh * h[at]))
