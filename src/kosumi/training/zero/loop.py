"""The loop of AlphaGo Zero: play games against oneself, learn from them, and repeat.

Silver et al. 2017, "Reinforcement learning in AlphaGo Zero". A search plays better than the network
that guides it. So in each position of a self-play game, the network's policy p learns the search's
policy π, and its value v learns the game's result z:

    loss = (z - v)² - π · log p

The better network then makes a better search. One round of playing and learning is a generation.

By default this stage differs from the paper in ways that suit a small computer. It uses Gumbel
search, hand-made input planes and the further losses in `networks/losses.py`, and it has no gating.
The recipe `alphago-zero` sets it to the paper's own method.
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
from kosumi.dataset.corpus import SEARCH_TARGET, Corpus
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.batched_games import RULES
from kosumi.selfplay.resignation import NEVER, audit
from kosumi.selfplay.searched import games_a_job
from kosumi.selfplay.settings import PlaySettings
from kosumi.training.export.model_files import export_policy_value, has_shape, initial_network
from kosumi.training.networks.architecture import Architecture
from kosumi.training.networks.losses import LossWeights
from kosumi.training.networks.resnet import PolicyValueNetwork
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate, network_cost
from kosumi.training.runs.interrupts import deferred_interrupt
from kosumi.training.runs.rating import Rater, RatingSettings
from kosumi.training.runs.run import Resources, Run
from kosumi.training.runs.stage import Stages, counted
from kosumi.training.trainer.trainer import JointStage, Trainer
from kosumi.training.zero.bootstrapped_batches import BootstrapSettings
from kosumi.training.zero.game_sources import GameSource, GenerationJob, GpuGames, WorkerGames
from kosumi.training.zero.gating import gate, play_gate_match
from kosumi.training.zero.overlap import OverlappedGames
from kosumi.training.zero.replay_buffer import ReplayBuffer
from kosumi.training.zero.training_data import TrainingData

_SECONDS_BETWEEN_GENERATIONS = 10  # An estimate for exporting, testing and rating the network.
# If a game begins from a record, the record supplies about this share of its moves.
_MOVES_FROM_A_RECORD = 0.17
# With `play.decided_above`, decided games get fewer full searches. About this share remains.
_FULL_SEARCHES_LEFT = 0.55
_TEST_POSITIONS = 200
_MOST_SAMPLE_GAMES = 100
_COUNTS = ("generation", "jobs", "games", "lessons")


@dataclasses.dataclass(frozen=True, kw_only=True)
class SelfPlayStage(JointStage):
    """The `self-play` stage. It goes on from the run's latest model, or from random weights."""

    losses: LossWeights = LossWeights(win=1.0, lead=0.5, ownership=1.5)
    play: PlaySettings = PlaySettings()
    rating: RatingSettings = RatingSettings()
    bootstrap: BootstrapSettings = BootstrapSettings()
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
    window_share: float = between(0.5, 0.01, 1)
    """The window holds at most this share of all positions, since early games date quickly."""
    staleness: int = between(0, 0, 100)
    """By how many generations the players may run ahead of the learner. See `overlap.py`."""
    reuse: float = between(2.0, 0.01, 1000)
    """How many positions are learned for each new one. Those from records count too."""
    search_share: float = between(0.5, 0, 1)
    """The share of each value target that comes from the searches, and not from the result."""
    records_share: float = between(0.0, 0, 1)
    """The share of the batches that come from `--games`, and not from self-play."""
    other_counting: float = between(0.0, 0, 1)
    """The share of the positions that are shown as if territory were counted."""
    passed_out: float = between(0.0, 0, 1)
    """The share of the late positions that are shown as if both players had passed."""
    gate_games: int = between(0, 0)
    """How many games the match in `gating.py` has. With 0, the newest network always plays."""
    gate_visits: int | None = between(None, 2, 100_000)
    """The visits for each move of that match. By default they are `rating.visits`."""
    resign: bool = False
    """Whether hopeless games are resigned, as `selfplay/resignation.py` describes."""
    keep_mb: int = between(500, 0)
    """The megabytes for rated models and games. Games older than the window are deleted first."""
    is_teacher: bool = False
    """Whether the network is only to be distilled. It then gets no int8 form, which saves time."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.sizes or not all(MIN_SIZE <= size <= MAX_SIZE for size in self.sizes):
            raise KosumiError(f"sizes must be a list of board sizes, {MIN_SIZE} to {MAX_SIZE}")
        if self.visits and (len(self.visits) != len(self.sizes) or min(self.visits) < 2):
            raise KosumiError("visits must be a list with a number, at least 2, for each size")
        if self.network.size and {*self.sizes} != {self.network.size}:
            raise KosumiError(f"sizes must be [{self.network.size}], as network.size says")
        if self.bootstrap.horizon and self.network.module:
            raise KosumiError("bootstrap.horizon needs kosumi's own network, and not a module")

    @property
    def architecture(self) -> Architecture:
        """The network. If there is only one board size, a module is made for that one."""
        has_one_size = self.network.module and len({*self.sizes}) == 1
        return dataclasses.replace(self.network, size=self.sizes[0] if has_one_size else None)

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        sizes, play = np.array(self.sizes), self.play
        jobs = np.array([games_a_job(size) for size in self.sizes])
        games = self.generations * self.games * jobs / jobs.sum()  # By size.
        moves = games * 1.2 * sizes**2 * (1 - _MOVES_FROM_A_RECORD * play.recorded_share)
        work = moves * (sizes / sizes.max()) ** 2  # In moves on the largest board.
        full_share = play.full_share * (_FULL_SEARCHES_LEFT if play.decided_above < 1 else 1)
        full_visits = np.array(self.visits or play.visits)
        visits = full_share * full_visits + (1 - full_share) * play.fast_visits
        learned = work.sum() * full_share * self.reuse
        cost = network_cost(
            self.network.weights,
            max(self.sizes),
            learned=learned,
            evaluated=(work * visits).sum() * 0.7 + learned * bool(self.bootstrap.horizon),
            stored_bytes=min(moves.sum(), self.window / full_share) * SEARCH_TARGET.itemsize,
        )
        between_generations = self.generations * _SECONDS_BETWEEN_GENERATIONS
        return cost._replace(cpu_seconds=cost.cpu_seconds + between_generations)

    def run(self, run: Run, budget: Budget) -> str:
        return _Loop(self, run, budget).run()

    def make_model_now(self, run: Run) -> None:
        if self.checkpoint(run).exists():
            unrated = dataclasses.replace(self, rating=RatingSettings(games=0))
            unrated.run(run, Budget(run.resources.clock, 0))


def plays_on_gpu(stage: SelfPlayStage, resources: Resources) -> bool:
    """Return whether the learner's own network plays, on its GPU. If not, the workers play."""
    needs_workers = stage.gate_games or stage.network.module or resources.is_on_cluster
    return resources.device.type == "cuda" and not needs_workers


