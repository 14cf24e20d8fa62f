"""A stage's games on disk, one file for each job, and the window of the latest ones."""

import contextlib
import itertools
import json
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Protocol, TypeVar

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import Progress, say
from kosumi.dataset.corpus import Corpus
from kosumi.selfplay.packing import JobResult
from kosumi.training.runs.run import Budget, Run


class _Numbered(Protocol):
    @property
    def number(self) -> int: ...


_Job = TypeVar("_Job", bound=_Numbered)


class Replay:
    def __init__(self, run: Run, name: str) -> None:
        self._run, self._folder = run, run.folder / name
        self._folder.mkdir(exist_ok=True)
        self._loaded: dict[int, Corpus] = {}
        self._damaged: set[int] = set()
        self.cpu_seconds = self.network_seconds = 0.0  # Of the jobs played, until reset.

    def numbers(self) -> list[int]:
        return sorted(
            int(path.stem) for path in self._folder.glob("*.npz") if path.stem.isdecimal()
        )

    def play(
        self, function: Callable[[_Job], JobResult], jobs: Iterable[_Job], budget: Budget
    ) -> Iterator[int]:
        """Run and store the jobs that have no whole file yet. Yields their numbers."""
        due = (job for job in jobs if self.read(job.number) is None)
        for harvest in self._run.means.workers.run(function, due):
            self.store(harvest.number, harvest.corpus)
            self.cpu_seconds += harvest.cpu_seconds
            self.network_seconds += harvest.network_seconds
            budget.count_work(harvest.cpu_seconds, self._run.means.workers)
            yield harvest.number

    def store(self, number: int, corpus: Corpus) -> None:
        corpus.write(self._path(number))
        self._damaged.discard(number)
        self._loaded.pop(number, None)

    def fill(
        self,
        function: Callable[[_Job], JobResult],
        job: Callable[[int], _Job],
        jobs: float,
        budget: Budget,
    ) -> None:
        """Run jobs until there are so many, or until the time is used up; but at least one."""
        spent = self._folder / "spent.json"
        with contextlib.suppress(OSError, ValueError, KeyError):
            budget.resume(json.loads(spent.read_bytes()))
        whole = {number for number in self.numbers() if self._read_file(number)}

        def share_done() -> float:
            return budget.share_done(len(whole) / jobs) if whole else 0.0

        numbers = itertools.count() if budget.seconds < math.inf else range(math.ceil(jobs))
        missing = (number for number in numbers if number not in whole)
        due = (job(number) for number in itertools.takewhile(lambda _: share_done() < 1, missing))
        with Progress("Playing", share_done) as progress:
            for number in self.play(function, due, budget):
                whole.add(number)
                write_atomically(spent, json.dumps(budget.spent).encode())
                progress.update()

    def every_job(self) -> Iterator[Corpus]:
        """One at a time, so that they need not all fit in memory."""
        if not (numbers := self.numbers()):
            raise KosumiError(f"{self._folder}: there are no games to learn from")
        return filter(None, map(self._read_file, numbers))

    def read(self, number: int) -> Corpus | None:
        """None if the file is missing or damaged."""
        if number not in self._loaded and (corpus := self._read_file(number)):
            self._loaded[number] = corpus
        return self._loaded.get(number)

    def _read_file(self, number: int) -> Corpus | None:
        if number not in self._damaged and self._path(number).exists():
            try:
                return Corpus.read(self._path(number))
            except KosumiError as error:
                say(f"Skipping {error}")
                self._damaged.add(number)
        return None

    def window(self, lessons: float, before: float = float("inf")) -> Corpus:
        """The latest games of the jobs numbered under `before`, with about this many lessons."""
        latest: dict[int, Corpus] = {}
        for number in reversed(self.numbers()):
            if lessons > 0 and number < before and (corpus := self.read(number)):
                latest[number], lessons = corpus, lessons - corpus.lessons
        if not latest:
            raise KosumiError(f"{self._folder}: there are no games to learn from")
        self._loaded = latest
        return Corpus.join(list(latest.values())[::-1])

    def prune(self, most_bytes: int) -> None:
        """Delete the oldest files past this size, but none of the last window."""
        for number in reversed(self.numbers()):
            most_bytes -= self._path(number).stat().st_size
            if most_bytes < 0 and number < min(self._loaded):
                self._path(number).unlink()

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:07}.npz"
