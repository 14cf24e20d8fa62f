"""A network that is being trained, with its optimiser, its averaged weights and its checkpoint."""

import copy
import ctypes
import functools
import json
import math
import platform
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.training.trainer.cuda_graphs import CudaGraphs
from kosumi.training.trainer.ddp import DdpGroup
from kosumi.training.trainer.devices import CPU, half_precision
from kosumi.training.trainer.schedule import Schedule
from kosumi.training.trainer.soap import Map, Soap
from kosumi.training.trainer.tensors import LossFunction

_Network = TypeVar("_Network", bound=nn.Module)

WITHOUT_A_CHECKPOINT = "Restore it, or use a new folder, --from this run's model if it has one"

_LARGEST_GRADIENT = 5.0  # A gradient with a larger norm is scaled down to this.
_FEWEST_ROWS = 8  # A thread is not worth using for a smaller part of a batch.
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # From glibc's malloc.h.


class Learner(Generic[_Network]):
    """Takes gradient steps on `network`, and keeps the running average of it in `averaged`.

    `earlier_steps` are those that the network took before this stage. The schedule counts them.
    """

    def __init__(
        self,
        network: _Network,
        schedule: Schedule,
        threads: int = 1,
        earlier_steps: int = 0,
        device: torch.device = CPU,
        ddp: DdpGroup | None = None,
    ) -> None:
        # Layers this small gain little from PyTorch's own threads, so ours split each batch.
        _prepare_thread()
        _keep_freed_memory()
        pool = ThreadPoolExecutor(threads, initializer=_prepare_thread)
        parallel_map: Map = pool.map if threads > 1 else map
        self._threads = threads if device == CPU else 1
        self._map: Map = parallel_map if device == CPU else map
        self.device, self.network = device, network.to(device)
        self.averaged = copy.deepcopy(network).requires_grad_(False)
        self._parameters: list[Tensor] = list(network.parameters())
        self._averages: list[Tensor] = list(self.averaged.parameters())
        self._schedule, self._earlier_steps = schedule, earlier_steps
        self._steps = torch.zeros((), dtype=torch.int64)
        # A CUDA graph sees a changing rate only if it is a tensor, and only in the fused SGD.
        self._sgd_rate, decay = torch.zeros((), device=device), schedule.weight_decay
        on_cuda = device.type == "cuda"
        self._optimiser = (
            Soap(network.named_parameters(), decay, parallel_map)
            if schedule.optimiser == "soap"
            else torch.optim.SGD(
                self._parameters, self._sgd_rate, weight_decay=decay, fused=on_cuda
            )
        )
        self._graphs = CudaGraphs(device, high_priority=True) if on_cuda and not ddp else None
        self._ddp = ddp
        if ddp:
            ddp.share_network(self.network)
        self._device_batches: dict[torch.Size, Any] = {}

    @property
    def steps(self) -> int:
        return int(self._steps)

    def learn(self, loss_function: LossFunction, batch: tuple[Tensor, ...]) -> float:
        """Take one step on a batch, which is a named tuple of tensors, and return its loss.

        Pass the same loss function each time: on a GPU, every new one records a new CUDA graph.
        """
        step = int(self._steps.add_(1))
        rate = self._schedule.rate_at(step, total_steps := self._earlier_steps + step)
        if isinstance(self._optimiser, Soap):
            self._optimiser.prepare(step, rate)
        else:
            self._sgd_rate.fill_(rate)
        work = functools.partial(self._step, loss_function, self._on_device(batch))
        result = self._graphs.run((loss_function, batch[0].shape), work) if self._graphs else work()
        loss, norm = result.tolist()
        if not math.isfinite(loss + norm):
            raise KosumiError(
                f"the loss is not a number at step {step:,}. "
                "The last good checkpoint is kept: resume with a lower rate in the recipe"
            )
        # The decay changes at every step, so the average is updated outside the graph.
        decay = self._schedule.average_decay_at(total_steps)
        update_average = get_ema_multi_avg_fn(decay)  # type: ignore[no-untyped-call]
        update_average(self._averages, self._parameters, None)
        return loss

    def _on_device(self, batch: Any) -> Any:
        """Copy a batch to the device, always into the same tensors, as a CUDA graph requires."""
        if self.device == CPU:
            return batch
        if (shape := batch[0].shape) not in self._device_batches:
            self._device_batches[shape] = batch._make(each.to(self.device) for each in batch)
        for target, source in zip(self._device_batches[shape], batch, strict=True):
            target.copy_(source, non_blocking=self._graphs is not None)
        return self._device_batches[shape]

    def _step(self, loss_function: LossFunction, batch: Any) -> Tensor:
        """Return the loss and the gradient's norm. Nothing here may wait for the device."""
        loss = (self._ddp.backward if self._ddp else self._backward)(loss_function, batch)
        norm = nn.utils.clip_grad_norm_(self._parameters, _LARGEST_GRADIENT)
        self._optimiser.step()
        return torch.stack([loss, norm])

    def _backward(self, loss_function: LossFunction, batch: Any) -> Tensor:
        """Set the parameters' gradients and return the loss. Each thread takes some of the rows."""
        parameters, rows = self._parameters, len(batch[0])
        parts = max(1, min(self._threads, rows // _FEWEST_ROWS))

        def differentiate(part: int) -> tuple[Tensor, ...]:
            first, end = rows * part // parts, rows * (part + 1) // parts
            its_rows = batch._make(each[first:end] for each in batch)
            with half_precision(self.device):
                loss = loss_function(self.network, its_rows)["loss"]
            loss = loss * ((end - first) / rows)
            return loss.detach(), *torch.autograd.grad(loss, parameters, materialize_grads=True)

        shares = zip(*self._map(differentiate, range(parts)), strict=True)
        loss, *gradients = (functools.reduce(torch.add, terms) for terms in shares)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()
        return loss

    def save(self, path: Path, state: dict[str, Any]) -> None:
        """Write a checkpoint, with some JSON data of the caller's that `load` will return."""
        tensors = {name: tensor.to(CPU, copy=True) for name, tensor in self._tensors().items()}
        write_atomically(path, safetensors.torch.save(tensors, {"notes": json.dumps(state)}))

    def load(self, path: Path) -> dict[str, Any]:
        """Restore a checkpoint, and return the data that was saved with it."""
        try:
            with safetensors.safe_open(path, "pt") as file:
                for name, tensor in self._tensors().items():
                    tensor.copy_(file.get_tensor(name).view(tensor.shape))
                return json.loads(file.metadata()["notes"])
        except (safetensors.SafetensorError, RuntimeError, ValueError, KeyError) as error:
            raise KosumiError(f"{path}: damaged ({error}). {WITHOUT_A_CHECKPOINT}") from None

    def _tensors(self) -> dict[str, Tensor]:
        # SGD has no momentum here, and so no state.
        statistics = self._optimiser.state if isinstance(self._optimiser, Soap) else {}
        parts = {
            "network": self.network.state_dict(),
            "averaged": self.averaged.state_dict(),
            "optimiser": {"steps": self._steps} | statistics,
        }
        return {f"{part}.{name}": parts[part][name] for part in parts for name in parts[part]}


def _prepare_thread() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Arithmetic on denormal numbers is very slow.


@functools.cache
def _keep_freed_memory() -> None:
    """Stop glibc from returning large blocks to the system, since the next step needs them."""
    if platform.libc_ver()[0] == "glibc":
        limits = {_M_TRIM_THRESHOLD: 2**30, _M_TOP_PAD: 2**26, _M_MMAP_THRESHOLD: 2**25}
        for option, limit in limits.items():
            ctypes.CDLL(None).mallopt(option, limit)
