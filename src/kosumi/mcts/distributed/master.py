"""The master of the distributed search, which owns the tree and runs only the steps inside it.

As in AlphaGo, workers on other machines evaluate the leaves and play the rollouts (Silver et al.
2016, Methods, "Search algorithm"). Batches of leaves go out to them, and come back in any order.
Meanwhile their virtual losses keep the other batches on other paths. A batch whose result is lost
or late is cancelled.
"""

import functools
import time
from collections.abc import Hashable

import numpy as np

from kosumi.jit.kernels import with_cached_dispatch
from kosumi.jit.rng import new_rng
from kosumi.mcts.backup import back_up_rollouts
from kosumi.mcts.distributed.worker import (
    LEAF_COLUMNS,
    Task,
    TaskResult,
    list_leaves,
    prepare_worker,
)
from kosumi.mcts.search import Search
from kosumi.mcts.settings import SearchSettings, Stop
from kosumi.mcts.simulation import LeafBatch, cancel_batch, new_batch
from kosumi.mcts.tree import is_full
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.nn.outputs import NO_OUTPUTS, NetworkOutputs
from kosumi.workers.actor_pool import ActorPool

_POINTS_IN_A_TASK = 1500  # Leaves times the board's area: enough work to be worth sending.
_FEWEST_LEAVES, _MOST_LEAVES = 4, 16
_SHARE_IN_FLIGHT = 0.15  # The most simulations under way, as a share of the visits so far.
_SECONDS_BETWEEN_CHECKS = 0.01
_LEAST_PATIENCE = 0.05  # In seconds.
_PATIENCE = 5  # A result is given up after so many times the usual wait.
_WAIT_DECAY = 0.99  # Shrinks the usual wait, or one long wait would keep the master alone for good.


@functools.cache
def actors_for(
    address: str, file: ModelFile, int8: bool | None, device: str | None
) -> ActorPool[Task, TaskResult]:
    """Return the workers for a model. The searches of a process share them, and must take turns."""
    return ActorPool(address, functools.partial(prepare_worker, file, int8, device))


