"""The learner's network, answering the searches of self-play on a CUDA device."""

import functools
import queue
from collections.abc import Mapping

import torch
from torch import Tensor

from kosumi.features.encoder import Inputs, new_inputs
from kosumi.nn.evaluator import Capabilities, Evaluator
from kosumi.nn.outputs import NetworkOutputs, new_outputs
from kosumi.training.export.onnx import ForPlay
from kosumi.training.networks.resnet import JointNetwork
from kosumi.training.trainer.devices import Lane

_LANES = 5  # While one computes, others copy.
_FILLS = 4  # A graph has a fixed number of rows, so there is one for each quarter of a batch.


def slots_for(size: int) -> int:
    """Enough games to keep the device busy. With more, they would take too long to end."""
    return min(32 * (3700 // (32 * size) + 1), 512)


class _Desk:
    """A lane, with memory that the device can read and write directly, for each board size."""

    def __init__(self, network: ForPlay, encoder: str, slots: Mapping[int, int]) -> None:
        self._network, self._device = network, next(network.parameters()).device
        self._lane = Lane(self._device)
        self._trays: dict[int, list[Tensor]] = {}
        for size, rows in slots.items():
            blank = new_inputs(encoder, rows, size)
            arrays = (blank.planes, blank.scalars, *new_outputs(rows, size))
            self._trays[size] = [torch.from_numpy(array).pin_memory() for array in arrays]
            for fill in range(_FILLS, 0, -1):  # Record every graph before any thread is at work.
                self.evaluate(blank, rows * fill // _FILLS)

    def evaluate(self, inputs: Inputs, rows: int) -> NetworkOutputs:
        size = inputs.planes.shape[1]
        planes, scalars, *outputs = (tray.numpy() for tray in self._trays[size])
        planes[:rows], scalars[:rows] = inputs.planes[:rows], inputs.scalars[:rows]
        step = len(planes) // _FILLS
        kind = size, step * max(1, -(-rows // step))
        self._lane.run(kind, functools.partial(self._compute, *kind))
        return NetworkOutputs(*(answer[:rows].copy() for answer in outputs))

    @torch.no_grad()
    def _compute(self, size: int, rows: int) -> None:
        planes, scalars, *outputs = (tray[:rows] for tray in self._trays[size])
        with torch.autocast("cuda", torch.float16, cache_enabled=False):
            inputs = (each.to(self._device, non_blocking=True) for each in (planes, scalars))
            said = self._network(*inputs)
        for answer, its_part in zip(outputs, said, strict=True):
            answer.copy_(its_part.float().contiguous(), non_blocking=True)


class GpuPlayer(Evaluator):
    """Any number of threads may ask it at once."""

    def __init__(self, network: JointNetwork, sizes: set[int]) -> None:
        self.encoder, self.capabilities = network.architecture.encoder, Capabilities((*sizes,))
        self._network = ForPlay(network).to(torch.float16, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._free: queue.SimpleQueue[_Desk] = queue.SimpleQueue()
        slots = {size: slots_for(size) for size in sizes}
        for _ in range(_LANES):
            self._free.put(_Desk(self._network, network.architecture.encoder, slots))

    def update(self, network: JointNetwork) -> None:
        """A batch that is under way may see old weights and new, which differ little."""
        self._network.load_state_dict(ForPlay(network).state_dict())

    def evaluate(
        self, inputs: Inputs, rows: int, policy: bool = True, value: bool = True
    ) -> NetworkOutputs:
        desk = self._free.get()
        try:
            return desk.evaluate(inputs, rows)
        finally:
            self._free.put(desk)
