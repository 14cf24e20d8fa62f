"""An evaluator that runs the learner's own PyTorch network on a CUDA device, for self-play."""

import functools
import math
import queue
from collections.abc import Mapping

import torch
from torch import Tensor

from kosumi.features.encoder import Inputs, new_inputs
from kosumi.nn.evaluator import Capabilities, Evaluator
from kosumi.nn.outputs import NetworkOutputs, new_outputs
from kosumi.training.export.model_files import InferenceNetwork
from kosumi.training.networks.resnet import PolicyValueNetwork
from kosumi.training.trainer.cuda_graphs import CudaGraphs

_STREAMS = 5  # While one stream computes, the others can copy their inputs and outputs.
_GRAPHS_A_SIZE = 4  # A graph has a fixed number of rows, so each quarter of a batch has its own.


def slots_for(size: int) -> int:
    """Return how many games one thread should play at once to keep the device busy.

    With more than that, each game would take too long to end.
    """
    return min(32 * (3700 // (32 * size) + 1), 512)


class _Stream:
    """A CUDA stream with its graphs, and with pinned inputs and outputs for each board size."""

    def __init__(self, network: InferenceNetwork, encoder: str, slots: Mapping[int, int]) -> None:
        self._network, self._device = network, next(network.parameters()).device
        self._graphs = CudaGraphs(self._device)
        self._pinned: dict[int, list[Tensor]] = {}
        for size, rows in slots.items():
            blank = new_inputs(encoder, rows, size)
            arrays = (blank.planes, blank.scalars, *new_outputs(rows, size))
            self._pinned[size] = [torch.from_numpy(array).pin_memory() for array in arrays]
            for parts in range(_GRAPHS_A_SIZE, 0, -1):  # Record them all before any thread starts.
                self.evaluate(blank, rows * parts // _GRAPHS_A_SIZE)

    def evaluate(self, inputs: Inputs, rows: int) -> NetworkOutputs:
        size = inputs.planes.shape[1]
        planes, scalars, *outputs = (tensor.numpy() for tensor in self._pinned[size])
        results, step = new_outputs(rows, size), len(planes) // _GRAPHS_A_SIZE
        for first in range(0, rows, len(planes)):
            count = min(len(planes), rows - first)
            part = slice(first, first + count)
            planes[:count], scalars[:count] = inputs.planes[part], inputs.scalars[part]
            key = size, step * math.ceil(count / step)
            self._graphs.run(key, functools.partial(self._compute, *key))
            for result, output in zip(results, outputs, strict=True):
                result[part] = output[:count]
        return results

    @torch.no_grad()
    def _compute(self, size: int, rows: int) -> None:
        planes, scalars, *outputs = (tensor[:rows] for tensor in self._pinned[size])
        with torch.autocast(self._device.type, torch.float16, cache_enabled=False):
            inputs = (each.to(self._device, non_blocking=True) for each in (planes, scalars))
            results = self._network(*inputs)
        for output, result in zip(outputs, results, strict=True):
            output.copy_(result.float().contiguous(), non_blocking=True)


class GpuEvaluator(Evaluator):
    """Runs a half-precision copy of a network, on `slots_for(size)` rows at a time."""

    def __init__(self, network: PolicyValueNetwork, sizes: set[int]) -> None:
        self.encoder, self.capabilities = network.architecture.encoder, Capabilities((*sizes,))
        self._network = InferenceNetwork(network)
        self._network.to(torch.float16, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._free: queue.SimpleQueue[_Stream] = queue.SimpleQueue()
        slots = {size: slots_for(size) for size in sizes}
        for _ in range(_STREAMS):
            self._free.put(_Stream(self._network, self.encoder, slots))

    def update(self, network: PolicyValueNetwork) -> None:
        """Take new weights. A batch under way may mix old and new, which differ only a little."""
        self._network.load_state_dict(InferenceNetwork(network).state_dict())

    def evaluate(
        self, inputs: Inputs, rows: int, policy: bool = True, value: bool = True
    ) -> NetworkOutputs:
        stream = self._free.get()
        try:
            return stream.evaluate(inputs, rows)
        finally:
            self._free.put(stream)
