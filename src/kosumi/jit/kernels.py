"""Kernels: Python functions that Numba compiles to machine code.

A kernel runs without the GIL, checks no bounds and allocates nothing. Its caller validates the
input and owns the memory. This module also has the few machine operations that Numba lacks.
"""

import functools
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic
from numba.np.arrayobj import make_array, populate_array

from kosumi.jit.cache import cache_for
from kosumi.jit.linking import LinkedKernel

Array: TypeAlias = np.ndarray[Any, Any]
Struct: TypeAlias = Any
"""One record of a structured array. Kernels take it by pointer and read its fields by name."""

signed = cast(Callable[[Any], int], np.int64)
"""Numba turns a mix of signed and unsigned 64-bit numbers into a float. This prevents it."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    seconds_compiling = 0.0  # For all kernels together.

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            started = time.monotonic()
            try:
                return super().compile(signature)
            finally:
                _Kernel.seconds_compiling += time.monotonic() - started

    @functools.cached_property
    def _linked(self) -> LinkedKernel:
        return LinkedKernel(self.py_func, self.targetoptions)

    @property
    def _numba_type_(self) -> Any:
        """Tell Numba what to compile when another kernel calls this one."""
        return types.Dispatcher(self._linked)


def seconds_compiling() -> float:
    """Return how long this process has spent so far on compiling kernels and loading them."""
    return _Kernel.seconds_compiling


def _compile(function: _Function, **options: bool) -> _Function:
    shared = {"nopython": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    dispatcher = _Kernel(function, targetoptions=shared | options)
    dispatcher._cache = cache_for(function)
    return cast(_Function, dispatcher)


def kernel(function: _Function) -> _Function:
    """Make `function` a kernel. It is compiled at its first call."""
    return _compile(function, nogil=True)


def inline(function: _Function) -> _Function:
    """Make `function` a kernel whose code is copied into each kernel that calls it."""
    return _compile(function, forceinline=True)


def with_cached_dispatch(function: _Function) -> _Function:
    """Wrap a kernel so that only its first call checks the types of the arguments.

    Every later call must pass the same types. Numba's check holds the GIL, and for nested tuples it
    takes longer than the work on a small batch.
    """
    dispatcher: Any = function
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        compiled = compiled or dispatcher.compile(tuple(map(dispatcher.typeof_pyval, arguments)))
        return compiled(*arguments)

    return cast(_Function, call)


def bind(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """Compile a kernel for these arguments now, and return a quick way to call it with them."""
    dispatcher: Any = function
    compiled = dispatcher.compile(tuple(map(dispatcher.typeof_pyval, arguments)))
    return functools.partial(compiled, *arguments)


def struct(dtype: np.dtype) -> Struct:
    """Return a zeroed record. Python can read its fields as attributes, as kernels do."""
    return structs(dtype, 1)[0]


def structs(dtype: np.dtype, count: int) -> Array:
    """Return an array of zeroed records."""
    return np.zeros(count, dtype).view(np.recarray)


def operation(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation for kernels in LLVM's own instructions.

    `definition` receives the types of the arguments. It returns the operation's signature, and a
    function that generates its code.
    """
    return intrinsic(prefer_literal=True)(definition)


def kernel_for_class(kernels: Mapping[type, Any]) -> Callable[..., Any]:
    """Make an operation that picks one of `kernels` by the class of a named tuple.

    The choice is made at compile time, so only the chosen kernel is compiled.
    """

    def choose(_: Any, item: Any) -> Any:
        chosen = kernels[item.instance_class]._numba_type_
        return chosen(item), lambda context, *_: context.get_dummy_value()

    return operation(choose)


@operation
def scratch(_: Any, length: Any, dtype: Any) -> Any:
    """`scratch(LENGTH, np.int32)` is an uninitialised array on the stack of the calling kernel."""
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
def copy_struct(_: Any, target: Any, source: Any) -> Any:
    """`copy_struct(target, source)` copies a whole record with one memcpy."""
    if target != source:
        return None

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        size = context.get_constant(types.intp, target.size)
        cgutils.raw_memcpy(builder, arguments[0], arguments[1], size, 1)

    return types.void(target, source), generate
