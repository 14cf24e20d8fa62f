"""The player that uses alpha-beta search, as chess programs do. See `classic/alphabeta.py`."""

import math
import random
import time

from kosumi.board.geometry import PASS
from kosumi.classic.alphabeta import AlphaBeta
from kosumi.game.game import Game, position_of
from kosumi.game.notation import move_name
from kosumi.mcts.settings import DEFAULT_SECONDS, MOST_DEPTH, never
from kosumi.players.player import MoveLimits, Player
from kosumi.players.simple import sensible_moves
from kosumi.players.spec import PlayerSettings

_MOST_TABLE_MB = 32


class AlphaBetaPlayer(Player):
    """Searches ever deeper until its `depth` or its time is reached."""

    def __init__(self, settings: PlayerSettings) -> None:
        self._settings, self._rng = settings, random.Random(settings.seed)
        self._search = AlphaBeta(min(settings.memory_mb, _MOST_TABLE_MB) << 20)
        # These calls load the kernels before any clock runs.
        sensible_moves(Game(2))
        self._search.read(position_of(Game(2)).board, [PASS], 1, math.inf, never)

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        settings, board = self._settings, position_of(game).board
        time_limits = [] if settings.seconds is None else [settings.seconds]
        if limits.clock:
            time_limits.append(
                limits.clock.budget(board.empty_count, game.size**2, settings.lag).usual
            )
        seconds = min(time_limits, default=math.inf if settings.depth else DEFAULT_SECONDS)
        moves = list(sensible_moves(game).values())
        self._rng.shuffle(moves)
        depth, deadline = settings.depth or MOST_DEPTH, time.monotonic() + seconds
        reading = self._search.read(board, [*moves, PASS], depth, deadline, limits.stop)
        return move_name(reading.move, game.size)
