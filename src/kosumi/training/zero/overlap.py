"""Overlapping play with learning, so that a cluster's players need not wait for its one learner.

AlphaGo Zero played, learned and evaluated all at once (Silver et al. 2017, Methods, "Self-play
training pipeline"). Here the players may be `staleness` generations ahead. With 1:

    players   | games 0 | games 1 | games 2 | games 3 |
    learner             | learn 0 | learn 1 | learn 2 |

Without overlap, games 2 would come from the network that has learned games 1. Now they come from
the one before it. If the learner falls further behind than the bound allows, the players wait.
"""

import collections
import dataclasses
import threading
from collections.abc import Callable, Iterator
from typing import Self

from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.packing import JobResult
from kosumi.selfplay.searched import SearchedGames, play_searched_games
from kosumi.training.zero.game_sources import GenerationJob, speed_metrics, split_into_jobs
from kosumi.training.zero.replay_buffer import ReplayBuffer

_SECONDS_BETWEEN_POLLS = 0.2


@dataclasses.dataclass
class _Generation:
    """A generation that a thread is handing to the workers, or whose results it is waiting for."""

    files: range
    results: list[JobResult] = dataclasses.field(default_factory=list)
    failure: BaseException | None = None
    handed_out: threading.Event = dataclasses.field(default_factory=threading.Event)
    ended: threading.Event = dataclasses.field(default_factory=threading.Event)


class OverlappedGames:
    """Keeps the workers playing while a `with` block lasts, for at most so many generations."""

    seconds_between_models = 0.0
    player = None

    def __init__(self, job: GenerationJob, staleness: int, most_generations: float) -> None:
        self._job, self._staleness, self._generations_left = job, staleness, most_generations
        self._begun: collections.deque[_Generation] = collections.deque()
        self._is_over = self._is_abandoned = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        """Begin no more jobs. Those under way are stored for later, unless the run has failed."""
        self._is_over = True
        try:
            for generation in self._begun if error is None else ():
                generation.ended.wait()
        finally:
            self._is_abandoned = True

    def play(
        self, model: ModelFile, first: int, resign_below: float, while_waiting: Callable[[], None]
    ) -> tuple[range, dict[str, float]]:
        """Give `model` all the generations that it may play, and then wait for the next one due."""
        while len(self._begun) <= self._staleness and self._generations_left > 0:
            before = self._begun[-1] if self._begun else None
            number = before.files.stop if before else first
            jobs = split_into_jobs(self._job, model, number, resign_below)
            self._begun.append(generation := _Generation(range(number, number + len(jobs))))
            self._generations_left -= 1
            arguments = generation, jobs, before
            threading.Thread(target=self._run, args=arguments, daemon=True).start()
        while not (due := self._begun[0]).ended.wait(_SECONDS_BETWEEN_POLLS):
            while_waiting()
        self._begun.popleft()
        if due.failure:
            raise due.failure
        return due.files, speed_metrics(due.results)

    def _run(
        self, generation: _Generation, jobs: list[SearchedGames], before: _Generation | None
    ) -> None:
        run = self._job.run
        try:
            buffer = ReplayBuffer(run, run.stage)  # The learner's own is not safe for threads.
            missing = [job for job in jobs if buffer.read(job.number) is None]
            if before:  # Its jobs go first, since the learner needs them sooner.
                before.handed_out.wait()
            due = self._hand_out(generation, missing)
            for result in run.resources.workers.run(play_searched_games, due):
                if self._is_abandoned:
                    break
                buffer.store(result.number, result.corpus)
                generation.results.append(result)
        except BaseException as error:
            generation.failure = error
        finally:
            generation.handed_out.set()
            generation.ended.set()

    def _hand_out(
        self, generation: _Generation, jobs: list[SearchedGames]
    ) -> Iterator[SearchedGames]:
        for job in jobs:
            if self._is_over:
                return
            if job is jobs[-1]:  # The next generation's jobs now queue up behind this one.
                generation.handed_out.set()
            yield job
