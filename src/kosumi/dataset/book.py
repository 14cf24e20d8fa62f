"""An opening book learned from game records: which moves were played, and how often they won.

The book has two parts. The opening part knows whole-board positions. The corner part knows a
quarter of the board by itself, and so learns joseki, the standard corner sequences.

A move is stored under a key: the Zobrist hash of the position and the move together. Of the eight
symmetries of the board, the one with the least hash is used, so symmetric moves share a key. In a
corner, stones are hashed as the mover's or the opponent's, so both colours share it too.
"""

import dataclasses
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from kosumi.base.arrays import ArrayFormat
from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress
from kosumi.board.geometry import (
    BLACK,
    EDGE,
    MAX_SIZE,
    PASS,
    POINTS,
    SYMMETRIES,
    WHITE,
    opponent,
    point_at,
    turn,
)
from kosumi.board.stones import BOARD, ZOBRIST, Board, is_playable, play
from kosumi.dataset.store import Store, colour_of, point_of, replay, stored_move
from kosumi.game.notation import move_name
from kosumi.jit.kernels import Array, Struct, kernel, scratch, struct
from kosumi.jit.rng import mix_bits

Part = Literal["opening", "corner"]

ELSEWHERE = PASS  # Tenuki: the last move in a corner was not answered there.

_FORMAT = ArrayFormat("a kosumi book", "book_format", 1)
_OPENING, _CORNER = range(2)
_HASHES = 2 * SYMMETRIES
_NO_KEY = np.iinfo(np.int64).max
_SMALLEST_WITH_CORNERS = 9
_MOST_CORNER_STONES = 20
_CORNER_DEPTH = 3  # Corners are learned from this many times as many moves as openings.
_MOVES_SHOWN, _LINE_SHOWN = 5, 8
_ENTRY = np.dtype([("key", "<i8"), ("played", "<u4"), ("wins", "<u4"), ("losses", "<u4")])


class BookMove(NamedTuple):
    """A move of the book in some position, with the numbers of games in which it was played."""

    points: list[int]  # These are equal by symmetry. The one nearest the upper right comes first.
    played: int
    wins: int  # Wins and losses are those of the player who made the move.
    losses: int


@dataclasses.dataclass(frozen=True, eq=False)
class Book:
    """The moves of a book, with their statistics."""

    entries: Array  # _ENTRY[moves], sorted by key.

    @staticmethod
    def read(path: Path) -> "Book":
        """Load a book. Raises KosumiError if the file is not one."""
        with _FORMAT.reading(path) as arrays:
            entries = arrays["entries"]
            if entries.dtype != _ENTRY or entries.ndim != 1 or not len(entries):
                raise ValueError
        return Book(entries)

    def write(self, path: Path) -> None:
        """Save the book, replacing any file at `path`."""
        _FORMAT.write(path, {"entries": self.entries})

    def moves(self, board: Board, part: Part) -> list[BookMove]:
        """Return the book's moves in a position, the most played first.

        The corner part looks only at the corner of the last move.
        """
        keys = np.empty((2, POINTS), np.int64)
        _list_keys(board, keys)
        its_keys = keys[_CORNER if part == "corner" else _OPENING]
        places = np.searchsorted(self.entries["key"], its_keys).clip(max=len(self.entries) - 1)
        found = []
        for key, *counts in self.entries[np.unique(places)].tolist():
            points = sorted(np.flatnonzero(its_keys == key).tolist(), key=_from_upper_right)
            found.append(BookMove(points, *counts))
        return sorted((move for move in found if move.points), key=lambda move: -move.played)

    def page(self, board: Board) -> dict[Part, list[dict[str, Any]]]:
        """Return, as JSON data, each part's commonest moves and the line that most often followed.

        The line is empty for the row that counts the games in which the player went elsewhere.
        """
        parts: tuple[Part, ...] = ("opening", "corner")
        return {
            part: [
                {"line": self._line(board, part, move), "played": move.played}
                | {"wins": move.wins, "losses": move.losses}
                for move in self.moves(board, part)[:_MOVES_SHOWN]
            ]
            for part in parts
        }

    def _line(self, start: Board, part: Part, move: BookMove | None) -> list[str]:
        board = start.copy()
        line: list[str] = []
        while move and move.points != [ELSEWHERE] and len(line) < _LINE_SHOWN:
            play(board, move.points[0], board.to_play)
            line.append(move_name(move.points[0], int(board.width)))
            move = next((m for m in self.moves(board, part) if m.points != [ELSEWHERE]), None)
        return line


def _from_upper_right(point: int) -> tuple[int, int]:
    row, column = turn(point, MAX_SIZE, 0)
    return row - column, -column


