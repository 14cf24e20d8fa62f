"""A player that follows an opening book while the book has something to say."""

import random
from pathlib import Path

from kosumi.base.files import read_once
from kosumi.dataset.book import ELSEWHERE, Book, BookMove
from kosumi.game.game import Game, position_of
from kosumi.game.notation import move_name
from kosumi.mcts.settings import Stop
from kosumi.players.player import MoveLimits, Player
from kosumi.players.spec import PlayerSettings

# A move is played again if it won one game in so many. A game with no result counts as not won: a
# bot never hears that its opponent has resigned.
_MOST_GAMES_A_WIN = 3


def book_for(settings: PlayerSettings) -> Book:
    """A process reads a player's book once, however many games it plays."""
    return read_once(Book.read, Path(settings.book or ""))


class BookPlayer(Player):
    """It answers in a corner only if the last move was there."""

    def __init__(self, player: Player, book: Book, settings: PlayerSettings) -> None:
        self.player, self._book, self._settings = player, book, settings
        self._rng = random.Random(settings.seed)
        book.moves(position_of(Game(2)).board, "opening")  # Loads its kernels.

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        board = position_of(game).board
        moves = self._sound(self._book.moves(board, "opening"))
        if not moves and self._settings.book_corners:
            moves = self._sound(self._book.moves(board, "corner"))
        if moves and not limits.avoided:
            weights = [move.wins**2 for move in moves]
            point = self._rng.choice(self._rng.choices(moves, weights)[0].points)
            if point != ELSEWHERE and game.is_legal(name := move_name(point, game.size)):
                return name
        return self.player.choose(game, limits)

    def _sound(self, moves: list[BookMove]) -> list[BookMove]:
        fewest = self._settings.book_games
        return [m for m in moves if fewest <= m.played <= _MOST_GAMES_A_WIN * m.wins]

    @property
    def thinker(self) -> Player:
        return self.player

    def prepare(self, game: Game) -> None:
        self.player.prepare(game)

    def ponder(self, game: Game, stop: Stop) -> None:
        self.player.ponder(game, stop)

    def close(self) -> None:
        self.player.close()
