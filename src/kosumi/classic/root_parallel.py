"""A whole UCT search, on one tree or root parallel on several.

In root parallelisation each thread grows a tree of its own, and the threads never communicate. At
the end each move's statistics are added up over the roots:

    Q(a) = Σ_i N_i(a) Q_i(a) / Σ_i N_i(a)
"""

import collections
import dataclasses
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kosumi.classic.uct import initialise_new_edges, new_uct, simulate
from kosumi.game.game import Game
from kosumi.mcts.avoided_moves import AvoidedMoves
from kosumi.mcts.loop import simulations_in_a_call
from kosumi.mcts.result import MoveResult, SearchResult, rank_of
from kosumi.mcts.search import Search, SearchCallback
from kosumi.mcts.settings import SearchSettings, Stop, UctSettings, never
from kosumi.mcts.simulation import LeafBatch
from kosumi.nn.model import Model
from kosumi.nn.outputs import NO_OUTPUTS


class UctSearch(Search):
    """A search that selects by UCT. It is root parallel if the setting `trees` is above 1."""

    def __init__(self, model: Model, settings: SearchSettings, uct: UctSettings) -> None:
        share = max(1, settings.memory_mb // (2 * uct.trees))  # The rest is for AMAF results.
        settings = dataclasses.replace(settings, threads=1, batch=1, memory_mb=share)
        super().__init__(model, settings)
        self._parameters.settings.plays_most_visited = True
        self._uct = new_uct(self.tree, uct, settings.priors != "uniform")
        one, seeds = dataclasses.replace(uct, trees=1), range(1, uct.trees)
        others = (
            dataclasses.replace(settings, seed=self._seed + n, memory_mb=2 * share) for n in seeds
        )
        self._others = [UctSearch(model, other, one) for other in others]

    def run(
        self,
        game: Game,
        visits: int | None = None,
        seconds: float | None = None,
        stop: Stop = never,
        *,
        avoided: tuple[AvoidedMoves, ...] = (),
        callback: SearchCallback | None = None,
    ) -> SearchResult:
        """Search all the trees, which share the `visits`. The callback sees only the first."""
        each = visits and max(1, visits // (1 + len(self._others)))
        self._set_root(game, avoided)  # `stop` may look at this tree, as soon as another has begun.
        failed = threading.Event()

        def run_other(other: UctSearch, its_game: Game) -> SearchResult:
            return other.run(
                its_game, each, seconds, lambda: failed.is_set() or stop(), avoided=avoided
            )

        with ThreadPoolExecutor(1 + len(self._others)) as pool:
            try:
                others = [pool.submit(run_other, other, game.copy()) for other in self._others]
                first = super().run(game, each, seconds, stop, avoided=avoided, callback=callback)
            except BaseException:
                failed.set()
                raise
        return merged([first, *(other.result() for other in others)]) if others else first

    def warm_up(self) -> None:
        if not self._is_warm:
            self.run(Game(min(self.model.capabilities.sizes)), visits=8)
            self.top_moves()
            self._is_warm = True

    def _set_root(self, game: Game, avoided: tuple[AvoidedMoves, ...]) -> None:
        super()._set_root(game, avoided)
        self._uct.settings.initialised_edges = 0

    def _run_thread(self, batch: LeafBatch, deadline: float, stop: Stop) -> None:
        tree, uct = self.tree, self._uct
        if tree.used.edges < uct.settings.initialised_edges:  # Garbage collection has moved them.
            uct.settings.initialised_edges = 0
        initialise_new_edges(tree, uct)
        count = simulations_in_a_call(batch.inputs.planes.shape[1])
        while time.monotonic() < deadline and not stop():
            if simulate(tree, self._parameters, batch, uct, NO_OUTPUTS, count) < count:
                break


def merged(results: Sequence[SearchResult]) -> SearchResult:
    """Combine the results of several trees: visits add up, and each mean is weighted by them."""
    by_move: dict[str, list[MoveResult]] = collections.defaultdict(list)
    for move in (move for result in results for move in result.moves):
        by_move[move.move].append(move)
    moves = [
        dataclasses.replace(max(parts, key=lambda part: part.visits), **_totals(parts))
        for parts in by_move.values()
    ]
    moves.sort(key=rank_of, reverse=True)
    return SearchResult(best_move=moves[0].move, moves=tuple(moves), **_totals(results))


def _totals(parts: Sequence[MoveResult | SearchResult]) -> dict[str, Any]:
    visits = sum(part.visits for part in parts)
    weights = [part.visits / visits if visits else 1 / len(parts) for part in parts]
    means = {
        name: sum(weight * getattr(part, name) for weight, part in zip(weights, parts, strict=True))
        for name in ("win_rate", "lead")
    }
    return {"visits": visits, **means}
