"""The base class of a recipe's stages."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import TypeAlias

from kosumi.base.settings import between, check_fields
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate
from kosumi.training.runs.run import Run

Stages: TypeAlias = Mapping[str, "Stage"]
"""The stages of a recipe, by name."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Stage(abc.ABC):
    """One step of a recipe. The fields of a subclass are the keys of its `[[stages]]` table."""

    name: str = ""
    """The name of the stage's files and metrics. By default it is the stage's kind."""
    share: float = between(1.0, 0.001)
    """The stage's share of `--minutes`, relative to the shares of the other stages."""

    def __post_init__(self) -> None:
        check_fields(self)

    def sources(self) -> Mapping[str, tuple[str, ...]]:
        """Return the settings that name an earlier stage, each with the kinds that it may name."""
        return {}

    def reason_to_skip(self, run: Run) -> str | None:
        """Return why this run does not need the stage, if so. Other stages then get its time."""
        return None

    def make_model_now(self, run: Run) -> None:  # noqa: B027
        """Turn what the stage has learned so far into a model, if it can, as the run must stop."""

    @abc.abstractmethod
    def estimate_cost(self, stages: Stages) -> CostEstimate:
        """Estimate what the stage takes when no `--minutes` are given."""

    @abc.abstractmethod
    def run(self, run: Run, budget: Budget) -> str:
        """Do the work that remains, within the budget, and return a summary for the user.

        Whatever the stage leaves out goes into that summary, or into `Run.note`.
        """


def counted(done: int, unit: str, planned: int = 0) -> str:
    """Word a count for a summary, as in "3 games". It says so if fewer were done than planned."""
    shortfall = f" (time ran out before the recipe's {planned:,})" if done < planned else ""
    return f"{done:,} {unit}{'s' * (done != 1)}{shortfall}"
