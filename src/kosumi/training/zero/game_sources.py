"""Where a generation's games come from: jobs for the workers, or threads around a GPU."""

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from kosumi.dataset.corpus import Corpus
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.asynchronous import EndlessGames
from kosumi.selfplay.batched_games import GameBatch
from kosumi.selfplay.searched import SearchedGames, games_a_job, play_searched_games
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts
from kosumi.training.networks.resnet import JointNetwork
from kosumi.training.runs.run import Budget, Run
from kosumi.training.zero.gpu_evaluator import GpuPlayer, slots_for
from kosumi.training.zero.replay_buffer import Replay


class Order(NamedTuple):
    boards: list[tuple[int, PlaySettings]]  # Sizes, which jobs or threads take in turn.
    games: int  # In a generation.
    records: Corpus | None
    run: Run
    replay: Replay


class GameSource(Protocol):
    seconds_between_models: float
    """How often it is worth exporting the network."""

    def play(
        self, model: ModelFile, first: int, resign_below: float, while_waiting: Callable[[], None]
    ) -> tuple[range, dict[str, float]]:
        """Store a generation. Returns its files' numbers, from `first` on, and some metrics."""


class GamesByWorkers:
    seconds_between_models = 0.0

    def __init__(self, order: Order, budget: Budget) -> None:
        self._order, self._budget = order, budget

    def play(
        self, model: ModelFile, first: int, resign_below: float, while_waiting: Callable[[], None]
    ) -> tuple[range, dict[str, float]]:
        boards, left, records, run, replay = self._order
        jobs: list[SearchedGames] = []
        # Smaller jobs make smaller batches, but a worker with no job makes nothing.
        usual = left * len(boards) / sum(games_a_job(size) for size, _ in boards)
        parts = max(1, run.means.workers.count / usual)
        while left:
            number = first + len(jobs)
            (size, settings), seed = boards[number % len(boards)], (run.seed, number)
            its_starts = starts(settings, size, seed, records)
            games = math.ceil(games_a_job(size) / parts)
            job = SearchedGames(
                number=number,
                model=model,
                settings=settings,
                size=size,
                starts=(*itertools.islice(its_starts, min(left, games)),),
                resign_below=resign_below,
                seed=seed,
                device=run.means.playing_device,
            )
            jobs.append(job)
            left -= len(job.starts)
        # The longest first, or the other workers would stand idle while one ends the generation.
        jobs.sort(key=lambda job: job.work, reverse=True)
        replay.network_seconds = replay.cpu_seconds = 0.0
        for _ in replay.play(play_searched_games, jobs, self._budget):
            while_waiting()
        share = replay.cpu_seconds and replay.network_seconds / replay.cpu_seconds
        return range(first, first + len(jobs)), {"network_share": share} if share else {}


class _GamesOnGpu:
    """The games go on while the network learns, and a game may see several networks."""

    seconds_between_models = 300.0

    def __init__(self, order: Order, model: ModelFile, network: JointNetwork, first: int) -> None:
        self._replay, self._network = order.replay, network
        self._player = GpuPlayer(network, {size for size, _ in order.boards})
        opened, tables = Model(model, device="cpu"), []
        threads = max(order.run.means.threads, len(order.boards))
        # With far more under way than a generation takes, it would get only the shortest games.
        most_slots = math.ceil(2 * order.games / threads)
        for number in range(threads):
            size, settings = order.boards[number % len(order.boards)]
            seed, slots = (order.run.seed, first, number), min(slots_for(size), most_slots)
            table = GameBatch(opened, settings, size, slots, seed, self._player.evaluate)
            tables.append((table, starts(settings, size, seed, order.records)))
        self.games = EndlessGames(tables, order.games)
        self._counted_at, self._counted = time.monotonic(), 0

    def play(
        self, model: ModelFile, first: int, resign_below: float, while_waiting: Callable[[], None]
    ) -> tuple[range, dict[str, float]]:
        self._player.update(self._network)
        self.games.resign_below = resign_below
        self._replay.store(first, self.games.take(while_waiting))
        now, evaluations = time.monotonic(), self.games.evaluations
        speed = (evaluations - self._counted) / (now - self._counted_at)
        self._counted_at, self._counted = now, evaluations
        return range(first, first + 1), {"evaluations_a_second": speed}


@contextlib.contextmanager
def games_on_gpu(
    order: Order, model: ModelFile, network: JointNetwork, first: int
) -> Iterator[GameSource]:
    """`network` plays, as it stands at the start of each generation."""
    source = _GamesOnGpu(order, model, network, first)
    with source.games:
        yield source