class _Loop:
    """The stage while it runs. It writes a checkpoint after each generation, and when stopped."""

    def __init__(self, stage: SelfPlayStage, run: Run, budget: Budget) -> None:
        self._stage, self._run, self._budget = stage, run, budget
        self._start, self._policies = run.latest_model(), run.patterns()
        network = initial_network(self._start, stage.architecture)
        self._trainer = Trainer(stage, run, budget, network, self._start)
        self._state = self._trainer.state
        # These keys are stored in checkpoints. "lessons" counts the positions to learn from.
        initial = dict.fromkeys((*_COUNTS, "learn_from", "learn_until"), 0)
        self._state |= initial | {"resign_below": NEVER} | self._state
        self._buffer = ReplayBuffer(run, stage.name)
        self._rater = Rater(run, budget, stage.rating, stage.sizes[0])
        visits = stage.visits or (stage.play.visits,) * len(stage.sizes)
        self._boards = [
            (size, dataclasses.replace(stage.play, visits=its_visits))
            for size, its_visits in zip(stage.sizes, visits, strict=True)
        ]
        self._data = TrainingData(stage, run, budget)

    def run(self) -> str:
        stage, state = self._stage, self._state

        def share_done() -> float:
            return self._budget.share_done(state["generation"], stage.generations)

        def share_shown() -> float:
            return self._budget.share_done(self._generations_done(), stage.generations)

        if self._trainer.learner.steps < state["learn_until"] and not self._budget.is_used_up():
            # The run was stopped while it was learning. So few steps cannot tell the time left.
            with Progress("Self-play") as progress:
                self._learn(progress)
        model = self._publish(is_last := share_done() >= 1)
        if not is_last:
            with Progress("Self-play", share_shown) as progress, self._source(model) as source:
                published_at = time.monotonic()
                while not is_last:
                    self._play(source, self._gated(model), progress)
                    self._learn(progress, source.player)
                    is_last = share_done() >= 1
                    is_due = time.monotonic() - published_at >= source.seconds_between_models
                    if not is_last and (is_due or self._rater.is_due(state["generation"])):
                        model, published_at = self._publish(is_last), time.monotonic()
            self._publish(is_last)
        generations = counted(state["generation"], "generation", stage.generations)
        return f"Played {counted(state['games'], 'game')} in {generations}. " + (
            self._trainer.summary()
        )

    def _generations_done(self) -> float:
        """Count the playing of a generation as one half of it, and its learning as the other."""
        state = self._state
        steps_left = max(0, state["learn_until"] - self._trainer.learner.steps)
        steps = max(1, state["learn_until"] - state["learn_from"])
        return state["generation"] - steps_left / steps / 2

    def _play(self, source: GameSource, player: ModelFile, progress: Progress) -> None:
        """Get one generation's games from `player`, and note how many steps they are worth."""
        stage, state, trainer = self._stage, self._state, self._trainer
        title = f"generation {state['generation'] + 1}, {state['games']:,} games"
        waiting = functools.partial(progress.update, f"{title}, playing")
        files, metrics = source.play(player, state["jobs"], state["resign_below"], waiting)
        fresh = Corpus.join([games for number in files if (games := self._buffer.read(number))])
        # The network has not learned these games yet, so they serve as a test set.
        if fresh.training_positions:
            metrics |= trainer.test(stage.losses.loss, self._data.loader(fresh), _TEST_POSITIONS)
        state["generation"] += 1
        state["jobs"] = files.stop
        state["games"] += len(fresh.games)
        state["lessons"] += fresh.training_positions
        steps = math.ceil(fresh.training_positions * stage.reuse / stage.batch)
        state["learn_from"] = trainer.learner.steps
        state["learn_until"] = trainer.learner.steps + steps
        self._data.keep_player(player)
        state["metrics"] = metrics | {"game_length": float(fresh.games["length"].mean())}
        self._keep_a_sample(fresh)

    def _learn(self, progress: Progress, player: Model | None = None) -> None:
        """Take the steps that the latest generation is worth, or those of them that are left.

        `player` is the network that played the generation, if this process still has it open.
        """
        stage, state, trainer = self._stage, self._state, self._trainer
        title = f"generation {state['generation']}, {state['games']:,} games"
        window, losses, metrics = self._window(), [], state["metrics"]
        if stage.bootstrap.horizon:
            progress.update(f"{title}, evaluating")
            steps = range(state["learn_from"], state["learn_until"])
            player = player or self._data.kept_player()
            batch_at = self._data.bootstrapped_batches(window, steps, state["generation"], player)
        else:
            batch_at = self._data.batches(window)
        with deferred_interrupt() as interrupts:
            for loss in trainer.take_steps(batch_at, state["learn_until"] - trainer.learner.steps):
                losses.append(loss)
                progress.update(f"{title}, learning, loss {sum(losses) / len(losses):.3f}")
                if interrupts:
                    break
            is_whole = trainer.learner.steps == state["learn_until"]
            if is_whole and stage.resign:
                state["resign_below"], audited = audit(window, state["resign_below"])
                metrics |= audited
            trainer.save()
            if is_whole:
                trainer.log(games=state["games"], loss=float(np.mean(losses or [0])), **metrics)
        self._buffer.prune(self._rater.prune(self._stage.keep_mb << 20))

    def _gated(self, model: ModelFile) -> ModelFile:
        """Return the model that plays the next games: this one, unless it fails at the gate."""
        stage, run = self._stage, self._run
        if not stage.gate_games:
            return model
        size, settings = self._boards[0]
        visits = stage.gate_visits or max(2, stage.rating.visits)
        settings = dataclasses.replace(settings, visits=visits)
        play = functools.partial(play_gate_match, run, settings, size, stage.gate_games)
        player, share = gate(model, run.folder / stage.name / "best.zip", play)
        if share is not None:
            self._trainer.log(gate=share)
        return player

    def _source(self, model: ModelFile) -> contextlib.AbstractContextManager[GameSource]:
        stage, resources, state = self._stage, self._run.resources, self._state
        job = GenerationJob(self._boards, stage.games, self._data.records, self._run, self._buffer)
        network = self._trainer.learner.averaged
        if plays_on_gpu(stage, resources) and isinstance(network, PolicyValueNetwork):
            return GpuGames(job, model, network, self._data.evaluated_sizes, state["jobs"])
        if stage.staleness and not resources.workers.in_this_process:
            has_limit = self._budget.seconds < math.inf
            left = math.inf if has_limit else stage.generations - state["generation"]
            return OverlappedGames(job, stage.staleness, left)
        return contextlib.nullcontext(WorkerGames(job))

    def _window(self) -> Corpus:
        stage = self._stage
        positions = min(stage.window, max(1, stage.window_share * self._state["lessons"]))
        return self._buffer.window(positions, before=self._state["jobs"])

    def _publish(self, is_last: bool) -> ModelFile:
        model = self._export()
        self._trainer.publish(model, **{name: self._state[name] for name in _COUNTS})
        self._rater.rate(model, self._state["generation"], is_last)
        return model

    def _export(self) -> ModelFile:
        """Make a model file. Its int8 form needs sample positions, so the first may have none."""
        trainer, stage, has_played = self._trainer, self._stage, bool(self._state["generation"])
        if self._start and not has_played and has_shape(self._start, stage.architecture):
            return self._start
        if trainer.restored and not self._state["learn_until"]:  # Its games may be gone too.
            return trainer.restored
        calibration, needs_int8 = [], not (stage.is_teacher or stage.network.module)
        if self._data.records_loader and needs_int8:
            calibration += self._data.records_loader.calibration()
        if has_played and needs_int8:
            calibration += self._data.loader(self._window()).calibration()
        facts = trainer.facts(self_play_games=self._state["games"])
        return export_policy_value(trainer.learner.averaged, self._policies, calibration, facts)

    def _keep_a_sample(self, fresh: Corpus) -> None:
        """Keep one of the new games as an SGF file."""
        name, generation = self._stage.name, self._state["generation"]
        folder, player = self._run.folder / "samples", f"{name} {generation - 1}"
        folder.mkdir(exist_ok=True)
        sample = fresh.as_sgf(0, RULES, PB=player, PW=player)
        write_atomically(folder / f"{name}-{generation:05}.sgf", sample.encode())
        (folder / f"{name}-{generation - _MOST_SAMPLE_GAMES:05}.sgf").unlink(missing_ok=True)
