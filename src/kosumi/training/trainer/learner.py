"""A network that is being trained, with its optimiser, its averaged weights and its checkpoint."""

import copy
import ctypes
import functools
import json
import math
import platform
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.training.networks.layers import GainCorrection
from kosumi.training.trainer.cuda_graphs import CudaGraphs
from kosumi.training.trainer.ddp import DdpGroup
from kosumi.training.trainer.devices import CPU
from kosumi.training.trainer.precision import Precision
from kosumi.training.trainer.schedule import Schedule
from kosumi.training.trainer.soap import Map, Soap
from kosumi.training.trainer.tensors import LossFunction

_Network = TypeVar("_Network", bound=nn.Module)

WITHOUT_A_CHECKPOINT = "Restore it, or use a new folder, --from this run's model if it has one"

_FEWEST_ROWS = 8  # A thread is not worth using for a smaller part of a batch.
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # From glibc's malloc.h.


class Learner(Generic[_Network]):
    """Takes gradient steps on `network`, and keeps the running average of it in `averaged`.

    `earlier_steps` are those that the network took before this stage. The schedule counts them.

    Our threads each take some rows of a batch, and a GPU replays a recorded step. Batch norm,
    dropout and the user's own code may not bear that. With `whole_batches` neither is done.
    """

    def __init__(
        self,
        network: _Network,
        schedule: Schedule,
        threads: int = 1,
        earlier_steps: int = 0,
        device: torch.device = CPU,
        ddp: DdpGroup | None = None,
        whole_batches: bool = False,
    ) -> None:
        # Layers this small gain little from PyTorch's own threads, so ours split each batch.
        _prepare_thread()
        _keep_freed_memory()
        pool = ThreadPoolExecutor(threads, initializer=_prepare_thread)
        parallel_map: Map = pool.map if threads > 1 else map
        self._threads = threads if device == CPU and not whole_batches else 1
        self._map: Map = parallel_map if self._threads > 1 else map
        torch.set_num_threads(threads if whole_batches else 1)
        self._seed = torch.initial_seed() if whole_batches else None
        self.device, self.network = device, network.to(device)
        self.averaged = copy.deepcopy(network).requires_grad_(False).eval()
        learned = {name: each for name, each in network.named_parameters() if each.requires_grad}
        self._parameters: list[Tensor] = list(learned.values())
        self._averages: list[Tensor] = [self.averaged.get_parameter(name) for name in learned]
        self._gains, self._averaged_gains = GainCorrection(network), GainCorrection(self.averaged)
        self._buffers = list(zip(self.averaged.buffers(), network.buffers(), strict=True))
        self._schedule, self._earlier_steps = schedule, earlier_steps
        self._precision = Precision.of(network, schedule.precision)
        self._steps = torch.zeros((), dtype=torch.int64)
        self.optimiser_began_at = 0  # A step. It is later if the optimiser's state was lost.
        # A CUDA graph sees a changing rate only if it is a tensor, and only in the fused SGD.
        self._sgd_rate, decay = torch.zeros((), device=device), schedule.weight_decay
        self._average_decay = torch.zeros((), device=device)
        on_cuda = device.type == "cuda"
        self._optimiser: Soap | torch.optim.SGD
        if schedule.optimiser == "soap":
            self._optimiser = Soap(learned.items(), decay, parallel_map)
            self._statistics = self._optimiser.state
        else:
            self._optimiser = torch.optim.SGD(
                self._parameters, self._sgd_rate, schedule.momentum, 0, decay, fused=on_cuda
            )
            self._statistics = {}
            for name, parameter in learned.items() if schedule.momentum else ():
                self._statistics[f"{name}.momentum"] = momentum = torch.zeros_like(parameter)
                self._optimiser.state[parameter]["momentum_buffer"] = momentum
        has_graphs = on_cuda and not (ddp or whole_batches)
        self._graphs = CudaGraphs(device, high_priority=True) if has_graphs else None
        self._ddp = ddp
        if ddp:
            ddp.share_network(self.network, self._precision)
        self._device_batches: dict[torch.Size, Any] = {}

    @property
    def steps(self) -> int:
        return int(self._steps)

    def learn(self, loss_function: LossFunction, batch: tuple[Tensor, ...]) -> float:
        """Take one step on a batch, which is a named tuple of tensors, and return its loss.

        Pass the same loss function each time: on a GPU, every new one records a new CUDA graph.
        """
        on_device = self._on_device(batch)

        def work() -> Tensor:
            return self._descend(self._backward(loss_function, on_device))

        if self._graphs:
            key = loss_function, batch[0].shape
            return self._step(functools.partial(self._graphs.run, key, work))
        return self._step(work)

    def learn_from_sum(self, loss_function: LossFunction, batches: Iterable[Any]) -> float:
        """Take one step on the sum of the batches' losses, with one batch in memory at a time."""

        def work() -> Tensor:
            loss = torch.zeros((), device=self.device)
            sums = [torch.zeros_like(each) for each in self._parameters]
            for batch in batches:
                on_device = batch._make(each.to(self.device) for each in batch)
                loss += self._backward(loss_function, on_device)
                torch._foreach_add_(sums, self._gradients())
            for total, parameter in zip(sums, self._parameters, strict=True):
                parameter.grad = total
            return self._descend(loss)

        return self._step(work)

    def _step(self, work: Callable[[], Tensor]) -> float:
        """Set the rate and the decay of the average, and let `work` change the weights."""
        step = int(self._steps.add_(1))
        total_steps, its_step = self._earlier_steps + step, step - self.optimiser_began_at
        rate = self._schedule.rate_at(its_step, total_steps)
        if self._seed is not None:  # A resumed run then gets the same dropout.
            torch.default_generator.manual_seed((self._seed * 1_000_003 + step) % 2**63)
        if isinstance(self._optimiser, Soap):
            self._optimiser.prepare(its_step, rate)
        else:
            self._sgd_rate.fill_(rate)
        self._average_decay.fill_(self._schedule.average_decay_at(total_steps))
        loss, norm = work().tolist()
        if not math.isfinite(loss + norm):
            raise KosumiError(
                f"the loss is not a number at step {step:,}. "
                "The last good checkpoint is kept: resume with a lower rate in the recipe"
            )
        return loss

    @torch.no_grad()
    def _update_average(self) -> None:
        decay = self._average_decay
        lengths = self._gains.lengths().lerp(self._averaged_gains.lengths(), decay)
        torch._foreach_mul_(self._averages, decay)
        torch._foreach_add_(self._averages, torch._foreach_mul(self._parameters, 1 - decay))
        self._averaged_gains.apply(lengths)
        for kept, latest in self._buffers:  # Batch norm's statistics are running averages already.
            kept.copy_(latest)

    def _on_device(self, batch: Any) -> Any:
        """Copy a batch to the device, always into the same tensors, as a CUDA graph requires."""
        if self.device == CPU:
            return batch
        if (shape := batch[0].shape) not in self._device_batches:
            self._device_batches[shape] = batch._make(each.to(self.device) for each in batch)
        for target, source in zip(self._device_batches[shape], batch, strict=True):
            target.copy_(source, non_blocking=self._graphs is not None)
        return self._device_batches[shape]

    def _gradients(self) -> list[Any]:
        return [each.grad for each in self._parameters]

    def _descend(self, loss: Tensor) -> Tensor:
        """Follow the gradient. Return the loss and its norm, without waiting for the device."""
        if largest := self._schedule.largest_gradient:
            norm = nn.utils.clip_grad_norm_(self._parameters, largest)
        else:
            norm = nn.utils.get_total_norm(self._gradients())
        self._optimiser.step()
        self._update_average()
        return torch.stack([loss.float(), norm])

    def _backward(self, loss_function: LossFunction, batch: Any) -> Tensor:
        """Set the parameters' gradients and return the loss. Each thread takes some of the rows."""
        if self._ddp:
            return self._ddp.backward(loss_function, batch)
        parameters, rows = self._parameters, len(batch[0])
        parts = max(1, min(self._threads, rows // _FEWEST_ROWS))

        def differentiate(part: int) -> tuple[Tensor, ...]:
            first, end = rows * part // parts, rows * (part + 1) // parts
            its_rows = batch._make(each[first:end] for each in batch)
            with self._precision.context(self.device, its_rows):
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
        tensors = {
            name: each.to(CPU, copy=True).contiguous() for name, each in self._tensors().items()
        }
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

    def restore(self, weights: dict[str, Tensor], steps: int) -> None:
        """Go on from a model's weights after so many steps, with a new optimiser."""
        self.network.load_state_dict(weights)
        self.averaged.load_state_dict(weights)
        self._steps.fill_(steps)
        self.optimiser_began_at = steps

    def _tensors(self) -> dict[str, Tensor]:
        parts = {
            "network": self.network.state_dict(),
            "averaged": self.averaged.state_dict(),
            "optimiser": {"steps": self._steps} | self._statistics,
        }
        return {f"{part}.{name}": parts[part][name] for part in parts for name in parts[part]}


def steps_in(checkpoint: Path) -> float:
    """Return a checkpoint's steps. A damaged one gets infinity, and is left for `load` to name."""
    try:
        with safetensors.safe_open(checkpoint, "pt") as file:
            return int(file.get_tensor("optimiser.steps"))
    except (safetensors.SafetensorError, RuntimeError, ValueError):
        return math.inf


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
