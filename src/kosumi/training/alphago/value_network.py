"""Training AlphaGo's value network, which learns to predict the winner from a position.

Silver et al. 2016, "Reinforcement learning of value networks". Gradient descent lowers the squared
error between the prediction v(s) and the game's result z, which is +1 or -1 for the player to move:

    Δθ ∝ ∂ v_θ(s) / ∂θ · (z - v_θ(s))

The positions come from `value_data.py`. At the end, the network is compared with rollouts on
held-out positions, as in the paper's Figure 2b.
"""

import dataclasses
from typing import Literal

from torch import Tensor

from kosumi.arena.evaluator_errors import errors_by_move
from kosumi.base.settings import between
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.training.alphago.sl_policy import POLICY_STAGES, shape_of
from kosumi.training.alphago.value_data import load_value_data
from kosumi.training.export.model_files import export_alphago, load_policy
from kosumi.training.networks.losses import ownership_loss
from kosumi.training.networks.policy import ENCODER
from kosumi.training.networks.value import ValueNetwork
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate, network_cost
from kosumi.training.runs.metrics import log_entry
from kosumi.training.runs.run import Run
from kosumi.training.runs.stage import Stages
from kosumi.training.trainer.data_loader import DataLoader, load_records, samplers
from kosumi.training.trainer.schedule import Schedule
from kosumi.training.trainer.tensors import Tensors
from kosumi.training.trainer.trainer import FittingStage, Trainer


@dataclasses.dataclass(frozen=True, kw_only=True)
class ValueStage(FittingStage):
    """The `value` stage. Its model holds both the value network and the policy network."""

    policy: str = "policy"
    """The stage whose policy network goes into the model, and gives the first weights."""
    data: str = "value-data"
    """The stage that made the positions."""
    source: Literal["positions", "records"] = "positions"
    """With `records` it learns whole expert games instead, which the paper warns against."""
    schedule: Schedule = Schedule(rate=0.001)
    positions: int = between(600_000, 1)
    most_passes: float = between(12.0, 0.001)
    """The stage stops after it has seen each position this often, whatever time is left."""
    ownership: float = between(0.0, 0)
    """The weight of a second loss, with which the trunk's last plane learns who gets each point.

    It is not in the paper. It helps when games are few, since a result is only one bit a game.
    """

    def sources(self) -> dict[str, tuple[str, ...]]:
        return {"policy": POLICY_STAGES, "data": ("value-data",)}

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        shape = shape_of(stages, self.policy)
        return network_cost(shape.weights, shape.size, learned=self.positions)

    def loss(self, network: ValueNetwork, batch: Tensors) -> dict[str, Tensor]:
        """Return the mean of (z - v)² as "error", and its sum with the second loss as "loss"."""
        plane = network.trunk(batch.planes)
        error = (network.head(batch.planes, plane) - (2 * batch.win - 1)).square().mean()
        return {"loss": error + self.ownership * ownership_loss(plane, batch), "error": error}

    def run(self, run: Run, budget: Budget) -> str:
        policy = load_policy(ModelFile.read(run.model_path(self.policy)))
        network, size = ValueNetwork(policy.shape), policy.shape.size
        network.copy_trunk(policy)
        trainer = Trainer(self, run, budget, network)
        value_data, one_a_game = load_value_data(run, self.data), self.source == "positions"
        corpus = value_data if one_a_game else load_records(run, budget, size)
        loader, tests = (
            DataLoader(
                samplers=samplers(corpus, ENCODER, held_out, [size], last_only=one_a_game),
                seed=run.seed,
            )
            for held_out in (False, True)
        )
        most = self.most_passes * loader.samplers[size].positions
        held_out = trainer.fit(self, self.batches(self.loss, loader), self.loss, tests, most)
        facts, value = {"held_out": held_out} | trainer.facts(), trainer.learner.averaged
        model = export_alphago(policy, value, run.patterns(), loader.calibration(), facts)
        run.publish(model)
        opened = Model(model, device=run.resources.playing_device)
        if errors := errors_by_move(value_data, opened, self.test_positions):
            log_entry(run.folder, {"stage": self.name} | errors)
        if trainer.positions < most:
            return trainer.summary(self.positions)
        limit = f"most_passes = {self.most_passes:g}"
        return f"{trainer.summary()} It stopped at {limit}, so as not to learn the games by rote."
