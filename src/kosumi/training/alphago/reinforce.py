"""REINFORCE: the policy network plays games, and makes the moves of those that it won likelier.

REINFORCE (Williams 1992) is how AlphaGo turns its supervised policy into the reinforcement learning
(RL) policy (Silver et al. 2016, Methods, "Policy network: reinforcement learning"). The first has
learned to predict experts' moves. The second learns to win.

In each iteration the network plays games with no search, drawing every move a in position s from
its own probabilities p(a | s). Then its weights w take steps along

    Δw ∝ Σ ∂ log p(a | s) / ∂w · (z - b(s))

where the sum is over its own moves, and z is +1 if it won that game and -1 if it lost. The baseline
b(s) is the result that was to be expected anyway. Subtracting it leaves the mean of the update as
it is, but makes it less noisy. The difference z - b(s) is called the advantage.

The opponent is drawn from a pool of the network's earlier versions, so that it cannot overfit to
one opponent's weaknesses.
"""

import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from kosumi.base.progress import Progress
from kosumi.base.settings import between
from kosumi.board.geometry import BLACK, WHITE
from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.corpus import Corpus
from kosumi.dataset.samples import Batch
from kosumi.features import alphago
from kosumi.jit.kernels import Array
from kosumi.jit.rng import new_rng
from kosumi.nn.evaluator import Evaluator
from kosumi.nn.loading import load_evaluator
from kosumi.nn.model_file import ModelFile
from kosumi.nn.outputs import WIN
from kosumi.selfplay.packing import longest_game
from kosumi.selfplay.sampled import MOVES_A_POINT, SampledGames, play_sampled_games
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.alphago.sl_policy import POLICY_STAGES, shape_of
from kosumi.training.export.model_files import export_alphago, load_policy
from kosumi.training.networks.policy import ENCODER, SENSELESS_LOGIT, PolicyNetwork, sensible_moves
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate, network_cost
from kosumi.training.runs.rating import Rater, RatingSettings
from kosumi.training.runs.run import Run
from kosumi.training.runs.stage import Stages, counted
from kosumi.training.trainer.data_loader import DataLoader, samplers
from kosumi.training.trainer.schedule import Schedule
from kosumi.training.trainer.tensors import Tensors, tensors_of
from kosumi.training.trainer.trainer import NetworkStage, Trainer

_GAMES_A_JOB = 64
_LEARNER = 0  # Its place in a job's models. The opponent has the other.


