"""Lasting workers on a Ray cluster, for errands that are too short to wait for or to repeat."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

import kosumi
from kosumi.base.progress import say
from kosumi.workers.cluster import join, places
from kosumi.workers.ray_pool import check_version, last_line

_Errand = TypeVar("_Errand")
_Answer = TypeVar("_Answer")

_ERRANDS_EACH = 2  # One is on its way while the other is worked on.
_SECONDS_BETWEEN_HIRINGS, _LONGEST_PAUSE = 2.0, 300.0
_SECONDS_TO_START, _SECONDS_FOR_STRAGGLERS = 120.0, 10.0  # They may have to compile.
_SECONDS_OF_SILENCE = 60.0


class _Hand:
    def __init__(self, version: str, prepare: Callable[[], Callable[[Any], Any]]) -> None:
        check_version(version)
        self._work = prepare()

    def do(self, task: Any) -> Any:
        return None if task is None else self._work(task)


class ActorPool(Generic[_Errand, _Answer]):
    """A worker for each core of the cluster. `prepare` runs on each, and returns what it does.

    Only one thread at a time may use it.
    """

    def __init__(self, address: str, prepare: Callable[[], Callable[[_Errand], _Answer]]) -> None:
        self._ray = ray = join(address)
        self._kind, self._prepare = ray.remote(num_cpus=1)(_Hand), ray.put(prepare)
        self._loads: dict[Any, int] = {}  # The unanswered errands of each worker that is ready.
        self._sent: dict[Any, tuple[Any, float]] = {}  # By ticket: its worker, and when it left.
        self._starting: set[Any] = set()
        self._cores, self._hire_at, self._pause = places(ray), 0.0, _SECONDS_BETWEEN_HIRINGS
        self._has_gathered = False
        threading.Thread(target=self._count_cores, daemon=True).start()

    @property
    def ready(self) -> int:
        return len(self._loads)

    def gather(self) -> None:
        """Wait for the workers to start, but only once: some may be waiting for a busy core."""
        self.collect(0)
        deadline = time.monotonic() + (0 if self._has_gathered else _SECONDS_TO_START)
        while self._starting and time.monotonic() < deadline:
            self.collect(0.2)
            if self.ready:
                deadline = min(deadline, time.monotonic() + _SECONDS_FOR_STRAGGLERS)
        self._has_gathered = True

    def free_worker(self, among: int | None = None) -> Hashable | None:
        """The least busy of the first so many, if it can take an errand."""
        worker = min(list(self._loads)[:among], key=self._loads.__getitem__, default=None)
        return worker if worker is not None and self._loads[worker] < _ERRANDS_EACH else None

    def send(self, worker: Any, task: _Errand) -> Hashable:
        """Returns a ticket."""
        ticket = worker.do.remote(task)
        self._sent[ticket] = worker, time.monotonic()
        self._loads[worker] += 1
        return ticket

    def collect(self, seconds: float) -> list[tuple[Hashable, _Answer | None]]:
        """Wait so long for a ticket's answer, which is None if its worker is lost."""
        self._hire()
        found = self._ray.wait(list(self._sent), timeout=seconds)[0] if self._sent else []
        if not found:
            self._dismiss_the_silent()
        return [(ticket, self._open(ticket)) for ticket in found]

    def _dismiss_the_silent(self) -> None:
        for worker, left in self._sent.values():
            if worker in self._loads and time.monotonic() > left + _SECONDS_OF_SILENCE:
                say("A worker has stopped answering, and is replaced.")
                del self._loads[worker]
                self._ray.kill(worker)

    def _open(self, ticket: Any) -> _Answer | None:
        worker, _ = self._sent.pop(ticket)
        try:
            answer = self._ray.get(ticket)
        except self._ray.exceptions.RayError as error:
            if self._loads.pop(worker, None) is not None or worker in self._starting:
                say(f"A worker is lost: {last_line(error)}")
            if worker in self._starting:  # The next may well fail alike.
                self._starting.remove(worker)
                self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            return None
        if worker in self._starting:
            self._starting.remove(worker)
            self._loads[worker], self._pause = 0, _SECONDS_BETWEEN_HIRINGS
        elif worker in self._loads:
            self._loads[worker] -= 1
        return answer

    def _hire(self) -> None:
        missing = self._cores - len(self._loads) - len(self._starting)
        if missing > 0 and time.monotonic() > self._hire_at:
            self._hire_at = time.monotonic() + self._pause
            for _ in range(missing):
                worker = self._kind.remote(kosumi.__version__, self._prepare)
                self._sent[worker.do.remote(None)] = worker, time.monotonic()
                self._starting.add(worker)

    def _count_cores(self) -> None:
        """In a thread of its own, as a cluster in trouble can take long to say."""
        while self._ray.is_initialized():
            self._cores = places(self._ray)
            time.sleep(_SECONDS_BETWEEN_HIRINGS)
