"""Two ways to play a generation's games: as jobs for workers, or in threads around a GPU.

`overlap.py` has a third, in which the workers play on while the network learns.
"""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, Self

from kosumi.dataset.corpus import Corpus
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.asynchronous import AsynchronousGames
from kosumi.selfplay.batched_games import GameBatch
from kosumi.selfplay.packing import JobResult
from kosumi.selfplay.searched import SearchedGames, games_a_job, play_searched_games
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts
from kosumi.training.networks.resnet import PolicyValueNetwork
from kosumi.training.runs.interrupts import deferred_interrupt
from kosumi.training.runs.run import Run
from kosumi.training.zero.gpu_evaluator import GpuEvaluator, slots_for
from kosumi.training.zero.replay_buffer import ReplayBuffer

_ENDED, _UNFINISHED = "ended", "unfinished"  # The games that a GPU sets aside when the run stops.


class GenerationJob(NamedTuple):
    """What is to be played in each generation, and where the games go."""

    boards: list[tuple[int, PlaySettings]]  # Board sizes, which the jobs or threads take in turn.
    games: int
    records: Corpus | None  # Some games may begin from positions in these.
    run: Run
    buffer: ReplayBuffer


class GameSource(Protocol):
    """Something that plays the games of one generation after another."""

    seconds_between_models: float
    """The least time between two exports of the network to a model file."""

    @property
    def player(self) -> Model | None:
        """The network that plays the games, or None if the workers open it from a model file."""

    def play(
        self, model: ModelFile, first: int, resign_below: float, while_waiting: Callable[[], None]
    ) -> tuple[range, dict[str, float]]:
        """Put a generation into the replay buffer, in files that are numbered from `first`.

        Returns those numbers, and metrics about the speed.
        """


def split_into_jobs(
    generation: GenerationJob, model: ModelFile, first: int, resign_below: float
) -> list[SearchedGames]:
    """Return a generation's jobs, numbered from `first`. The same seed gives the same games."""
    boards, games_left, records, run, _ = generation
    jobs: list[SearchedGames] = []
    # Large jobs give the network large batches, so split them only if workers would be idle.
    usual_jobs = games_left * len(boards) / sum(games_a_job(size) for size, _ in boards)
    parts = max(1, run.resources.workers.count / usual_jobs)
    while games_left:
        number = first + len(jobs)
        (size, settings), seed = boards[number % len(boards)], (run.seed, number)
        games = min(games_left, math.ceil(games_a_job(size) / parts))
        job = SearchedGames(
            number=number,
            model=model,
            settings=settings,
            size=size,
            starts=(*itertools.islice(starts(settings, size, seed, records), games),),
            resign_below=resign_below,
            seed=seed,
            device=run.resources.playing_device,
        )
        jobs.append(job)
        games_left -= games
    # The longest jobs go first, or one worker would end the generation while the others wait.
    return sorted(jobs, key=lambda job: job.work, reverse=True)


def speed_metrics(results: Sequence[JobResult]) -> dict[str, float]:
    """Return the share of the jobs' time that went into the network, if any job was played."""
    cpu_seconds = sum(result.cpu_seconds for result in results)
    network_seconds = sum(result.network_seconds for result in results)
    return {"network_share": network_seconds / cpu_seconds} if cpu_seconds else {}


class WorkerGames:
    """Has the run's workers play a generation, and then lets them wait for the next model."""

    seconds_between_models = 0.0
    player = None

    def __init__(self, generation: GenerationJob) -> None:
        self._generation = generation

    def play(
        self, model: ModelFile, first: int, resign_below: float, while_waiting: Callable[[], None]
    ) -> tuple[range, dict[str, float]]:
        jobs, results = split_into_jobs(self._generation, model, first, resign_below), []
        for result in self._generation.buffer.play(play_searched_games, jobs):
            results.append(result)
            while_waiting()
        return range(first, first + len(jobs)), speed_metrics(results)


class GpuGames:
    """Plays in threads, with the network on the GPU, for as long as a `with` block lasts.

    The games go on while the network learns. They take up its new weights at the start of each
    generation, so one game may be played by several networks. When the block ends, the games that
    no generation has taken are set aside, finished or not, for when the run is resumed.
    """

    seconds_between_models = 300.0

    def __init__(
        self,
        generation: GenerationJob,
        model: ModelFile,
        network: PolicyValueNetwork,
        sizes: set[int],
        first: int,
    ) -> None:
        """`sizes` has every board size that `player` will be asked about."""
        boards, games, records, run, self._buffer = generation
        self._network, self._evaluator = network, GpuEvaluator(network, sizes)
        self.player = Model(model, evaluator=self._evaluator)
        batches = []
        # If far more games were under way than a generation takes, it would get only the shortest.
        # Small batches waste the GPU, so threads are added only while there are games to fill them.
        full_threads = 2 * games // slots_for(max(size for size, _ in boards))
        threads = max(len(boards), min(run.resources.threads, full_threads))
        most_slots = math.ceil(2 * games / threads)
        ended, unfinished = map(self._buffer.take_back, (_ENDED, _UNFINISHED))
        # With the same seeds, a resumed run would begin the games that it set aside once more.
        moves_played = sum(len(game.moves) for game in (*ended, *unfinished))
        for number in range(threads):
            size, settings = boards[number % len(boards)]
            seed, slots = (run.seed, first, number, moves_played), min(slots_for(size), most_slots)
            batch = GameBatch(self.player, settings, size, slots, seed)
            batches.append((batch, starts(settings, size, seed, records)))
        self._games = AsynchronousGames(batches, games, ended, unfinished)
        self._counted_at, self._counted = time.monotonic(), 0

    def __enter__(self) -> Self:
        self._games.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        with deferred_interrupt():
            self._games.__exit__()
            self._buffer.set_aside(_ENDED, self._games.ended)
            self._buffer.set_aside(_UNFINISHED, self._games.unfinished)

    def play(
        self, model: ModelFile, first: int, resign_below: float, while_waiting: Callable[[], None]
    ) -> tuple[range, dict[str, float]]:
        self._evaluator.update(self._network)
        self._games.resign_below = resign_below
        if self._buffer.read(first) is None:  # It is there if the run stopped just after this.
            self._games.wait(while_waiting)
            with deferred_interrupt():
                self._buffer.store(first, self._games.take())
        now, evaluations = time.monotonic(), self._games.evaluations
        speed = (evaluations - self._counted) / (now - self._counted_at)
        self._counted_at, self._counted = now, evaluations
        return range(first, first + 1), {"evaluations_a_second": speed}
