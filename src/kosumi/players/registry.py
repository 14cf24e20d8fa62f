"""Building the player that a `PlayerSpec` describes."""

import dataclasses

from kosumi.base.files import read_once
from kosumi.game.game import Game
from kosumi.mcts.search import Search
from kosumi.mcts.settings import SearchSettings
from kosumi.nn.model import Model, open_model
from kosumi.nn.model_file import ModelFile, model_path
from kosumi.players.gtp_process import GtpProcess
from kosumi.players.player import Player
from kosumi.players.policy import PolicyPlayer
from kosumi.players.search import SearchPlayer
from kosumi.players.simple import RandomPlayer
from kosumi.players.spec import (
    ALPHABETA,
    GTP_PROCESS,
    POLICY,
    PYTHON,
    RANDOM,
    STRONGEST,
    PlayerSettings,
    PlayerSpec,
    check_files,
    parse_player,
)

_MOVES_TO_WARM_UP = 30


def _file_for(settings: PlayerSettings) -> ModelFile:
    return read_once(ModelFile.read, model_path(settings.model))


def model_for(settings: PlayerSettings, file: ModelFile | None = None) -> Model:
    """Return the player's model. Each process loads it once, however many games it plays."""
    return open_model(file or _file_for(settings), settings.int8, settings.device)


def with_model_contents(spec: PlayerSpec) -> PlayerSpec:
    """Return the spec with its model's contents, so that another machine can build the player."""
    return dataclasses.replace(spec, file=_file_for(spec.settings)) if spec.settings.model else spec


def check_player(spec: PlayerSpec) -> None:
    """Refuse a player whose files are missing or damaged. This runs a player's Python file."""
    check_files(spec.settings)
    if spec.kind == PYTHON:
        from kosumi.players.python import source_of

        source_of(spec)


def make_player(spec: PlayerSpec) -> Player:
    """Return a player that is ready to move: its kernels are loaded, or its program is running."""
    if spec.settings.book is None:
        return _player_without_book(spec)
    from kosumi.players.book import BookPlayer, book_for

    book = book_for(spec.settings)
    return BookPlayer(_player_without_book(spec), book, spec.settings)


def _player_without_book(spec: PlayerSpec) -> Player:
    if spec.kind == GTP_PROCESS:
        return GtpProcess(spec.command)
    if spec.kind == RANDOM:
        return RandomPlayer(spec.settings.seed)
    if spec.kind == PYTHON:
        from kosumi.players.python import python_player

        return python_player(spec)
    if spec.kind == ALPHABETA:
        from kosumi.players.alphabeta import AlphaBetaPlayer

        return AlphaBetaPlayer(spec.settings)
    kind = PolicyPlayer if spec.kind == POLICY else SearchPlayer
    return kind(model_for(spec.settings, spec.file), spec.settings)


def warm_up(model: str | None = None) -> None:
    """Load or compile the main search's kernels. A classic player loads its own when it is made."""
    for name in (STRONGEST, "alphago", "rollouts"):
        spec = parse_player(f"{name}:visits=20,resign_below=0", {"model": model})
        game = Game(
            min(model_for(spec.settings).capabilities.sizes, key=lambda size: abs(size - 4))
        )
        with make_player(spec) as player:
            while not game.is_over and len(game.moves) < _MOVES_TO_WARM_UP:
                game.play(player.choose(game))


def analysis_search(player: Player, spec: PlayerSpec) -> Search:
    """Return the search to analyse with: the player's own if it searches, or else a default one."""
    given, without_book = spec.settings, player.without_book
    if type(without_book) is SearchPlayer:
        return without_book.search
    settings = SearchSettings(
        threads=given.threads, int8=given.int8, device=given.device, seed=given.seed
    )
    return Search(model_for(given), settings)
