"""The Monte Carlo tree search of the years before networks: UCT on one tree, or on one a thread."""

import collections
import dataclasses
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kosumi.game.game import Game
from kosumi.model.model import Model
from kosumi.search.bans import Ban
from kosumi.search.engine import NO_ANSWERS, Effort, Search, Watch
from kosumi.search.leaves import Batch
from kosumi.search.result import MoveResult, SearchResult, standing_of
from kosumi.search.settings import SearchSettings, Stop, UctSettings, never
from kosumi.search.uct import guess_new_moves, new_sharing, simulate


class UctSearch(Search):
    """With more than one of `trees` it is root parallel: they meet only to add up their roots."""

    def __init__(self, model: Model, settings: SearchSettings, rule: UctSettings) -> None:
        share = max(1, settings.memory_mb // (2 * rule.trees))  # The rest is for shared results.
        settings = dataclasses.replace(settings, threads=1, batch=1, memory_mb=share)
        super().__init__(model, settings)
        self._method.settings.plays_most_visited = True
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
        bans: tuple[Ban, ...] = (),
        watch: Watch | None = None,
    ) -> SearchResult:
        """`visits` are for all the trees together. `watch` sees only the first."""
        each = visits and max(1, visits // (1 + len(self._others)))
        self._plant(game, bans)  # `stop` may look at this tree, as soon as another has begun.
        failed = threading.Event()

        def run_other(other: UctSearch, its_game: Game) -> SearchResult:
            return other.run(its_game, each, seconds, lambda: failed.is_set() or stop(), bans=bans)

        with ThreadPoolExecutor(1 + len(self._others)) as pool:
            try:
                others = [pool.submit(run_other, other, game.copy()) for other in self._others]
                first = super().run(game, each, seconds, stop, bans=bans, watch=watch)
            except BaseException:
                failed.set()
                raise
        return merged([first, *(other.result() for other in others)]) if others else first

    def warm_up(self) -> None:
        if not self._is_warm:
            self.run(Game(min(self.model.file.sizes)), visits=8)
            self.race()
            self._is_warm = True

    def _plant(self, game: Game, bans: tuple[Ban, ...]) -> None:
        super()._plant(game, bans)
        self._sharing.rule.guessed = 0

    def _work(self, batch: Batch, deadline: float, stop: Stop) -> Effort:
        tree, sharing, effort = self.tree, self._sharing, Effort()
        if tree.used.candidates < sharing.rule.guessed:  # Pruning has moved the candidates.
            sharing.rule.guessed = 0
        guess_new_moves(tree, sharing)
        times = self._visits_between_checks()
        while time.monotonic() < deadline and not stop():
            effort.visits += (
                done := simulate(tree, self._method, batch, sharing, NO_ANSWERS, times)
            )
            if done < times:
                break
        return effort


def merged(results: Sequence[SearchResult]) -> SearchResult:
    """Visits add up, and each mean is weighted by them."""
    by_move: dict[str, list[MoveResult]] = collections.defaultdict(list)
    for move in (move for result in results for move in result.moves):
        by_move[move.move].append(move)
    moves = [
        dataclasses.replace(max(views, key=lambda view: view.visits), **_totals(views))
        for views in by_move.values()
    ]
    moves.sort(key=standing_of, reverse=True)
    return SearchResult(best_move=moves[0].move, moves=tuple(moves), **_totals(results))


def _totals(views: Sequence[MoveResult | SearchResult]) -> dict[str, Any]:
    visits = sum(view.visits for view in views)
    weights = [view.visits / visits if visits else 1 / len(views) for view in views]
    means = {
        name: sum(weight * getattr(view, name) for weight, view in zip(weights, views, strict=True))
        for name in ("win_rate", "lead")
    }
    return {"visits": visits, **means}
