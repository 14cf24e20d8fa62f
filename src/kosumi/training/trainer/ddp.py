"""Data-parallel learning under `torchrun`.

The first process leads: it alone runs the recipe, holds the run folder and steps the optimiser. The
others only work out the gradients of their rows. So they need no disk and keep no state, and a run
can resume with any number of them.
"""

import contextlib
import datetime
import io
import os
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from kosumi.base.errors import KosumiError
from kosumi.training.trainer.devices import CPU, choose_device, half_precision
from kosumi.training.trainer.tensors import Measure

_LEADER = 0
_PATIENCE = datetime.timedelta(days=30)  # The others wait while the leader plays games.


class _Loss(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, measure: Measure, batch: Any) -> Tensor:
        return measure(self.network, batch)["loss"]


class Team:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._rank, self.size = distributed.get_rank(), distributed.get_world_size()
        self._loss: Any = None
        self._measures: list[Measure] = []

    @property
    def leads(self) -> bool:
        return self._rank == _LEADER

    def take_up(self, network: nn.Module) -> None:
        """For the leader: from now on, all learn this network."""
        self._order("_take_up", network)

    def backward(self, measure: Measure, batch: Any) -> Tensor:
        """For the leader: set the network's gradients for the whole batch, and return its loss."""
        if len(batch[0]) < self.size:
            raise KosumiError(f"a batch of {len(batch[0])} is too small for {self.size} processes")
        if measure not in self._measures:
            self._order("_add_measure", measure)
        layout = batch._make((each.shape, each.dtype) for each in batch)
        self._tell(("_follow", self._measures.index(measure), layout))
        return self._differentiate(measure, batch)

    def serve(self) -> None:
        """For the others: do as the leader says, until it has finished."""
        while order := self._tell(None):
            getattr(self, order[0])(*order[1:])

    def dismiss(self) -> None:
        self._tell(())

    def _order(self, method: str, argument: Any) -> None:
        self._tell((method, argument))
        getattr(self, method)(argument)

    def _tell(self, order: tuple[Any, ...] | None) -> Any:
        """From the leader to all. Tensors in it arrive on each process's own device."""
        file = io.BytesIO()
        torch.save(order, file)
        message = [file.getvalue()]
        distributed.broadcast_object_list(message, _LEADER, device=CPU)
        return self.leads or torch.load(io.BytesIO(message[0]), self.device, weights_only=False)

    def _take_up(self, network: nn.Module) -> None:
        self._loss, self._measures = DistributedDataParallel(_Loss(network)), []

    def _add_measure(self, measure: Measure) -> None:
        self._measures.append(measure)

    def _follow(self, measure: int, layout: Any) -> None:
        blanks = (torch.empty(shape, dtype=kind, device=self.device) for shape, kind in layout)
        self._differentiate(self._measures[measure], layout._make(blanks))

    def _differentiate(self, measure: Measure, batch: Any) -> Tensor:
        parameters = list(self._loss.parameters())
        weights = nn.utils.parameters_to_vector(parameters).detach()
        for tensor in (weights, *batch):
            distributed.broadcast(tensor, _LEADER)
        parts = torch.split(weights, [each.numel() for each in parameters])
        for parameter, part in zip(parameters, parts, strict=True):
            parameter.grad = None
            parameter.data.copy_(part.view_as(parameter))
        rows = len(batch[0])
        first, end = rows * self._rank // self.size, rows * (self._rank + 1) // self.size
        with half_precision(self.device):
            loss = self._loss(measure, batch._make(each[first:end] for each in batch))
        share = loss * ((end - first) / rows)
        (self.size * share).backward()  # The gradients are averaged over the processes.
        distributed.all_reduce(total := share.detach().clone())
        return total


@contextlib.contextmanager
def joined_team(device: str | None) -> Iterator[Team | None]:
    """None unless `torchrun` started this process. Each process of a machine takes its own GPU."""
    if "LOCAL_RANK" not in os.environ:
        yield None
        return
    place = choose_device(device)
    if place.type == "mps":
        raise KosumiError("PyTorch cannot share out learning on mps: use --device cpu")
    if place.index is not None:
        raise KosumiError("under torchrun each process has its own GPU: use --device cuda")
    if place.type == "cuda":
        torch.cuda.set_device(place := choose_device(f"cuda:{os.environ['LOCAL_RANK']}"))
    backend = "gloo" if place == CPU else "cpu:gloo,cuda:nccl"
    distributed.init_process_group(backend, timeout=_PATIENCE)
    team = Team(place)
    yield team
    if team.leads:  # After an error, `torchrun` ends the others.
        team.dismiss()
    distributed.destroy_process_group()
