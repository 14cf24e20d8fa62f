"""Supervised learning: the joint network learns the moves and the endings of game records."""

import dataclasses

from kosumi.base.progress import say
from kosumi.base.settings import between
from kosumi.dataset.samples import Augmentation
from kosumi.training.export.onnx import export_joint, has_shape, joint_network
from kosumi.training.networks.losses import LossWeights
from kosumi.training.networks.resnet import Architecture
from kosumi.training.runs.run import Budget, Run
from kosumi.training.runs.stage import Needs, Stages
from kosumi.training.trainer.data_loader import DataLoader, records, samplers
from kosumi.training.trainer.trainer import FittingStage, Trainer

USUAL_AUGMENTATION = Augmentation(redrawn_komi=0.4, other_counting=0.5, played_on=0.06)
USUAL_BALANCE = 0.4


@dataclasses.dataclass(frozen=True, kw_only=True)
class Supervised(FittingStage):
    network: Architecture = Architecture()
    losses: LossWeights = LossWeights()
    size_balance: float = between(USUAL_BALANCE, 0, 1)
    redrawn_komi: float = between(USUAL_AUGMENTATION.redrawn_komi, 0, 1)
    other_counting: float = between(USUAL_AUGMENTATION.other_counting, 0, 1)
    played_on: float = between(USUAL_AUGMENTATION.played_on, 0, 1)
    is_teacher: bool = False
    """It begins afresh after a model of another shape, and gets no int8 form."""

    def needs(self, stages: Stages) -> Needs:
        return Needs.for_network(self.network.weights, 19, learned=self.positions)

    def run(self, run: Run, budget: Budget) -> None:
        start, encoder = run.latest_model(), self.network.encoder
        if self.is_teacher and not has_shape(start, self.network):
            start = None
        network = joint_network(start, self.network)
        trainer = Trainer(self, run, budget, network, start.training if start else None)
        corpus, policies = records(run, budget), run.patterns()
        lessons = DataLoader(
            samplers=samplers(corpus, encoder, held_out=False, policies=policies),
            seed=run.seed,
            augmentation=Augmentation(self.redrawn_komi, self.other_counting, self.played_on),
            size_balance=self.size_balance,
        )
        tests = DataLoader(samplers=samplers(corpus, encoder, held_out=True), seed=run.seed)
        measure = self.losses.measure
        held_out = trainer.fit(self, self.plan(measure, lessons), measure, tests)
        say("Exporting the network.")
        facts = trainer.facts() | {"games": len(corpus.games), "held_out": held_out}
        calibration = [] if self.is_teacher else lessons.calibration()
        model = export_joint(trainer.learner.averaged, policies, calibration, facts)
        run.publish(self.name, model)
