"""CUDA graphs, which keep a GPU busy with a small network.

One training step launches about a thousand short kernels, and Python takes longer to launch each
than the GPU takes to run it. A CUDA graph records the launches once, and replays them in one call.
"""

import contextlib
import gc
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

import torch

_Result = TypeVar("_Result")


class CudaGraphs:
    """A CUDA stream that records each kind of work as a graph, and from then on replays it."""

    _instances: ClassVar[weakref.WeakSet["CudaGraphs"]] = weakref.WeakSet()

    def __init__(self, device: torch.device, high_priority: bool = False) -> None:
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")
        cuda: Any = torch.cuda
        self._stream = cuda.Stream(device, priority=-1 if high_priority else 0)
        # Waiting for this event sleeps, whereas waiting for the stream would keep a core busy.
        self._finished = cuda.Event(blocking=True)
        self._memory = cuda.graph_pool_handle()
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Any]] = {}
        self._in_use = threading.RLock()
        self._instances.add(self)

    def run(self, key: Hashable, work: Callable[[], _Result]) -> _Result:
        """Do the work, wait for it, and return its result, which is valid until the next call.

        `work` is called only when its key is new. So all work with an equal key must run the same
        kernels on the same tensors.
        """
        self._stream.wait_stream(torch.cuda.current_stream(self._stream.device))
        with self._in_use, torch.cuda.stream(self._stream):
            if key in self._graphs:
                graph, result = self._graphs[key]
                graph.replay()
            else:
                result = self._record(key, work)
            self._finished.record(self._stream)
            self._finished.synchronize()
        return result

    def _record(self, key: Hashable, work: Callable[[], _Result]) -> _Result:
        """Do the work once, and then record it. Only one thread of a process may ever record.

        The other streams wait meanwhile, so that cuDNN can time its algorithms undisturbed.
        """
        with contextlib.ExitStack() as held:
            for instance in list(self._instances):
                held.enter_context(instance._in_use)
            result, graph = work(), torch.cuda.CUDAGraph()
            # An old graph that was freed during the recording would spoil it.
            gc.disable()
            held.callback(gc.enable)
            # `torch.cuda.graph` would first empty every cache, which is slow for many graphs.
            # "thread_local" lets other threads pin memory during the recording.
            self._stream.synchronize()
            graph.capture_begin(self._memory, capture_error_mode="thread_local")
            held.callback(graph.capture_end)
            self._graphs[key] = graph, work()
        return result
