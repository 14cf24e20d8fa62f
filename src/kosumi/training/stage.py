"""What every stage of a recipe has."""

import abc
import dataclasses

from kosumi.base.settings import between, check_ranges
from kosumi.training.run import Budget, Run


@dataclasses.dataclass(frozen=True, kw_only=True)
class Stage(abc.ABC):
    """A subclass's fields are the settings of its table in a recipe."""

    name: str = ""
    """Names its files and metrics. By default it is the stage's kind."""
    share: float = between(1.0, 0.001)
    """Of `--minutes`, relative to the other stages."""

    def __post_init__(self) -> None:
        check_ranges(self)

    @abc.abstractmethod
    def run(self, run: Run, budget: Budget) -> None:
        """Do the work, or what is left of it, and stop when the budget is used up."""
