"""The players that do not look ahead."""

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
    """The legal moves that fill no eye of the mover's, with their points."""
    board = position_of(game).board
    points = {move: parse_move(move, game.size) for move in game.legal_moves()[:-1]}
    return {move: at for move, at in points.items() if not is_eye(board, at, int(board.to_play))}


class PatternPlayer(Player):
    """The tree policy's top move. It needs no network and no time, so it serves when all fails."""

    def __init__(self, model: Model) -> None:
        self._tables = model.patterns.tables
        self.choose(Game(2))  # Loads its kernels.

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        logits, moves = np.zeros(POINTS, np.float32), sensible_moves(game)
        tree_logits(position_of(game).board, self._tables, logits)
        return max(moves, key=lambda move: logits[moves[move]], default="pass")


class RandomPlayer(Player):
    """Plays any legal move that fills no eye of its own."""

    def __init__(self, seed: int | None) -> None:
        self._rng = random.Random(seed)

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        return self._rng.choice(list(sensible_moves(game)) or ["pass"])