def build_book(store: Store, opening_moves: int, most_entries: int) -> Book:
    """Learn a book from both players' moves, and keep the `most_entries` commonest."""
    capacity = (1 + 2 * _CORNER_DEPTH) * np.minimum(store.games["length"], opening_moves).sum(
        dtype=int
    )
    keys, results = np.empty(capacity, np.int64), np.empty(capacity, np.int8)
    board, count, done = struct(BOARD), 0, 0
    with Progress("Learning the book", lambda: done / len(store.games)) as progress:
        for done, game in enumerate(store.games, 1):  # noqa: B007
            count = _add_game(board, game, store.moves, opening_moves, keys, results, count)
            progress.update()
    if not count:
        raise KosumiError("the games have no moves to learn from")
    distinct, places, played = np.unique(keys[:count], return_inverse=True, return_counts=True)
    entries = np.empty(len(distinct), _ENTRY)
    entries["key"], entries["played"] = distinct, played
    for name, result in (("wins", 1), ("losses", -1)):
        entries[name] = np.bincount(places, results[:count] == result)
    return Book(entries[np.sort(np.argsort(-played, kind="stable")[:most_entries])])


@kernel
def _add_game(
    board: Board, game: Struct, moves: Array, opening: int, keys: Array, results: Array, count: int
) -> int:
    """Append a game's keys and results to the first `count` in the arrays. Return the new count.

    A result is 1 if the player of the move won, -1 if they lost, and otherwise 0.
    """
    hashes = scratch(_HASHES, np.int64)
    replay(board, game, moves, 0)
    for number in range(min(game.length, _CORNER_DEPTH * opening)):
        stored = stored_move(game, moves, number)
        move, board.to_play = point_of(stored), colour_of(stored)
        _hash_position(board, hashes)
        won, lost = game.winner == board.to_play, game.winner == opponent(board.to_play)
        for key in (
            _key(board, hashes, _OPENING, move) if number < opening else _NO_KEY,
            _key(board, hashes, _CORNER, move),
            _tenuki_key(board, hashes, move),
        ):
            if key != _NO_KEY:
                keys[count], results[count] = key, int(won) - int(lost)
                count += 1
        play(board, move, board.to_play)
    return count


@kernel
def _list_keys(board: Board, keys: Array) -> None:
    """Fill `keys`, int64[part, POINTS], with the key of each legal move, and _NO_KEY elsewhere.

    In the corner part, only moves in the corner of the last move get a key.
    """
    hashes = scratch(_HASHES, np.int64)
    _hash_position(board, hashes)
    for symmetry in range(SYMMETRIES):
        if not _is_in_corner(board, board.last_move, symmetry):
            hashes[_CORNER * SYMMETRIES + symmetry] = _NO_KEY
    for part in range(_CORNER + 1):
        for point in range(POINTS):
            is_move = is_playable(board, point, board.to_play)
            keys[part, point] = _key(board, hashes, part, point) if is_move else _NO_KEY
    keys[_CORNER, ELSEWHERE] = _tenuki_key(board, hashes, PASS)


@kernel
def _hash_position(board: Board, hashes: Array) -> None:
    """Fill `hashes`, int64[part * SYMMETRIES + symmetry], with the hashes of the position.

    For each symmetry, the corner that is hashed is the one that it brings to the upper left.
    """
    size = board.width
    for symmetry in range(SYMMETRIES):
        whole, corner, stones = mix_bits(size << 2 | board.to_play), mix_bits(size << 2), 0
        for row in range(size):
            for point in range(point_at(row, 0), point_at(row, size)):
                colour = board.colour[point]
                if colour in (BLACK, WHITE):
                    turned = point_at(*turn(point, size, symmetry))
                    whole ^= ZOBRIST[colour, turned]
                    if _is_in_corner(board, point, symmetry):
                        corner ^= ZOBRIST[BLACK if colour == board.to_play else WHITE, turned]
                        stones += 1
        hashes[_OPENING * SYMMETRIES + symmetry] = whole
        hashes[_CORNER * SYMMETRIES + symmetry] = (
            corner if stones < _MOST_CORNER_STONES else _NO_KEY
        )


@kernel
def _key(board: Board, hashes: Array, part: int, move: int) -> int:
    """Return the key of a move in one part of the book, or _NO_KEY if it has none there."""
    least = _NO_KEY
    for symmetry in range(SYMMETRIES if move != PASS else 0):
        position = hashes[part * SYMMETRIES + symmetry]
        if position != _NO_KEY and (part == _OPENING or _is_in_corner(board, move, symmetry)):
            least = min(
                least, position ^ ZOBRIST[EDGE, point_at(*turn(move, board.width, symmetry))]
            )
    return least


@kernel
def _tenuki_key(board: Board, hashes: Array, move: int) -> int:
    """Return the key for leaving the last move's corner, or _NO_KEY if `move` does not do so."""
    least = _NO_KEY
    for symmetry in range(SYMMETRIES):
        position = hashes[_CORNER * SYMMETRIES + symmetry]
        was_there = position != _NO_KEY and _is_in_corner(board, board.last_move, symmetry)
        if was_there and not _is_in_corner(board, move, symmetry):
            least = min(least, position ^ ZOBRIST[EDGE, ELSEWHERE])
    return least


@kernel
def _is_in_corner(board: Board, point: int, symmetry: int) -> bool:
    """Return whether the symmetry takes a point to the upper left quarter, off the middle lines."""
    size = board.width
    has_corners = size >= _SMALLEST_WITH_CORNERS and board.colour[point] != EDGE
    return has_corners and max(turn(point, size, symmetry)) < size // 2
