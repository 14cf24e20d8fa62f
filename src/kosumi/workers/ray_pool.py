"""Jobs on a Ray cluster. Ray runs a lost job again, and delivers each result once."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import kosumi
from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.workers.cluster import join, places

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_MOST_RETRIES = 10
_SECONDS_BETWEEN_COUNTS = 1.0  # Of the cores, as nodes come and go.


class RayWorkers:
    in_this_process = False

    def __init__(self, address: str, local_cores: int | None = None, cores_a_job: int = 1) -> None:
        self._ray, self._cores_a_job = join(address, local_cores), cores_a_job
        self._task = self._ray.remote(num_cpus=cores_a_job, max_retries=_MOST_RETRIES)(_work)

    @property
    def count(self) -> int:
        return places(self._ray, self._cores_a_job)

    def run(self, function: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> Iterator[_Result]:
        ray, waiting, before = self._ray, iter(jobs), 1
        running: list[Any] = []
        try:
            while True:
                if not (count := self.count) and before:
                    say("The cluster has no worker with enough cores. Waiting for one to join.")
                before = count
                more = itertools.islice(waiting, max(0, max(count, 1) - len(running)))
                running += [self._task.remote(kosumi.__version__, function, job) for job in more]
                if not running:
                    return
                done, running = ray.wait(running, timeout=_SECONDS_BETWEEN_COUNTS)
                yield from ray.get(done)
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            if isinstance(cause, KosumiError):
                raise cause from None
            raise KosumiError(f"a job failed on the cluster: {last_line(error)}") from error
        finally:
            for job in running:
                ray.cancel(job, force=True)


def _work(version: str, function: Callable[[_Job], _Result], job: _Job) -> _Result:
    check_version(version)
    return function(job)


def check_version(version: str) -> None:
    """On a worker, whose own installation does the work."""
    if version != kosumi.__version__:
        raise KosumiError(f"a worker has kosumi {kosumi.__version__}, not {version}")


def last_line(error: Exception) -> str:
    """Ray's errors hold the worker's whole traceback."""
    return str(error).strip().splitlines()[-1]
