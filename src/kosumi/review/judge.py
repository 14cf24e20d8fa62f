"""The judge: a model, with the searches and threads that evaluate a game's positions.

A review makes many short searches. Threads that share so small a tree mostly wait for each other,
so here each thread searches a position of its own, and they share only the cache of evaluations.
"""

import collections
import contextlib
import dataclasses
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeAlias

from kosumi.game.game import Game, position_of
from kosumi.jit.kernels import Array
from kosumi.mcts.result import SearchResult
from kosumi.mcts.search import Search
from kosumi.mcts.settings import SearchSettings, Stop
from kosumi.nn.model import Model
from kosumi.review.thresholds import STRONG, WEAK

Step: TypeAlias = Callable[[Stop], bool]
"""A piece of work. It returns whether it ran to its end, and may be called again if it did not."""

# A strong judge's thresholds were fitted with these settings. Points weigh more than in play, so
# that the best move is also the one that gains most.
_STRONG_SETTINGS: dict[str, Any] = {
    "score_weight": 1.0,
    "c_puct": 1.0,
    "prior_temperature": 1.0,
    "fpu_reduction": 0.2,
    "caution": 2.0,
}


def new_search(model: Model, settings: SearchSettings, trees: int = 1) -> Search:
    """Return a search that estimates the lead: by rollouts, if the network predicts none."""
    if not model.capabilities.has_lead:
        settings = dataclasses.replace(settings, rollout_weight=max(0.5, settings.rollout_weight))
    return Search(model, settings, trees)


class Judge:
    """Evaluates positions with one model. As many threads as `settings` names may use it."""

    def __init__(self, model: Model, settings: SearchSettings) -> None:
        self.model, self.title, self._threads = model, model.file.title, settings.threads
        self.is_strong = model.capabilities.is_strong_judge
        self.has_lead = model.capabilities.has_lead
        self.thresholds = STRONG if self.is_strong else WEAK
        # Without tree reuse, a position's result does not depend on which thread gets it.
        settings = dataclasses.replace(settings, threads=1, reuse_tree=False)
        if self.is_strong:
            settings = dataclasses.replace(settings, **_STRONG_SETTINGS)
        first = new_search(model, settings, self._threads)
        self.warm_up = first.warm_up
        self._idle_searches: queue.SimpleQueue[Search] = queue.SimpleQueue()
        for search in (first, *(first.sibling() for _ in range(self._threads - 1))):
            self._idle_searches.put(search)
        self._pool = ThreadPoolExecutor(self._threads, "judge")

    def search(self, game: Game, visits: int, stop: Stop) -> SearchResult:
        """Search the game's position with a new tree."""
        search = self._idle_searches.get()
        try:
            return search.run(game, visits, stop=stop)
        finally:
            self._idle_searches.put(search)

    def value(self, game: Game, symmetry: int = 0) -> tuple[float, float]:
        """Return Black's expected result, from -1 to 1, and Black's lead, with no search."""
        return self.model.value(position_of(game), symmetry)

    def ownership(self, game: Game) -> Array:
        """Predict who will own each point, as float32[size, size]: 1 for Black, -1 for White."""
        return self.model.ownership(position_of(game), all_symmetries=False)

    def work_on(self, steps: collections.deque[Step], seconds: float, stop: Stop) -> None:
        """Do steps on all threads, and begin no more after `seconds`. The rest stay in `steps`."""
        deadline, failed = time.monotonic() + seconds, threading.Event()

        def must_stop() -> bool:
            return failed.is_set() or stop()

        def work() -> None:
            while step := _take_first(steps):
                is_done = False
                try:
                    is_done = step(must_stop)
                finally:
                    if not is_done:
                        steps.appendleft(step)
                if not is_done or must_stop() or time.monotonic() >= deadline:
                    return

        others = [self._pool.submit(work) for _ in range(self._threads - 1)]
        try:
            work()
            for other in others:
                other.result()
        except BaseException:
            failed.set()
            wait(others)
            raise


def _take_first(steps: collections.deque[Step]) -> Step | None:
    """Remove and return the first step. Another thread may just have taken the last one."""
    with contextlib.suppress(IndexError):
        return steps.popleft()
    return None
