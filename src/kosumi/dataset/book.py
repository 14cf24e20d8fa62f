"""An opening book, learned by watching games: what was played in a position, and how it went.

It knows whole boards, and corners by themselves. A move is kept under a hash of the position and
the move together: the least such hash over the symmetries, so that equal moves count as one. In a
corner the colours are merged too.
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

ELSEWHERE = PASS  # In a corner: the last move there was not answered.

_FORMAT = ArrayFormat("a kosumi book", "book_format", 1)
_OPENING, _CORNER = range(2)
_VIEWS = 2 * SYMMETRIES
_NO_KEY = np.iinfo(np.int64).max
_SMALLEST_WITH_CORNERS = 9
_MOST_CORNER_STONES = 20
_CORNER_MOVES = 3  # Corners are watched for this many times as long as the opening.
_MOVES_SHOWN, _LINE_SHOWN = 5, 8
_ENTRY = np.dtype([("key", "<i8"), ("played", "<u4"), ("wins", "<u4"), ("losses", "<u4")])


class BookMove(NamedTuple):
    points: list[int]  # Equal by symmetry. The one nearest the upper right is first.
    played: int
    wins: int  # For the player who made it.
    losses: int


@dataclasses.dataclass(frozen=True, eq=False)
class Book:
    entries: Array  # _ENTRY[moves], by key.

    @staticmethod
    def read(path: Path) -> "Book":
        with _FORMAT.reading(path) as arrays:
            entries = arrays["entries"]
            if entries.dtype != _ENTRY or entries.ndim != 1 or not len(entries):
                raise ValueError
        return Book(entries)

    def write(self, path: Path) -> None:
        _FORMAT.write(path, {"entries": self.entries})

    def moves(self, board: Board, part: Part) -> list[BookMove]:
        """The most played first. The corner is that of the last move."""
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
        """For a reader: each part's commonest moves, with the line that most often followed.

        The line is empty for the moves that were played elsewhere.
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
    """From both players' moves. Past `most_entries`, the rarest are left out."""
    room = (1 + 2 * _CORNER_MOVES) * np.minimum(store.games["length"], opening_moves).sum(dtype=int)
    keys, results = np.empty(room, np.int64), np.empty(room, np.int8)
    board, count, done = struct(BOARD), 0, 0
    with Progress("Learning the book", lambda: done / len(store.games)) as progress:
        for done, game in enumerate(store.games, 1):  # noqa: B007
            count = _watch(board, game, store.moves, opening_moves, keys, results, count)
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
def _watch(
    board: Board, game: Struct, moves: Array, opening: int, keys: Array, results: Array, count: int
) -> int:
    """Add each move's keys and its player's result to the first `count`. Returns their number."""
    views = scratch(_VIEWS, np.int64)
    replay(board, game, moves, 0)
    for number in range(min(game.length, _CORNER_MOVES * opening)):
        stored = stored_move(game, moves, number)
        move, board.to_play = point_of(stored), colour_of(stored)
        _hash_views(board, views)
        won, lost = game.winner == board.to_play, game.winner == opponent(board.to_play)
        for key in (
            _key(board, views, _OPENING, move) if number < opening else _NO_KEY,
            _key(board, views, _CORNER, move),
            _key_for_leaving(board, views, move),
        ):
            if key != _NO_KEY:
                keys[count], results[count] = key, int(won) - int(lost)
                count += 1
        play(board, move, board.to_play)
    return count


@kernel
def _list_keys(board: Board, keys: Array) -> None:
    """keys: int64[part, POINTS], set for each legal move; in the last move's corner alone."""
    views = scratch(_VIEWS, np.int64)
    _hash_views(board, views)
    for symmetry in range(SYMMETRIES):
        if not _is_in_corner(board, board.last_move, symmetry):
            views[_CORNER * SYMMETRIES + symmetry] = _NO_KEY
    for part in range(_CORNER + 1):
        for point in range(POINTS):
            is_move = is_playable(board, point, board.to_play)
            keys[part, point] = _key(board, views, part, point) if is_move else _NO_KEY
    keys[_CORNER, ELSEWHERE] = _key_for_leaving(board, views, PASS)


@kernel
def _hash_views(board: Board, views: Array) -> None:
    """views: int64[part * SYMMETRIES + symmetry]. A symmetry's corner is its upper left."""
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
        views[_OPENING * SYMMETRIES + symmetry] = whole
        views[_CORNER * SYMMETRIES + symmetry] = corner if stones < _MOST_CORNER_STONES else _NO_KEY


@kernel
def _key(board: Board, views: Array, part: int, move: int) -> int:
    least = _NO_KEY
    for symmetry in range(SYMMETRIES if move != PASS else 0):
        view = views[part * SYMMETRIES + symmetry]
        if view != _NO_KEY and (part == _OPENING or _is_in_corner(board, move, symmetry)):
            least = min(least, view ^ ZOBRIST[EDGE, point_at(*turn(move, board.width, symmetry))])
    return least


@kernel
def _key_for_leaving(board: Board, views: Array, move: int) -> int:
    """_NO_KEY unless the last move was in a corner, and this one is not in it."""
    least = _NO_KEY
    for symmetry in range(SYMMETRIES):
        view = views[_CORNER * SYMMETRIES + symmetry]
        was_there = view != _NO_KEY and _is_in_corner(board, board.last_move, symmetry)
        if was_there and not _is_in_corner(board, move, symmetry):
            least = min(least, view ^ ZOBRIST[EDGE, ELSEWHERE])
    return least


@kernel
def _is_in_corner(board: Board, point: int, symmetry: int) -> bool:
    """A corner is a quarter of the board, without the middle lines."""
    size = board.width
    has_corners = size >= _SMALLEST_WITH_CORNERS and board.colour[point] != EDGE
    return has_corners and max(turn(point, size, symmetry)) < size // 2
