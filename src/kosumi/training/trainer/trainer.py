"""The training loop that the stages share, with its checkpoints, tests and progress bar."""

import collections
import dataclasses
import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
import torch
from torch import nn

from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress, say
from kosumi.base.settings import between
from kosumi.dataset.samples import Batch
from kosumi.nn.model_file import JOINT, ModelFile
from kosumi.training.export.model_files import load_weights
from kosumi.training.networks.architecture import Architecture
from kosumi.training.networks.losses import LossWeights
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.interrupts import deferred_interrupt
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.run import Published, Run
from kosumi.training.runs.stage import Stage, counted
from kosumi.training.trainer.data_loader import DataLoader
from kosumi.training.trainer.devices import CPU
from kosumi.training.trainer.learner import WITHOUT_A_CHECKPOINT, Learner, steps_in
from kosumi.training.trainer.schedule import Schedule
from kosumi.training.trainer.tensors import LossFunction, Tensors, tensors_of

_Network = TypeVar("_Network", bound=nn.Module)
_Result = TypeVar("_Result")

BatchAtStep: TypeAlias = Callable[[int], tuple[LossFunction, Batch]]
"""Says what to learn at a step. It depends on the step alone, and any thread may call it."""

_MOST_LOADER_THREADS = 12
_SECONDS_BETWEEN_CHECKPOINTS = 60.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class NetworkStage(Stage):
    """A stage that trains a neural network."""

    schedule: Schedule = Schedule()
    batch: int = between(32, 1, 65_536)
    """How many positions each step learns from."""

    @property
    def needs_whole_batches(self) -> bool:
        """Whether the stage has code that `Learner` may not split up, or record for a GPU."""
        return False

    def checkpoint(self, run: Run) -> Path:
        return run.folder / f"{self.name}.safetensors"


@dataclasses.dataclass(frozen=True, kw_only=True)
class JointStage(NetworkStage):
    """A stage that trains a policy-value network."""

    network: Architecture = Architecture()
    losses: LossWeights = LossWeights()

    @property
    def needs_whole_batches(self) -> bool:
        return bool(self.network.module or self.losses.function)


@dataclasses.dataclass(frozen=True, kw_only=True)
class FittingStage(NetworkStage):
    """A stage that trains a network on a fixed set of games."""

    positions: int = between(2_000_000, 1)
    """How many positions to learn from, unless `--minutes` is given."""
    test_every: int = between(2000, 1)
    """How many steps lie between two measurements on the held-out games."""
    test_positions: int = between(2000, 1)

    def make_model_now(self, run: Run) -> None:
        if self.checkpoint(run).exists():
            self.run(run, Budget(run.resources.clock, 0))

    def batches(self, loss_function: LossFunction, loader: DataLoader) -> BatchAtStep:
        """Return the usual source of batches: one loader, and one loss function for all."""
        return lambda step: (loss_function, loader.batch(self.batch, step))


