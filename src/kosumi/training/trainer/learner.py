"""A network that is being trained: its optimiser, its averaged weights and its checkpoint.

The learning rate depends on the step alone, and the weights that play are a running average. So a
run needs no planned end: it can stop at any step with a good network, and go on later.
"""

import copy
import ctypes
import dataclasses
import functools
import json
import math
import platform
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.settings import between, check_ranges
from kosumi.training.trainer.ddp import Team
from kosumi.training.trainer.devices import CPU, Lane, half_precision
from kosumi.training.trainer.soap import Soap, Spread
from kosumi.training.trainer.tensors import Measure

_Network = TypeVar("_Network", bound=nn.Module)

WITHOUT_A_CHECKPOINT = "Restore it, or use a new folder, --from this run's model if it has one"

_WARM_UP_STEPS = 100
_LARGEST_GRADIENT = 5.0
_FEWEST_ROWS = 8  # For one thread.
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # From glibc's malloc.h.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schedule:
    optimiser: Literal["soap", "sgd"] = "soap"
    """Plain SGD is the AlphaGo paper's. Its rate halves every `steady_steps`."""
    rate: float = between(0.004, 0)
    steady_steps: int = between(2000, 1)
    """After about this many steps the rate falls as one over the root of the step."""
    weight_decay: float = between(0.02, 0)
    averaged_share: float = between(0.05, 0, 1)
    """The average looks back over about this share of the steps so far."""

    def __post_init__(self) -> None:
        check_ranges(self)


class _Sgd:
    """With the methods of `Soap`."""

    def __init__(self, parameters: Iterable[tuple[str, Tensor]], weight_decay: float) -> None:
        self._parameters: list[Any] = [each for _, each in parameters]
        self._weight_decay, self._rate = weight_decay, self._parameters[0].new_zeros(())
        self.state = {"steps": torch.zeros((), dtype=torch.int64)}

    def prepare(self, rate: float, _: Spread) -> None:
        self.state["steps"] += 1
        self._rate.fill_(rate)

    @torch.no_grad()
    def step(self, _: Spread) -> None:
        for each in self._parameters:
            each -= self._rate * (each.grad + self._weight_decay * each)


