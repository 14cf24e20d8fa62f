"""Learning from self-play, as AlphaGo Zero does: play a generation of games, learn, and repeat."""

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
from kosumi.dataset.corpus import ADVICE, Corpus
from kosumi.dataset.samples import Augmentation, Batch
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.batched_games import RULES
from kosumi.selfplay.resignation import NEVER, audit
from kosumi.selfplay.searched import games_a_job
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.export.onnx import export_joint, has_shape, joint_network
from kosumi.training.networks.losses import LossWeights
from kosumi.training.networks.resnet import Architecture
from kosumi.training.runs.run import Budget, Run
from kosumi.training.runs.stage import Needs, Stages
from kosumi.training.stages.supervised import USUAL_BALANCE
from kosumi.training.trainer.data_loader import DataLoader, is_drawn, records, samplers
from kosumi.training.trainer.tensors import Measure
from kosumi.training.trainer.trainer import NetworkStage, Trainer
from kosumi.training.zero.game_sources import GamesByWorkers, GameSource, Order, games_on_gpu
from kosumi.training.zero.rating import Ladder, RatingSettings
from kosumi.training.zero.replay_buffer import Replay

_GATE = 0.55
_SECONDS_BETWEEN_GENERATIONS = 10  # For the export, the tests and the ratings.
_WINDOW_SHARE = 0.5  # Of all positions so far: the first games are soon out of date.
_TEST_POSITIONS = 200
_MOST_SAMPLE_GAMES = 100


