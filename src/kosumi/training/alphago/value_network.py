"""AlphaGo's value network, and the positions that it learns from."""

import dataclasses
from typing import Literal

import numpy as np
from torch import Tensor

from kosumi.arena.evaluator_errors import errors_by_move
from kosumi.base.settings import between
from kosumi.dataset.corpus import Corpus
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.packing import longest_game
from kosumi.selfplay.sampled import AT_RANDOM, SampledGames, play_sampled_games
from kosumi.training.alphago.sl_policy import MOVES_A_POINT, POLICY_STAGES, shape_of
from kosumi.training.export.onnx import export_paper, policy_network
from kosumi.training.networks.losses import ownership_error
from kosumi.training.networks.policy import ENCODER, ValueNetwork
from kosumi.training.runs.metrics import log_entry
from kosumi.training.runs.run import Budget, Run
from kosumi.training.runs.stage import Needs, Stage, Stages
from kosumi.training.trainer.data_loader import DataLoader, records, samplers
from kosumi.training.trainer.learner import Schedule
from kosumi.training.trainer.tensors import Tensors
from kosumi.training.trainer.trainer import FittingStage, Trainer
from kosumi.training.zero.replay_buffer import Replay

_GAMES_A_JOB = 128
_LATEST_POSITION = 450 / 361  # The paper's last move to draw, for each point of the board.
_HELD_OUT_ONE_IN = 20
_BYTES_A_MOVE = 6
_SUPERVISED, _REINFORCED = range(2)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ValueData(Stage):
    """One position from each game: those of a game are so alike that a network learns it by rote.

    The supervised policy plays to a random move number, one move is random, and the reinforced
    policy finishes. The position after the random move is kept.
    """

    policy: str = "policy"
    reinforced: str = "reinforce"
    games: int = between(100_000, 1)
    """Unless `--minutes` says how long."""
    komi: float = between(7.5, -400, 400)

    def sources(self) -> dict[str, tuple[str, ...]]:
        return {"policy": POLICY_STAGES, "reinforced": POLICY_STAGES}

    def needs(self, stages: Stages) -> Needs:
        shape = shape_of(stages, self.policy)
        moves = self.games * MOVES_A_POINT * shape.size**2
        return Needs.for_network(shape.weights, shape.size, 0, moves, _BYTES_A_MOVE * moves)

    def run(self, run: Run, budget: Budget) -> None:
        models = tuple(ModelFile.read(run.model_path(n)) for n in (self.policy, self.reinforced))
        size, games = models[0].sizes[0], min(self.games, _GAMES_A_JOB)
        numbers = np.arange(longest_game(size))

        def job(number: int) -> SampledGames:
            rng = np.random.default_rng([run.seed, number])
            odd_move = rng.integers(round(_LATEST_POSITION * size**2), size=(games, 1))
            movers = np.where(numbers < odd_move, _SUPERVISED, _REINFORCED).astype(np.int8)
            movers[numbers == odd_move] = AT_RANDOM
            return SampledGames(
                number=number,
                models=models,
                movers=movers,
                kept=numbers == odd_move + 1,
                size=size,
                komi=self.komi,
                seed=(run.seed, number),
                device=run.means.playing_device,
            )

        Replay(run, self.name).fill(play_sampled_games, job, self.games / games, budget)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Value(FittingStage):
    policy: str = "policy"
    """The stage whose policy network gives the first layers, and the priors of the model."""
    data: str = "value-data"
    source: Literal["positions", "records"] = "positions"
    """`records` learns every position of the expert games instead, which the paper warns of."""
    schedule: Schedule = Schedule(rate=0.001)
    positions: int = between(600_000, 1)
    most_passes: float = between(12.0, 0.001)
    """Stop after seeing each position this often, whatever time is left."""
    ownership: float = between(0.0, 0)
    """Not in the paper: the trunk's last plane also learns who gets each point, with this weight.

    A result is one bit for a whole game, which is too little where games are few.
    """

    def sources(self) -> dict[str, tuple[str, ...]]:
        return {"policy": POLICY_STAGES, "data": ("value-data",)}

    def needs(self, stages: Stages) -> Needs:
        shape = shape_of(stages, self.policy)
        return Needs.for_network(shape.weights, shape.size, learned=self.positions)

    def run(self, run: Run, budget: Budget) -> None:
        policy = policy_network(ModelFile.read(run.model_path(self.policy)))
        network = ValueNetwork(policy.shape)
        network.take_layers_of(policy)
        trainer = Trainer(self, run, budget, network)
        single = _single_positions(Replay(run, self.data))
        by_one, sizes = self.source == "positions", [policy.shape.size]
        corpus = single if by_one else records(run, budget)
        lessons, tests = (
            DataLoader(
                samplers=samplers(corpus, ENCODER, held_out, sizes, last_only=by_one), seed=run.seed
            )
            for held_out in (False, True)
        )
        most = self.most_passes * lessons.samplers[policy.shape.size].positions
        held_out = trainer.fit(self, self.plan(self._measure, lessons), self._measure, tests, most)
        facts = {"held_out": held_out} | trainer.facts()
        value, policies = trainer.learner.averaged, run.patterns()
        model = export_paper(policy, value, policies, lessons.calibration(), facts)
        run.publish(self.name, model)
        opened = Model(model, device=run.means.playing_device)
        if errors := errors_by_move(single, opened, self.test_positions):
            log_entry(run.folder, {"stage": self.name} | errors)

    def _measure(self, network: ValueNetwork, batch: Tensors) -> dict[str, Tensor]:
        plane = network.trunk(batch.planes)
        error = (network.judge(batch.planes, plane) - (2 * batch.win - 1)).square().mean()
        return {"loss": error + self.ownership * ownership_error(plane, batch), "error": error}


def _single_positions(replay: Replay) -> Corpus:
    """Each game is cut after its one position, and so takes under a kilobyte."""
    corpus = Corpus.join([each.up_to_last_lessons() for each in replay.every_job()])
    corpus.games["held_out"] = np.arange(len(corpus.games)) % _HELD_OUT_ONE_IN == 1
    return corpus
