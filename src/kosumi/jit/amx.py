"""Intel's Advanced Matrix Extensions (AMX), which multiply two small matrices in one instruction.

There are eight tile registers, named by a constant from 0 to 7. Here each has 16 rows of 64 bytes.
"""

import ctypes
import functools
import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from kosumi.jit.kernels import operation
from kosumi.jit.vectors import INSTRUCTIONS, address_in

TILE_ROWS, TILE_BYTES = 16, 64

TILE_SHAPES = np.zeros(64, np.uint8)
"""The argument of `configure_tiles`: palette 1, then each tile's bytes in a row, then its rows."""
TILE_SHAPES[0], TILE_SHAPES[16:32:2], TILE_SHAPES[48:56] = 1, TILE_BYTES, TILE_ROWS

_PRODUCTS = {types.uint8: "tdpbusd", types.uint16: "tdpbf16ps"}
_ARCH_PRCTL, _REQUEST_PERMISSION, _TILE_DATA = 158, 0x1023, 18  # Linux's numbers for them.


@functools.cache
def enable_amx() -> bool:
    """Ask Linux to let this process use AMX, and say whether it now can."""
    if sys.platform != "linux" or not {"amx-tile", "amx-int8", "avx512vnni"} <= INSTRUCTIONS:
        return False
    return ctypes.CDLL(None).syscall(_ARCH_PRCTL, _REQUEST_PERMISSION, _TILE_DATA) == 0


def _call(builder: Any, name: str, tiles: list[Any], *others: Any) -> None:
    arguments = [*(cgutils.int8_t(tile.literal_value) for tile in tiles), *others]
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}"), arguments
    )


def _pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.bitcast(address_in(context, builder, kind, array, at), cgutils.voidptr_t)


@operation
def configure_tiles(_: Any, shapes: Any) -> Any:
    """`configure_tiles(TILE_SHAPES)` must come before any other operation in a thread."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        start = _pointer(context, builder, shapes, arguments[0], cgutils.intp_t(0))
        _call(builder, "ldtilecfg", [], start)

    return types.void(shapes), generate


@operation
def zero_tile(_: Any, tile: Any) -> Any:
    """`zero_tile(TILE)` sets a tile to 0."""
    return types.void(tile), lambda _, builder, *__: _call(builder, "tilezero", [tile])


@operation
def add_tile_product(_: Any, total: Any, left: Any, right: Any, like: Any) -> Any:
    """`add_tile_product(TOTAL, LEFT, RIGHT, like)` adds a matrix product to a tile.

    If the array `like` holds uint8, it multiplies unsigned by signed bytes, and the sums are int32.
    If it holds uint16, the factors are bf16 and the sums are float32. A row of RIGHT has four bytes
    for each of 16 columns, which are the weights of four terms or of two.
    """
    tiles, name = [total, left, right], _PRODUCTS[like.dtype]
    return types.void(*tiles, like), lambda _, builder, *__: _call(builder, name, tiles)


def _transfer(name: str) -> Any:
    def definition(_: Any, tile: Any, array: Any, at: Any, row_bytes: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
            start = _pointer(context, builder, array, *arguments[1:3])
            _call(builder, name, [tile], start, arguments[3])

        return types.void(tile, array, types.intp, types.intp), generate

    return operation(definition)


# `load_tile(TILE, array, at, row_bytes)`: the rows begin at `array[at]`, and lie `row_bytes` apart.
load_tile, store_tile = _transfer("tileloadd64"), _transfer("tilestored64")
