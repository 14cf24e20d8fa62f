"""kosumi: AlphaGo for an ordinary computer.

The names in `__all__` are the public interface. The packages below this one are internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

from kosumi.base.errors import IllegalMoveError, KosumiError, ModelError

if TYPE_CHECKING:
    from kosumi.arena.api import MatchResult, env, match
    from kosumi.features.planes import Encoding, encode
    from kosumi.game.game import Game
    from kosumi.game.rules import Rules
    from kosumi.mcts.engine import Engine
    from kosumi.mcts.node import Node
    from kosumi.mcts.result import MoveResult, SearchResult
    from kosumi.mcts.settings import SearchSettings
    from kosumi.nn.batch import Evaluations
    from kosumi.records.games import read_games
    from kosumi.review.api import GameReview, review_game
    from kosumi.training.runs.api import train

__version__ = "0.15.0"  # Lizzie warns of any engine whose second number is under 15.
__all__ = [
    "Encoding",
    "Engine",
    "Evaluations",
    "Game",
    "GameReview",
    "IllegalMoveError",
    "KosumiError",
    "MatchResult",
    "ModelError",
    "MoveResult",
    "Node",
    "Rules",
    "SearchResult",
    "SearchSettings",
    "encode",
    "env",
    "match",
    "read_games",
    "review_game",
    "train",
]

# These load on first use: importing Numba would delay the engine's first answer to a client.
_HOMES = {
    "Encoding": "features.planes",
    "Engine": "mcts.engine",
    "Evaluations": "nn.batch",
    "Game": "game.game",
    "GameReview": "review.api",
    "MatchResult": "arena.api",
    "MoveResult": "mcts.result",
    "Node": "mcts.node",
    "Rules": "game.rules",
    "SearchResult": "mcts.result",
    "SearchSettings": "mcts.settings",
    "encode": "features.planes",
    "env": "arena.api",
    "match": "arena.api",
    "read_games": "records.games",
    "review_game": "review.api",
    "train": "training.runs.api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'kosumi' has no attribute {name!r}")
        return getattr(importlib.import_module(f"kosumi.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
