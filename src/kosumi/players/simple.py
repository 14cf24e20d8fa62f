"""The players that neither search nor use a network: random moves and the tree policy's."""

import random

import numpy as np

from kosumi.board.geometry import POINTS
from kosumi.board.tactics import is_eye
from kosumi.game.game import Game, position_of
from kosumi.game.notation import parse_move
from kosumi.nn.model import Model
from kosumi.players.player import MoveLimits, Player
from kosumi.rollout.move_features import tree_logits


def sensible_moves(game: Game) -> dict[str, int]:
    """Return the legal moves that fill none of the mover's own eyes, as points by name."""
    board = position_of(game).board
    points = {move: parse_move(move, game.size) for move in game.legal_moves()[:-1]}
    return {move: at for move, at in points.items() if not is_eye(board, at, int(board.to_play))}


class PatternPlayer(Player):
    """Plays the tree policy's top move. It is instant, so it stands in when a search fails."""

    def __init__(self, model: Model) -> None:
        self._tables = model.patterns.tables
        self.choose(Game(2))  # This loads the kernels before any clock runs.

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        logits, moves = np.zeros(POINTS, np.float32), sensible_moves(game)
        tree_logits(position_of(game).board, self._tables, logits)
        return max(moves, key=lambda move: logits[moves[move]], default="pass")


class RandomPlayer(Player):
    """Plays a random legal move, but never fills one of its own eyes."""

    def __init__(self, seed: int | None) -> None:
        self._rng = random.Random(seed)
        sensible_moves(Game(2))  # This loads the kernels before any clock runs.

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        return self._rng.choice(list(sensible_moves(game)) or ["pass"])
