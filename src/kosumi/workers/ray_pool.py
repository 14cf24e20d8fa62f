"""Running jobs on a Ray cluster. Ray runs a lost job again, and delivers each result once."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import kosumi
from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.workers.cluster import connect, count_workers

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_MOST_RETRIES = 10
_SECONDS_BETWEEN_COUNTS = 1.0  # The cores are counted again and again, as nodes come and go.


class RayWorkers:
    """The `Workers` of a cluster: as many as it has room for, at `cores_per_job` cores each."""

    in_this_process = False

    def __init__(
        self, address: str, local_cores: int | None = None, cores_per_job: int = 1
    ) -> None:
        self._ray, self._cores_per_job = connect(address, local_cores), cores_per_job
        self._task = self._ray.remote(num_cpus=cores_per_job, max_retries=_MOST_RETRIES)(_run_job)

    @property
    def count(self) -> int:
        return count_workers(self._ray, self._cores_per_job)

    def run(self, function: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> Iterator[_Result]:
        ray, waiting, last_count = self._ray, iter(jobs), 1
        running: list[Any] = []
        try:
            while True:
                if not (count := self.count) and last_count:
                    say("The cluster has no worker with enough cores. Waiting for one to join.")
                last_count = count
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


def _run_job(version: str, function: Callable[[_Job], _Result], job: _Job) -> _Result:
    check_version(version)
    return function(job)


def check_version(version: str) -> None:
    """Refuse to work for another version of kosumi, as each worker runs its own installation."""
    if version != kosumi.__version__:
        raise KosumiError(f"a worker has kosumi {kosumi.__version__}, not {version}")


def last_line(error: Exception) -> str:
    """Return the cause of one of Ray's errors, without the worker's traceback."""
    return str(error).strip().splitlines()[-1]
