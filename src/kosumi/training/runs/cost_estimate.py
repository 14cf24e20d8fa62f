"""Rough estimates of the time, disk and memory that a run will take, shown before it begins."""

import math
import shutil
from collections.abc import Sequence
from typing import NamedTuple

from kosumi.base.progress import duration, say
from kosumi.training.runs.run import Run
from kosumi.training.trainer.devices import CPU

# Multiplications a second on an ordinary core, counting only those of a plain forward pass.
_LEARNING_SPEED, _PLAYING_SPEED = 2.4e10, 1e11
_OVERHEAD_WEIGHTS = 150_000  # The work around a network costs as much as this many more weights.
_BYTES_A_WEIGHT = 200  # This covers the checkpoint, the optimiser's state and the model files.
_RECORDS_DISK = 90e6  # For 100,000 games.
_TRAINER_MEMORY, _WORKER_MEMORY = 0.7e9, 0.3e9


class CostEstimate(NamedTuple):
    """What one stage will roughly take."""

    cpu_seconds: float = 0.0
    disk_bytes: float = 0.0
    memory_bytes: float = 0.0


def network_cost(
    weights: int, size: int, learned: float = 0, evaluated: float = 0, stored_bytes: float = 0
) -> CostEstimate:
    """Estimate the cost of learning and evaluating so many positions, and of storing games."""
    work = (weights + _OVERHEAD_WEIGHTS) * size * size
    seconds = work * (learned / _LEARNING_SPEED + evaluated / _PLAYING_SPEED)
    disk_bytes = weights * _BYTES_A_WEIGHT + stored_bytes
    return CostEstimate(seconds, disk_bytes, 3 * disk_bytes)


def say_forecast(run: Run, costs: Sequence[CostEstimate], seconds: float) -> None:
    """Tell the user what these stages will take. `seconds` is their time limit, or infinite."""
    threads, device = run.resources.threads, run.resources.device
    if seconds == math.inf:
        seconds = sum(cost.cpu_seconds for cost in costs) / threads
    disk = sum(cost.disk_bytes for cost in costs) + _RECORDS_DISK * run.has_records
    memory = _TRAINER_MEMORY + _WORKER_MEMORY * threads
    memory += max((cost.memory_bytes for cost in costs), default=0)
    say(
        f"Expect roughly {duration(seconds)} with --threads {threads}, less any time already "
        f"spent, and {disk / 1e6:,.0f} MB of disk and {memory / 1e9:.1f} GB of memory."
    )
    if device != CPU:
        say(f"The networks learn on {device}, which can take far less time.")
    if (free := shutil.disk_usage(run.folder).free) < disk:
        say(f"Only {free / 1e6:,.0f} MB of disk is free.")
