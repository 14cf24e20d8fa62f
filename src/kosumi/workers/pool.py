"""Workers for jobs, and those that are processes on this machine."""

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
from kosumi.workers.ray_pool import RayWorkers

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_MOST_ON_WINDOWS = 60  # It can wait for only so many processes.


class Workers(Protocol):
    """Functions, jobs and results must be plain data that can travel to another process."""

    in_this_process: bool

    @property
    def count(self) -> int: ...

    def run(self, function: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> Iterator[_Result]:
        """The results as they come. A job is drawn only when a worker is free for it."""


class LocalWorkers:
    """Fresh processes, which end with this one. A single worker is this process itself."""

    def __init__(self, count: int) -> None:
        self.count = count = min(count, _MOST_ON_WINDOWS) if os.name == "nt" else count
        self._pool: futures.ProcessPoolExecutor | None = None
        self.in_this_process = count == 1
        if count > 1:
            context = multiprocessing.get_context("spawn")
            self._orders, self._lifeline = context.Pipe(duplex=False)
            self._pool = futures.ProcessPoolExecutor(count, context, _serve, (self._orders,))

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
            self._lifeline.close()
            self._pool.shutdown(cancel_futures=True)
            self._orders.close()


def open_workers(
    cores: int, ray: str | None, cores_a_job: int = 1
) -> contextlib.AbstractContextManager[Workers]:
    """On the Ray cluster at that address, or else on so many of this machine's cores."""
    if ray is None:
        return LocalWorkers(max(1, cores // cores_a_job))
    return contextlib.nullcontext(RayWorkers(ray, max(cores, cores_a_job), cores_a_job))


def _serve(lifeline: multiprocessing.connection.Connection) -> None:
    """Leave Ctrl-C to the parent, and end at once when it lets go of the lifeline or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        try:
            lifeline.poll(None)
        finally:
            for child in psutil.Process().children(recursive=True):
                child.kill()
            os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
