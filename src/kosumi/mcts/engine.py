"""`Engine`, the public way to search a position from Python."""

import numbers
import os

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game
from kosumi.mcts.result import SearchResult
from kosumi.mcts.search import MOST_VISITS, Search
from kosumi.mcts.settings import DEFAULT_SECONDS, SearchSettings
from kosumi.nn.model import open_model
from kosumi.nn.model_file import ModelFile

_MOST_SECONDS = 1e9


class Engine:
    """Searches positions with a model: the shipped one, or the file at `model`.

    It keeps its tree, so a search is quicker when the game has only gone on since the last one.
    Use each engine from one thread at a time.
    """

    def __init__(
        self, model: str | os.PathLike[str] | None = None, settings: SearchSettings | None = None
    ) -> None:
        if not isinstance(model, str | os.PathLike | None):
            raise KosumiError(f"model must be the path of a model file, not {model!r}")
        if not isinstance(settings, SearchSettings | None):
            raise KosumiError(f"settings must be a SearchSettings, not {settings!r}")
        settings = settings or SearchSettings()
        opened = open_model(ModelFile.read(model), settings.int8, settings.device)
        self._search = Search(opened, settings)

    def search(
        self, game: Game, *, visits: int | None = None, seconds: float | None = None
    ) -> SearchResult:
        """Search the game's position until either limit is reached, by default for a second."""
        if not isinstance(game, Game):
            raise KosumiError(f"game must be a Game, not {game!r}")
        for name, limit, least in (("visits", visits, 1), ("seconds", seconds, 0)):
            if limit is not None and not (isinstance(limit, numbers.Real) and least <= limit):
                raise KosumiError(f"{name} must be at least {least}, not {limit!r}")
        if visits is None and seconds is None:
            seconds = DEFAULT_SECONDS
        self._search.warm_up()
        return self._search.run(
            game, visits and int(min(visits, MOST_VISITS)), seconds and min(seconds, _MOST_SECONDS)
        )
