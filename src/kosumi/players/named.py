"""Making the player that a spec names."""

import functools
import random
from pathlib import Path

from kosumi.board.tactics import is_eye
from kosumi.game.game import Game, position_of
from kosumi.game.notation import parse_move
from kosumi.model.file import SHIPPED, ModelFile
from kosumi.model.model import Model, open_model
from kosumi.players.outside import OutsidePlayer
from kosumi.players.player import Player
from kosumi.players.searching import PolicyPlayer, SearchPlayer
from kosumi.players.spec import OUTSIDE, POLICY, RANDOM, PlayerSettings, PlayerSpec
from kosumi.search.settings import Stop, never


@functools.lru_cache(maxsize=4)
def _read_once(path: Path, _changed_at: int) -> ModelFile:
    return ModelFile.read(path)


def model_for(settings: PlayerSettings) -> Model:
    """A process reads a player's model once, however many games it plays."""
    path = Path(settings.model or SHIPPED)
    changed_at = path.stat().st_mtime_ns if path.is_file() else 0
    return open_model(_read_once(path, changed_at), settings.int8)


def make_player(spec: PlayerSpec) -> Player:
    """It is ready to move at once: its kernels are loaded, or its program has answered."""
    if spec.kind == OUTSIDE:
        return OutsidePlayer(spec.command)
    if spec.kind == RANDOM:
        return RandomPlayer(spec.settings.seed)
    kind = PolicyPlayer if spec.kind == POLICY else SearchPlayer
    return kind(model_for(spec.settings), spec.settings)


class RandomPlayer(Player):
    """Plays any legal move that fills no eye of its own."""

    def __init__(self, seed: int | None) -> None:
        self._dice = random.Random(seed)

    def choose(self, game: Game, allowance: float | None = None, stop: Stop = never) -> str:
        board = position_of(game).board
        moves = [
            move
            for move in game.legal_moves()[:-1]
            if not is_eye(board, parse_move(move, game.size), int(board.to_play))
        ]
        return self._dice.choice(moves or ["pass"])