class Learner(Generic[_Network]):
    """`earlier_steps` are those that the network had before this run. The schedule counts them."""

    def __init__(
        self,
        network: _Network,
        schedule: Schedule,
        threads: int = 1,
        earlier_steps: int = 0,
        device: torch.device = CPU,
        team: Team | None = None,
    ) -> None:
        # Layers this small gain little from PyTorch's own threads. Ours each take part of a batch.
        _prepare_thread()
        _keep_freed_memory()
        self._pool = ThreadPoolExecutor(threads, initializer=_prepare_thread)
        self._threads = threads if device == CPU else 1
        self._spread: Spread = self._pool.map if self._threads > 1 else map
        self.device, self.network = device, network.to(device)
        self.averaged = copy.deepcopy(network).requires_grad_(False)
        self._schedule, self._earlier_steps = schedule, earlier_steps
        kind = Soap if schedule.optimiser == "soap" else _Sgd
        self._optimiser = kind(network.named_parameters(), schedule.weight_decay)
        self._newest_share = torch.zeros((), device=device)  # Of the average.
        self._lane = Lane(device, urgent=True) if device.type == "cuda" and not team else None
        self._team = team
        if team:
            team.take_up(self.network)
        self._landings: dict[torch.Size, Any] = {}  # Where batches of each shape go on the device.

    @property
    def steps(self) -> int:
        return int(self._optimiser.state["steps"])

    def learn(self, measure: Measure, batch: tuple[Tensor, ...]) -> float:
        """Take one step on a named tuple of tensors with as many rows, and return its loss."""
        step, schedule = self.steps + 1, self._schedule
        age = self._earlier_steps + step
        decay = min(1, step / _WARM_UP_STEPS) / math.sqrt(1 + age / schedule.steady_steps)
        if schedule.optimiser == "sgd":
            decay = 0.5 ** (age // schedule.steady_steps)
        self._optimiser.prepare(schedule.rate * decay, self._pool.map)
        self._newest_share.fill_(1 / (1 + schedule.averaged_share * age))
        work = functools.partial(self._step, measure, self._landed(batch))
        outcome = self._lane.run((measure, batch[0].shape), work) if self._lane else work()
        loss, norm = outcome.tolist()
        if not math.isfinite(loss + norm):
            raise KosumiError(
                f"the loss is not a number at step {step:,}. "
                "The last good checkpoint is kept: resume with a lower rate in the recipe"
            )
        return loss

    def _landed(self, batch: Any) -> Any:
        if self.device == CPU:
            return batch
        if (shape := batch[0].shape) not in self._landings:
            self._landings[shape] = batch._make(each.to(self.device) for each in batch)
        for landing, each in zip(self._landings[shape], batch, strict=True):
            landing.copy_(each, non_blocking=self._lane is not None)
        return self._landings[shape]

    def _step(self, measure: Measure, batch: Any) -> Tensor:
        """The loss and the gradient's norm. Nothing in here may wait for the device."""
        loss = (self._team.backward if self._team else self._backward)(measure, batch)
        parameters = list(self.network.parameters())
        norm = nn.utils.clip_grad_norm_(parameters, _LARGEST_GRADIENT)
        self._optimiser.step(self._spread)
        with torch.no_grad():
            means: list[Tensor] = list(self.averaged.parameters())
            moves = torch._foreach_sub([*parameters], means)
            torch._foreach_mul_(moves, self._newest_share)
            torch._foreach_add_(means, moves)
        return torch.stack([loss, norm])

    def _backward(self, measure: Measure, batch: Any) -> Tensor:
        parameters, rows = list(self.network.parameters()), len(batch[0])
        parts = max(1, min(self._threads, rows // _FEWEST_ROWS))

        def differentiate(part: int) -> tuple[Tensor, ...]:
            first, end = rows * part // parts, rows * (part + 1) // parts
            with half_precision(self.device):
                loss = measure(self.network, batch._make(each[first:end] for each in batch))["loss"]
            loss = loss * ((end - first) / rows)
            return loss.detach(), *torch.autograd.grad(loss, parameters, materialize_grads=True)

        shares = zip(*self._spread(differentiate, range(parts)), strict=True)
        loss, *gradients = (functools.reduce(torch.add, terms) for terms in shares)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()
        return loss

    def save(self, path: Path, notes: dict[str, Any]) -> None:
        """Write a checkpoint. `load` gives the notes back."""
        tensors = {name: tensor.to(CPU, copy=True) for name, tensor in self._tensors().items()}
        write_atomically(path, safetensors.torch.save(tensors, {"notes": json.dumps(notes)}))

    def load(self, path: Path) -> dict[str, Any]:
        try:
            with safetensors.safe_open(path, "pt") as file:
                for name, tensor in self._tensors().items():
                    tensor.copy_(file.get_tensor(name).view(tensor.shape))
                return json.loads(file.metadata()["notes"])
        except (safetensors.SafetensorError, RuntimeError, ValueError, KeyError) as error:
            raise KosumiError(f"{path}: damaged ({error}). {WITHOUT_A_CHECKPOINT}") from None

    def _tensors(self) -> dict[str, Tensor]:
        parts = {
            "network": self.network.state_dict(),
            "averaged": self.averaged.state_dict(),
            "optimiser": self._optimiser.state,
        }
        return {f"{part}.{name}": parts[part][name] for part in parts for name in parts[part]}


def _prepare_thread() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)


@functools.cache
def _keep_freed_memory() -> None:
    """glibc gives large blocks back to the system at once. Each step would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        limits = {_M_TRIM_THRESHOLD: 2**30, _M_TOP_PAD: 2**26, _M_MMAP_THRESHOLD: 2**25}
        for option, limit in limits.items():
            ctypes.CDLL(None).mallopt(option, limit)
