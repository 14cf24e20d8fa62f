"""AlphaGo's policy network: first it imitates experts, then it learns to win by REINFORCE."""

import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress, say
from kosumi.base.settings import between
from kosumi.board.geometry import BLACK, WHITE
from kosumi.dataset.corpus import Corpus
from kosumi.dataset.samples import Augmentation, Batch
from kosumi.features import alphago
from kosumi.jit.kernels import Array
from kosumi.jit.rng import new_rng
from kosumi.nn.loading import POLICY, Networks
from kosumi.nn.model_file import ModelFile
from kosumi.nn.outputs import WIN
from kosumi.selfplay.packing import longest_game
from kosumi.selfplay.sampled import SampledGames, play_sampled_games
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.export.onnx import export_paper, policy_network
from kosumi.training.networks.losses import accuracy
from kosumi.training.networks.policy import ENCODER, PaperShape, PolicyNetwork
from kosumi.training.runs.run import Budget, Run
from kosumi.training.runs.stage import Needs, Stages
from kosumi.training.trainer.data_loader import DataLoader, records, samplers
from kosumi.training.trainer.learner import Schedule
from kosumi.training.trainer.tensors import Tensors
from kosumi.training.trainer.trainer import FittingStage, NetworkStage, Trainer
from kosumi.training.zero.rating import Ladder, RatingSettings

POLICY_STAGES = ("policy", "reinforce", "value")  # The kinds whose model has a policy network.
MOVES_A_POINT = 1.25  # In a game that is played to the very end.

_GAMES_A_JOB = 64


def _surprise(network: PolicyNetwork, batch: Tensors) -> tuple[Tensor, Tensor, Tensor]:
    """-log p(move) for each row, the logits and the target. Passes and eye fills count 0."""
    can_play = torch.nn.functional.pad(batch.planes[..., alphago.SENSIBLE].flatten(1), (0, 1))
    logits, target = network(batch.planes), batch.policy * can_play
    return torch.nn.functional.cross_entropy(logits, target, reduction="none"), logits, target


def _imitation(network: PolicyNetwork, batch: Tensors) -> dict[str, Tensor]:
    surprise, logits, target = _surprise(network, batch)
    return {"loss": surprise.mean(), "accuracy": accuracy(logits, target)}


def _reinforcement(network: PolicyNetwork, batch: Tensors) -> dict[str, Tensor]:
    """The batch's `win` holds each move's advantage: the result less the baseline."""
    return {"loss": (batch.win * _surprise(network, batch)[0]).mean()}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Policy(FittingStage):
    network: PaperShape = PaperShape()
    schedule: Schedule = Schedule(rate=0.002)

    def needs(self, stages: Stages) -> Needs:
        return Needs.for_network(self.network.weights, self.network.size, learned=self.positions)

    def run(self, run: Run, budget: Budget) -> None:
        trainer = Trainer(self, run, budget, *self._start(run))
        corpus = records(run, budget, moves_only=True)
        lessons, tests = (
            DataLoader(
                samplers=samplers(corpus, ENCODER, held_out, [self.network.size]), seed=run.seed
            )
            for held_out in (False, True)
        )
        held_out = trainer.fit(self, self.plan(_imitation, lessons), _imitation, tests)
        facts = {"held_out": held_out} | trainer.facts()
        network = trainer.learner.averaged
        run.publish(
            self.name, export_paper(network, None, run.patterns(), lessons.calibration(), facts)
        )

    def _start(self, run: Run) -> tuple[PolicyNetwork, dict[str, Any]]:
        """The network of the model in `--from` with the facts of its training, or a new one."""
        if not run.has_start or not (model := run.latest_model()):
            return PolicyNetwork(self.network), {}
        if POLICY not in model.networks:
            say("The model in --from has no separate policy network, so this one begins anew.")
            return PolicyNetwork(self.network), {}
        if (network := policy_network(model)).shape != self.network:
            shape = model.networks[POLICY]
            raise KosumiError(f"{model.name}: its network is {shape}. The recipe must agree")
        return network, model.training


