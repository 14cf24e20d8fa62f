"""The loop of AlphaGo Zero: play games against oneself, learn from them, and repeat.

Silver et al. 2017, "Reinforcement learning in AlphaGo Zero". A search plays better than the network
that guides it. So in each position of a self-play game, the network's policy p learns the search's
policy π, and its value v learns the game's result z:

    loss = (z - v)² - π · log p

The better network then makes a better search. One round of playing and learning is a generation.

By default this stage differs from the paper in ways that suit a small computer. It uses Gumbel
search, hand-made input planes and the further losses in `networks/losses.py`, and it has no gating.
"""

import contextlib
import dataclasses
import functools
import math
import time

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import Progress
from kosumi.base.settings import between
from kosumi.board.geometry import MAX_SIZE, MIN_SIZE
from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.corpus import SEARCH_TARGET, Corpus
from kosumi.dataset.samples import Batch
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.batched_games import RULES
from kosumi.selfplay.resignation import NEVER, audit
from kosumi.selfplay.searched import games_a_job
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.export.model_files import export_policy_value, has_shape, initial_network
from kosumi.training.networks.losses import LossWeights
from kosumi.training.networks.resnet import Architecture
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate, network_cost
from kosumi.training.runs.matches import ModelMatches
from kosumi.training.runs.rating import Rater, RatingSettings
from kosumi.training.runs.run import Run
from kosumi.training.runs.stage import Stages, counted
from kosumi.training.trainer.data_loader import (
    USUAL_SIZE_BALANCE,
    DataLoader,
    is_drawn,
    load_records,
    samplers,
)
from kosumi.training.trainer.tensors import LossFunction
from kosumi.training.trainer.trainer import NetworkStage, Trainer
from kosumi.training.zero.game_sources import GameSource, GenerationJob, GpuGames, WorkerGames
from kosumi.training.zero.gating import gate
from kosumi.training.zero.replay_buffer import ReplayBuffer

_SECONDS_BETWEEN_GENERATIONS = 10  # An estimate for exporting, testing and rating the network.
_WINDOW_SHARE = 0.5  # Only this share of all positions is used, since early games date quickly.
_TEST_POSITIONS = 200
_MOST_SAMPLE_GAMES = 100


