"""The training loop that ScratchGo's perceptrons share, with its checkpoint."""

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
from kosumi.base.progress import Progress
from kosumi.base.settings import between
from kosumi.classic.filters import Filters, read_filters, write_filters
from kosumi.classic.perceptron import MOST_HIDDEN, Perceptron, new_perceptron
from kosumi.jit.kernels import Array
from kosumi.jit.rng import new_rng
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate
from kosumi.training.runs.run import FILTERS, Run
from kosumi.training.runs.stage import Stage, Stages, counted

LearnGame = Callable[[Perceptron, float, Array], tuple[float, int]]
"""Learns one game, given a rate and an RNG. It returns the squared errors' sum and their number."""

_ROUNDS = 40  # The games are learned in this many rounds, with a checkpoint after each.
_LAST_RATE = 0.05  # As a share of the first rate.


@dataclasses.dataclass(frozen=True, kw_only=True)
class PerceptronStage(Stage):
    """A stage that trains a perceptron with one hidden layer, a game at a time."""

    hidden: int = between(32, 1, MOST_HIDDEN)
    """How many hidden units the perceptron has."""
    rate: float = between(0.02, 0, 10)
    """The learning rate at the start. It falls linearly, to a twentieth of that."""
    games: int = between(10_000, 1)
    """How many games to learn from, unless `--minutes` is given."""

    _FILTER: ClassVar[str | None] = None  # The field of `Filters` that the stage makes, if any.
    _GAMES_A_SECOND: ClassVar[float] = 3000

    @property
    @abc.abstractmethod
    def _inputs(self) -> int:
        """How many inputs the perceptron has."""

    @abc.abstractmethod
    def _game_learner(self, run: Run) -> LearnGame:
        """Return the function that learns one game."""

    @abc.abstractmethod
    def _findings(self, network: Perceptron) -> str:
        """Return a sentence or two that show what the perceptron has learned."""

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        return CostEstimate(self.games / self._GAMES_A_SECOND, 1e5)

    def run(self, run: Run, budget: Budget) -> str:
        learn, games = self._game_learner(run), max(1, self.games // _ROUNDS)
        network, counts = self._resume(run, budget)

        def share_done() -> float:
            return budget.share_done(counts["games"], self.games) if counts["games"] else 0.0

        with Progress(self.name.title(), share_done) as progress:
            while (share := share_done()) < 1:
                rng = new_rng(run.seed, int(counts["games"]))
                rate = self.rate * (1 - (1 - _LAST_RATE) * share)
                errors, positions = np.sum([learn(network, rate, rng) for _ in range(games)], 0)
                if not math.isfinite(errors):
                    raise KosumiError("the loss is not a number: try a lower rate")
                counts["games"] += games
                counts["positions"] += positions
                file = io.BytesIO()
                np.savez(file, allow_pickle=False, **(network._asdict() | counts | budget.spent))
                write_atomically(run.folder / f"{self.name}.checkpoint", file.getvalue())
                run.log(int(counts["positions"]), loss=errors / max(positions, 1))
                progress.update(f"{counts['games']:,.0f} games")
        run.note(self._findings(network))
        if self._FILTER:
            path = run.folder / FILTERS
            filters = read_filters(path) if path.exists() else Filters()
            for target in (run.folder / f"{self.name}.npz", path):
                write_filters(filters._replace(**{self._FILTER: network}), target)
        return f"Learned from {counted(int(counts['games']), 'game', self.games)}."

    def _resume(self, run: Run, budget: Budget) -> tuple[Perceptron, dict[str, float]]:
        network = new_perceptron(self._inputs, self.hidden, run.seed)
        counts, path = {"games": 0.0, "positions": 0.0}, run.folder / f"{self.name}.checkpoint"
        if path.exists():
            try:
                with np.load(path, allow_pickle=False) as kept:
                    network.first[:], network.second[:] = kept["first"], kept["second"]
                    counts = {name: float(kept[name]) for name in counts}
                    budget.resume({name: float(kept[name]) for name in budget.spent})
            except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
                raise KosumiError(f"{path}: damaged: delete it to begin this stage again") from None
        return network, counts


@dataclasses.dataclass(frozen=True, kw_only=True)
class TdLambdaStage(PerceptronStage):
    """A stage that learns by TD(λ) from ε-greedy self-play. See `classic/td_lambda.py`.

    A random move says nothing about the moves before it, so it clears the eligibility trace, as in
    Watkins's Q(λ).
    """

    fade: float = between(0.7, 0, 1)
    """λ, the share of the eligibility trace that is kept from one move to the next."""
    epsilon: float = between(0.2, 0, 1)
    """ε, the share of the moves that are played at random."""
