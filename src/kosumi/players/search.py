"""The players that think with a model."""

import dataclasses
import math
import random

from kosumi.game.game import Game, position_of
from kosumi.mcts.result import SearchResult
from kosumi.mcts.search import Search
from kosumi.mcts.settings import DEFAULT_SECONDS, Stop
from kosumi.nn.model import Model
from kosumi.players.passing import SECONDS_TO_COUNT, move_or_pass
from kosumi.players.player import RESIGN, MoveLimits, Player
from kosumi.players.spec import PlayerSettings
from kosumi.players.time_management import TimeManager
from kosumi.scoring.dead_stones import compile_scoring

_EARLIEST_RESIGNATION = 0.3  # Moves, as a share of the board. A handicap game starts out lost.
_LEAST_DEFICIT = 0.5  # Times the board's width. A closer game is worth counting.
_LONGEST_PONDER = 600.0  # Seconds: the opponent may have gone away.
_EMPTIEST_END = 0.65  # An emptier board is seldom counted.


def _new_search(model: Model, settings: PlayerSettings) -> Search:
    """The rarer kinds are imported here, which spares the usual start."""
    if settings.selection == "uct":
        from kosumi.classic.root_parallel import UctSearch

        return UctSearch(model, settings, settings)
    if settings.ray is None:
        return Search(model, settings)
    from kosumi.mcts.distributed.master import DistributedSearch, actors_for

    actors = actors_for(settings.ray, model.file, settings.int8, settings.device)
    return DistributedSearch(model, settings, actors, settings.workers)


class SearchPlayer(Player):
    def __init__(self, model: Model, settings: PlayerSettings) -> None:
        self._model, self._settings = model, settings
        self.search = _new_search(model, settings)
        self._hopeless_moves: dict[str, int] = {}  # By colour, in a row.
        self.search.warm_up()
        compile_scoring(model)

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        settings, seconds, stop = self._settings, self._settings.seconds, limits.stop
        to_count, spare_seconds = SECONDS_TO_COUNT * game.size**2, math.inf
        empty_points = int(position_of(game).board.empty_count)
        if limits.clock:
            allowance = limits.clock.allowance(empty_points, game.size**2, settings.lag)
            spare_seconds = allowance.usual / 2
            pace = TimeManager(self.search, allowance)
            seconds = allowance.most if seconds is None else min(seconds, allowance.most)
            stop = lambda: limits.stop() or pace()  # noqa: E731
        elif seconds is None and settings.visits is None:
            seconds = DEFAULT_SECONDS
        if seconds is not None and (limits.clock or empty_points < _EMPTIEST_END * game.size**2):
            seconds = max(seconds / 2, seconds - to_count / 2)  # Most moves need no count.
        result = self.search.run(
            game, settings.visits, seconds, stop, avoided=limits.avoided, callback=limits.callback
        )
        if limits.callback:
            limits.callback.show(result)
        if self._is_hopeless(game, result):
            return RESIGN
        return move_or_pass(game, self._prefer(result), self.search, spare_seconds)

    def prepare(self, game: Game) -> None:
        self._model.check_size(game.size)
        self._hopeless_moves.clear()

    def ponder(self, game: Game, stop: Stop) -> None:
        if self._settings.reuse_tree and not game.is_over:
            self.search.run(game, None, _LONGEST_PONDER, stop)

    def _prefer(self, result: SearchResult) -> SearchResult:
        return result

    def _is_hopeless(self, game: Game, result: SearchResult) -> bool:
        number = len(game.moves)
        in_a_row = 1 + self._hopeless_moves.pop(game.to_play, 0)
        if (
            result.win_rate >= self._settings.resign_below
            or result.lead > -_LEAST_DEFICIT * game.size - game.handicap  # A weaker player errs.
            or number < _EARLIEST_RESIGNATION * game.size**2 * (2 if game.handicap else 1)
        ):
            return False
        self._hopeless_moves[game.to_play] = in_a_row
        return in_a_row >= self._settings.resign_after


class PolicyPlayer(SearchPlayer):
    """The network's first thought: a search of one visit."""

    def __init__(self, model: Model, settings: PlayerSettings) -> None:
        super().__init__(model, dataclasses.replace(settings, visits=1))
        self._rng = random.Random(settings.seed)

    def _prefer(self, result: SearchResult) -> SearchResult:
        if not (temperature := self._settings.temperature):
            return result
        moves = result.moves[: self._settings.choices]
        weights = [(move.prior / moves[0].prior) ** (1 / temperature) for move in moves]
        return dataclasses.replace(result, best_move=self._rng.choices(moves, weights)[0].move)
