"""Distributed data parallel (DDP) learning, in the processes that `torchrun` starts.

Each process computes the gradient of some rows of a batch, and PyTorch averages the gradients.

The first process is the leader. It alone runs the recipe, holds the run's folder and steps the
optimiser. Before each step it sends the weights and the batch to the others. So they need no disk
and keep no state, and a run can be resumed with any number of them.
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
from kosumi.training.trainer.devices import CPU, choose_device
from kosumi.training.trainer.precision import Precision
from kosumi.training.trainer.tensors import LossFunction

_LEADER = 0
_TIMEOUT = datetime.timedelta(days=30)  # The others have to wait while the leader plays games.


class _Loss(nn.Module):
    """A network together with its loss, since DDP follows only what a module's `forward` does."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, loss_function: LossFunction, batch: Any) -> Tensor:
        return loss_function(self.network, batch)["loss"]


class DdpGroup:
    """This process's part in the group. The leader calls the methods, and the others `serve`."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._rank, self.size = distributed.get_rank(), distributed.get_world_size()
        self.is_leader = self._rank == _LEADER
        self._loss: Any = None
        self._precision = Precision("auto")
        self._loss_functions: list[LossFunction] = []

    def share_network(self, network: nn.Module, precision: Precision) -> None:
        """Make all the processes learn this network from now on."""
        self._call_everywhere("_wrap_network", network, precision)

    def backward(self, loss_function: LossFunction, batch: Any) -> Tensor:
        """Set the network's gradients for the whole batch, and return its loss."""
        if len(batch[0]) < self.size:
            raise KosumiError(f"a batch of {len(batch[0])} is too small for {self.size} processes")
        if loss_function not in self._loss_functions:
            self._call_everywhere("_add_loss_function", loss_function)
        layout = batch._make((each.shape, each.dtype) for each in batch)
        self.broadcast(("_receive_batch", self._loss_functions.index(loss_function), layout))
        return self._differentiate(loss_function, batch)

    def serve(self) -> None:
        """Call the methods that the leader names, until it sends an empty message."""
        while message := self.broadcast(None):
            getattr(self, message[0])(*message[1:])

    def broadcast(self, message: tuple[Any, ...] | None) -> Any:
        """Send the leader's message to the others, which return it with tensors on their device."""
        file = io.BytesIO()
        torch.save(message, file)
        sent = [file.getvalue()]
        distributed.broadcast_object_list(sent, _LEADER, device=CPU)
        return self.is_leader or torch.load(io.BytesIO(sent[0]), self.device, weights_only=False)

    def _call_everywhere(self, method: str, *arguments: Any) -> None:
        self.broadcast((method, *arguments))
        getattr(self, method)(*arguments)

    def _wrap_network(self, network: nn.Module, precision: Precision) -> None:
        self._precision = precision
        self._loss, self._loss_functions = DistributedDataParallel(_Loss(network)), []

    def _add_loss_function(self, loss_function: LossFunction) -> None:
        self._loss_functions.append(loss_function)

    def _receive_batch(self, loss_number: int, layout: Any) -> None:
        blanks = (torch.empty(shape, dtype=kind, device=self.device) for shape, kind in layout)
        self._differentiate(self._loss_functions[loss_number], layout._make(blanks))

    def _differentiate(self, loss_function: LossFunction, batch: Any) -> Tensor:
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
        its_rows = batch._make(each[first:end] for each in batch)
        with self._precision.context(self.device, its_rows):
            loss = self._loss(loss_function, its_rows)
        share = loss * ((end - first) / rows)
        (self.size * share).backward()  # DDP averages the gradients, and we want their sum.
        distributed.all_reduce(total := share.detach().clone())
        return total


@contextlib.contextmanager
def join_ddp_group(device: str | None) -> Iterator[DdpGroup | None]:
    """Yield None unless `torchrun` started this process. Each process takes a GPU of its own."""
    if "LOCAL_RANK" not in os.environ:
        yield None
        return
    chosen = choose_device(device)
    if chosen.type == "mps":
        raise KosumiError("PyTorch cannot share out learning on mps: use --device cpu")
    if chosen.index is not None:
        raise KosumiError("under torchrun each process has its own GPU: use --device cuda")
    if chosen.type == "cuda":
        torch.cuda.set_device(chosen := choose_device(f"cuda:{os.environ['LOCAL_RANK']}"))
    backend = "gloo" if chosen == CPU else "cpu:gloo,cuda:nccl"
    distributed.init_process_group(backend, timeout=_TIMEOUT)
    yield (group := DdpGroup(chosen))
    if group.is_leader:  # After an error this is not reached, and `torchrun` ends the others.
        group.broadcast(())
    distributed.destroy_process_group()
