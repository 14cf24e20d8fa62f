"""A player that follows an opening book for as long as the book knows the position."""

import random
from pathlib import Path

from kosumi.base.files import read_once
from kosumi.dataset.book import ELSEWHERE, Book, BookMove
from kosumi.game.game import Game, position_of
from kosumi.game.notation import move_name
from kosumi.mcts.settings import Stop
from kosumi.players.player import MoveLimits, Player
from kosumi.players.spec import PlayerSettings

# A move is used only if it won at least one game in this many. A game with no result counts as not
# won, because a bot is never told that its opponent has resigned.
_MOST_GAMES_PER_WIN = 3


def book_for(settings: PlayerSettings) -> Book:
    """Return the book that the settings name. A process reads it once for all its games."""
    return read_once(Book.read, Path(settings.book or ""))


class BookPlayer(Player):
    """Plays from the book where it can, and otherwise asks `player`.

    It draws a move with a probability in proportion to the square of its wins. If the whole board
    is not in the book, it looks for an answer in the corner of the last move.
    """

    def __init__(self, player: Player, book: Book, settings: PlayerSettings) -> None:
        self.player, self._book, self._settings = player, book, settings
        self._rng = random.Random(settings.seed)
        book.moves(position_of(Game(2)).board, "opening")  # Load the kernels before a clock runs.

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        board = position_of(game).board
        moves = self._proven(self._book.moves(board, "opening"))
        if not moves and self._settings.book_corners:
            moves = self._proven(self._book.moves(board, "corner"))
        if moves and not limits.avoided:
            weights = [move.wins**2 for move in moves]
            point = self._rng.choice(self._rng.choices(moves, weights)[0].points)
            if point != ELSEWHERE and game.is_legal(name := move_name(point, game.size)):
                return name
        return self.player.choose(game, limits)

    def _proven(self, moves: list[BookMove]) -> list[BookMove]:
        fewest = self._settings.book_games
        return [m for m in moves if fewest <= m.played <= _MOST_GAMES_PER_WIN * m.wins]

    @property
    def without_book(self) -> Player:
        return self.player

    def prepare(self, game: Game) -> None:
        self.player.prepare(game)

    def ponder(self, game: Game, stop: Stop) -> None:
        self.player.ponder(game, stop)

    def close(self) -> None:
        self.player.close()
