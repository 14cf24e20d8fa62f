"""SIMD operations: short vectors that kernels keep in the processor's registers.

A compiler vectorises simple loops by itself, but it will not keep a block of a matrix product in
registers. These operations do that explicitly. They address an array as if it were flat, and never
check its bounds. Each lane of a register holds a float32, unless an operation says otherwise.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model

from kosumi.jit.kernels import Array, operation

Vector: TypeAlias = Any

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
INSTRUCTIONS = {each[1:] for each in _FEATURES.split(",") if each.startswith("+")}
"""The instruction sets that kernels may use, by LLVM's names. NUMBA_CPU_FEATURES overrides them."""
LANES = 16 if "avx512f" in INSTRUCTIONS else 8
"""How many numbers a register holds. A vector is one register or several."""
CACHE_LINE = 16  # In float32 numbers.
QUAD = 4  # The bytes in a lane.
HAS_VNNI = ("avx512vnni" if "avx512f" in INSTRUCTIONS else "avxvnni") in INSTRUCTIONS
"""With VNNI, `add_byte_products` is one instruction. Without, it is correct but slow."""

REGISTER = ir.VectorType(ir.FloatType(), LANES)
WHOLE_NUMBERS = ir.VectorType(cgutils.int32_t, LANES)
_FUSED = ["contract"]  # A product and a sum may be one instruction.
_TO_READ_FROM_SECOND_CACHE = 0, 2, 1  # The arguments of LLVM's prefetch.


