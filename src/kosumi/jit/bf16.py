"""Operations on bf16 numbers, each of which is the upper half of a float32.

Kernels read them two at a time, as the halves of an int32. A register of such pairs widens to two
registers of floats: first those from the even places, and then those from the odd ones. Neither
that nor the way back moves anything from one lane to another, so both are quick.
"""

from typing import Any

from numba import types
from numba.core import cgutils

from kosumi.jit.kernels import operation
from kosumi.jit.vectors import LANES, REGISTER, WHOLE_NUMBERS, VectorType, address_in

_SIXTEEN, _LOW, _HIGH, _HALF = (
    WHOLE_NUMBERS([bits] * LANES) for bits in (16, 0xFFFF, -0x10000, 0x8000)
)


def _bits(builder: Any, vector: Any) -> list[Any]:
    return [builder.bitcast(each, WHOLE_NUMBERS) for each in cgutils.unpack_tuple(builder, vector)]


def _vector(builder: Any, *registers: Any) -> Any:
    return cgutils.pack_array(builder, [builder.bitcast(each, REGISTER) for each in registers])


def _upper_halves(builder: Any, first: Any, second: Any) -> Any:
    return builder.or_(builder.lshr(first, _SIXTEEN), builder.and_(second, _HIGH))


@operation
def widened(_: Any, pairs: Any) -> Any:
    """`widened(pairs)` turns one register of pairs into two of floats."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        [bits] = _bits(builder, arguments[0])
        return _vector(builder, builder.shl(bits, _SIXTEEN), builder.and_(bits, _HIGH))

    return VectorType(2)(VectorType(1)), generate


@operation
def narrowed(_: Any, floats: Any) -> Any:
    """`narrowed(floats)` rounds two registers of floats to one of pairs. It undoes `widened`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        rounded = (builder.add(bits, _HALF) for bits in _bits(builder, arguments[0]))
        return _vector(builder, _upper_halves(builder, *rounded))

    return VectorType(1)(VectorType(2)), generate


@operation
def interleaved(_: Any, first: Any, second: Any) -> Any:
    """`interleaved(first, second)` pairs each number of one register with that of the other.

    The result has two registers, in the order of `widened`.
    """

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        [a], [b] = (_bits(builder, each) for each in arguments)
        even = builder.or_(builder.and_(a, _LOW), builder.shl(b, _SIXTEEN))
        return _vector(builder, even, _upper_halves(builder, a, b))

    return VectorType(2)(VectorType(1), VectorType(1)), generate


@operation
def transpose_pairs(_: Any, source: Any, a: Any, b: Any, target: Any, c: Any, d: Any) -> Any:
    """`transpose_pairs(source, start, step, target, start, step)` turns a square of LANES² int32.

    Each array's rows begin at `start`, and lie `step` apart.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def row(side: int, number: int) -> Any:
            array, start, step = arguments[side : side + 3]
            at = builder.add(start, builder.mul(step, step.type(number)))
            address = address_in(context, builder, signature.args[side], array, at)
            return builder.bitcast(address, WHOLE_NUMBERS.as_pointer())

        rows, half = [builder.load(row(0, number), align=4) for number in range(LANES)], LANES // 2
        zips = [
            WHOLE_NUMBERS([first + lane // 2 + lane % 2 * LANES for lane in range(LANES)])
            for first in (0, half)
        ]
        for _ in range(half.bit_length()):  # So many perfect shuffles make a transposition.
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(*pair, lanes) for pair in pairs for lanes in zips]
        for number, register in enumerate(rows):
            builder.store(register, row(3, number), align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), generate
