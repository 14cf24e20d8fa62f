"""The replay buffer: the self-play games that a network learns from.

AlphaGo Zero draws each batch uniformly from the positions of its latest 500,000 games (Silver et
al. 2017, Methods, "Optimization"). Mixing many games keeps the network from learning any one by
rote, and leaving out the oldest keeps it from imitating its weaker selves. The latest games that
are in use are called the window.

Here the games lie on disk, in one numbered file for each job that a worker played. So a run that
was interrupted loses only the jobs that were under way.
"""

import contextlib
import itertools
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import Progress
from kosumi.dataset.corpus import Corpus
from kosumi.selfplay.packing import JobResult
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.run import Run


class _Numbered(Protocol):
    @property
    def number(self) -> int: ...


_Job = TypeVar("_Job", bound=_Numbered)


class ReplayBuffer:
    """The games of the named stage of a run."""

    def __init__(self, run: Run, stage: str) -> None:
        self._run, self._folder = run, run.folder / stage
        self._folder.mkdir(exist_ok=True)
        self._loaded: dict[int, Corpus] = {}
        self._damaged: set[int] = set()

    @property
    def is_empty(self) -> bool:
        return not self._numbers()

    def store(self, number: int, corpus: Corpus) -> None:
        """Write the games of one job."""
        corpus.write(self._path(number))
        self._damaged.discard(number)
        self._loaded.pop(number, None)

    def read(self, number: int) -> Corpus | None:
        """Return the games of one job, or None if its file is missing or damaged."""
        if number not in self._loaded and (corpus := self._read_file(number)):
            self._loaded[number] = corpus
        return self._loaded.get(number)

    def read_all(self) -> Iterator[Corpus]:
        """Yield the games of each job in turn, so that they need not all fit in memory."""
        if not (numbers := self._numbers()):
            raise KosumiError(f"{self._folder}: there are no games to learn from")
        return filter(None, map(self._read_file, numbers))

    def window(self, positions: float, before: float = math.inf) -> Corpus:
        """Return the latest games, with about this many positions to learn from.

        Only the jobs with numbers under `before` are used.
        """
        latest: dict[int, Corpus] = {}
        for number in reversed(self._numbers()):
            if positions > 0 and number < before and (corpus := self.read(number)):
                latest[number], positions = corpus, positions - corpus.training_positions
        if not latest:
            raise KosumiError(f"{self._folder}: there are no games to learn from")
        self._loaded = latest
        return Corpus.join(list(latest.values())[::-1])

    def set_aside(self, name: str, games: Sequence[Corpus]) -> None:
        """Keep games that are not to be learned from yet, such as unfinished ones."""
        if games:
            Corpus.join(games).write(self._folder / f"{name}.npz")

    def take_back(self, name: str) -> list[Corpus]:
        """Return the games that were set aside. Their file is deleted, so none is used twice."""
        if not (path := self._folder / f"{name}.npz").exists():
            return []
        try:
            return Corpus.read(path).split()
        except KosumiError as error:
            self._run.warn(f"Left out {error}.")
            return []
        finally:
            path.unlink()

    def prune(self, most_bytes: int) -> None:
        """Delete the oldest files until the rest fit in `most_bytes`, but keep the last window."""
        for number in reversed(self._numbers()):
            most_bytes -= self._path(number).stat().st_size
            if most_bytes < 0 and number < min(self._loaded):
                self._path(number).unlink()

    def play(
        self, function: Callable[[_Job], JobResult], jobs: Iterable[_Job]
    ) -> Iterator[JobResult]:
        """Have the workers play the jobs that are not stored yet. Store and yield each result."""
        due = (job for job in jobs if self.read(job.number) is None)
        for result in self._run.resources.workers.run(function, due):
            self.store(result.number, result.corpus)
            yield result

    def fill(
        self,
        function: Callable[[_Job], JobResult],
        make_job: Callable[[int], _Job],
        games: int,
        games_a_job: int,
        budget: Budget,
    ) -> int:
        """Play until there are so many games, or until the budget is used up if it has a limit.

        At least one job is played, since later stages need games. Returns how many games there are.
        """
        spent_path = self._folder / "spent.json"
        with contextlib.suppress(OSError, ValueError, KeyError):
            budget.resume(json.loads(spent_path.read_bytes()))
        stored = {number for number in self._numbers() if self._read_file(number)}

        def share_done() -> float:
            return budget.share_done(len(stored) * games_a_job, games) if stored else 0.0

        has_limit = budget.seconds < math.inf
        numbers = itertools.count() if has_limit else range(math.ceil(games / games_a_job))
        missing = (number for number in numbers if number not in stored)
        due = map(make_job, itertools.takewhile(lambda _: share_done() < 1, missing))
        with Progress("Playing", share_done) as progress:
            for result in self.play(function, due):
                stored.add(result.number)
                write_atomically(spent_path, json.dumps(budget.spent).encode())
                progress.update()
        return len(stored) * games_a_job

    def _numbers(self) -> list[int]:
        names = (path.stem for path in self._folder.glob("*.npz"))
        return sorted(int(name) for name in names if name.isdecimal())

    def _read_file(self, number: int) -> Corpus | None:
        if number not in self._damaged and self._path(number).exists():
            try:
                return Corpus.read(self._path(number))
            except KosumiError as error:
                self._run.warn(f"Left out {error}.")
                self._damaged.add(number)
        return None

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:07}.npz"
