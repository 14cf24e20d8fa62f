"""The speed of a distributed search's master, measured with workers that answer at once."""

import pickle
import time
from collections.abc import Callable

import numpy as np

from kosumi.bench.signatures import sample_game
from kosumi.mcts.distributed.master import DistributedSearch
from kosumi.mcts.distributed.worker import Task, TaskResult
from kosumi.mcts.settings import SearchSettings
from kosumi.nn.model import Model
from kosumi.workers.actor_pool import ActorPool

_SIZE = 19
_BATCHES = (4, 16, 64, 256)
_LOGIT_SPREAD, _VALUE_SPREAD = 2.5, 0.1  # For a tree about as deep as a real one.


def _prepare_instant_worker() -> Callable[[Task], TaskResult]:
    rng, rows = np.random.default_rng(0), 2 * max(_BATCHES)
    policy = rng.normal(0, _LOGIT_SPREAD, (rows, _SIZE**2 + 1)).astype(np.float32)
    value = rng.normal(0, _VALUE_SPREAD, (rows, 2)).astype(np.float32)

    def run_task(task: Task) -> TaskResult:
        drawn = rng.integers(rows, size=task.rows)
        return TaskResult(policy[drawn].tobytes(), value[drawn].tobytes(), b"")

    return run_task


class _RecordingPool(ActorPool[Task, TaskResult]):
    """A pool that keeps the last task, so that its size can be measured."""

    def send(self, worker: object, task: Task) -> object:
        self.last = task
        return super().send(worker, task)


def measure_master(model: Model, address: str, seconds: float) -> list[dict[str, int]]:
    """Measure each batch size on 19x19. The CPU time includes that of Ray's own threads."""
    actors, results = _RecordingPool(address, _prepare_instant_worker), []
    for batch in _BATCHES:
        settings = SearchSettings(batch=batch, cache=False, seed=0, memory_mb=1000)
        search = DistributedSearch(model, settings, actors)
        search.warm_up()
        started, cpu_started = time.perf_counter(), time.process_time()
        leaves, last = search.run(sample_game(_SIZE), seconds=seconds).visits, actors.last
        results.append(
            {
                "batch": batch,
                "leaves_a_second": round(leaves / (time.perf_counter() - started)),
                "cpu_microseconds_a_leaf": round(
                    1e6 * (time.process_time() - cpu_started) / leaves
                ),
                "bytes_a_leaf": len(pickle.dumps((last, _prepare_instant_worker()(last))))
                // last.count,
            }
        )
    return results


def describe_master(results: list[dict[str, int]]) -> str:
    titles = ("Batch", "Leaves a second", "CPU microseconds", "Bytes a leaf")
    rows = [titles, *([f"{number:,}" for number in each.values()] for each in results)]
    return "\n".join("".join(f"{cell:>20}" for cell in row) for row in rows)
