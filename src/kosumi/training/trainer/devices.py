"""Where a network learns, and how a CUDA device is kept busy by one so small."""

import contextlib
import gc
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

import torch

from kosumi.base.errors import KosumiError

_Result = TypeVar("_Result")

CPU = torch.device("cpu")


def choose_device(name: str | None) -> torch.device:
    """By default CUDA, else Apple's MPS, else the CPU."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    counts["cpu"] = 1
    if name is None:
        return torch.device(next(kind for kind, count in counts.items() if count))
    kind, _, number = name.partition(":")
    if kind not in counts or not (number or "0").isdecimal():
        raise KosumiError(f"--device must be cpu, cuda, cuda:N or mps, not {name!r}")
    if int(number or 0) >= counts[kind]:
        found = f"only {counts[kind]}" if counts[kind] else "none"
        raise KosumiError(f"there is no device {name}: PyTorch {torch.__version__} finds {found}")
    return torch.device(name)


def half_precision(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    """bf16 where it is fast. It has float's range, so gradients need no scaling."""
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", torch.bfloat16, cache_enabled=False)
    return contextlib.nullcontext()


class Lane:
    """A CUDA stream that records each kind of work as a graph, and then replays it.

    A step launches a thousand short kernels, and Python takes longer over each than the device.
    """

    _every: ClassVar[weakref.WeakSet["Lane"]] = weakref.WeakSet()

    def __init__(self, device: torch.device, urgent: bool = False) -> None:
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")
        cuda: Any = torch.cuda
        self._stream = cuda.Stream(device, priority=-1 if urgent else 0)
        self._finished = cuda.Event(blocking=True)  # Sleeps, where a stream would spin on a core.
        self._memory = cuda.graph_pool_handle()
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Any]] = {}
        self._in_use = threading.RLock()
        self._every.add(self)

    def run(self, kind: Hashable, work: Callable[[], _Result]) -> _Result:
        """Do the work, and wait for it. Its result lasts until the next call.

        All work of one kind must be the same kernels on the same tensors: it is only called twice.
        """
        self._stream.wait_stream(torch.cuda.current_stream(self._stream.device))
        with self._in_use, torch.cuda.stream(self._stream):
            if kind in self._graphs:
                graph, result = self._graphs[kind]
                graph.replay()
            else:
                result = self._record(kind, work)
            self._finished.record(self._stream)
            self._finished.synchronize()
        return result

    def _record(self, kind: Hashable, work: Callable[[], _Result]) -> _Result:
        """Only one thread may ever record. The other lanes wait, so that cuDNN can time itself."""
        with contextlib.ExitStack() as held:
            for lane in list(self._every):
                held.enter_context(lane._in_use)
            result, graph = work(), torch.cuda.CUDAGraph()
            gc.collect()  # An old graph that was freed meanwhile would spoil the recording.
            mode = "thread_local"  # Other threads may pin memory meanwhile.
            with torch.cuda.graph(graph, self._memory, self._stream, capture_error_mode=mode):
                self._graphs[kind] = graph, work()
        return result