@dataclasses.dataclass(frozen=True, kw_only=True)
class SelfPlayStage(NetworkStage):
    """The `self-play` stage. It goes on from the run's latest model, or from random weights."""

    network: Architecture = Architecture()
    losses: LossWeights = LossWeights(win=1.0, lead=0.5, ownership=1.5)
    play: PlaySettings = PlaySettings()
    rating: RatingSettings = RatingSettings()
    sizes: tuple[int, ...] = (9,)
    """The board sizes, which the jobs take in turn. Repeat a size to give it more games."""
    visits: tuple[int, ...] = ()
    """The visits for each of the sizes. If given, they replace `play.visits`."""
    generations: int = between(100, 1)
    """How many generations to run, unless `--minutes` is given."""
    games: int = between(256, 1)
    """How many games each generation plays."""
    window: int = between(250_000, 1)
    """The network learns from at most this many of the latest positions."""
    reuse: float = between(2.0, 0.01, 1000)
    """How many positions are learned for each new one. Those from records count too."""
    search_share: float = between(0.5, 0, 1)
    """The share of each value target that comes from the searches, and not from the result."""
    records_share: float = between(0.0, 0, 1)
    """The share of the batches that come from `--games`. They teach only their moves."""
    other_counting: float = between(0.0, 0, 1)
    """The share of the positions that are shown as if territory were counted."""
    passed_out: float = between(0.0, 0, 1)
    """The share of the late positions that are shown as if both players had passed."""
    gate_games: int = between(0, 0)
    """How many games the match in `gating.py` has. With 0, the newest network always plays."""
    resign: bool = False
    """Whether hopeless games are resigned, as `selfplay/resignation.py` describes."""
    keep_mb: int = between(500, 0)
    """Games older than the window are deleted once all games take this many megabytes."""
    is_teacher: bool = False
    """Whether the network is only to be distilled. It then gets no int8 form, which saves time."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.sizes or not all(MIN_SIZE <= size <= MAX_SIZE for size in self.sizes):
            raise KosumiError(f"sizes must be a list of board sizes, {MIN_SIZE} to {MAX_SIZE}")
        if self.visits and (len(self.visits) != len(self.sizes) or min(self.visits) < 2):
            raise KosumiError("visits must be a list with a number, at least 2, for each size")

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        sizes, play = np.array(self.sizes), self.play
        jobs = np.array([games_a_job(size) for size in self.sizes])
        moves = self.generations * self.games * jobs / jobs.sum() * 1.2 * sizes**2  # By size.
        work = moves * (sizes / sizes.max()) ** 2  # In moves on the largest board.
        full_visits = np.array(self.visits or play.visits)
        visits = play.full_share * full_visits + (1 - play.full_share) * play.fast_visits
        cost = network_cost(
            self.network.weights,
            max(self.sizes),
            learned=work.sum() * play.full_share * self.reuse,
            evaluated=(work * visits).sum() * 0.7,
            stored_bytes=min(moves.sum(), self.window / play.full_share) * SEARCH_TARGET.itemsize,
        )
        between_generations = self.generations * _SECONDS_BETWEEN_GENERATIONS
        return cost._replace(cpu_seconds=cost.cpu_seconds + between_generations)

    def run(self, run: Run, budget: Budget) -> str:
        return _Loop(self, run, budget).run()


class _Loop:
    """The stage while it runs. It writes a checkpoint after each whole generation."""

    def __init__(self, stage: SelfPlayStage, run: Run, budget: Budget) -> None:
        self._stage, self._run, self._budget = stage, run, budget
        self._start, self._policies = run.latest_model(), run.patterns()
        network = initial_network(self._start, stage.network)
        self._trainer = Trainer(stage, run, budget, network, self._start)
        self._state = self._trainer.state
        # These keys are stored in checkpoints. "lessons" counts the positions to learn from.
        initial = {"generation": 0, "jobs": 0, "games": 0, "lessons": 0, "resign_below": NEVER}
        self._state |= initial | self._state
        self._buffer = ReplayBuffer(run, stage.name)
        self._rater = Rater(run, budget, stage.rating, stage.sizes[0])
        self._records = self._records_loader = None
        if stage.records_share or stage.play.recorded_share:
            self._records = load_records(run)
            self._records_loader = DataLoader(
                samplers=samplers(self._records, stage.network.encoder, held_out=False),
                seed=run.seed,
                augmentation=Augmentation(redrawn_komi=0.2, other_counting=0.3),
                size_balance=USUAL_SIZE_BALANCE,
            )
            lacking = {*stage.sizes} - {*self._records.games["width"].tolist()}
            for size in sorted(lacking) if stage.play.recorded_share else ():
                run.warn(f"No record is on {size}x{size}, so all games there begin from scratch.")
        # Records keep the policy broad. Their results depend on who played, so they are not used.
        self._policy_losses = dataclasses.replace(stage.losses, win=0, lead=0, ownership=0)

    def run(self) -> str:
        stage, state = self._stage, self._state

        def share_done() -> float:
            return self._budget.share_done(state["generation"], stage.generations)

        model = self._publish(is_last := share_done() >= 1)
        if not is_last:
            with Progress("Self-play", share_done) as progress, self._source(model) as source:
                published_at = time.monotonic()
                while not is_last:
                    self._play_and_learn(source, self._gated(model), progress)
                    is_last = share_done() >= 1
                    is_due = time.monotonic() - published_at >= source.seconds_between_models
                    if not is_last and (is_due or self._rater.is_due(state["generation"])):
                        model, published_at = self._publish(is_last), time.monotonic()
            self._publish(is_last)
        generations = counted(state["generation"], "generation", stage.generations)
        return f"Played {counted(state['games'], 'game')} in {generations}. " + (
            self._trainer.summary()
        )

    def _play_and_learn(self, source: GameSource, player: ModelFile, progress: Progress) -> None:
        """Run one generation, in which `player` makes the games."""
        stage, state = self._stage, self._state
        title = f"generation {state['generation'] + 1}, {state['games']:,} games"
        waiting = functools.partial(progress.update, f"{title}, playing")
        files, metrics = source.play(player, state["jobs"], state["resign_below"], waiting)
        fresh = Corpus.join([games for number in files if (games := self._buffer.read(number))])
        state["generation"] += 1
        state["jobs"] = files.stop
        state["games"] += len(fresh.games)
        state["lessons"] += fresh.training_positions

        # The network has not learned these games yet, so they serve as a test set.
        if fresh.training_positions:
            metrics |= self._trainer.test(stage.losses.loss, self._loader(fresh), _TEST_POSITIONS)
        window, losses = self._window(), []
        loader = self._loader(window)

        def batch_at(step: int) -> tuple[LossFunction, Batch]:
            if self._records_loader and is_drawn(step, stage.records_share):
                return self._policy_losses.loss, self._records_loader.batch(stage.batch, step)
            return stage.losses.loss, loader.batch(stage.batch, step)

        steps = math.ceil(fresh.training_positions * stage.reuse / stage.batch)
        for loss in self._trainer.take_steps(batch_at, steps):
            losses.append(loss)
            progress.update(f"{title}, learning, loss {sum(losses) / len(losses):.3f}")
        if stage.resign:
            state["resign_below"], audited = audit(window, state["resign_below"])
            metrics |= audited
        self._trainer.save()
        self._log_generation(fresh, {"loss": float(np.mean(losses or [0]))} | metrics)
        self._buffer.prune(stage.keep_mb << 20)

    def _gated(self, model: ModelFile) -> ModelFile:
        """Return the model that plays the next games: this one, unless it fails at the gate."""
        stage, run = self._stage, self._run
        if not stage.gate_games:
            return model
        matches = ModelMatches(run, stage.sizes[0], stage.rating.visits)
        player, share = gate(model, run.folder / stage.name / "best.zip", matches, stage.gate_games)
        if share is not None:
            run.log(self._trainer.positions, gate=share)
        return player

    def _source(self, model: ModelFile) -> contextlib.AbstractContextManager[GameSource]:
        stage, resources = self._stage, self._run.resources
        visits = stage.visits or (stage.play.visits,) * len(stage.sizes)
        boards = [
            (size, dataclasses.replace(stage.play, visits=its_visits))
            for size, its_visits in zip(stage.sizes, visits, strict=True)
        ]
        job = GenerationJob(boards, stage.games, self._records, self._run, self._buffer)
        if resources.device.type == "cuda" and not (stage.gate_games or resources.is_on_cluster):
            return GpuGames(job, model, self._trainer.learner.averaged, self._state["jobs"])
        return contextlib.nullcontext(WorkerGames(job))

    def _window(self) -> Corpus:
        positions = min(self._stage.window, max(1, _WINDOW_SHARE * self._state["lessons"]))
        return self._buffer.window(positions, before=self._state["jobs"])

    def _loader(self, games: Corpus) -> DataLoader:
        stage = self._stage
        blended = blend_results(games, stage.search_share)
        return DataLoader(
            samplers=samplers(blended, stage.network.encoder, sizes=sorted({*stage.sizes})),
            seed=self._run.seed,
            augmentation=Augmentation(
                other_counting=stage.other_counting, passed_out=stage.passed_out
            ),
        )

    def _publish(self, is_last: bool) -> ModelFile:
        model = self._export()
        self._run.publish(model)
        self._rater.rate(model, self._state["generation"], is_last)
        return model

    def _export(self) -> ModelFile:
        """Make a model file. Its int8 form needs sample positions, so the first may have none."""
        trainer, stage, has_played = self._trainer, self._stage, bool(self._state["generation"])
        if self._start and not has_played and has_shape(self._start, stage.network):
            return self._start
        calibration = []
        if self._records_loader and not stage.is_teacher:
            calibration += self._records_loader.calibration()
        if has_played and not stage.is_teacher:
            calibration += self._loader(self._window()).calibration()
        facts = trainer.facts(self_play_games=self._state["games"])
        return export_policy_value(trainer.learner.averaged, self._policies, calibration, facts)

    def _log_generation(self, fresh: Corpus, metrics: dict[str, float]) -> None:
        """Log the metrics, and keep one of the new games as an SGF file."""
        name, generation, games = self._stage.name, self._state["generation"], self._state["games"]
        length = float(fresh.games["length"].mean())
        self._run.log(self._trainer.positions, games=games, game_length=length, **metrics)
        folder, player = self._run.folder / "samples", f"{name} {generation - 1}"
        folder.mkdir(exist_ok=True)
        sample = fresh.as_sgf(0, RULES, PB=player, PW=player)
        write_atomically(folder / f"{name}-{generation:05}.sgf", sample.encode())
        (folder / f"{name}-{generation - _MOST_SAMPLE_GAMES:05}.sgf").unlink(missing_ok=True)
