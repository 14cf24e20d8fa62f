"""The time that a stage may take, and the clock that measures it.

`--minutes` is time for learning. So the clock stands still while kernels are compiled, whether in
this process or in a worker, and while game records are downloaded and read.
"""

import collections
import contextlib
import functools
import math
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from kosumi.jit.kernels import seconds_compiling
from kosumi.workers.pool import Workers

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_THIS_PROCESS = uuid.uuid4()  # Process ids are not unique in a cluster.


class Clock:
    """Measures elapsed time and processor time. Only differences between readings have meaning."""

    def __init__(self) -> None:
        self._offsets = {"seconds": 0.0, "cpu_seconds": 0.0}

    def read(self) -> dict[str, float]:
        """Return both times, under the names that checkpoints use."""
        return {
            "seconds": time.monotonic() - seconds_compiling() + self._offsets["seconds"],
            "cpu_seconds": time.process_time() + self._offsets["cpu_seconds"],
        }

    def add(self, seconds: float, cpu_seconds: float) -> None:
        """Move the clock forwards, or backwards if a number is negative."""
        self._offsets["seconds"] += seconds
        self._offsets["cpu_seconds"] += cpu_seconds

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the time of a `with` block off the clock."""
        before = self.read()
        yield
        self.add(**{name: before[name] - now for name, now in self.read().items()})


class Budget:
    """A number of seconds on a clock, counted from now."""

    def __init__(self, clock: Clock, seconds: float = math.inf) -> None:
        self._clock, self.seconds, self._start = clock, seconds, clock.read()

    @property
    def spent(self) -> dict[str, float]:
        """The times used so far. A checkpoint stores them, and passes them to `resume`."""
        return {name: now - self._start[name] for name, now in self._clock.read().items()}

    def resume(self, spent: Mapping[str, Any]) -> None:
        """Go on counting from a checkpoint's times, so that a resumed stage takes only the rest."""
        self._start = {name: now - spent[name] for name, now in self._clock.read().items()}

    def part(self, share: float) -> "Budget":
        """Return a new budget with that share of this one's seconds, counted from now."""
        return Budget(self._clock, share * self.seconds)

    def share_used(self) -> float:
        """Return the share of the time that has passed."""
        return self.spent["seconds"] / self.seconds if self.seconds else 1.0

    def is_used_up(self) -> bool:
        return self.share_used() >= 1

    def share_done(self, done: float, planned: float) -> float:
        """Return how far a stage has come: by the time if that is limited, or else by its count.

        However little time a stage has, it does its first piece of work, unless it has none at all.
        """
        if self.seconds and not done:
            return 0.0
        return self.share_used() if self.seconds < math.inf else done / planned


class MeteredWorkers:
    """Workers that put their processor time on a clock, and take their compiling off it."""

    def __init__(self, workers: Workers, clock: Clock) -> None:
        self._workers, self._clock = workers, clock
        self.in_this_process = workers.in_this_process

    @property
    def count(self) -> int:
        return self._workers.count

    def run(self, function: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> Iterator[_Result]:
        """Yield the results of the jobs as they come."""
        if self.in_this_process:  # The clock already measures this process.
            yield from self._workers.run(function, jobs)
            return
        compiled: dict[uuid.UUID, float] = collections.defaultdict(float)
        metered = functools.partial(_run_metered, function)
        for result, process, compile_seconds, cpu_seconds in self._workers.run(metered, jobs):
            # Workers compile side by side, so the time lost is that of the slowest, not the sum.
            lost_before = max(compiled.values(), default=0.0)
            compiled[process] += compile_seconds
            self._clock.add(lost_before - max(compiled.values()), cpu_seconds)
            yield result


def _run_metered(
    function: Callable[[_Job], _Result], job: _Job
) -> tuple[_Result, uuid.UUID, float, float]:
    compiled, cpu_seconds = seconds_compiling(), time.process_time()
    result = function(job)
    return result, _THIS_PROCESS, seconds_compiling() - compiled, time.process_time() - cpu_seconds
