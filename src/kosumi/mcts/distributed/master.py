"""Distributed APV-MCTS, as in the AlphaGo paper. This master owns the tree, and only walks it.

Batches of leaves go to the workers, and come back in any order. Their virtual losses keep the
other batches away meanwhile, and are given back if an answer is lost or late.
"""

import functools
import time
from collections.abc import Hashable

import numpy as np

from kosumi.jit.kernels import with_cached_dispatch
from kosumi.jit.rng import new_rng
from kosumi.mcts.distributed.worker import (
    LEAF_COLUMNS,
    Task,
    TaskResult,
    list_leaves,
    prepare_worker,
)
from kosumi.mcts.search import NO_OUTPUTS, Search
from kosumi.mcts.settings import SearchSettings, Stop
from kosumi.mcts.simulation import LeafBatch, back_up_rollouts, cancel_batch, new_batch
from kosumi.mcts.tree import is_full
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.nn.outputs import NetworkOutputs
from kosumi.workers.actor_pool import ActorPool

_POINTS_AN_TASK = 1500  # Leaves times the board's area: enough work to be worth the journey.
_FEWEST_LEAVES, _MOST_LEAVES = 4, 16
_SHARE_AWAY = 0.15  # Of the visits so far.
_SECONDS_BETWEEN_CHECKS = 0.01
_LEAST_PATIENCE = 0.05  # Seconds.
_PATIENCE = 5  # Times the usual wait.
_FORGETTING = 0.99  # While it works alone. Else one long wait would keep it alone for good.


@functools.cache
def actors_for(
    address: str, file: ModelFile, int8: bool | None, device: str | None
) -> ActorPool[Task, TaskResult]:
    """The searches of a process share their workers, and so must take turns."""
    return ActorPool(address, functools.partial(prepare_worker, file, int8, device))


class DistributedSearch(Search):
    """It uses at most `workers` of the crew. While none can answer in time, it works alone."""

    def __init__(
        self,
        model: Model,
        settings: SearchSettings,
        actors: ActorPool[Task, TaskResult],
        workers: int | None = None,
    ) -> None:
        super().__init__(model, settings)
        self._actors, self._workers, self._usual_wait = actors, workers, 0.0
        self._away: dict[Hashable, tuple[LeafBatch, float]] = {}  # With the time that each left.
        self._spare: dict[int, list[LeafBatch]] = {}  # By board size.
        self._leaves = np.zeros((settings.batch or _MOST_LEAVES, LEAF_COLUMNS), np.int16)
        self._list_leaves, self._back_up_rollouts = (
            with_cached_dispatch(list_leaves),
            with_cached_dispatch(back_up_rollouts),
        )
        self.lost_leaves = 0

    def warm_up(self) -> None:
        self._actors.collect(0)  # Hires the workers, which then start meanwhile.
        super().warm_up()
        nothing = self._new_batch(min(self.model.file.sizes))
        self._list_leaves(self.tree, nothing, self._leaves)
        self._back_up_rollouts(self.tree, nothing, np.zeros(0, np.int64))
        cancel_batch(self.tree, nothing)
        self._actors.gather()

    def _work_together(self, batches: list[LeafBatch], deadline: float, stop: Stop) -> None:
        root = self.tree.roots[0]
        spare = self._spare.setdefault(int(root.board.width), [])
        size, place = int(root.board.width), (root.board.tobytes(), root.rules.tobytes())
        try:
            self._collect(0)  # Answers that were given up still count against their workers.
            while (now := time.monotonic()) < deadline and not stop():
                worker, room = self._actors.free_worker(self._workers), self._room()
                if worker is not None and room and now + self._usual_wait < deadline:
                    batch = spare.pop() if spare else self._new_batch(size)
                    part = batch._replace(leaves=batch.leaves[:room])
                    if self._select_leaves(self.tree, self._parameters, part):
                        self._send(worker, batch, place)
                        continue
                    spare.append(batch)
                if not self._away:
                    if root["visits_left"] <= 0 or is_full(self.tree):
                        return
                    self._usual_wait *= _FORGETTING
                    until = min(deadline, now + _SECONDS_BETWEEN_CHECKS)
                    super()._work_together(batches, until, stop)
                self._collect(min(deadline - now, _SECONDS_BETWEEN_CHECKS) if self._away else 0)
        finally:
            for ticket, (_, left) in list(self._away.items()):
                self._usual_wait = max(self._usual_wait, (time.monotonic() - left) / 2)
                self._receive(ticket, None)

    def _room(self) -> int:
        """The most leaves for the next errand. Too many virtual losses lead a small tree astray."""
        root = self.tree.nodes[self.tree.roots[0]["node"]]
        workers = min(self._workers or self._actors.ready, self._actors.ready) or 1
        most = max(int(_SHARE_AWAY * root["visits"]), _FEWEST_LEAVES * workers)
        room = min(most - int(root["virtual_losses"]), max(most // (2 * workers), _FEWEST_LEAVES))
        return room if room >= _FEWEST_LEAVES else 0

    def _new_batch(self, size: int) -> LeafBatch:
        leaves = self.settings.batch or min(_POINTS_AN_TASK // size**2, _MOST_LEAVES)
        rng = new_rng(self._seed, -1 - len(self._away))
        batch = new_batch(leaves, self._parameters, self.model.file.encoder, size, rng)
        batch.counts.is_remote = True
        return batch

    def _send(self, worker: Hashable, batch: LeafBatch, place: tuple[bytes, bytes]) -> None:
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
        task = Task(*place, leaves.tobytes(), count, rows, settings.wanted, rollouts)
        self._away[self._actors.send(worker, task)] = batch, time.monotonic()

    def _collect(self, seconds: float) -> None:
        for ticket, report in self._actors.collect(seconds):
            if ticket in self._away:  # Otherwise it has been given up.
                self._receive(ticket, report)
        too_early = time.monotonic() - max(_LEAST_PATIENCE, _PATIENCE * self._usual_wait)
        for ticket in [ticket for ticket, (_, left) in self._away.items() if left < too_early]:
            # Perhaps all the workers are this slow: wait longer the next time.
            self._usual_wait = 1.5 * max(self._usual_wait, _LEAST_PATIENCE / _PATIENCE)
            self._receive(ticket, None)

    def _receive(self, ticket: Hashable, report: TaskResult | None) -> None:
        batch, left = self._away.pop(ticket)
        size, rows = batch.inputs.planes.shape[1], int(batch.counts["rows"])
        if report is None:
            self.lost_leaves += int(batch.counts["leaves"])
            cancel_batch(self.tree, batch)
            self._spare[size].append(batch)
            return
        self._usual_wait += 0.1 * (time.monotonic() - left - self._usual_wait)
        if report.areas:
            areas = np.frombuffer(bytearray(report.areas), np.int64)
            self._back_up_rollouts(self.tree, batch, areas)
        policy = np.frombuffer(bytearray(report.policy), np.float32).reshape(rows, size**2 + 1)
        value = np.frombuffer(bytearray(report.value), np.float32).reshape(rows, 2)
        self._finish(batch, NetworkOutputs(policy, value, NO_OUTPUTS.ownership))

    def _finish(self, batch: LeafBatch, outputs: NetworkOutputs) -> None:
        self.statistics.visits += int(batch.counts["leaves"])
        self.statistics.evaluations += len(outputs.policy)
        self._finish_simulations(self.tree, self._parameters, batch, outputs)
        self._spare[batch.inputs.planes.shape[1]].append(batch)
