"""What the stages that train a perceptron share: rounds, checkpoints and the file of filters."""

import abc
import dataclasses
import io
import math
import zipfile
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import Progress, say
from kosumi.base.settings import between
from kosumi.classic.filters import Filters, read_filters, write_filters
from kosumi.classic.perceptron import MOST_HIDDEN, Perceptron, new_perceptron
from kosumi.jit.kernels import Array
from kosumi.jit.rng import new_rng
from kosumi.training.runs.metrics import log_entry
from kosumi.training.runs.run import FILTERS, NOTHING_SPENT, Budget, Run
from kosumi.training.runs.stage import Needs, Stage, Stages

Lesson = Callable[[Perceptron, float, Array], tuple[float, int]]
"""Learn one game, at this rate and with these dice. Returns the square errors' sum and number."""

_ROUNDS = 40
_LAST_RATE = 0.05  # As a share of the first.


@dataclasses.dataclass(frozen=True, kw_only=True)
class PerceptronStage(Stage):
    hidden: int = between(32, 1, MOST_HIDDEN)
    rate: float = between(0.02, 0, 10)
    """At the start. It falls evenly, to a twentieth."""
    games: int = between(10_000, 1)
    """Unless `--minutes` says how long."""

    _FILTER: ClassVar[str | None] = None
    _GAMES_A_SECOND: ClassVar[float] = 3000

    @property
    @abc.abstractmethod
    def _inputs(self) -> int: ...

    @abc.abstractmethod
    def _lesson(self, run: Run) -> Lesson: ...

    @abc.abstractmethod
    def _findings(self, network: Perceptron) -> str:
        """What it has learned, for the report."""

    def needs(self, stages: Stages) -> Needs:
        return Needs(self.games / self._GAMES_A_SECOND, 1e5)

    def run(self, run: Run, budget: Budget) -> None:
        lesson, games = self._lesson(run), max(1, self.games // _ROUNDS)
        budget.resume(NOTHING_SPENT)  # Reading the records is no part of it.
        network, notes = self._resume(run, budget)

        def share_done() -> float:
            return budget.share_done(notes["games"] / self.games) if notes["games"] else 0.0

        with Progress(self.name.title(), share_done) as progress:
            while (share := share_done()) < 1:
                rng = new_rng(run.seed, int(notes["games"]))
                rate = self.rate * (1 - (1 - _LAST_RATE) * share)
                errors, positions = np.sum([lesson(network, rate, rng) for _ in range(games)], 0)
                if not math.isfinite(errors):
                    raise KosumiError("the loss is not a number: try a lower rate")
                notes["games"] += games
                notes["positions"] += positions
                file = io.BytesIO()
                np.savez(file, allow_pickle=False, **(network._asdict() | notes | budget.spent))
                write_atomically(run.folder / f"{self.name}.checkpoint", file.getvalue())
                run.log(self.name, int(notes["positions"]), loss=errors / max(positions, 1))
                progress.update(f"{notes['games']:,.0f} games")
        say(findings := self._findings(network))
        log_entry(run.folder, {"stage": self.name, "note": findings})
        if self._FILTER:
            path = run.folder / FILTERS
            filters = read_filters(path) if path.exists() else Filters()
            for target in (run.folder / f"{self.name}.npz", path):
                write_filters(filters._replace(**{self._FILTER: network}), target)

    def _resume(self, run: Run, budget: Budget) -> tuple[Perceptron, dict[str, float]]:
        network = new_perceptron(self._inputs, self.hidden, run.seed)
        notes, path = {"games": 0.0, "positions": 0.0}, run.folder / f"{self.name}.checkpoint"
        if path.exists():
            try:
                with np.load(path, allow_pickle=False) as kept:
                    network.first[:], network.second[:] = kept["first"], kept["second"]
                    notes = {name: float(kept[name]) for name in notes}
                    budget.resume({name: float(kept[name]) for name in budget.spent})
            except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
                raise KosumiError(f"{path}: damaged: delete it to begin this stage again") from None
        return network, notes


@dataclasses.dataclass(frozen=True, kw_only=True)
class TemporalStage(PerceptronStage):
    """TD(λ) from ε-greedy self-play. A random move cuts the trace, as in Watkins's Q(λ)."""

    fade: float = between(0.7, 0, 1)
    """λ."""
    epsilon: float = between(0.2, 0, 1)