def reinforce_loss(network: PolicyNetwork, batch: Tensors) -> dict[str, Tensor]:
    """Return the loss whose gradient descent is the REINFORCE update."""
    sensible = sensible_moves(batch.planes)  # The games' moves were drawn from among these.
    logits = torch.where(sensible, network(batch.planes)[:, :-1], SENSELESS_LOGIT)
    log_probability = (logits.log_softmax(1) * batch.policy[:, :-1] * sensible).sum(1)
    advantage = batch.win  # `_batches` puts z - b(s) in the place of the result.
    return {"loss": -(log_probability * advantage).mean()}


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReinforceStage(NetworkStage):
    """The `reinforce` stage."""

    policy: str = "policy"
    """The stage whose policy network is the starting point, and the pool's first member."""
    value: str | None = None
    """A stage whose value network is the baseline."""
    baseline: Literal["colour", "zero"] = "colour"
    """Without a value network: each colour's mean result, or 0 as in the paper's first pass."""
    schedule: Schedule = Schedule(rate=0.0001, weight_decay=0, averaged_share=0.1)
    batch: int = between(512, 1, 1_000_000)
    """How many moves each step learns from. Each move of an iteration is learned about once."""
    one_step: bool = False
    """Whether an iteration is one step, as in the paper: the sum over its moves, over its games.

    `batch` then says only how many moves are in memory at once.
    """
    iterations: int = between(300, 1)
    """How many iterations to run, unless `--minutes` is given."""
    games: int = between(128, 2)
    """How many games each iteration plays."""
    pool_every: int = between(20, 1)
    """The network joins the pool of opponents after every so many iterations."""
    komi: float = between(7.5, -400, 400)
    rating: RatingSettings = RatingSettings(visits=1, first=16)
    keep_mb: int = between(500, 0)
    """The oldest rated models are deleted once they all take this many megabytes."""

    def sources(self) -> dict[str, tuple[str, ...]]:
        return {"policy": POLICY_STAGES, "value": ("value",)}

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        shape = shape_of(stages, self.policy)
        moves = self.iterations * self.games * MOVES_A_POINT * shape.size**2
        return network_cost(shape.weights, shape.size, learned=moves / 2, evaluated=2 * moves)

    def run(self, run: Run, budget: Budget) -> str:
        start, value = ModelFile.read(run.model_path(self.policy)), None
        if self.value:
            device = run.resources.playing_device
            value = load_evaluator(ModelFile.read(run.model_path(self.value)), device=device)
        trainer = Trainer(self, run, budget, load_policy(start))
        learner, state, patterns = trainer.learner, trainer.state, run.patterns()
        rater = Rater(run, budget, self.rating, learner.network.shape.size)
        state.setdefault("iteration", 0)

        def share_done() -> float:
            return budget.share_done(state["iteration"], self.iterations)

        with Progress("Reinforcing", share_done) as progress:
            while share_done() < 1:
                iteration = state["iteration"]
                model = export_alphago(learner.network, None, patterns, [], trainer.facts())
                rater.rate(model, iteration, is_last=False)
                rater.prune(self.keep_mb << 20)
                if iteration % self.pool_every == 0:
                    model.write(self._pool_member(run, iteration // self.pool_every))
                games, won = self._play_against_pool(run, model, iteration)
                batches = self._batches(games, value, (run.seed, iteration))
                tensors = (tensors_of(batch, learner.device) for batch in batches)
                if self.one_step:
                    state["positions"] = trainer.positions + games.training_positions
                    learner.learn_from_sum(reinforce_loss, tensors)
                else:
                    for batch in tensors:
                        learner.learn(reinforce_loss, batch)
                state["iteration"] += 1
                trainer.save()
                trainer.log(won=won)
                progress.update(f"iteration {iteration + 1}, won {won:.0%} against the pool")
        # These last games only supply sample positions for making the int8 network.
        games, _ = self._play_against_pool(run, start, state["iteration"])
        calibration = DataLoader(samplers=samplers(games, ENCODER), seed=run.seed).calibration()
        model = export_alphago(learner.averaged, None, patterns, calibration, trainer.facts())
        run.publish(model)
        rater.rate(model, state["iteration"], is_last=True)
        iterations = counted(state["iteration"], "iteration", self.iterations)
        return f"Ran {iterations}, with {self.games:,} games each. {trainer.summary()}"

    def _pool_member(self, run: Run, number: int) -> Path:
        return run.folder / self.name / f"pool-{number}.zip"

    def _play_against_pool(
        self, run: Run, model: ModelFile, iteration: int
    ) -> tuple[Corpus, float]:
        """Play one random member of the pool. Return the games, and the share that `model` won."""
        rng, size = np.random.default_rng([run.seed, iteration]), model.sizes[0]
        member = self._pool_member(run, int(rng.integers(iteration // self.pool_every + 1)))
        opponent, workers = (
            ModelFile.read(member) if member.exists() else model,
            run.resources.workers,
        )
        # This says who makes each move of each game. The learner has Black in the even games.
        movers = (np.arange(self.games)[:, None] + np.arange(longest_game(size))) % 2
        each = min(_GAMES_A_JOB, math.ceil(self.games / max(1, workers.count)))
        jobs = (
            SampledGames(
                number=first,
                models=(model, opponent),
                movers=movers[first : first + each].astype(np.int8),
                kept=movers[first : first + each] == _LEARNER,
                size=size,
                komi=self.komi,
                seed=(run.seed, iteration, first),
                device=run.resources.playing_device,
            )
            for first in range(0, self.games, each)
        )
        results = sorted(workers.run(play_sampled_games, jobs), key=lambda result: result.number)
        games = blend_results(Corpus.join([result.corpus for result in results]), search_share=0)
        colours = np.where(movers[:, 0] == _LEARNER, BLACK, WHITE)
        return games, float(np.mean(games.games["winner"] == colours))

    def _batches(
        self, games: Corpus, value: Evaluator | None, seed: tuple[int, int]
    ) -> Iterator[Batch]:
        """Yield the learner's moves in random order, each with its advantage z - b(s)."""
        (sampler,) = samplers(games, ENCODER).values()
        order = np.random.default_rng(seed).permutation(sampler.positions)
        if self.one_step:
            parts = np.array_split(order, math.ceil(len(order) / self.batch))
        else:  # A CUDA graph needs batches of one size, so a few moves are repeated or left over.
            parts = list(np.resize(order, (max(1, round(len(order) / self.batch)), self.batch)))
        for part, positions in enumerate(parts):
            batch = sampler.batch_of(positions, Augmentation(as_played=True), new_rng(*seed, part))
            results = 2 * batch.targets.win - 1
            baseline = np.zeros_like(results)
            if value is not None:
                baseline = value.evaluate(batch.inputs, len(positions), policy=False).value[:, WIN]
            elif self.baseline == "colour":
                baseline = _mean_result_by_colour(batch, results)
            # The loss is a mean over moves. The paper's is a sum over moves, and a mean over games.
            weight = len(positions) / self.games if self.one_step else 1
            batch.targets.win[:] = weight * (results - baseline)
            yield batch


def _mean_result_by_colour(batch: Batch, results: Array) -> Array:
    """Return for each row the mean result of its colour's moves. Passes are not counted."""
    colours = batch.inputs.planes[:, 0, 0, alphago.BLACK_TO_PLAY]
    is_move = 1 - batch.targets.policy[:, -1]
    totals, counts = (np.bincount(colours, each) for each in (is_move * results, is_move))
    return (totals / counts.clip(min=1))[colours]
