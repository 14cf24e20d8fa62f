"""Distillation (Hinton et al. 2015): a small, quick network learns the outputs of a larger one.

The large network, the teacher, makes better games and learns more from them. Its outputs are also
far less noisy targets than one game's move and result. The small network is called the student.
"""

import dataclasses
import functools

import torch
from torch import Tensor

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between
from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.samples import Batch
from kosumi.nn.loading import capabilities_of
from kosumi.nn.outputs import LEAD, WIN
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.export.model_files import (
    InferenceNetwork,
    export_policy_value,
    has_shape,
    initial_network,
    load_policy_value,
)
from kosumi.training.networks.losses import LossWeights
from kosumi.training.networks.modules import JointNetwork
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate, network_cost
from kosumi.training.runs.run import Run
from kosumi.training.runs.stage import Stages
from kosumi.training.trainer.data_loader import (
    USUAL_SIZE_BALANCE,
    DataLoader,
    is_drawn,
    load_records,
    samplers,
)
from kosumi.training.trainer.tensors import LossFunction, Tensors
from kosumi.training.trainer.trainer import FittingStage, JointStage, Trainer
from kosumi.training.zero.replay_buffer import ReplayBuffer

# The teacher labels whatever it is shown, so changing a position cannot make its targets wrong.
_AUGMENTATION = Augmentation(redrawn_komi=0.2, other_counting=0.3, passed_out=0.05)


@dataclasses.dataclass(frozen=True, kw_only=True)
class DistillationStage(JointStage, FittingStage):
    """The `distil` stage. The teacher is the run's latest model, or else the one in `--from`.

    The student is the model in `--from`, if that is not the teacher and has the shape in `network`.
    Otherwise it begins from random weights.
    """

    losses: LossWeights = LossWeights(win=2.5, lead=1.0, ownership=3.0)
    games: str | None = None
    """A `self-play` stage, whose latest positions are used as well as those of the records."""
    window: int = between(250_000, 1)
    """How many of that stage's positions to use."""
    records_share: float = between(0.3, 0, 1)
    """The share of the batches that come from the records, if `games` is given."""
    moves_share: float = between(0.4, 0, 1)
    """The share of the policy target that comes from the game, and not from the teacher."""

    def sources(self) -> dict[str, tuple[str, ...]]:
        return {"games": ("self-play",)}

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        return network_cost(2 * self.network.weights, 19, learned=self.positions)

    def run(self, run: Run, budget: Budget) -> str:
        if (model := run.latest_model()) is None:
            raise KosumiError("there is no teacher: put a stage before this one, or give --from")
        if model.encoder != (encoder := self.network.encoder):
            raise KosumiError(f"{model.name}: a teacher needs the encoder {encoder} too")
        network, sizes = load_policy_value(model), self.network.sizes
        if network.architecture.size not in (None, self.network.size):
            raise KosumiError(f"{model.name}: a teacher for one board needs a student for that one")
        teacher, able = InferenceNetwork(network).to(run.resources.device), capabilities_of(model)
        start = run.start_model()
        if start == model or not has_shape(start, self.network):
            start = None
        trainer = Trainer(self, run, budget, initial_network(start, self.network), start)
        corpus = load_records(run, budget, self.network.size)
        recorded = played = DataLoader(
            samplers=samplers(corpus, encoder, held_out=False, sizes=sizes),
            seed=run.seed,
            augmentation=_AUGMENTATION,
            size_balance=USUAL_SIZE_BALANCE,
        )
        buffer = ReplayBuffer(run, self.games) if self.games else None
        if buffer and buffer.is_empty:
            run.warn(
                f"The games of {self.games} are gone, so only the records' positions are used."
            )
        elif buffer:
            window = blend_results(buffer.window(self.window), 1)
            played = DataLoader(
                samplers=samplers(window, encoder, sizes=sizes),
                seed=run.seed,
                augmentation=_AUGMENTATION,
            )
        loss = functools.partial(self._loss, teacher, able.has_lead and able.has_ownership)

        def batch_at(step: int) -> tuple[LossFunction, Batch]:
            loader = recorded if is_drawn(step, self.records_share) else played
            return loss, loader.batch(self.batch, step)

        tests = DataLoader(
            samplers=samplers(corpus, encoder, held_out=True, sizes=sizes), seed=run.seed
        )
        held_out = trainer.fit(self, batch_at, self.losses.loss, tests)
        facts = trainer.facts() | {"held_out": held_out, "teacher": model.training}
        calibration = played.calibration() + (recorded.calibration() if self.games else [])
        trainer.publish(
            export_policy_value(trainer.learner.averaged, run.patterns(), calibration, facts)
        )
        origin = "the model in --from" if start else "random weights"
        return f"{trainer.summary(self.positions)} The student began from {origin}."

    def _loss(
        self, teacher: InferenceNetwork, can_count: bool, student: JointNetwork, batch: Tensors
    ) -> dict[str, Tensor]:
        """Return the usual losses, with the teacher's outputs in place of the batch's targets."""
        with torch.no_grad():
            policy, value, ownership = teacher(batch.planes, batch.scalars)
            relabelled = batch._replace(
                policy=policy.softmax(1).lerp(batch.policy, self.moves_share),
                win=(1 + value[:, WIN]) / 2,
                lead=value[:, LEAD],
                ownership=ownership,
                counted=torch.full_like(batch.counted, can_count),
            )
        return self.losses.loss(student, relabelled)
