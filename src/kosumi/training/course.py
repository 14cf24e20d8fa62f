"""What every stage that trains a network does: checkpoints, progress, and the facts of its work."""

import collections
import dataclasses
import functools
import math
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from kosumi.base.progress import Progress, say
from kosumi.base.settings import between
from kosumi.dataset.samples import Batch
from kosumi.training.learner import Learner, Schedule
from kosumi.training.lessons import Lessons
from kosumi.training.run import Budget, Run, deferred_interrupt
from kosumi.training.stage import Stage

_Network = TypeVar("_Network", bound=nn.Module)

Measure = Callable[[Any, Batch, slice], dict[str, Tensor]]
"""How a network does on some rows of a batch. It learns by the entry "loss"."""

_SECONDS_BETWEEN_CHECKPOINTS = 60.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class NetworkStage(Stage):
    schedule: Schedule = Schedule()
    batch: int = between(32, 1, 65_536)


@dataclasses.dataclass(frozen=True, kw_only=True)
class FittingStage(NetworkStage):
    """Learns from a fixed body of games."""

    positions: int = between(2_000_000, 1)
    """How many to learn from, unless `--minutes` says how long."""
    test_every: int = between(2000, 1)
    """Steps between measurements on the held-out games."""
    test_positions: int = between(2000, 1)


class Course(Generic[_Network]):
    """A stage's learner, resumed from its checkpoint if there is one.

    `earlier` are the facts of the model that the network comes from.
    """

    def __init__(
        self,
        stage: NetworkStage,
        run: Run,
        budget: Budget,
        network: _Network,
        earlier: dict[str, Any] | None = None,
    ) -> None:
        self._stage, self._run, self._budget = stage, run, budget
        self._earlier = collections.defaultdict(int, earlier or {})
        self._checkpoint = run.folder / f"{stage.name}.safetensors"
        self.learner = Learner(network, stage.schedule, run.threads, self._earlier["steps"])
        self.notes: dict[str, Any] = {}  # The stage's own. They are kept with the checkpoint.
        if self._checkpoint.exists():
            self.notes = self.learner.load(self._checkpoint)
            budget.resume(self.notes)
            say(f"Resuming at position {self.positions:,}.")

    @property
    def positions(self) -> int:
        return self.learner.steps * self._stage.batch

    def save(self) -> None:
        self.learner.save(self._checkpoint, self.notes | self._budget.spent)

    def facts(self) -> dict[str, Any]:
        cpu_seconds = self._earlier["cpu_seconds"] + self._budget.spent["cpu_seconds"]
        return {
            "steps": self._earlier["steps"] + self.learner.steps,
            "positions": self._earlier["positions"] + self.positions,
            "cpu_seconds": round(cpu_seconds),
        }

    def learn(self, measure: Measure, batch: Batch) -> float:
        """Take one step, and return its loss."""
        on_rows = functools.partial(measure, self.learner.network, batch)
        return self.learner.learn(lambda rows: on_rows(rows)["loss"], len(batch.targets.win))

    def fit(
        self,
        stage: FittingStage,
        measure: Measure,
        lessons: Lessons,
        tests: Lessons,
        most_positions: float = math.inf,
    ) -> dict[str, float]:
        """Learn until the positions or the time are used up. Returns the held-out measures."""

        def share_done() -> float:
            share = self._budget.share_done(self.positions / stage.positions)
            return max(share, self.positions / most_positions)

        saved_at, note = time.monotonic(), ""
        recent: collections.deque[float] = collections.deque(maxlen=stage.test_every)

        def test() -> dict[str, float]:
            metrics = self.test(measure, tests, stage.test_positions)
            if recent:
                loss = round(float(np.mean(recent)), 4)
                self._run.log(stage.name, positions=self.positions, loss=loss, **metrics)
            return metrics

        with Progress("Learning", share_done) as progress, deferred_interrupt() as interrupted:
            while share_done() < 1 and not interrupted.is_set():
                recent.append(self.learn(measure, lessons.batch(stage.batch, self.learner.steps)))
                testing = self.learner.steps % stage.test_every == 0
                if testing or time.monotonic() > saved_at + _SECONDS_BETWEEN_CHECKPOINTS:
                    self.save()
                    saved_at = time.monotonic()
                if testing and (accuracy := test().get(f"accuracy_{lessons.main_size}")):
                    note = f", held-out accuracy {accuracy:.1%}"
                progress.update(f"{self.positions:,} positions, loss {np.mean(recent):.3f}{note}")
            self.save()
        return test()

    @torch.no_grad()
    def test(self, measure: Measure, tests: Lessons, positions: int) -> dict[str, float]:
        """The averaged network's measures, by board size, always on the same positions."""
        results = collections.defaultdict(list)
        for size, batch in tests.examples(positions):
            for name, result in measure(self.learner.averaged, batch, slice(None)).items():
                results[f"{name}_{size}"].append(result.item())
        return {name: round(float(np.mean(each)), 4) for name, each in results.items()}
