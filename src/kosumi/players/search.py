"""The player that chooses its moves by tree search."""

import math
import timeit

from kosumi.board.geometry import BLACK, sign
from kosumi.board.tactics import is_eye
from kosumi.game.clock import TimeBudget
from kosumi.game.game import Game, position_of
from kosumi.game.notation import parse_move
from kosumi.mcts.result import SearchResult
from kosumi.mcts.search import Search
from kosumi.mcts.settings import DEFAULT_SECONDS, Stop
from kosumi.nn.model import Model
from kosumi.players.passing import EVALUATIONS_TO_DECIDE, SECONDS_TO_COUNT, move_or_pass
from kosumi.players.player import RESIGN, MoveLimits, Player
from kosumi.players.resignation import Resignation
from kosumi.players.spec import PlayerSettings
from kosumi.players.time_management import TimeManager
from kosumi.scoring.dame import is_safe
from kosumi.scoring.dead_stones import compile_scoring

_LONGEST_PONDER = 600.0  # Seconds. After so long, the opponent has probably gone away.
# With a larger share of the board empty, a move seldom needs a count to decide whether to pass.
_EMPTIEST_END = 0.65


def _new_search(model: Model, settings: PlayerSettings) -> Search:
    """Return the search that the settings ask for. The rarer ones are imported only if needed."""
    if settings.selection == "uct":
        from kosumi.classic.root_parallel import UctSearch

        return UctSearch(model, settings, settings)
    if settings.ray is None:
        return Search(model, settings)
    from kosumi.mcts.distributed.master import DistributedSearch, actors_for

    actors = actors_for(settings.ray, model.file, settings.int8, settings.device)
    return DistributedSearch(model, settings, actors, settings.workers)


def _load_passing_kernels(model: Model) -> None:
    """Call each kernel that `move_or_pass` needs, so that none is compiled while a clock runs."""
    compile_scoring(model)
    board, point = position_of(Game(2)).board, parse_move("A1", 2)
    is_eye(board, point, BLACK)
    is_safe(board, point, BLACK)
    sign(board.to_play)


class SearchPlayer(Player):
    """Searches for as long as its limits allow, and then resigns, passes or plays the best move."""

    def __init__(
        self, model: Model, settings: PlayerSettings, search: Search | None = None
    ) -> None:
        self._model, self._settings = model, settings
        self.search = search or _new_search(model, settings)
        self._resignation = Resignation(settings.resign_below, settings.resign_after)
        self._evaluation_seconds: dict[int, float] = {}  # By board size.
        self.search.warm_up()
        _load_passing_kernels(model)

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        settings, seconds, stop = self._settings, self._settings.seconds, limits.stop
        budget: TimeBudget | None = None
        counting_seconds, spare_seconds = SECONDS_TO_COUNT * game.size**2, math.inf
        empty_points = int(position_of(game).board.empty_count)
        if limits.clock:
            budget = limits.clock.budget(empty_points, game.size**2, settings.lag)
            spare_seconds = budget.usual / 2
            most = max(budget.most / 2, budget.most - self._seconds_after_search(game))
            budget = TimeBudget(min(budget.usual, most), most)
            seconds = most if seconds is None else min(seconds, most)
        elif seconds is None and settings.visits is None:
            seconds = DEFAULT_SECONDS
        if seconds is not None and (limits.clock or empty_points < _EMPTIEST_END * game.size**2):
            # Leave time to count the board, but only half of it, since most moves need no count.
            seconds = max(seconds / 2, seconds - counting_seconds / 2)
        if budget is None and seconds and self.search.settings.early_stop:
            budget = TimeBudget(seconds, seconds)
        if budget:
            time_manager = TimeManager(self.search, budget)
            stop = lambda: limits.stop() or time_manager()  # noqa: E731
        result = self.search.run(
            game, settings.visits, seconds, stop, avoided=limits.avoided, callback=limits.callback
        )
        if limits.callback:
            limits.callback.show(result)
        if self._resignation.is_due(game, result):
            return RESIGN
        return self._move_or_pass(game, self._select_move(result), spare_seconds)

    def _seconds_after_search(self, game: Game) -> float:
        """Return how long a strong network, which may be very slow, needs to decide on a pass."""
        if not self._model.capabilities.is_strong_judge:
            return 0.0
        if game.size not in self._evaluation_seconds:
            position = position_of(game)
            times = timeit.repeat(lambda: self._model.value(position), number=1, repeat=2)
            self._evaluation_seconds[game.size] = min(times)
        return EVALUATIONS_TO_DECIDE * self._evaluation_seconds[game.size]

    def prepare(self, game: Game) -> None:
        self._model.check_size(game.size)
        self._resignation.reset()

    def ponder(self, game: Game, stop: Stop) -> None:
        if self._settings.reuse_tree and not game.is_over:
            self.search.run(game, None, _LONGEST_PONDER, stop)

    def _move_or_pass(self, game: Game, result: SearchResult, seconds: float) -> str:
        return move_or_pass(game, result, self.search, seconds)

    def _select_move(self, result: SearchResult) -> SearchResult:
        """Return the result with the move to play as its `best_move`. Subclasses may differ."""
        return result
