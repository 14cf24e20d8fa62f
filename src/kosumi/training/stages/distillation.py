"""Distillation (Hinton et al. 2015): a quick network learns from a larger one of the same run.

The large one makes better games, and learns more from them. Its answers are also a far steadier
lesson than one game's move and result.
"""

import dataclasses
import functools

import torch
from torch import Tensor

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between
from kosumi.dataset.samples import Augmentation, Batch
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.export.onnx import export_joint, has_shape, joint_network, stored_joint_network
from kosumi.training.networks.layers import folded
from kosumi.training.networks.losses import LossWeights
from kosumi.training.networks.resnet import Architecture, JointNetwork
from kosumi.training.runs.run import Budget, Run
from kosumi.training.runs.stage import Needs, Stages
from kosumi.training.stages.supervised import USUAL_BALANCE
from kosumi.training.trainer.data_loader import DataLoader, is_drawn, records, samplers
from kosumi.training.trainer.tensors import Measure, Tensors
from kosumi.training.trainer.trainer import FittingStage, Trainer
from kosumi.training.zero.replay_buffer import Replay

# The teacher judges whatever it is shown, so here komi can be redrawn freely.
_AUGMENTATION = Augmentation(redrawn_komi=0.2, other_counting=0.3, passed_out=0.05)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Distil(FittingStage):
    """The teacher is the model of the stage before, or else the one in `--from`.

    If that is not the teacher and has the right shape, it is the pupil. Otherwise the pupil is new.
    """

    network: Architecture = Architecture()
    losses: LossWeights = LossWeights(win=2.5, lead=1.0, ownership=3.0)
    games: str | None = None
    """A stage of self-play, whose latest positions are learned as well as the records'."""
    window: int = between(250_000, 1)
    records_share: float = between(0.3, 0, 1)
    """Of the batches, if there are `games`."""
    moves_share: float = between(0.4, 0, 1)
    """Of the policy's target, the share that comes from the record's move or from the search."""

    def sources(self) -> dict[str, tuple[str, ...]]:
        return {"games": ("self-play",)}

    def needs(self, stages: Stages) -> Needs:
        return Needs.for_network(2 * self.network.weights, 19, learned=self.positions)

    def run(self, run: Run, budget: Budget) -> None:
        if (model := run.latest_model()) is None:
            raise KosumiError("there is no teacher: put a stage before this one, or give --from")
        if model.encoder != (encoder := self.network.encoder):
            raise KosumiError(f"{model.name}: a teacher needs the encoder {encoder} too")
        teacher = folded(stored_joint_network(model)).to(run.means.device)
        start = run.start_model()
        if start == model or not has_shape(start, self.network):
            start = None
        pupil = joint_network(start, self.network)
        trainer = Trainer(self, run, budget, pupil, start.training if start else None)
        corpus = records(run, budget)
        recorded = played = DataLoader(
            samplers=samplers(corpus, encoder, held_out=False),
            seed=run.seed,
            augmentation=_AUGMENTATION,
            size_balance=USUAL_BALANCE,
        )
        if self.games:
            window = blend_results(Replay(run, self.games).window(self.window), 1)
            played = DataLoader(
                samplers=samplers(window, encoder), seed=run.seed, augmentation=_AUGMENTATION
            )

        taught = functools.partial(self._measure, teacher)

        def plan(step: int) -> tuple[Measure, Batch]:
            by_records = is_drawn(step, self.records_share)
            return taught, (recorded if by_records else played).batch(self.batch, step)

        tests = DataLoader(samplers=samplers(corpus, encoder, held_out=True), seed=run.seed)
        held_out = trainer.fit(self, plan, self.losses.measure, tests)
        facts = trainer.facts() | {"held_out": held_out, "teacher": model.training}
        calibration = played.calibration() + (recorded.calibration() if self.games else [])
        run.publish(
            self.name, export_joint(trainer.learner.averaged, run.patterns(), calibration, facts)
        )

    def _measure(
        self, teacher: JointNetwork, network: JointNetwork, batch: Tensors
    ) -> dict[str, Tensor]:
        return self.losses.measure(network, _relabelled(batch, teacher, self.moves_share))


@torch.no_grad()
def _relabelled(batch: Tensors, teacher: JointNetwork, moves_share: float) -> Tensors:
    said = teacher(batch.planes, batch.scalars)
    return batch._replace(
        policy=said.policy.float().softmax(1).lerp(batch.policy, moves_share),
        win=said.win.float().sigmoid(),
        lead=said.lead.float(),
        ownership=said.ownership.float().tanh(),
        counted=torch.ones_like(batch.counted),
    )
