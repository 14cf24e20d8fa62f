"""What every stage that trains a network does: checkpoints, progress, and the facts of its work."""

import collections
import dataclasses
import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import nn

from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress, say
from kosumi.base.settings import between
from kosumi.dataset.samples import Batch
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.run import Budget, Run, deferred_interrupt
from kosumi.training.runs.stage import Stage
from kosumi.training.trainer.data_loader import DataLoader
from kosumi.training.trainer.devices import CPU
from kosumi.training.trainer.learner import WITHOUT_A_CHECKPOINT, Learner, Schedule
from kosumi.training.trainer.tensors import Measure, Tensors, tensors_of

_Network = TypeVar("_Network", bound=nn.Module)
_Result = TypeVar("_Result")

Plan = Callable[[int], tuple[Measure, Batch]]
"""What to learn at a step. It depends on the step alone, and may be asked from any thread."""

_MOST_FEEDERS = 12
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

    def plan(self, measure: Measure, lessons: DataLoader) -> Plan:
        return lambda step: (measure, lessons.batch(self.batch, step))


class Trainer(Generic[_Network]):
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
        self._earlier = collections.Counter(
            {name: fact for name, fact in (earlier or {}).items() if isinstance(fact, int)}
        )
        self._checkpoint = run.folder / f"{stage.name}.safetensors"
        steps = self._earlier["positions"] // stage.batch  # Its batches may have had another size.
        self.learner = Learner(
            network, stage.schedule, run.means.threads, steps, run.means.device, run.means.team
        )
        self.notes: dict[str, Any] = {}  # The stage's own. They are kept with the checkpoint.
        if self._checkpoint.exists():
            self.notes = self.learner.load(self._checkpoint)
            budget.resume(self.notes)
            say(f"Resuming at position {self.positions:,}.")
        elif any(e["stage"] == stage.name and e.get("positions") for e in read_entries(run.folder)):
            raise KosumiError(f"{self._checkpoint}: missing. {WITHOUT_A_CHECKPOINT}")

    @property
    def positions(self) -> int:
        return self.learner.steps * self._stage.batch

    def save(self) -> None:
        self.learner.save(self._checkpoint, self.notes | self._budget.spent)

    def facts(self, **counts: int) -> dict[str, Any]:
        """All that has gone into the network: this stage's counts, added to the earlier ones."""
        spent = self._budget.spent
        totals = self._earlier.copy()
        totals.update(
            counts,
            steps=self.learner.steps,
            positions=self.positions,
            cpu_seconds=round(spent["cpu_seconds"]),
            gpu_seconds=0 if self._run.means.device == CPU else round(spent["seconds"]),
        )
        return dict(totals)

    def learn(self, measure: Measure, batch: Batch) -> float:
        """Take one step, and return its loss."""
        return self.learner.learn(measure, tensors_of(batch, self._run.means.device))

    def follow(self, plan: Plan, steps: int | None = None) -> Iterator[float]:
        """Take a step for each loss that is drawn. For a GPU, threads make batches ahead."""

        def prepare(step: int) -> tuple[Measure, Tensors]:
            measure, batch = plan(step)
            return measure, tensors_of(batch, self._run.means.device)

        numbers = itertools.islice(itertools.count(self.learner.steps), steps)
        feeders = (
            0 if self._run.means.device == CPU else min(self._run.means.threads, _MOST_FEEDERS)
        )
        return itertools.starmap(self.learner.learn, _ahead(prepare, numbers, feeders))

    def fit(
        self,
        stage: FittingStage,
        plan: Plan,
        measure: Measure,
        tests: DataLoader,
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

        losses = self.follow(plan)
        with Progress("Learning", share_done) as progress, deferred_interrupt() as interrupted:
            while share_done() < 1 and not interrupted.is_set():
                recent.append(next(losses))
                testing = self.learner.steps % stage.test_every == 0
                if testing or time.monotonic() > saved_at + _SECONDS_BETWEEN_CHECKPOINTS:
                    self.save()
                    saved_at = time.monotonic()
                if testing and (accuracy := test().get(f"accuracy_{tests.main_size}")):
                    note = f", held-out accuracy {accuracy:.1%}"
                progress.update(
                    f"{self.positions:,} positions, loss {sum(recent) / len(recent):.3f}{note}"
                )
            self.save()
        return test()

    @torch.no_grad()
    def test(self, measure: Measure, tests: DataLoader, positions: int) -> dict[str, float]:
        """The averaged network's measures, by board size, always on the same positions."""
        results = collections.defaultdict(list)
        for size, batch in tests.examples(positions):
            tensors = Tensors(*(each.to(self._run.means.device) for each in tensors_of(batch, CPU)))
            for name, result in measure(self.learner.averaged, tensors).items():
                results[f"{name}_{size}"].append(result.item())
        return {name: round(float(np.mean(each)), 4) for name, each in results.items()}


def _ahead(
    work: Callable[[int], _Result], numbers: Iterable[int], threads: int
) -> Iterator[_Result]:
    """`map`, with so many threads that keep a little ahead."""
    if not threads:
        yield from map(work, numbers)
        return
    waiting: collections.deque[Future[_Result]] = collections.deque()
    with ThreadPoolExecutor(threads) as pool:
        for number in numbers:
            waiting.append(pool.submit(work, number))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)
