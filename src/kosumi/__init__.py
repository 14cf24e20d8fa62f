"""kosumi: AlphaGo for an ordinary computer.

The names in `__all__` are the public interface. The packages below this one are internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

from kosumi.base.errors import IllegalMoveError, KosumiError, ModelError

if TYPE_CHECKING:
    from kosumi.game.game import Game
    from kosumi.game.rules import Rules
    from kosumi.mcts.engine import Engine
    from kosumi.mcts.result import MoveResult, SearchResult
    from kosumi.mcts.settings import SearchSettings

__version__ = "0.15.0"  # Lizzie warns of any engine whose second number is under 15.
__all__ = [
    "Engine",
    "Game",
    "IllegalMoveError",
    "KosumiError",
    "ModelError",
    "MoveResult",
    "Rules",
    "SearchResult",
    "SearchSettings",
]

# These load on first use: importing Numba would delay the engine's first answer to a client.
_HOMES = {
    "Engine": "mcts.engine",
    "Game": "game.game",
    "MoveResult": "mcts.result",
    "Rules": "game.rules",
    "SearchResult": "mcts.result",
    "SearchSettings": "mcts.settings",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'kosumi' has no attribute {name!r}")
        return getattr(importlib.import_module(f"kosumi.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
