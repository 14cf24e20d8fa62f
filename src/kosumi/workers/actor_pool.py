"""A pool of Ray actors: long-lived workers for many short tasks, such as evaluating leaves.

Sending a task does not wait for its result, and a task that is lost is not run again. An actor that
dies or stops answering is replaced.
"""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

import kosumi
from kosumi.base.progress import say
from kosumi.workers.cluster import connect, count_workers
from kosumi.workers.ray_pool import check_version, last_line

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_TASKS_PER_ACTOR = 2  # One travels while the actor works on the other.
_SHORTEST_BACKOFF, _LONGEST_BACKOFF = 2.0, 300.0  # Seconds between attempts to start actors.
_SECONDS_TO_START, _SECONDS_FOR_STRAGGLERS = 120.0, 10.0  # Actors may have to compile kernels.
_SECONDS_OF_SILENCE = 60.0


class _Actor:
    def __init__(self, version: str, prepare: Callable[[], Callable[[Any], Any]]) -> None:
        check_version(version)
        self._function = prepare()

    def run(self, task: Any) -> Any:
        """Return the result of the task. None is no task: it asks whether the actor is ready."""
        return None if task is None else self._function(task)


class ActorPool(Generic[_Task, _Result]):
    """One actor for each core of a cluster. Only one thread at a time may use the pool.

    Each actor calls `prepare` once, which returns the function that turns a task into its result.
    """

    def __init__(self, address: str, prepare: Callable[[], Callable[[_Task], _Result]]) -> None:
        self._ray = ray = connect(address)
        self._actor_class, self._prepare = ray.remote(num_cpus=1)(_Actor), ray.put(prepare)
        self._loads: dict[Any, int] = {}  # How many unanswered tasks each ready actor has.
        self._pending: dict[Any, tuple[Any, float]] = {}  # Each future's actor and time of sending.
        self._starting: set[Any] = set()
        self._cores, self._next_start, self._backoff = count_workers(ray), 0.0, _SHORTEST_BACKOFF
        self._has_gathered = False
        threading.Thread(target=self._count_cores, daemon=True).start()

    @property
    def ready(self) -> int:
        """The number of actors that can take tasks."""
        return len(self._loads)

    def gather(self) -> None:
        """Wait for the actors to start. Only the first call waits, as some may never get a core."""
        self.collect(0)
        deadline = time.monotonic() + (0 if self._has_gathered else _SECONDS_TO_START)
        while self._starting and time.monotonic() < deadline:
            self.collect(0.2)
            if self.ready:
                deadline = min(deadline, time.monotonic() + _SECONDS_FOR_STRAGGLERS)
        self._has_gathered = True

    def free_worker(self, among: int | None = None) -> Hashable | None:
        """Return the least busy of the first `among` actors, or None if they are all full."""
        actor = min(list(self._loads)[:among], key=self._loads.__getitem__, default=None)
        return actor if actor is not None and self._loads[actor] < _TASKS_PER_ACTOR else None

    def send(self, actor: Any, task: _Task) -> Hashable:
        """Send a task to an actor, and return the future under which `collect` reports it."""
        future = actor.run.remote(task)
        self._pending[future] = actor, time.monotonic()
        self._loads[actor] += 1
        return future

    def collect(self, seconds: float) -> list[tuple[Hashable, _Result | None]]:
        """Wait up to `seconds` for a task to end, and return each such future with its result.

        The result is None if the actor was lost.
        """
        self._start_missing_actors()
        done = self._ray.wait(list(self._pending), timeout=seconds)[0] if self._pending else []
        if not done:
            self._kill_silent_actors()
        return [(future, self._result(future)) for future in done]

    def _kill_silent_actors(self) -> None:
        for actor, sent_at in self._pending.values():
            if actor in self._loads and time.monotonic() > sent_at + _SECONDS_OF_SILENCE:
                say("A worker has stopped answering, and will be replaced.")
                del self._loads[actor]
                self._ray.kill(actor)

    def _result(self, future: Any) -> _Result | None:
        actor, _ = self._pending.pop(future)
        try:
            result = self._ray.get(future)
        except self._ray.exceptions.RayError as error:
            if self._loads.pop(actor, None) is not None or actor in self._starting:
                say(f"A worker was lost: {last_line(error)}")
            if actor in self._starting:  # The next one is likely to fail in the same way.
                self._starting.remove(actor)
                self._backoff = min(2 * self._backoff, _LONGEST_BACKOFF)
            return None
        if actor in self._starting:
            self._starting.remove(actor)
            self._loads[actor], self._backoff = 0, _SHORTEST_BACKOFF
        elif actor in self._loads:
            self._loads[actor] -= 1
        return result

    def _start_missing_actors(self) -> None:
        missing = self._cores - len(self._loads) - len(self._starting)
        if missing > 0 and time.monotonic() > self._next_start:
            self._next_start = time.monotonic() + self._backoff
            for _ in range(missing):
                actor = self._actor_class.remote(kosumi.__version__, self._prepare)
                self._pending[actor.run.remote(None)] = actor, time.monotonic()
                self._starting.add(actor)

    def _count_cores(self) -> None:
        """Follow the cluster's size, in a thread, since a cluster in trouble is slow to answer."""
        while self._ray.is_initialized():
            self._cores = count_workers(self._ray)
            time.sleep(_SHORTEST_BACKOFF)
