"""Supervised learning: the joint network learns the moves and the endings of game records."""

import collections
import dataclasses
import functools
import time

import numpy as np
import torch

from kosumi.base.jit import Array
from kosumi.base.progress import Progress, say
from kosumi.base.settings import between
from kosumi.dataset.endings import label_endings, load_endings
from kosumi.dataset.samples import Batch, Sampler, Variety
from kosumi.features.encoder import Inputs
from kosumi.training.export import export_model, load_network
from kosumi.training.learner import Learner, Schedule
from kosumi.training.losses import LossWeights, measure, total_loss
from kosumi.training.network import Architecture, JointNetwork
from kosumi.training.run import MODEL, Budget, Run, deferred_interrupt
from kosumi.training.stage import Stage

_ENDINGS = "endings.bin"
_ROWS_A_TEST_BATCH = 50
_CALIBRATION_ROWS = 128
_FEWEST_FOR_A_SIZE = 0.01  # A size with a smaller share of the positions would be learned by rote.
_SECONDS_BETWEEN_CHECKPOINTS = 60.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class Supervised(Stage):
    network: Architecture = Architecture()
    schedule: Schedule = Schedule()
    losses: LossWeights = LossWeights()
    positions: int = between(2_000_000, 1)
    """How many to learn from, unless `--minutes` says how long."""
    batch: int = between(32, 1, 65_536)
    size_balance: float = between(0.4, 0, 1)
    """A board size's share of the batches is its share of the positions, to this power."""
    ending_rollouts: int = between(8, 1, 1000)
    redrawn_komi: float = between(0.4, 0, 1)
    other_counting: float = between(0.5, 0, 1)
    played_on: float = between(0.06, 0, 1)
    test_every: int = between(2000, 1)
    """Steps between measurements on the held-out games."""
    test_positions: int = between(2000, 1)

    def run(self, run: Run, budget: Budget) -> None:
        torch.manual_seed(run.seed)
        start = run.start_model()
        network = load_network(start, self.network) if start else JointNetwork(self.network)
        earlier = collections.Counter(
            {key: start.training.get(key, 0) for key in ("steps", "positions", "cpu_seconds")}
            if start
            else {}
        )
        learner = Learner(network, self.schedule, run.threads, earlier["steps"])
        lessons = _Lessons(self, run, budget)
        self._train(run, budget, learner, lessons)

        facts = {
            "steps": earlier["steps"] + learner.steps,
            "positions": earlier["positions"] + learner.steps * self.batch,
            "cpu_seconds": round(earlier["cpu_seconds"] + budget.spent["cpu_seconds"]),
            "games": len(run.store.games),
            "held_out": lessons.test(learner.averaged),
        }
        say("Exporting the network.")
        model = export_model(learner.averaged, run.patterns(), lessons.calibration(), facts)
        model.write(run.folder / MODEL)

    def _loss(self, network: JointNetwork, batch: Batch, rows: slice) -> torch.Tensor:
        return total_loss(measure(network, batch, rows), self.losses)

    def _train(
        self, run: Run, budget: Budget, learner: Learner[JointNetwork], lessons: "_Lessons"
    ) -> None:
        checkpoint = run.folder / f"{self.name}.safetensors"
        if checkpoint.exists():
            budget.resume(learner.load(checkpoint))
            say(f"Resuming at position {learner.steps * self.batch:,}.")

        def share_done() -> float:
            if budget.is_limited:
                return budget.share_used
            return learner.steps * self.batch / self.positions

        saved_at, note = time.monotonic(), ""
        recent: collections.deque[float] = collections.deque(maxlen=self.test_every)
        with Progress("Learning", share_done) as progress, deferred_interrupt() as interrupted:
            while share_done() < 1 and not interrupted.is_set():
                loss = functools.partial(self._loss, learner.network, lessons.batch(learner.steps))
                recent.append(learner.learn(loss, self.batch))
                positions = learner.steps * self.batch
                testing = learner.steps % self.test_every == 0
                if testing or time.monotonic() > saved_at + _SECONDS_BETWEEN_CHECKPOINTS:
                    learner.save(checkpoint, budget.spent)
                    saved_at = time.monotonic()
                if testing:
                    metrics = lessons.test(learner.averaged)
                    run.log(self.name, positions=positions, loss=float(np.mean(recent)), **metrics)
                    if accuracy := metrics.get(f"accuracy_{lessons.main_size}"):
                        note = f", held-out moves {accuracy:.1%}"
                progress.update(f"{positions:,} positions, loss {np.mean(recent):.3f}{note}")
            learner.save(checkpoint, budget.spent)


class _Lessons:
    """The batches of a run. Each holds one board size, and depends only on seed and step."""

    def __init__(self, stage: Supervised, run: Run, budget: Budget) -> None:
        self._stage, self._seed = stage, run.seed
        self._variety = Variety(stage.redrawn_komi, stage.other_counting, stage.played_on)
        store, policies = run.store, run.patterns()
        sizes, positions = _sizes_to_learn(store.training_games())
        while (endings := load_endings(store, run.folder / _ENDINGS)) is None:
            seconds = budget.seconds / 10
            label_endings(
                store, policies, stage.ending_rollouts, seconds, run.seed, run.folder / _ENDINGS
            )
        self._training, self._held_out = (
            {
                size: Sampler(store, endings, policies, stage.network.encoder, size, held_out)
                for size in sizes
            }
            for held_out in (False, True)
        )
        self._shares = positions**stage.size_balance / (positions**stage.size_balance).sum()
        self.main_size = sizes[positions.argmax()]

    def batch(self, step: int) -> Batch:
        size = np.random.default_rng([self._seed, step]).choice(
            list(self._training), p=self._shares
        )
        return self._training[size].batch(self._stage.batch, self._variety, self._seed, step)

    def calibration(self) -> list[Inputs]:
        """Training positions of every size, which show the quantiser what activations to expect."""
        return [
            sampler.batch(_CALIBRATION_ROWS, self._variety, self._seed).inputs
            for sampler in self._training.values()
        ]

    @torch.no_grad()
    def test(self, network: JointNetwork) -> dict[str, float]:
        metrics = {}
        for size, sampler in self._held_out.items():
            if sampler.positions:
                results = [
                    measure(network, sampler.batch(_ROWS_A_TEST_BATCH, Variety(), first))
                    for first in range(0, self._stage.test_positions, _ROWS_A_TEST_BATCH)
                ]
                for name in results[0]:
                    mean = np.mean([result[name].item() for result in results])
                    metrics[f"{name}_{size}"] = round(float(mean), 4)
        return metrics


def _sizes_to_learn(games: Array) -> tuple[list[int], Array]:
    """The board sizes with enough positions, and how many each has."""
    positions = np.bincount(games["width"], weights=games["length"])
    sizes = np.flatnonzero(positions >= _FEWEST_FOR_A_SIZE * positions.sum())
    return sizes.tolist(), positions[sizes]
