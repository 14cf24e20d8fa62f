"""The Monte Carlo tree search of the years before networks: UCT on one tree, or on one a thread."""

import collections
import dataclasses
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kosumi.classic.uct import guess_new_moves, new_sharing, simulate
from kosumi.game.game import Game
from kosumi.mcts.avoided_moves import AvoidedMoves
from kosumi.mcts.result import MoveResult, SearchResult, rank_of
from kosumi.mcts.search import NO_OUTPUTS, Search, SearchCallback, SearchStatistics
from kosumi.mcts.settings import SearchSettings, Stop, UctSettings, never
from kosumi.mcts.simulation import LeafBatch
from kosumi.nn.model import Model


class UctSearch(Search):
    """With more than one of `trees` it is root parallel: they meet only to add up their roots."""

    def __init__(self, model: Model, settings: SearchSettings, rule: UctSettings) -> None:
        share = max(1, settings.memory_mb // (2 * rule.trees))  # The rest is for shared results.
        settings = dataclasses.replace(settings, threads=1, batch=1, memory_mb=share)
        super().__init__(model, settings)
        self._parameters.settings.plays_most_visited = True
        self._sharing = new_sharing(self.tree, rule, settings.priors != "uniform")
        one, seeds = dataclasses.replace(rule, trees=1), range(1, rule.trees)
        twins = (
            dataclasses.replace(settings, seed=self._seed + n, memory_mb=2 * share) for n in seeds
        )
        self._others = [UctSearch(model, twin, one) for twin in twins]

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
        """`visits` are for all the trees together. `callback` sees only the first."""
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
            self.run(Game(min(self.model.file.sizes)), visits=8)
            self.top_moves()
            self._is_warm = True

    def _set_root(self, game: Game, avoided: tuple[AvoidedMoves, ...]) -> None:
        super()._set_root(game, avoided)
        self._sharing.rule.guessed = 0

    def _work(self, batch: LeafBatch, deadline: float, stop: Stop) -> SearchStatistics:
        tree, sharing, statistics = self.tree, self._sharing, SearchStatistics()
        if tree.used.edges < sharing.rule.guessed:  # Pruning has moved the candidates.
            sharing.rule.guessed = 0
        guess_new_moves(tree, sharing)
        times = self._visits_between_checks()
        while time.monotonic() < deadline and not stop():
            statistics.visits += (
                done := simulate(tree, self._parameters, batch, sharing, NO_OUTPUTS, times)
            )
            if done < times:
                break
        return statistics


def merged(results: Sequence[SearchResult]) -> SearchResult:
    """Visits add up, and each mean is weighted by them."""
    by_move: dict[str, list[MoveResult]] = collections.defaultdict(list)
    for move in (move for result in results for move in result.moves):
        by_move[move.move].append(move)
    moves = [
        dataclasses.replace(max(views, key=lambda view: view.visits), **_totals(views))
        for views in by_move.values()
    ]
    moves.sort(key=rank_of, reverse=True)
    return SearchResult(best_move=moves[0].move, moves=tuple(moves), **_totals(results))


def _totals(views: Sequence[MoveResult | SearchResult]) -> dict[str, Any]:
    visits = sum(view.visits for view in views)
    weights = [view.visits / visits if visits else 1 / len(views) for view in views]
    means = {
        name: sum(weight * getattr(view, name) for weight, view in zip(weights, views, strict=True))
        for name in ("win_rate", "lead")
    }
    return {"visits": visits, **means}
