"""The players that the user writes in Python: a function from a game to a move, or an `Engine`."""

from collections.abc import Callable

from kosumi.base.errors import KosumiError
from kosumi.base.user_code import load_from_file
from kosumi.game.game import Game
from kosumi.game.validation import quoted
from kosumi.mcts.engine import Engine, search_like
from kosumi.mcts.function_search import FunctionSearch
from kosumi.mcts.result import SearchResult
from kosumi.players.player import MoveLimits, Player
from kosumi.players.search import SearchPlayer
from kosumi.players.simple import sensible_moves
from kosumi.players.spec import PlayerSpec, settings_in


class FunctionPlayer(Player):
    """Asks a function for each move. It gets a copy of the game, which it may change."""

    def __init__(self, function: Callable[[Game], str]) -> None:
        self._function = function

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        move = self._function(game.copy())
        if not isinstance(move, str):
            raise KosumiError(f'the player returned {quoted(move)}, not a move such as "D4"')
        return move


class EvaluatorPlayer(SearchPlayer):
    """Plays the best move of a search with the user's evaluator, unless that fills its own eye.

    The usual rules for passing would not do. They need the search's lead to overrule the count.
    """

    def _move_or_pass(self, game: Game, result: SearchResult, seconds: float) -> str:
        allowed = {*sensible_moves(game), "pass"}
        return next((move.move for move in result.moves if move.move in allowed), "pass")


def python_player(spec: PlayerSpec) -> Player:
    """Return the player for what the user has written."""
    source = source_of(spec)
    if isinstance(source, Engine):
        search = search_like(source)
        kind = EvaluatorPlayer if isinstance(search, FunctionSearch) else SearchPlayer
        return kind(search.model, spec.settings, search)
    return FunctionPlayer(source)


def source_of(spec: PlayerSpec) -> Engine | Callable[[Game], str]:
    """Return the user's engine or function, which this loads if it is in a file."""
    source = spec.source
    if isinstance(source, tuple):
        source = load_from_file(*source)
        if settings_in(spec.label) and not isinstance(source, Engine):
            raise KosumiError(f"{spec.label}: only an Engine takes settings")
    if not isinstance(source, Engine) and (not callable(source) or isinstance(source, type)):
        raise KosumiError(
            f"{spec.label} must be an Engine, or a function from a game to a move, "
            f"not {quoted(source)}"
        )
    return source