class Trainer(Generic[_Network]):
    """Trains a stage's network. If the stage has a checkpoint, it goes on from there.

    It goes on from the policy-value network that it last published if the checkpoint is missing,
    or is behind that, as when a run's models have been brought back from another machine.

    `start` is the model that the network's weights came from, if any. Its counts of steps,
    positions and time are carried on.
    """

    def __init__(
        self,
        stage: NetworkStage,
        run: Run,
        budget: Budget,
        network: _Network,
        start: ModelFile | None = None,
    ) -> None:
        self._stage, self._run, self._budget = stage, run, budget
        facts = start.training if start else {}
        self._earlier = collections.Counter({n: f for n, f in facts.items() if isinstance(f, int)})
        self._checkpoint = stage.checkpoint(run)
        steps = self._earlier["positions"] // stage.batch  # The batch may have had another size.
        threads, device, ddp = run.resources.threads, run.resources.device, run.resources.ddp
        self.learner = Learner(
            network, stage.schedule, threads, steps, device, ddp, stage.needs_whole_batches
        )
        self.state: dict[str, Any] = {}  # What the stage wants kept in the checkpoint.
        self.restored: ModelFile | None = None  # The model that stands in for a lost checkpoint.
        published = run.state.published.get(stage.name)
        saved_steps = steps_in(self._checkpoint) if self._checkpoint.exists() else 0
        has_model = (run.folder / f"{stage.name}.zip").exists()
        if published and published.steps > saved_steps and has_model:
            self._restore(published)
        elif self._checkpoint.exists():
            self.state = self.learner.load(self._checkpoint)
            self.learner.optimiser_began_at = self.state.get("optimiser_began_at", 0)
            budget.resume(self.state)
            say(f"Resuming at position {self.positions:,}.")
        elif any(e["stage"] == stage.name and e.get("positions") for e in read_entries(run.folder)):
            raise KosumiError(f"{self._checkpoint}: missing. {WITHOUT_A_CHECKPOINT}")

    def _restore(self, published: Published) -> None:
        self.restored = ModelFile.read(self._run.model_path(self._stage.name))
        weights = load_weights(self.restored, JOINT, self.learner.network).state_dict()
        self.learner.restore(weights, published.steps)
        self.state = dict(published.counts) | {"optimiser_began_at": published.steps}
        self._budget.resume({"seconds": published.seconds, "cpu_seconds": published.cpu_seconds})
        lack = "The checkpoint is older" if self._checkpoint.exists() else "There is no checkpoint"
        self._run.warn(
            f"{lack}, so the stage goes on from its model at position "
            f"{self.positions:,}, with a new optimiser."
        )

    def publish(self, model: ModelFile, **counts: int) -> None:
        """Publish a policy-value network, and note what is needed to go on from it alone."""
        self._run.publish(model)
        published = Published(steps=self.learner.steps, counts=counts, **self._budget.spent)
        self._run.state.published[self._stage.name] = published
        self._run.save_state()

    @property
    def positions(self) -> int:
        """How many positions the stage has learned. It counts them if its steps vary in size."""
        return self.state.get("positions", self.learner.steps * self._stage.batch)

    def save(self) -> None:
        """Write the checkpoint."""
        self.learner.save(self._checkpoint, self.state | self._budget.spent)

    def summary(self, planned_positions: int = 0) -> str:
        """Return a sentence that says how much the stage has learned."""
        positions = counted(self.positions, "position", planned_positions)
        return f"Took {counted(self.learner.steps, 'step')} to learn from {positions}."

    def log(self, **metrics: float) -> None:
        """Add a point to the stage's curves."""
        cpu_seconds = self._budget.spent["cpu_seconds"]
        self._run.log(self.positions, cpu_seconds=cpu_seconds, **metrics)

    def facts(self, **counts: int) -> dict[str, Any]:
        """Return the counts for the model file: this stage's, added to the start model's."""
        spent = self._budget.spent
        totals = self._earlier.copy()
        totals.update(
            counts,
            steps=self.learner.steps,
            positions=self.positions,
            cpu_seconds=round(spent["cpu_seconds"]),
            gpu_seconds=0 if self.learner.device == CPU else round(spent["seconds"]),
        )
        return dict(totals)

    def take_steps(self, batch_at: BatchAtStep, steps: int | None = None) -> Iterator[float]:
        """Take one step for each loss that the caller draws, up to so many steps."""
        device = self.learner.device

        def load(step: int) -> tuple[LossFunction, Tensors]:
            loss_function, batch = batch_at(step)
            return loss_function, tensors_of(batch, device)

        numbers = itertools.islice(itertools.count(self.learner.steps), steps)
        threads = min(self._run.resources.threads, _MOST_LOADER_THREADS)
        batches = map(load, numbers) if device == CPU else _prefetch(load, numbers, threads)
        return itertools.starmap(self.learner.learn, batches)

    def fit(
        self,
        stage: FittingStage,
        batch_at: BatchAtStep,
        test_loss: LossFunction,
        tests: DataLoader,
        most_positions: float = math.inf,
    ) -> dict[str, float]:
        """Learn until the positions or the time are used up. Return the held-out metrics."""

        def share_done() -> float:
            share = self._budget.share_done(self.positions, stage.positions)
            return max(share, self.positions / most_positions)

        saved_at, note = time.monotonic(), ""
        recent: collections.deque[float] = collections.deque(maxlen=stage.test_every)

        def test() -> dict[str, float]:
            metrics = self.test(test_loss, tests, stage.test_positions)
            if recent:
                self.log(loss=float(np.mean(recent)), **metrics)
            return metrics

        losses = self.take_steps(batch_at)
        with Progress("Learning", share_done) as progress, deferred_interrupt() as interrupts:
            while share_done() < 1 and not interrupts:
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
        if not tests.samplers:
            self._run.note("The network was not tested, because none of the games is held out.")
        return test()

    @torch.no_grad()
    def test(self, loss: LossFunction, tests: DataLoader, positions: int) -> dict[str, float]:
        """Return the averaged network's metrics for each board size, named as in "accuracy_19"."""
        results = collections.defaultdict(list)
        for size, batch in tests.examples(positions):
            tensors = Tensors(*(each.to(self.learner.device) for each in tensors_of(batch, CPU)))
            for name, result in loss(self.learner.averaged, tensors).items():
                results[f"{name}_{size}"].append(result.item())
        return {name: round(float(np.mean(each)), 4) for name, each in results.items()}


def _prefetch(
    load: Callable[[int], _Result], numbers: Iterable[int], threads: int
) -> Iterator[_Result]:
    """Work like `map`, but with threads that keep a little ahead, so that a GPU never waits."""
    waiting: collections.deque[Future[_Result]] = collections.deque()
    with ThreadPoolExecutor(threads) as pool:
        for number in numbers:
            waiting.append(pool.submit(load, number))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)