class DistributedSearch(Search):
    """Searches with at most `workers` of the actors, and alone while none answers in time."""

    def __init__(
        self,
        model: Model,
        settings: SearchSettings,
        actors: ActorPool[Task, TaskResult],
        workers: int | None = None,
    ) -> None:
        super().__init__(model, settings)
        self._actors, self._workers, self._usual_wait = actors, workers, 0.0
        self._in_flight: dict[
            Hashable, tuple[LeafBatch, float]
        ] = {}  # With the time that each was sent.
        self._spare: dict[int, list[LeafBatch]] = {}  # By board size.
        self._leaves = np.zeros((settings.batch or _MOST_LEAVES, LEAF_COLUMNS), np.int16)
        self._list_leaves, self._back_up_rollouts = (
            with_cached_dispatch(list_leaves),
            with_cached_dispatch(back_up_rollouts),
        )
        self.lost_leaves = 0

    def warm_up(self) -> None:
        self._actors.collect(0)  # This starts the workers, which get ready meanwhile.
        super().warm_up()
        nothing = self._new_batch(min(self.model.capabilities.sizes))
        self._list_leaves(self.tree, nothing, self._leaves)
        self._back_up_rollouts(self.tree, nothing, np.zeros(0, np.int64))
        cancel_batch(self.tree, nothing)
        self._actors.gather()

    def _run_threads(self, batches: list[LeafBatch], deadline: float, stop: Stop) -> None:
        root = self.tree.roots[0]
        spare = self._spare.setdefault(int(root.board.width), [])
        size, position = int(root.board.width), (root.board.tobytes(), root.rules.tobytes())
        try:
            self._collect(0)  # Answers that were given up still count against their workers.
            while (now := time.monotonic()) < deadline and not stop():
                worker, allowed = self._actors.free_worker(self._workers), self._leaves_allowed()
                if worker is not None and allowed and now + self._usual_wait < deadline:
                    batch = spare.pop() if spare else self._new_batch(size)
                    part = batch._replace(leaves=batch.leaves[:allowed])
                    if self._loop.select_leaves(self.tree, self._parameters, part):
                        self._send(worker, batch, position)
                        continue
                    spare.append(batch)
                if not self._in_flight:
                    if root["visits_left"] <= 0 or is_full(self.tree):
                        return
                    self._usual_wait *= _WAIT_DECAY
                    until = min(deadline, now + _SECONDS_BETWEEN_CHECKS)
                    super()._run_threads(batches, until, stop)
                self._collect(
                    min(deadline - now, _SECONDS_BETWEEN_CHECKS) if self._in_flight else 0
                )
        finally:
            for ticket, (_, sent_at) in list(self._in_flight.items()):
                self._usual_wait = max(self._usual_wait, (time.monotonic() - sent_at) / 2)
                self._receive(ticket, None)

    def _leaves_allowed(self) -> int:
        """Limit the next task's leaves, since many virtual losses mislead a small tree."""
        root = self.tree.nodes[self.tree.roots[0]["node"]]
        workers = min(self._workers or self._actors.ready, self._actors.ready) or 1
        most = max(int(_SHARE_IN_FLIGHT * root["visits"]), _FEWEST_LEAVES * workers)
        allowed = min(
            most - int(root["virtual_losses"]), max(most // (2 * workers), _FEWEST_LEAVES)
        )
        return allowed if allowed >= _FEWEST_LEAVES else 0

    def _new_batch(self, size: int) -> LeafBatch:
        leaves = self.settings.batch or min(_POINTS_IN_A_TASK // size**2, _MOST_LEAVES)
        rng = new_rng(self._seed, -1 - len(self._in_flight))
        batch = new_batch(leaves, self._parameters, self.model.evaluator.encoder, size, rng)
        batch.counts.is_remote = True
        return batch

    def _send(self, worker: Hashable, batch: LeafBatch, position: tuple[bytes, bytes]) -> None:
        settings, count, rows = (
            self.settings,
            int(batch.counts["leaves"]),
            int(batch.counts["rows"]),
        )
        rollouts = settings.rollouts if settings.rollout_weight else None
        if not (rows or rollouts):  # The cache knew them all.
            self._finish(batch, NO_OUTPUTS)
            return
        leaves = self._leaves[:count, : self._list_leaves(self.tree, batch, self._leaves)]
        task = Task(*position, leaves.tobytes(), count, rows, settings.wanted, rollouts)
        self._in_flight[self._actors.send(worker, task)] = batch, time.monotonic()

    def _collect(self, seconds: float) -> None:
        for ticket, result in self._actors.collect(seconds):
            if ticket in self._in_flight:  # Otherwise it has been given up.
                self._receive(ticket, result)
        too_early = time.monotonic() - max(_LEAST_PATIENCE, _PATIENCE * self._usual_wait)
        for ticket in [
            ticket for ticket, (_, sent_at) in self._in_flight.items() if sent_at < too_early
        ]:
            # Perhaps all the workers are this slow: wait longer the next time.
            self._usual_wait = 1.5 * max(self._usual_wait, _LEAST_PATIENCE / _PATIENCE)
            self._receive(ticket, None)

    def _receive(self, ticket: Hashable, result: TaskResult | None) -> None:
        batch, sent_at = self._in_flight.pop(ticket)
        size, rows = batch.inputs.planes.shape[1], int(batch.counts["rows"])
        if result is None:
            self.lost_leaves += int(batch.counts["leaves"])
            cancel_batch(self.tree, batch)
            self._spare[size].append(batch)
            return
        self._usual_wait += 0.1 * (time.monotonic() - sent_at - self._usual_wait)
        if result.areas:
            areas = np.frombuffer(bytearray(result.areas), np.int64)
            self._back_up_rollouts(self.tree, batch, areas)
        policy = np.frombuffer(bytearray(result.policy), np.float32).reshape(rows, size**2 + 1)
        value = np.frombuffer(bytearray(result.value), np.float32).reshape(rows, 2)
        self._finish(batch, NetworkOutputs(policy, value, NO_OUTPUTS.ownership))

    def _finish(self, batch: LeafBatch, outputs: NetworkOutputs) -> None:
        self._loop.finish_simulations(self.tree, self._parameters, batch, outputs)
        self._spare[batch.inputs.planes.shape[1]].append(batch)
