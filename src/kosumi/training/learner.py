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
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.settings import between, check_ranges
from kosumi.training.soap import Soap

_Network = TypeVar("_Network", bound=nn.Module)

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
    def __init__(self, parameters: Iterable[tuple[str, Tensor]], weight_decay: float) -> None:
        self._sgd = torch.optim.SGD([each for _, each in parameters], weight_decay=weight_decay)
        self.state = {"steps": torch.zeros((), dtype=torch.int64)}

    def step(self, rate: float, _: object) -> None:
        self.state["steps"] += 1
        self._sgd.param_groups[0]["lr"] = rate
        self._sgd.step()


class Learner(Generic[_Network]):
    """`earlier_steps` are those that the network had before this run. The schedule counts them."""

    def __init__(
        self, network: _Network, schedule: Schedule, threads: int = 1, earlier_steps: int = 0
    ) -> None:
        # Layers this small gain little from PyTorch's own threads. Ours each take part of a batch.
        _prepare_thread()
        _keep_freed_memory()
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, initializer=_prepare_thread)
        self.network = network
        self.averaged = copy.deepcopy(network).requires_grad_(False)
        self._schedule, self._earlier_steps = schedule, earlier_steps
        kind = Soap if schedule.optimiser == "soap" else _Sgd
        self._optimiser = kind(network.named_parameters(), schedule.weight_decay)

    @property
    def steps(self) -> int:
        return int(self._optimiser.state["steps"])

    def learn(self, mean_loss: Callable[[slice], Tensor], rows: int) -> float:
        """Take one step on a batch, and return its loss. `mean_loss` measures some of its rows."""
        parameters = list(self.network.parameters())
        parts = max(1, min(self._threads, rows // _FEWEST_ROWS))

        def differentiate(part: int) -> tuple[Tensor, ...]:
            first, end = rows * part // parts, rows * (part + 1) // parts
            loss = mean_loss(slice(first, end)) * ((end - first) / rows)
            return loss.detach(), *torch.autograd.grad(loss, parameters, materialize_grads=True)

        shares = zip(*self._pool.map(differentiate, range(parts)), strict=True)
        loss, *gradients = (functools.reduce(torch.add, terms) for terms in shares)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), _LARGEST_GRADIENT)
        step, schedule = self.steps + 1, self._schedule
        if not (loss.isfinite() and norm.isfinite()):
            raise KosumiError(
                f"the loss is not a number at step {step:,}. "
                "The last good checkpoint is kept: try a lower rate"
            )
        age = self._earlier_steps + step
        decay = min(1, step / _WARM_UP_STEPS) / math.sqrt(1 + age / schedule.steady_steps)
        if schedule.optimiser == "sgd":
            decay = 0.5 ** (age // schedule.steady_steps)
        self._optimiser.step(schedule.rate * decay, self._pool.map)
        with torch.no_grad():
            for mean, now in zip(
                self.averaged.parameters(), self.network.parameters(), strict=True
            ):
                mean.lerp_(now, 1 / (1 + schedule.averaged_share * age))
        return loss.item()

    def save(self, path: Path, notes: dict[str, Any]) -> None:
        """Write a checkpoint. `load` gives the notes back."""
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self._tensors().items()}
        write_atomically(path, safetensors.torch.save(tensors, {"notes": json.dumps(notes)}))

    def load(self, path: Path) -> dict[str, Any]:
        try:
            with safetensors.safe_open(path, "pt") as file:
                for name, tensor in self._tensors().items():
                    tensor.copy_(file.get_tensor(name).view(tensor.shape))
                return json.loads(file.metadata()["notes"])
        except (safetensors.SafetensorError, RuntimeError, ValueError, KeyError) as error:
            raise KosumiError(
                f"{path}: damaged ({error}): delete it to begin this stage again"
            ) from None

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