@dataclasses.dataclass(frozen=True, kw_only=True)
class SelfPlay(NetworkStage):
    network: Architecture = Architecture()
    losses: LossWeights = LossWeights(win=1.0, lead=0.5, ownership=1.5)
    play: PlaySettings = PlaySettings()
    rating: RatingSettings = RatingSettings()
    sizes: tuple[int, ...] = (9,)
    """The jobs take them in turn. Repeat a size to give it more games."""
    visits: tuple[int, ...] = ()
    """For each of the sizes, in place of those in `play`."""
    generations: int = between(100, 1)
    """Unless `--minutes` says how long."""
    games: int = between(256, 1)
    """In a generation."""
    window: int = between(250_000, 1)
    """Learn from at most this many of the latest positions."""
    reuse: float = between(2.0, 0.01, 1000)
    """Positions learned, those from records too, for each new one."""
    search_share: float = between(0.5, 0, 1)
    """Of the value targets, the share that comes from the searches and not from the result."""
    records_share: float = between(0.0, 0, 1)
    """The share of the batches that come from `--games`. They teach only their moves."""
    other_counting: float = between(0.0, 0, 1)
    """The share of the positions that are shown as if territory were counted."""
    passed_out: float = between(0.0, 0, 1)
    """The share of the late positions that are shown as if both players had passed."""
    gate_games: int = between(0, 0)
    """If any: a new network plays only once it has won 55% of as many against the last."""
    resign: bool = False
    keep_mb: int = between(500, 0)
    """Older games are deleted past this size."""
    is_teacher: bool = False
    """The network gets no int8 form, which would keep a GPU waiting."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.sizes or not all(MIN_SIZE <= size <= MAX_SIZE for size in self.sizes):
            raise KosumiError(f"sizes must be a list of board sizes, {MIN_SIZE} to {MAX_SIZE}")
        if self.visits and (len(self.visits) != len(self.sizes) or min(self.visits) < 2):
            raise KosumiError("visits must be a list with a number, at least 2, for each size")

    def needs(self, stages: Stages) -> Needs:
        sizes, play = np.array(self.sizes), self.play
        jobs = np.array([games_a_job(size) for size in self.sizes])
        by_size = self.generations * self.games * jobs / jobs.sum() * 1.2 * sizes**2  # Moves.
        moves, work = by_size.sum(), by_size * (sizes / sizes.max()) ** 2  # As on the largest.
        full_visits = np.array(self.visits or play.visits)
        visits = play.full_share * full_visits + (1 - play.full_share) * play.fast_visits
        needs = Needs.for_network(
            self.network.weights,
            max(self.sizes),
            learned=work.sum() * play.full_share * self.reuse,
            evaluated=(work * visits).sum() * 0.7,
            stored_bytes=min(moves, self.window / play.full_share) * ADVICE.itemsize,
        )
        between_generations = self.generations * _SECONDS_BETWEEN_GENERATIONS
        return needs._replace(cpu_seconds=needs.cpu_seconds + between_generations)

    def run(self, run: Run, budget: Budget) -> None:
        _Generations(self, run, budget).go()


class _Generations:
    """The checkpoint is written when a generation is whole. Its games survive an interruption."""

    def __init__(self, stage: SelfPlay, run: Run, budget: Budget) -> None:
        self._stage, self._run, self._budget = stage, run, budget
        self._start, self._policies = run.latest_model(), run.patterns()
        network = joint_network(self._start, stage.network)
        earlier = self._start.training if self._start else None
        self._trainer = Trainer(stage, run, budget, network, earlier)
        self._notes = self._trainer.notes
        first = {"generation": 0, "jobs": 0, "games": 0, "lessons": 0, "resign_below": NEVER}
        self._notes |= first | self._notes
        self._replay = Replay(run, stage.name)
        self._ladder = Ladder(run, budget, stage.name, stage.rating, stage.sizes[0])
        self._best = run.folder / stage.name / "best.zip"  # The model that plays the games.
        self._corpus = self._records = None
        if stage.records_share or stage.play.recorded_share:
            self._corpus = records(run, budget, moves_only=True)
            self._records = DataLoader(
                samplers=samplers(self._corpus, stage.network.encoder, held_out=False),
                seed=run.seed,
                augmentation=Augmentation(redrawn_komi=0.2, other_counting=0.3),
                size_balance=USUAL_BALANCE,
            )
        # Records keep the policy broad. But their results depend on who played, as at a handicap.
        self._by_moves = dataclasses.replace(stage.losses, win=0, lead=0, ownership=0)

    def go(self) -> None:
        stage, notes = self._stage, self._notes

        def share_done() -> float:
            return self._budget.share_done(notes["generation"] / stage.generations)

        model = self._publish(is_last=share_done() >= 1)
        if share_done() >= 1:
            return
        with Progress("Self-play", share_done) as progress, self._source(model) as source:
            published_at, is_last = time.monotonic(), False
            while not is_last:
                self._generation(source, self._promote(model), progress)
                is_last = share_done() >= 1
                is_due = time.monotonic() - published_at >= source.seconds_between_models
                if not is_last and (is_due or self._ladder.is_due(notes["generation"])):
                    model, published_at = self._publish(is_last), time.monotonic()
        self._publish(is_last)

    def _publish(self, is_last: bool) -> ModelFile:
        model = self._export()
        self._run.publish(self._stage.name, model)
        self._ladder.rate(model, self._notes["generation"], is_last)
        return model

    def _source(self, model: ModelFile) -> contextlib.AbstractContextManager[GameSource]:
        stage = self._stage
        visits = stage.visits or (stage.play.visits,) * len(stage.sizes)
        boards = [
            (size, dataclasses.replace(stage.play, visits=its_visits))
            for size, its_visits in zip(stage.sizes, visits, strict=True)
        ]
        order = Order(boards, stage.games, self._corpus, self._run, self._replay)
        means = self._run.means
        if means.device.type == "cuda" and not (stage.gate_games or means.is_on_cluster):
            return games_on_gpu(order, model, self._trainer.learner.averaged, self._notes["jobs"])
        return contextlib.nullcontext(GamesByWorkers(order, self._budget))

    def _generation(self, source: GameSource, player: ModelFile, progress: Progress) -> None:
        stage, notes = self._stage, self._notes
        title = f"generation {notes['generation'] + 1}, {notes['games']:,} games"
        waiting = functools.partial(progress.update, f"{title}, playing")
        files, metrics = source.play(player, notes["jobs"], notes["resign_below"], waiting)
        fresh = Corpus.join([games for number in files if (games := self._replay.read(number))])
        notes["generation"] += 1
        notes["jobs"] = files.stop
        notes["games"] += len(fresh.games)
        notes["lessons"] += fresh.lessons

        # The network has not learned these games yet, so they serve as held-out ones.
        if fresh.lessons:
            tests = self._lessons(fresh)
            metrics |= self._trainer.test(stage.losses.measure, tests, _TEST_POSITIONS)
        window, losses = self._window(), []
        lessons = self._lessons(window)

        def plan(step: int) -> tuple[Measure, Batch]:
            if self._records and is_drawn(step, stage.records_share):
                return self._by_moves.measure, self._records.batch(stage.batch, step)
            return stage.losses.measure, lessons.batch(stage.batch, step)

        for loss in self._trainer.follow(
            plan, math.ceil(fresh.lessons * stage.reuse / stage.batch)
        ):
            losses.append(loss)
            progress.update(f"{title}, learning, loss {sum(losses) / len(losses):.3f}")
        if stage.resign:
            notes["resign_below"], found = audit(window, notes["resign_below"])
            metrics |= found
        self._trainer.save()
        self._keep_notes(fresh, {"loss": float(np.mean(losses or [0]))} | metrics)

    def _window(self) -> Corpus:
        lessons = min(self._stage.window, max(1, _WINDOW_SHARE * self._notes["lessons"]))
        return self._replay.window(lessons, before=self._notes["jobs"])

    def _lessons(self, corpus: Corpus) -> DataLoader:
        blended = blend_results(corpus, self._stage.search_share)
        by_size = samplers(blended, self._stage.network.encoder, sizes=sorted({*self._stage.sizes}))
        stage = self._stage
        augmentation = Augmentation(
            other_counting=stage.other_counting, passed_out=stage.passed_out
        )
        return DataLoader(samplers=by_size, seed=self._run.seed, augmentation=augmentation)

    def _export(self) -> ModelFile:
        """Before the first games there is nothing to calibrate on, and so no int8 network."""
        trainer, stage, has_played = self._trainer, self._stage, bool(self._notes["generation"])
        if self._start and not has_played and has_shape(self._start, stage.network):
            return self._start
        calibration = []
        if self._records and not stage.is_teacher:
            calibration += self._records.calibration()
        if has_played and not stage.is_teacher:
            calibration += self._lessons(self._window()).calibration()
        facts = trainer.facts(self_play_games=self._notes["games"])
        return export_joint(trainer.learner.averaged, self._policies, calibration, facts)

    def _promote(self, model: ModelFile) -> ModelFile:
        """The model to play the next games: the new one, unless it fails at the gate."""
        if not self._stage.gate_games:
            return model
        if self._best.exists():
            share = self._ladder.gate(model, self._best, self._stage.gate_games)
            self._run.log(self._stage.name, positions=self._trainer.positions, gate=share)
            if share <= _GATE:
                return ModelFile.read(self._best)
        model.write(self._best)
        return model

    def _keep_notes(self, fresh: Corpus, metrics: dict[str, float]) -> None:
        name, generation, replay = self._stage.name, self._notes["generation"], self._replay
        self._run.log(
            name,
            positions=self._trainer.positions,
            games=self._notes["games"],
            game_length=float(fresh.games["length"].mean()),
            **metrics,
        )
        folder, player = self._run.folder / "samples", f"{name} {generation - 1}"
        folder.mkdir(exist_ok=True)
        sample = fresh.as_sgf(0, RULES, PB=player, PW=player)
        write_atomically(folder / f"{name}-{generation:05}.sgf", sample.encode())
        (folder / f"{name}-{generation - _MOST_SAMPLE_GAMES:05}.sgf").unlink(missing_ok=True)
        replay.prune(self._stage.keep_mb << 20)
