"""The interface of a pool of workers, and the pool of processes on this machine."""

import concurrent.futures as futures
import contextlib
import itertools
import multiprocessing.connection
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, Self, TypeVar

import psutil

from kosumi.base.errors import KosumiError
from kosumi.base.terminal import escape_standard_streams
from kosumi.workers.ray_pool import RayWorkers

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_MOST_ON_WINDOWS = 60  # Windows cannot wait for more processes than this at once.


class Workers(Protocol):
    """A pool that runs jobs in parallel. Functions, jobs and results must be picklable."""

    in_this_process: bool

    @property
    def count(self) -> int:
        """The number of jobs that can run at once."""

    def run(self, function: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> Iterator[_Result]:
        """Yield results as they are ready. A job is taken only when a worker is free for it."""


class LocalWorkers:
    """New processes that end when this one does. With a count of 1, jobs run in this process."""

    def __init__(self, count: int) -> None:
        self.count = count = min(count, _MOST_ON_WINDOWS) if os.name == "nt" else count
        self._pool: futures.ProcessPoolExecutor | None = None
        self.in_this_process = count == 1
        if count > 1:
            context = multiprocessing.get_context("spawn")
            self._child_end, self._parent_end = context.Pipe(duplex=False)
            self._pool = futures.ProcessPoolExecutor(
                count, context, _set_up_worker, (self._child_end,)
            )

    def run(self, function: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> Iterator[_Result]:
        if self._pool is None:
            yield from map(function, jobs)
            return
        waiting = iter(jobs)
        running: set[futures.Future[_Result]] = set()
        try:
            while True:
                more = itertools.islice(waiting, self.count - len(running))
                running |= {self._pool.submit(function, job) for job in more}
                if not running:
                    return
                done, running = futures.wait(running, return_when=futures.FIRST_COMPLETED)
                yield from (job.result() for job in done)
        except futures.BrokenExecutor:
            raise KosumiError("a worker process died: it may have run out of memory") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._parent_end.close()
            self._pool.shutdown(cancel_futures=True)
            self._child_end.close()


def open_workers(
    cores: int, ray: str | None, cores_per_job: int = 1
) -> contextlib.AbstractContextManager[Workers]:
    """Return the workers of the cluster at the address `ray`, or else of `cores` local cores."""
    if ray is None:
        return LocalWorkers(max(1, cores // cores_per_job))
    return contextlib.nullcontext(RayWorkers(ray, max(cores, cores_per_job), cores_per_job))


def _set_up_worker(pipe: multiprocessing.connection.Connection) -> None:
    """Leave Ctrl-C and SIGTERM to the parent, and exit as soon as it closes the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: None)  # SIG_IGN would pass on to a GTP program.
    escape_standard_streams()

    def end_with_parent() -> None:
        try:
            pipe.poll(None)
        finally:
            for child in psutil.Process().children(recursive=True):
                child.kill()
            os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