class VectorType(types.Type):  # type: ignore[misc]
    """Numba's type for a vector of so many registers."""

    def __init__(self, registers: int) -> None:
        self.registers = registers
        super().__init__(f"Vector({registers})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.ArrayType(REGISTER, kind.registers))


def aligned_zeros(*shape: int) -> Array:
    """Return float32 zeros that begin at a cache line, since a load across two lines is slow."""
    count = math.prod(shape)
    numbers = np.zeros(count + CACHE_LINE, np.float32)
    first = -numbers.ctypes.data // numbers.itemsize % CACHE_LINE
    return numbers[first : first + count].reshape(shape)


def _is_plain(array: Any) -> bool:
    is_flat = isinstance(array, types.Array) and array.layout == "C"
    return is_flat and array.dtype in (types.float32, types.int32)


def address_in(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _register_at(builder: Any, address: Any, number: int = 0) -> Any:
    return builder.gep(builder.bitcast(address, REGISTER.as_pointer()), [cgutils.intp_t(number)])


def all_lanes(number: float) -> Any:
    return REGISTER([float(number)] * LANES)


def fused_add_product(builder: Any, total: Any, first: Any, second: Any) -> Any:
    return builder.fadd(total, builder.fmul(first, second, flags=_FUSED), flags=_FUSED)


def _add_byte_products(builder: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    if HAS_VNNI:
        kind = ir.FunctionType(WHOLE_NUMBERS, [WHOLE_NUMBERS] * 3)
        name = f"llvm.x86.avx512.vpdpbusd.{32 * LANES}"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [total, unsigned, signed])
    for place in range(QUAD):
        up, down = (WHOLE_NUMBERS([8 * steps] * LANES) for steps in (place, QUAD - 1))
        first = builder.lshr(builder.shl(unsigned, up), down)
        second = builder.ashr(builder.shl(signed, up), down)
        total = builder.add(total, builder.mul(first, second))
    return total


def in_every_lane(builder: Any, number: Any) -> Any:
    lanes = ir.VectorType(number.type, LANES)(None)
    first = builder.insert_element(lanes, number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, WHOLE_NUMBERS(None))


def by_register(builder: Any, emit: Callable[..., Any], *vectors: Any) -> Any:
    registers = zip(*(cgutils.unpack_tuple(builder, each) for each in vectors), strict=True)
    return cgutils.pack_array(builder, [emit(*each) for each in registers])


@operation
def zeros(_: Any, registers: Any) -> Any:
    """`zeros(REGISTERS)` is a vector of zeros. The number of registers must be a constant."""
    if not isinstance(registers, types.IntegerLiteral):
        return None
    kind = VectorType(registers.literal_value)
    return kind(registers), lambda context, *_: context.get_constant_null(kind)


@operation
def load(_: Any, array: Any, at: Any, like: Any) -> Any:
    """`load(array, at, like)` reads as many numbers as the vector `like` holds."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = address_in(context, builder, array, *arguments[:2])
        places = (_register_at(builder, first, number) for number in range(like.registers))
        return cgutils.pack_array(builder, [builder.load(place, align=4) for place in places])

    return (like(array, types.intp, like), generate) if _is_plain(array) else None


@operation
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """`store(array, at, vector)` writes a vector to the array, from the index `at` on."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        first = address_in(context, builder, array, *arguments[:2])
        for number, register in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            builder.store(register, _register_at(builder, first, number), align=4)

    return (types.void(array, types.intp, vector), generate) if _is_plain(array) else None


@operation
def add(_: Any, first: Any, second: Any) -> Any:
    """`add(first, second)` adds two vectors, lane by lane."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return by_register(builder, builder.fadd, *arguments)

    return first(first, first), generate


@operation
def add_product(_: Any, total: Any, array: Any, at: Any, vector: Any) -> Any:
    """`add_product(total, array, at, vector)` is total + array[at] * vector."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        factor = in_every_lane(
            builder, builder.load(address_in(context, builder, array, *arguments[1:3]))
        )

        def emit(total: Any, register: Any) -> Any:
            return fused_add_product(builder, total, factor, register)

        return by_register(builder, emit, arguments[0], arguments[3])

    return (total(total, array, types.intp, total), generate) if _is_plain(array) else None


@operation
def add_byte_products(_: Any, total: Any, quads: Any, at: Any, vector: Any) -> Any:
    """`add_byte_products(total, quads, at, vector)` is the int8 form of `add_product`.

    Each lane of `total` holds an int32. It gains four products: those of the four unsigned bytes in
    `quads[at]` with the four signed bytes in the same lane of `vector`.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        quad = in_every_lane(
            builder, builder.load(address_in(context, builder, quads, *arguments[1:3]))
        )

        def emit(*registers: Any) -> Any:
            total, line = (builder.bitcast(each, WHOLE_NUMBERS) for each in registers)
            return builder.bitcast(_add_byte_products(builder, total, quad, line), REGISTER)

        return by_register(builder, emit, arguments[0], arguments[3])

    return (total(total, quads, types.intp, total), generate) if _is_plain(quads) else None


@operation
def scaled(_: Any, totals: Any, factors: Any) -> Any:
    """`scaled(totals, factors)` converts int32 lanes to float and multiplies them by `factors`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        def emit(total: Any, factor: Any) -> Any:
            number = builder.sitofp(builder.bitcast(total, WHOLE_NUMBERS), REGISTER)
            return builder.fmul(number, factor)

        return by_register(builder, emit, *arguments)

    return totals(totals, totals), generate


@operation
def where_positive(_: Any, test: Any, vector: Any) -> Any:
    """`where_positive(test, vector)` is `vector`, with 0 in the lanes where `test` is at most 0."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        def emit(test: Any, register: Any) -> Any:
            zero = all_lanes(0)
            return builder.select(builder.fcmp_unordered(">", test, zero), register, zero)

        return by_register(builder, emit, *arguments)

    return test(test, test), generate


@operation
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """`prefetch(array, at)` starts to load that place into the cache while other work goes on."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = builder.bitcast(
            address_in(context, builder, array, *arguments), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, *map(cgutils.int32_t, _TO_READ_FROM_SECOND_CACHE)])

    return (types.void(array, types.intp), generate) if _is_plain(array) else None


def linear_map(matrix: Array) -> Callable[..., None]:
    """Make an operation that multiplies a column of registers by a small fixed matrix.

    In `apply(source, start, step, target, start, step)`, each array's registers begin at `start`
    and lie `step` apart. It reads all of them before it writes any, and skips the matrix's zeros.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def place(side: int, number: int) -> Any:
            array, start, step = arguments[side : side + 3]
            at = builder.add(start, builder.mul(step, step.type(number)))
            address = address_in(context, builder, signature.args[side], array, at)
            return _register_at(builder, address)

        inputs = [builder.load(place(0, column), align=4) for column in range(matrix.shape[1])]
        for row, weights in enumerate(matrix):
            total = all_lanes(-0.0)  # Adding to this is no work.
            for column in weights.nonzero()[0]:
                total = fused_add_product(
                    builder, total, all_lanes(weights[column]), inputs[column]
                )
            builder.store(total, place(3, row), align=4)

    def apply(_: Any, source: Any, a: Any, b: Any, target: Any, c: Any, d: Any) -> Any:
        signature = types.void(source, types.intp, types.intp, target, types.intp, types.intp)
        return (signature, generate) if _is_plain(source) and _is_plain(target) else None

    return operation(apply)
