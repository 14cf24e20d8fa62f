"""Supervised learning of the policy-value network from game records.

The policy learns the move that was played, as in `alphago/sl_policy.py`. The same network also
learns how the game ended: the winner, the score and the owner of each point. `networks/losses.py`
has the loss, and `dataset/endings.py` estimates the endings that records do not give.
"""

import dataclasses

from kosumi.base.progress import say
from kosumi.base.settings import between
from kosumi.dataset.augmentation import Augmentation
from kosumi.training.export.model_files import export_policy_value, has_shape, initial_network
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate, network_cost
from kosumi.training.runs.run import Run
from kosumi.training.runs.stage import Stages
from kosumi.training.trainer.data_loader import (
    USUAL_SIZE_BALANCE,
    DataLoader,
    load_records,
    samplers,
)
from kosumi.training.trainer.trainer import FittingStage, JointStage, Trainer


@dataclasses.dataclass(frozen=True, kw_only=True)
class SupervisedStage(JointStage, FittingStage):
    """The `supervised` stage. `Augmentation` explains its three shares of altered positions."""

    size_balance: float = between(USUAL_SIZE_BALANCE, 0, 1)
    redrawn_komi: float = between(0.4, 0, 1)
    other_counting: float = between(0.5, 0, 1)
    played_on: float = between(0.06, 0, 1)
    is_teacher: bool = False
    """Whether the network is only to be distilled.

    It then gets no int8 form, and begins from random weights if the start model has another shape.
    """
    only_from_scratch: bool = False
    """Whether a run with `--from` skips the stage."""

    def reason_to_skip(self, run: Run) -> str | None:
        is_skipped = self.only_from_scratch and run.has_start
        return "the run begins from the model in --from" if is_skipped else None

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        return network_cost(self.network.weights, 19, learned=self.positions)

    def run(self, run: Run, budget: Budget) -> str:
        start, encoder = run.latest_model(), self.network.encoder
        if start and self.is_teacher and not has_shape(start, self.network):
            run.warn("The teacher begins from random weights, as the last model has another shape.")
            start = None
        trainer = Trainer(self, run, budget, initial_network(start, self.network), start)
        corpus, policies = load_records(run, budget, self.network.size), run.patterns()
        sizes, loss = self.network.sizes, self.losses.loss
        loader = DataLoader(
            samplers=samplers(corpus, encoder, held_out=False, sizes=sizes, policies=policies),
            seed=run.seed,
            augmentation=Augmentation(self.redrawn_komi, self.other_counting, self.played_on),
            size_balance=self.size_balance,
        )
        tests = DataLoader(
            samplers=samplers(corpus, encoder, held_out=True, sizes=sizes), seed=run.seed
        )
        held_out = trainer.fit(self, self.batches(loss, loader), loss, tests)
        say("Exporting the network.")
        facts = trainer.facts() | {"games": len(corpus.games), "held_out": held_out}
        calibration = [] if self.is_teacher else loader.calibration()
        trainer.publish(export_policy_value(trainer.learner.averaged, policies, calibration, facts))
        return trainer.summary(self.positions)