def shape_of(stages: Stages, name: str) -> PaperShape:
    """Of the policy network in the model of that stage."""
    stage: Any = stages[name]
    return stage.network if isinstance(stage, Policy) else shape_of(stages, stage.policy)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reinforce(NetworkStage):
    policy: str = "policy"
    """The stage whose policy network is the start, and the pool's first member."""
    value: str | None = None
    """A stage whose value network is the baseline. By default it is each colour's mean result."""
    schedule: Schedule = Schedule(rate=0.0001, weight_decay=0, averaged_share=0.1)
    batch: int = between(512, 1, 1_000_000)
    """Moves to a step. Each move of an iteration is learned about once, in order of chance."""
    iterations: int = between(300, 1)
    """Unless `--minutes` says how long."""
    games: int = between(128, 2)
    pool_every: int = between(20, 1)
    komi: float = between(7.5, -400, 400)
    rating: RatingSettings = RatingSettings(visits=1, first=16)

    def sources(self) -> dict[str, tuple[str, ...]]:
        return {"policy": POLICY_STAGES, "value": ("value",)}

    def needs(self, stages: Stages) -> Needs:
        shape = shape_of(stages, self.policy)
        moves = self.iterations * self.games * MOVES_A_POINT * shape.size**2
        return Needs.for_network(shape.weights, shape.size, learned=moves / 2, evaluated=2 * moves)

    def run(self, run: Run, budget: Budget) -> None:
        start = ModelFile.read(run.model_path(self.policy))
        judge, device = None, run.means.playing_device
        if self.value:
            judge = Networks(ModelFile.read(run.model_path(self.value)), device=device)
        trainer = Trainer(self, run, budget, policy_network(start))
        learner, notes, policies = trainer.learner, trainer.notes, run.patterns()
        ladder = Ladder(run, budget, self.name, self.rating, learner.network.shape.size)
        notes.setdefault("iteration", 0)

        def export(network: PolicyNetwork) -> ModelFile:
            return export_paper(network, None, policies, [], trainer.facts())

        def share_done() -> float:
            return budget.share_done(notes["iteration"] / self.iterations)

        with Progress("Reinforcing", share_done) as progress:
            while share_done() < 1:
                iteration, model = notes["iteration"], export(learner.network)
                ladder.rate(model, iteration, is_last=False)
                if iteration % self.pool_every == 0:
                    model.write(self._member(run, iteration // self.pool_every))
                games, won = self._play(run, budget, model, iteration)
                for batch in self._batches(games, judge, (run.seed, iteration)):
                    trainer.learn(_reinforcement, batch)
                notes["iteration"] += 1
                trainer.save()
                run.log(self.name, positions=trainer.positions, won=won)
                progress.update(f"iteration {iteration + 1}, won {won:.0%} against the pool")
        games, _ = self._play(run, budget, start, notes["iteration"])
        calibration = DataLoader(samplers=samplers(games, ENCODER), seed=run.seed).calibration()
        model = export_paper(learner.averaged, None, policies, calibration, trainer.facts())
        run.publish(self.name, model)
        ladder.rate(model, notes["iteration"], is_last=True)

    def _member(self, run: Run, number: int) -> Path:
        return run.folder / self.name / f"pool-{number}.zip"

    def _play(
        self, run: Run, budget: Budget, model: ModelFile, iteration: int
    ) -> tuple[Corpus, float]:
        """Games against a member of the pool, with the learner's moves kept, and its share won."""
        rng, size = np.random.default_rng([run.seed, iteration]), model.sizes[0]
        member = self._member(run, int(rng.integers(iteration // self.pool_every + 1)))
        opponent = ModelFile.read(member) if member.exists() else model
        # The learner is model 0. It has Black in the even games.
        movers = (np.arange(self.games)[:, None] + np.arange(longest_game(size))) % 2
        each = min(_GAMES_A_JOB, math.ceil(self.games / max(1, run.means.workers.count)))
        jobs = (
            SampledGames(
                number=first,
                models=(model, opponent),
                movers=movers[first : first + each].astype(np.int8),
                kept=movers[first : first + each] == 0,
                size=size,
                komi=self.komi,
                seed=(run.seed, iteration, first),
                device=run.means.playing_device,
            )
            for first in range(0, self.games, each)
        )
        harvests = sorted(
            run.means.workers.run(play_sampled_games, jobs), key=lambda each: each.number
        )
        budget.count_work(sum(harvest.cpu_seconds for harvest in harvests), run.means.workers)
        games = blend_results(Corpus.join([harvest.corpus for harvest in harvests]), 0)
        colours = np.where(movers[:, 0] == 0, BLACK, WHITE)
        return games, float(np.mean(games.games["winner"] == colours))

    def _batches(
        self, games: Corpus, judge: Networks | None, seed: tuple[int, int]
    ) -> Iterator[Batch]:
        (sampler,) = samplers(games, ENCODER).values()
        order = np.random.default_rng(seed).permutation(sampler.positions)
        parts = max(1, round(len(order) / self.batch))  # All of one shape, which a GPU needs.
        for part, positions in enumerate(np.resize(order, (parts, self.batch))):
            batch = sampler.batch_of(positions, Augmentation(as_played=True), new_rng(*seed, part))
            results = 2 * batch.targets.win - 1
            if judge is None:
                baseline = _mean_by_colour(batch, results)
            else:
                baseline = judge.evaluate(batch.inputs, len(positions), policy=False).value[:, WIN]
            batch.targets.win[:] = results - baseline
            yield batch


def _mean_by_colour(batch: Batch, results: Array) -> Array:
    """For each row, the mean result of the moves of its colour. Passes are not learned."""
    colours = batch.inputs.planes[:, 0, 0, alphago.BLACK_TO_PLAY]
    is_move = 1 - batch.targets.policy[:, -1]
    totals, counts = (np.bincount(colours, each) for each in (is_move * results, is_move))
    return (totals / counts.clip(min=1))[colours]
