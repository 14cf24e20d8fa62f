"""`Engine`, the public way to search and evaluate positions from Python."""

import numbers
import os
import weakref
from collections.abc import Iterable

from kosumi.base.errors import KosumiError
from kosumi.board.geometry import SYMMETRIES
from kosumi.features.planes import checked_batch, checked_encoder
from kosumi.game.game import Game
from kosumi.game.validation import quoted
from kosumi.mcts.function_search import FunctionSearch
from kosumi.mcts.result import SearchResult, attach_tree
from kosumi.mcts.search import MOST_VISITS, Search
from kosumi.mcts.settings import DEFAULT_SECONDS, SearchSettings
from kosumi.mcts.tree_view import TreeView
from kosumi.nn.backends.function import FunctionEvaluator, GameFunction, PlaneFunction
from kosumi.nn.batch import Evaluations, evaluate_games
from kosumi.nn.model import open_model
from kosumi.nn.model_file import ModelFile

_MOST_SECONDS = 1e9


class Engine:
    """Searches positions with a model, by default the shipped one, or with your own `evaluator`.

    An evaluator is a function that takes a list of games, or with `encoder` their planes. It
    returns move weights [games, size * size + 1], and values [games] from -1 to 1 for the player
    to move.

    An engine keeps its tree, so a search is quicker when the game has only gone on since the last
    one. Use each engine from one thread at a time.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        settings: SearchSettings | None = None,
        *,
        evaluator: GameFunction | PlaneFunction | None = None,
        encoder: str | None = None,
    ) -> None:
        if not isinstance(model, str | os.PathLike | None):
            hint = ": give a function as evaluator=" if callable(model) else ""
            raise KosumiError(f"model must be the path of a model file, not {quoted(model)}{hint}")
        if not isinstance(settings, SearchSettings | None):
            raise KosumiError(f"settings must be a SearchSettings, not {quoted(settings)}")
        if evaluator is not None and not callable(evaluator):
            raise KosumiError(f"evaluator must be a function, not {quoted(evaluator)}")
        if evaluator is not None and model is not None:
            raise KosumiError("give either a model or an evaluator, not both")
        if encoder is not None and evaluator is None:
            raise KosumiError("an encoder goes with an evaluator: a model names its own")
        settings = settings or SearchSettings()
        opened = open_model(ModelFile.read(model), settings.int8, settings.device)
        if evaluator is None:
            self._search = Search(opened, settings)
        else:
            encoder = None if encoder is None else checked_encoder(encoder)
            self._search = FunctionSearch(opened, FunctionEvaluator(evaluator, encoder), settings)
        # The views of the present tree. One is here only while the program holds its result.
        self._views: weakref.WeakSet[TreeView] = weakref.WeakSet()
        weakref.finalize(self, _detach, self._views).atexit = False

    def search(
        self, game: Game, *, visits: int | None = None, seconds: float | None = None
    ) -> SearchResult:
        """Search the game's position until either limit is reached, by default for a second."""
        for name, limit, least in (("visits", visits, 1), ("seconds", seconds, 0)):
            if limit is not None and not (isinstance(limit, numbers.Real) and least <= limit):
                raise KosumiError(f"{name} must be at least {least}, not {limit!r}")
        if visits is None and seconds is None:
            seconds = DEFAULT_SECONDS
        _check_game(game)
        self._search.warm_up()
        _detach(self._views)
        result = self._search.run(
            game, visits and int(min(visits, MOST_VISITS)), seconds and min(seconds, _MOST_SECONDS)
        )
        self._views.add(view := TreeView(self._search.tree, self._search.kernel_settings, game))
        attach_tree(result, view)
        return result

    def step(self, game: Game) -> SearchResult:
        """Add one simulation to what the engine has searched of this position."""
        _check_game(game)
        if not self._search.settings.reuse_tree:
            raise KosumiError("a search can be stepped only with reuse_tree=True")
        return self.search(game, visits=self._search.visits_kept(game) + 1)

    def evaluate(self, games: Iterable[Game]) -> Evaluations:
        """Return the network's outputs for games of one size, with no search.

        It sees each board as it lies, unless the setting `symmetry` is "all".
        """
        batch, model = checked_batch(games), self._search.model
        model.check_size(batch[0].size)
        symmetries = SYMMETRIES if self._search.settings.symmetry == "all" else 1
        return evaluate_games(model.evaluator, batch, symmetries)


def search_like(engine: Engine) -> Search:
    """Return a search that plays as the engine does, in a tree of its own. This is not public."""
    engine._search.warm_up()
    return engine._search.sibling()


def _check_game(game: object) -> None:
    if not isinstance(game, Game):
        raise KosumiError(f"game must be a Game, not {quoted(game)}")


def _detach(views: Iterable[TreeView]) -> None:
    for view in views:
        view.detach()
