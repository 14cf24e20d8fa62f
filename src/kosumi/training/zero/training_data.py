"""What the self-play stage learns from: the latest games, and game records if it has any."""

import dataclasses
from typing import TYPE_CHECKING

from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.corpus import Corpus
from kosumi.dataset.samples import Batch
from kosumi.nn.model import Model, open_model
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.run import Run
from kosumi.training.trainer.data_loader import (
    USUAL_SIZE_BALANCE,
    DataLoader,
    is_drawn,
    load_records,
    samplers,
)
from kosumi.training.trainer.tensors import LossFunction
from kosumi.training.trainer.trainer import BatchAtStep
from kosumi.training.zero.bootstrapped_batches import BootstrappedBatches, Source

if TYPE_CHECKING:
    from kosumi.training.zero.loop import SelfPlayStage


class TrainingData:
    """Makes the batches of each generation."""

    def __init__(self, stage: "SelfPlayStage", run: Run, budget: Budget) -> None:
        self._stage, self._run = stage, run
        self._player_path = run.folder / stage.name / "player.zip"
        self._kept: ModelFile | None = None
        self._bootstraps_records = bool(stage.records_share and stage.bootstrap.horizon)
        self.records: Corpus | None = None
        self.records_loader: DataLoader | None = None
        if stage.records_share or stage.play.recorded_share:
            self._load_records(budget)
        # Without bootstrapping, records teach only moves, since results depend on who played.
        self._policy_losses = dataclasses.replace(
            stage.losses, win=0, lead=0, ownership=0, function=None
        )

    @property
    def evaluated_sizes(self) -> set[int]:
        """The board sizes of the games, and of the records that get bootstrapped targets."""
        loader = self.records_loader if self._bootstraps_records else None
        return {*self._stage.sizes, *(loader.samplers if loader else ())}

    def loader(self, games: Corpus) -> DataLoader:
        """Return a loader for self-play games, with the searches' values mixed into the results."""
        return self._loader_of(self._blended(games))

    def keep_player(self, player: ModelFile) -> None:
        """Store the model that gives the targets, so that a resumed run gets the same ones."""
        if self._stage.bootstrap.horizon and player is not self._kept:
            player.write(self._player_path)
            self._kept = player

    def kept_player(self) -> Model:
        """Open the model that `keep_player` stored last."""
        device = self._run.resources.playing_device
        return open_model(ModelFile.read(self._player_path), device=device)

    def batches(self, window: Corpus) -> BatchAtStep:
        """Return batches from the window and from the records, without bootstrapping."""
        stage, loader = self._stage, self.loader(window)

        def batch_at(step: int) -> tuple[LossFunction, Batch]:
            if self.records_loader and is_drawn(step, stage.records_share):
                return self._policy_losses.loss, self.records_loader.batch(stage.batch, step)
            return stage.losses.loss, loader.batch(stage.batch, step)

        return batch_at

    def bootstrapped_batches(
        self, window: Corpus, steps: range, generation: int, player: Model
    ) -> BatchAtStep:
        """Return the batches for these steps, with targets from `player`."""
        stage, settings, resources = self._stage, self._stage.bootstrap, self._run.resources
        assert settings.horizon
        recorded = sum(is_drawn(step, stage.records_share) for step in steps)
        games = self._blended(window)
        own = Source(games, self._loader_of(games), settings.horizon, stage.losses.loss)
        sources = [(own, len(steps) - recorded)]
        if self.records and self.records_loader:
            horizon, loss = settings.records_horizon, settings.records_losses.loss
            sources.append((Source(self.records, self.records_loader, horizon, loss), recorded))
        seed = (self._run.seed, generation)
        return BootstrappedBatches(sources, stage.batch, player.evaluator, resources.threads, seed)

    def _blended(self, games: Corpus) -> Corpus:
        return blend_results(games, self._stage.search_share, self._stage.bootstrap.horizon or 1.0)

    def _loader_of(self, blended: Corpus) -> DataLoader:
        stage = self._stage
        return DataLoader(
            samplers=samplers(blended, stage.network.encoder, sizes=sorted({*stage.sizes})),
            seed=self._run.seed,
            augmentation=Augmentation(
                other_counting=stage.other_counting, passed_out=stage.passed_out
            ),
        )

    def _load_records(self, budget: Budget) -> None:
        stage, run, network = self._stage, self._run, self._stage.architecture
        self.records = load_records(run, budget if self._bootstraps_records else None, network.size)
        self.records_loader = DataLoader(
            samplers=samplers(self.records, network.encoder, False, network.sizes),
            seed=run.seed,
            augmentation=Augmentation(redrawn_komi=0.2, other_counting=0.3),
            size_balance=USUAL_SIZE_BALANCE,
        )
        lacking = {*stage.sizes} - {*self.records.games["width"].tolist()}
        for size in sorted(lacking) if stage.play.recorded_share else ():
            run.warn(f"No record is on {size}x{size}, so all games there begin from scratch.")
