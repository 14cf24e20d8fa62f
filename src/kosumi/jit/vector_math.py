"""Arithmetic on the vectors of `vectors.py`, lane by lane, for activations and the softmax."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kosumi.jit.kernels import operation
from kosumi.jit.vectors import (
    LANES,
    REGISTER,
    WHOLE_NUMBERS,
    address_in,
    all_lanes,
    by_register,
    fused_add_product,
    in_every_lane,
)

_LARGEST_EXPONENT = 40.0  # The square of exp() of this is still finite in float32.
_ROUNDER = (
    1.5 * 2**23
)  # Adding it rounds a float32 to a whole number, which its low bits then hold.


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _smaller(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def _lane_by_lane(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make an operation on two vectors from the code for two registers."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return by_register(builder, lambda *registers: emit(builder, *registers), *arguments)

    return operation(lambda _, first, second: (first(first, first), generate))


def _over_lanes(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make an operation that reduces the lanes of a one-register vector to a number."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        register, half = builder.extract_value(arguments[0], 0), LANES
        while half := half // 2:
            swapped = WHOLE_NUMBERS([lane ^ half for lane in range(LANES)])
            register = emit(builder, register, builder.shuffle_vector(register, register, swapped))
        return builder.extract_element(register, cgutils.int32_t(0))

    return operation(lambda _, vector: (types.float32(vector), generate))


times = _lane_by_lane(lambda builder, *pair: builder.fmul(*pair, flags=["contract"]))
plus = _lane_by_lane(lambda builder, *pair: builder.fadd(*pair, flags=["contract"]))
divided = _lane_by_lane(lambda builder, *pair: builder.fdiv(*pair, flags=["fast"]))
maximum, minimum = _lane_by_lane(_larger), _lane_by_lane(_smaller)
sum_of_lanes = _over_lanes(ir.IRBuilder.fadd)
largest_lane, smallest_lane = _over_lanes(_larger), _over_lanes(_smaller)


@operation
def broadcast(_: Any, number: Any, like: Any) -> Any:
    """`broadcast(number, like)` is a vector as long as `like`, with the number in every lane."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, [in_every_lane(builder, arguments[0])] * like.registers)

    return like(types.float32, like), generate


@operation
def exp(_: Any, vector: Any) -> Any:
    """`exp(vector)` is e to the power of each lane, which is first clipped to ±40.

    With x = n ln 2 + r for a whole number n, it is 2**n times a short Taylor series in r.
    """

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        def emit(x: Any) -> Any:
            x = _smaller(builder, x, all_lanes(_LARGEST_EXPONENT))
            x = _larger(builder, x, all_lanes(-_LARGEST_EXPONENT))
            rounded = fused_add_product(builder, all_lanes(_ROUNDER), x, all_lanes(1 / math.log(2)))
            n = builder.fsub(rounded, all_lanes(_ROUNDER))
            r, series = (
                fused_add_product(builder, x, n, all_lanes(-math.log(2))),
                all_lanes(1 / 120),
            )
            for power in range(4, -1, -1):
                series = fused_add_product(builder, all_lanes(1 / math.factorial(power)), series, r)
            exponent = builder.shl(
                builder.bitcast(rounded, WHOLE_NUMBERS), WHOLE_NUMBERS([23] * LANES)
            )
            bits = builder.add(builder.bitcast(series, WHOLE_NUMBERS), exponent)
            return builder.bitcast(bits, REGISTER)

        return by_register(builder, emit, arguments[0])

    return vector(vector), generate


@operation
def store_bytes(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """`store_bytes(array, at, vector)` writes one register's lanes, rounded down, as uint8."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        kind = ir.VectorType(cgutils.int8_t, LANES)
        whole = builder.fptosi(builder.extract_value(arguments[2], 0), WHOLE_NUMBERS)
        place = builder.bitcast(
            address_in(context, builder, array, *arguments[:2]), kind.as_pointer()
        )
        builder.store(builder.trunc(whole, kind), place, align=1)

    return types.void(array, types.intp, vector), generate
