"""Linking one kernel into another, which is how most kernels are used.

Numba would optimise each kernel and turn it into machine code, and then do both again for every
caller up the chain. Here a called kernel is only linked into its caller, and the kernel that Python
calls does that work once. This makes compiling much quicker.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _UnfinishedCode(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _LinkingCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _UnfinishedCode(self.state.targetctx.codegen(), function.__name__)
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        return super().compile_extra(function)


class LinkedKernel(CPUDispatcher):  # type: ignore[misc]
    """The form of a kernel that other kernels call. Python cannot call it."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=_LinkingCompiler)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # One compiled copy serves every width of integer and every constant.
        widened = [
            types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)
            for kind in arguments
        ]
        return super().get_call_template(tuple(widened), keywords)

    def add_overload(self, compiled: Any) -> None:
        key = object()  # Numba looks a function up by its entry point, and this has none.
        self.targetctx.insert_user_function(key, compiled.fndesc, [compiled.library])
        self.overloads[compiled.signature.args] = compiled._replace(entry_point=key)
