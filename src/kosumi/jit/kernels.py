"""How kernels are compiled, and the few machine operations that Numba lacks.

A kernel runs without the GIL, checks no bounds and allocates nothing: its caller validates the
input and owns the memory. Every use of Numba's private interfaces is in this package.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic
from numba.np.arrayobj import make_array, populate_array

from kosumi.jit.cache import cache_for
from kosumi.jit.linking import Part

Array: TypeAlias = np.ndarray[Any, Any]
Struct: TypeAlias = Any
"""One record of a structured array. Kernels take it by pointer and read its fields by name."""

signed = cast(Callable[[Any], int], np.int64)
"""Numba turns a mix of signed and unsigned 64-bit numbers into a float. This prevents it."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    @functools.cached_property
    def _part(self) -> Part:
        return Part(self.py_func, self.targetoptions)

    @property
    def _numba_type_(self) -> Any:
        """What another kernel sees of this one."""
        return types.Dispatcher(self._part)


def _compile(function: _Function, **options: bool) -> _Function:
    shared = {"nopython": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    dispatcher = _Kernel(function, targetoptions=shared | options)
    dispatcher._cache = cache_for(function)
    return cast(_Function, dispatcher)


def kernel(function: _Function) -> _Function:
    """Compile `function` at its first call, from Python or from another kernel."""
    return _compile(function, nogil=True)


def inline(function: _Function) -> _Function:
    """A small kernel that is copied into its callers."""
    return _compile(function, forceinline=True)


def with_cached_dispatch(function: _Function) -> _Function:
    """A kernel for a caller whose arguments keep their types: only the first call checks them.

    The check holds the GIL, and for nested tuples takes longer than the work of a small batch.
    """
    dispatcher: Any = function
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        compiled = compiled or dispatcher.compile(tuple(map(dispatcher.typeof_pyval, arguments)))
        return compiled(*arguments)

    return cast(_Function, call)


def struct(dtype: np.dtype) -> Struct:
    """A new zeroed record, whose fields Python too can read as attributes."""
    return structs(dtype, 1)[0]


def structs(dtype: np.dtype, count: int) -> Array:
    return np.zeros(count, dtype).view(np.recarray)


def operation(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A machine operation for kernels. `definition` gives its signature and writes its code."""
    return intrinsic(prefer_literal=True)(definition)


def kernel_for_class(kernels: Mapping[type, Any]) -> Callable[..., Any]:
    """An operation that gives the kernel for a named tuple's class. No other is compiled."""

    def choose(_: Any, item: Any) -> Any:
        chosen = kernels[item.instance_class]._numba_type_
        return chosen(item), lambda context, *_: context.get_dummy_value()

    return operation(choose)


@operation
def scratch(_: Any, length: Any, dtype: Any) -> Any:
    """`scratch(LENGTH, np.int32)`: an uninitialised array that lasts until the kernel returns."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.instance_type, 1, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        item = context.get_data_type(kind.dtype)
        item_size = context.get_constant(types.intp, context.get_abi_sizeof(item))
        array = make_array(kind)(context, builder)
        populate_array(
            array,
            data=cgutils.alloca_once(builder, item, size=length.literal_value),
            shape=[context.get_constant(types.intp, length.literal_value)],
            strides=[item_size],
            itemsize=item_size,
            meminfo=None,
        )
        return array._getvalue()

    return kind(length, dtype), generate


@operation
def ticks(_: Any) -> Any:
    """`ticks()`: an x86 processor's count of its cycles."""

    def generate(_: Any, builder: Any, *__: Any) -> Any:
        kind = ir.FunctionType(cgutils.intp_t, [])
        counter = cgutils.get_or_insert_function(builder.module, kind, "llvm.readcyclecounter")
        return builder.call(counter, [])

    return types.intp(), generate


@operation
def copy_struct(_: Any, target: Any, source: Any) -> Any:
    """`copy_struct(target, source)`: one memcpy."""
    if target != source:
        return None

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        size = context.get_constant(types.intp, target.size)
        cgutils.raw_memcpy(builder, arguments[0], arguments[1], size, 1)

    return types.void(target, source), generate
