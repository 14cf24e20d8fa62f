"""Atomic operations on a field of a record, for kernels that share memory between threads.

Writes have release order and reads have acquire order: a thread that sees the new value also sees
everything that the writer did before. The field is named by a literal string.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils

from kosumi.jit.kernels import operation


def _on_field(record: Any, field: Any, result: Any, emit: Callable[..., Any], *values: Any) -> Any:
    """Define an operation whose code `emit` writes, given the field's address and the values."""
    if not isinstance(field, types.StringLiteral):
        return None
    kind = record.typeof(field.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        offset, stored = record.offset(field.literal_value), context.get_data_type(kind)
        address = cgutils.get_record_member(builder, arguments[0], offset, stored)
        typed = zip(arguments[2:], signature.args[2:], strict=True)
        converted = [context.cast(builder, value, given, kind) for value, given in typed]
        return emit(builder, address, kind, *converted)

    return (result or kind)(record, field, *map(types.unliteral, values)), generate


@operation
def atomic_add(_: Any, record: Any, field: Any, amount: Any) -> Any:
    """`atomic_add(node, "visits", 1)` adds to the field and returns its value from before."""

    def emit(builder: Any, address: Any, kind: Any, amount: Any) -> Any:
        name = "fadd" if isinstance(kind, types.Float) else "add"
        return builder.atomic_rmw(name, address, amount, "acq_rel")

    return _on_field(record, field, None, emit, amount)


@operation
def compare_and_swap(_: Any, record: Any, field: Any, expected: Any, new: Any) -> Any:
    """`compare_and_swap(node, "state", OLD, NEW)` sets the field to NEW if it is OLD.

    It returns whether it did.
    """

    def emit(builder: Any, address: Any, _: Any, expected: Any, new: Any) -> Any:
        return builder.extract_value(builder.cmpxchg(address, expected, new, "seq_cst"), 1)

    return _on_field(record, field, types.boolean, emit, expected, new)


@operation
def store_release(_: Any, record: Any, field: Any, value: Any) -> Any:
    """`store_release(node, "state", NEW)` writes the field."""

    def emit(builder: Any, address: Any, kind: Any, value: Any) -> None:
        builder.store_atomic(value, address, "release", kind.bitwidth // 8)

    return _on_field(record, field, types.void, emit, value)


@operation
def load_acquire(_: Any, record: Any, field: Any) -> Any:
    """`load_acquire(node, "state")` reads the field."""

    def emit(builder: Any, address: Any, kind: Any) -> Any:
        return builder.load_atomic(address, "acquire", kind.bitwidth // 8)

    return _on_field(record, field, None, emit)
