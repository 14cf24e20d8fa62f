"""The two ways to play a generation's games: as jobs for workers, or in threads around a GPU."""

import itertools
import math
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

from kosumi.dataset.corpus import Corpus
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.asynchronous import AsynchronousGames
from kosumi.selfplay.batched_games import GameBatch
from kosumi.selfplay.searched import SearchedGames, games_a_job, play_searched_games
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts
from kosumi.training.networks.resnet import PolicyValueNetwork
from kosumi.training.runs.run import Run
from kosumi.training.zero.gpu_evaluator import GpuEvaluator, slots_for
from kosumi.training.zero.replay_buffer import ReplayBuffer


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

    def play(
        self, model: ModelFile, first: int, resign_below: float, while_waiting: Callable[[], None]
    ) -> tuple[range, dict[str, float]]:
        """Put a generation into the replay buffer, in files that are numbered from `first`.

        Returns those numbers, and metrics about the speed.
        """


class WorkerGames:
    """Splits a generation into jobs for the run's workers. The same seed gives the same games."""

    seconds_between_models = 0.0

    def __init__(self, generation: GenerationJob) -> None:
        self._generation = generation

    def play(
        self, model: ModelFile, first: int, resign_below: float, while_waiting: Callable[[], None]
    ) -> tuple[range, dict[str, float]]:
        boards, games_left, records, run, buffer = self._generation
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
        jobs.sort(key=lambda job: job.work, reverse=True)
        network_seconds = cpu_seconds = 0.0
        for result in buffer.play(play_searched_games, jobs):
            network_seconds += result.network_seconds
            cpu_seconds += result.cpu_seconds
            while_waiting()
        metrics = {"network_share": network_seconds / cpu_seconds} if cpu_seconds else {}
        return range(first, first + len(jobs)), metrics


class GpuGames:
    """Plays in threads, with the network on the GPU, for as long as a `with` block lasts.

    The games go on while the network learns. They take up its new weights at the start of each
    generation, so one game may be played by several networks.
    """

    seconds_between_models = 300.0

    def __init__(
        self, generation: GenerationJob, model: ModelFile, network: PolicyValueNetwork, first: int
    ) -> None:
        boards, games, records, run, self._buffer = generation
        self._run, self._network = run, network
        self._evaluator = GpuEvaluator(network, {size for size, _ in boards})
        opened, batches = Model(model, device="cpu").with_evaluator(self._evaluator), []
        threads = max(run.resources.threads, len(boards))
        # If far more games were under way than a generation takes, it would get only the shortest.
        most_slots = math.ceil(2 * games / threads)
        for number in range(threads):
            size, settings = boards[number % len(boards)]
            seed, slots = (run.seed, first, number), min(slots_for(size), most_slots)
            batch = GameBatch(opened, settings, size, slots, seed)
            batches.append((batch, starts(settings, size, seed, records)))
        self._games = AsynchronousGames(batches, games)
        self._counted_at, self._counted = time.monotonic(), 0

    def __enter__(self) -> Self:
        self._games.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._games.__exit__()
        self._run.note("The games that were under way on the GPU at the end were not used.")

    def play(
        self, model: ModelFile, first: int, resign_below: float, while_waiting: Callable[[], None]
    ) -> tuple[range, dict[str, float]]:
        self._evaluator.update(self._network)
        self._games.resign_below = resign_below
        self._buffer.store(first, self._games.take(while_waiting))
        now, evaluations = time.monotonic(), self._games.evaluations
        speed = (evaluations - self._counted) / (now - self._counted_at)
        self._counted_at, self._counted = now, evaluations
        return range(first, first + 1), {"evaluations_a_second": speed}
