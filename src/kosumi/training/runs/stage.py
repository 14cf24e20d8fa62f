"""What every stage of a recipe has."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from kosumi.base.settings import between, check_ranges
from kosumi.training.runs.run import Budget, Run

Stages: TypeAlias = Mapping[str, "Stage"]
"""A recipe's, by name."""

# Products a second on an ordinary core, counting only those of a direct forward pass.
_LEARNING_SPEED, _PLAYING_SPEED = 2.4e10, 1e11
_OVERHEAD_WEIGHTS = 150_000  # What surrounds a network costs as much as this many more.
_BYTES_A_WEIGHT = 200  # In a checkpoint, with the optimiser's state, and in the model files.


class Needs(NamedTuple):
    """Rough figures, for a warning before the work."""

    cpu_seconds: float = 0.0
    disk_bytes: float = 0.0
    memory_bytes: float = 0.0

    @staticmethod
    def for_network(
        weights: int, size: int, learned: float = 0, evaluated: float = 0, stored_bytes: float = 0
    ) -> "Needs":
        """For so many positions learned and evaluated, and so much kept of games."""
        work = (weights + _OVERHEAD_WEIGHTS) * size * size
        seconds = work * (learned / _LEARNING_SPEED + evaluated / _PLAYING_SPEED)
        kept = weights * _BYTES_A_WEIGHT + stored_bytes
        return Needs(seconds, kept, 3 * kept)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Stage(abc.ABC):
    """A subclass's fields are the settings of its table in a recipe."""

    name: str = ""
    """Names its files and metrics. By default it is the stage's kind."""
    share: float = between(1.0, 0.001)
    """Of `--minutes`, relative to the other stages."""

    def __post_init__(self) -> None:
        check_ranges(self)

    def sources(self) -> Mapping[str, tuple[str, ...]]:
        """The settings that name an earlier stage, each with the kinds that it may name."""
        return {}

    def is_needed(self, run: Run) -> bool:
        """A stage that is not leaves its minutes to the others."""
        return True

    @abc.abstractmethod
    def needs(self, stages: Stages) -> Needs:
        """Without `--minutes`."""

    @abc.abstractmethod
    def run(self, run: Run, budget: Budget) -> None:
        """Do the work, or what is left of it, and stop when the budget is used up."""
