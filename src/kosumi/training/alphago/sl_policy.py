"""The supervised learning (SL) policy network, which learns to predict the moves of experts.

Silver et al. 2016, "Supervised learning of policy networks". For positions s drawn from game
records, gradient ascent raises the likelihood of the move a that the expert played:

    Δw ∝ ∂ log p(a | s) / ∂w,  where w are the network's weights

This is the first network of AlphaGo's pipeline. It gives the search its priors, and it is the
starting point for `reinforce.py`.
"""

import dataclasses
from typing import Any

from torch import Tensor
from torch.nn import functional

from kosumi.base.errors import KosumiError
from kosumi.nn.model_file import POLICY, ModelFile
from kosumi.training.export.model_files import export_alphago, load_policy
from kosumi.training.networks.losses import accuracy
from kosumi.training.networks.policy import ENCODER, AlphaGoShape, PolicyNetwork
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate, network_cost
from kosumi.training.runs.run import Run
from kosumi.training.runs.stage import Stages
from kosumi.training.trainer.data_loader import DataLoader, load_records, samplers
from kosumi.training.trainer.schedule import Schedule
from kosumi.training.trainer.tensors import Tensors
from kosumi.training.trainer.trainer import FittingStage, Trainer

POLICY_STAGES = ("policy", "reinforce", "value")
"""The kinds of stage whose model has a separate policy network."""


def imitation_loss(network: PolicyNetwork, batch: Tensors) -> dict[str, Tensor]:
    """Return the mean of -log p(a | s), and how often the network's top move was the one played.

    A move that the network cannot choose, such as a pass, teaches nothing.
    """
    logits = network(batch.planes)[:, :-1]
    move = batch.policy[:, :-1] * network.possible_moves(batch.planes)
    return {"loss": functional.cross_entropy(logits, move), "accuracy": accuracy(logits, move)}


@dataclasses.dataclass(frozen=True, kw_only=True)
class SlPolicyStage(FittingStage):
    """The `policy` stage."""

    network: AlphaGoShape = AlphaGoShape()
    schedule: Schedule = Schedule(rate=0.002)

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        return network_cost(self.network.weights, self.network.size, learned=self.positions)

    def run(self, run: Run, budget: Budget) -> str:
        trainer, size = Trainer(self, run, budget, *self._start(run)), self.network.size
        corpus = load_records(run, size=size)
        loader, tests = (
            DataLoader(samplers=samplers(corpus, ENCODER, held_out, [size]), seed=run.seed)
            for held_out in (False, True)
        )
        held_out = trainer.fit(self, self.batches(imitation_loss, loader), imitation_loss, tests)
        facts, network = {"held_out": held_out} | trainer.facts(), trainer.learner.averaged
        run.publish(export_alphago(network, None, run.patterns(), loader.calibration(), facts))
        return trainer.summary(self.positions)

    def _start(self, run: Run) -> tuple[PolicyNetwork, ModelFile | None]:
        """Return the network to begin from, and the model that it came from unless it is new."""
        if not run.has_start or not (model := run.latest_model()):
            return PolicyNetwork(self.network), None
        if POLICY not in model.networks:
            run.warn("The model in --from has no separate policy network, so this one begins anew.")
            return PolicyNetwork(self.network), None
        if (network := load_policy(model)).shape != self.network:
            shape = model.networks[POLICY]
            raise KosumiError(f"{model.name}: its network is {shape}. The recipe must agree")
        return network, model


def shape_of(stages: Stages, name: str) -> AlphaGoShape:
    """Return the shape of the policy network in the model that the named stage makes."""
    stage: Any = stages[name]
    return stage.network if isinstance(stage, SlPolicyStage) else shape_of(stages, stage.policy)
