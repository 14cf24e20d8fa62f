"""The players that think with a model."""

import dataclasses
import random

from kosumi.game.game import Game
from kosumi.model.model import Model
from kosumi.players.counting import count
from kosumi.players.passing import move_or_pass
from kosumi.players.player import RESIGN, Player
from kosumi.players.spec import PlayerSettings
from kosumi.search.engine import Search
from kosumi.search.result import SearchResult
from kosumi.search.settings import DEFAULT_SECONDS, Stop, never

_HOPELESS_MOVES = 3  # In a row, before resigning.
_EARLIEST_RESIGNATION = 0.3  # Moves, as a share of the board. A handicap game starts out lost.
_LEAST_DEFICIT = 0.5  # Times the board's width. A closer game is worth counting.
_LONGEST_PONDER = 600.0  # Seconds: the opponent may have gone away.
_SECONDS_TO_COUNT = 6e-5  # For each point of the board: kept back for the choice to pass.


class SearchPlayer(Player):
    def __init__(self, model: Model, settings: PlayerSettings) -> None:
        self._model, self._settings = model, settings
        self._search = Search(model, settings)
        self._hopeless_moves: dict[str, int] = {}  # By colour, in a row.
        self._search.warm_up()
        count(Game(min(model.file.sizes), black=["A1"]), model)

    def choose(self, game: Game, allowance: float | None = None, stop: Stop = never) -> str:
        settings = self._settings
        seconds = min((s for s in (settings.seconds, allowance) if s is not None), default=None)
        if seconds is None and settings.visits is None:
            seconds = DEFAULT_SECONDS
        if seconds is not None:
            seconds = max(seconds / 2, seconds - _SECONDS_TO_COUNT * game.size**2)
        result = self._search.run(game, settings.visits, seconds, stop)
        if self._is_hopeless(game, result):
            return RESIGN
        return move_or_pass(game, self._prefer(result), self._model)

    def prepare(self, game: Game) -> None:
        self._model.check_size(game.size)
        self._hopeless_moves.clear()

    def ponder(self, game: Game, stop: Stop) -> None:
        if self._settings.reuse_tree and not game.is_over:
            self._search.run(game, None, _LONGEST_PONDER, stop)

    def _prefer(self, result: SearchResult) -> SearchResult:
        return result

    def _is_hopeless(self, game: Game, result: SearchResult) -> bool:
        number = len(game.moves)
        in_a_row = 1 + self._hopeless_moves.pop(game.to_play, 0)
        if (
            result.win_rate >= self._settings.resign_below
            or result.lead > -_LEAST_DEFICIT * game.size
            or number < _EARLIEST_RESIGNATION * game.size**2 * (2 if game.handicap else 1)
        ):
            return False
        self._hopeless_moves[game.to_play] = in_a_row
        return in_a_row >= _HOPELESS_MOVES


class PolicyPlayer(SearchPlayer):
    """The network's first thought: a search of one visit."""

    def __init__(self, model: Model, settings: PlayerSettings) -> None:
        super().__init__(model, dataclasses.replace(settings, visits=1))
        self._dice = random.Random(settings.seed)

    def _prefer(self, result: SearchResult) -> SearchResult:
        if not (temperature := self._settings.temperature):
            return result
        top = result.moves[0].prior
        weights = [(move.prior / top) ** (1 / temperature) for move in result.moves]
        return dataclasses.replace(
            result, best_move=self._dice.choices(result.moves, weights)[0].move
        )
