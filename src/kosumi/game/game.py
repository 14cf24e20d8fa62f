"""A game of Go: a board, its rules and its history."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from kosumi.base.errors import IllegalMoveError, KosumiError
from kosumi.board import stones
from kosumi.board.geometry import (
    BLACK,
    EDGE,
    EMPTY,
    MAX_AREA,
    MAX_SIZE,
    MIN_SIZE,
    NO_POINT,
    PASS,
    SIGNS,
    WHITE,
    grid,
    index_of,
    point_at,
)
from kosumi.game.handicap import fixed_handicap, implied_handicap
from kosumi.game.komi import checked_komi
from kosumi.game.notation import (
    COLOUR_NAMES,
    COLUMN_LETTERS,
    Colour,
    move_name,
    parse_colour,
    parse_move,
)
from kosumi.game.packed_rules import (
    LEGAL,
    WHY_ILLEGAL,
    PackedRules,
    check_move,
    pack_rules,
    situation_hash,
)
from kosumi.game.rules import LENIENT, Rules, as_rules, handicap_bonus
from kosumi.game.score import Marks, Score, add_up_score
from kosumi.game.validation import point_list, whole_number
from kosumi.jit.kernels import Array, kernel

MOST_MOVES = 10_000  # The longest known game has 411.
_SYMBOLS = ".XO"  # For EMPTY, BLACK and WHITE.


class Position(NamedTuple):
    """The present state of a game, as kernels read it."""

    board: stones.Board
    rules: PackedRules
    history: Array  # int64[positions]: the situation hash of each position, ending with this one.


class Game:
    """A game from its first position to now.

    Moves are strings such as "D4" and "pass". `handicap` is a number of stones in the fixed
    layout, or their points. `black` and `white` set up other stones. Bad arguments raise
    `KosumiError` and change nothing.
    """

    result: str | None
    """The result in a record or a match, such as "B+3.5". A move or an undo makes it None."""
    info: dict[str, str]
    """A record's other facts by their names in SGF, such as "PB" for the name of Black."""

    def __init__(
        self,
        size: int = 19,
        komi: float = 7.5,
        rules: Rules | str = "chinese",
        *,
        handicap: int | Iterable[str] = 0,
        black: Iterable[str] = (),
        white: Iterable[str] = (),
        to_play: Colour | None = None,
    ) -> None:
        size = whole_number("the board size", size, MIN_SIZE, MAX_SIZE)
        if not isinstance(handicap, Iterable):
            count = whole_number("the handicap", handicap, 0, MAX_AREA)
            handicap = fixed_handicap(size, count) if count > 1 else []
        handicap = point_list("handicap", handicap)
        self._size, self._rules, self._handicap = size, as_rules(rules), len(handicap)
        self._setup = [(BLACK, parse_move(p, size)) for p in handicap + point_list("black", black)]
        self._setup += [(WHITE, parse_move(p, size)) for p in point_list("white", white)]
        usual_first = WHITE if handicap else BLACK
        self._first_to_play = usual_first if to_play is None else parse_colour(to_play)
        self._lost_before: Array | int = 0  # Each colour's stones captured before the set-up.
        self.komi, self.info = komi, {}
        self._start()

    @classmethod
    def from_diagram(
        cls,
        diagram: str,
        *,
        to_play: Colour = "black",
        komi: float = 7.5,
        rules: Rules | str = "chinese",
    ) -> Self:
        """Make a game from a position as `print(game)` draws it. The coordinates are optional."""
        if not isinstance(diagram, str):
            raise KosumiError("a diagram must be text")
        lines = ["".join(line.split()).strip("0123456789") for line in diagram.splitlines()]
        rows = [line for line in lines if line and not line.startswith("AB")]
        if any(len(row) != len(rows) or set(row) - set(_SYMBOLS) for row in rows):
            raise KosumiError("a diagram must be a square of the signs . X and O")
        points = {
            f"{letter}{len(rows) - number}": symbol
            for number, row in enumerate(rows)
            for letter, symbol in zip(COLUMN_LETTERS, row, strict=False)
        }
        black, white = ([name for name in points if points[name] == mark] for mark in "XO")
        return cls(len(rows), komi, rules, black=black, white=white, to_play=to_play)

    @staticmethod
    def from_sgf(text: str | bytes) -> "Game":
        """Return the game at the end of the main line of a record, given as its text."""
        from kosumi.records.games import game_from_sgf

        return game_from_sgf(text)

    def to_sgf(self) -> str:
        """Return the game as the text of an SGF file, with its `result` and its `info`."""
        from kosumi.records.games import game_to_sgf

        return game_to_sgf(self)

    @property
    def size(self) -> int:
        """The number of lines on each side of the board."""
        return self._size

    @property
    def rules(self) -> Rules:
        """The rules of the game. `copy` can change them."""
        return self._rules

    @property
    def komi(self) -> float:
        """The points added to White's score, from -1000 to 1000. It may be set at any time."""
        return self._komi

    @komi.setter
    def komi(self, komi: float) -> None:
        self._komi = checked_komi(komi)
        bonus = handicap_bonus(self._rules, self._handicap)
        self._packed_rules = pack_rules(self._rules, self._komi + bonus)

    @property
    def handicap(self) -> int:
        """The number of Black's handicap stones."""
        return self._handicap

    @property
    def to_play(self) -> Colour:
        """The colour whose turn it is."""
        return COLOUR_NAMES[self._board.to_play]

    @property
    def setup(self) -> list[tuple[Colour, str]]:
        """The stones of the first position as (colour, point), with the handicap stones first."""
        return self._named(self._setup)

    @property
    def moves(self) -> list[tuple[Colour, str]]:
        """The moves so far, as (colour, move)."""
        return self._named(self._moves)

    @property
    def is_over(self) -> bool:
        """Whether the last two moves were passes. Play may still resume."""
        return bool(self._board.passes >= 2)

    @property
    def key(self) -> int:
        """A 64-bit hash of the board's size, its stones, the player to move and the ko.

        It is the same in every run, and whichever order of moves led to the position.
        """
        board = self._board
        size_and_ko = stones.ZOBRIST[EMPTY, self._size] ^ stones.ZOBRIST[EDGE, board.ko]
        return int(situation_hash(board.hash, int(board.to_play)) ^ size_and_ko)

    def stone_at(self, point: str) -> Colour | None:
        """Return the colour of the stone on a point, or None if the point is empty."""
        return COLOUR_NAMES.get(self._board.colour[parse_move(point, self._size)])

    def prisoners(self, colour: Colour) -> int:
        """Return how many stones `colour` has captured."""
        return int(self._board.lost[BLACK + WHITE - parse_colour(colour)])

    def is_legal(self, move: str, colour: Colour | None = None) -> bool:
        """Return whether `colour`, by default the player to move, may play the move."""
        return self._check_move(parse_move(move, self._size), self._mover(colour)) == LEGAL

    def legal_moves(self) -> list[str]:
        """Return every legal move of the player to move, with "pass" last."""
        points = grid(self._size).ravel()[self.legal_mask()[:-1]]
        return [move_name(move, self._size) for move in (*points.tolist(), PASS)]

    def legal_mask(self) -> Array:
        """Return bool[size * size + 1], which says for each `move_index` whether it is legal."""
        mask = np.ones(self._size**2 + 1, bool)
        _mark_legal(self._board, self._packed_rules, self._history, mask)
        return mask

    def move_index(self, move: str) -> int:
        """Return a move's place in a policy: row by row from the top left, with the pass last."""
        return index_of(parse_move(move, self._size), self._size, 0)

    def move_at(self, index: int) -> str:
        """Return the move that has this place in a policy. This is the inverse of `move_index`."""
        row, column = divmod(whole_number("a move's index", index, 0, self._size**2), self._size)
        return move_name(PASS if row == self._size else point_at(row, column), self._size)

    def play(self, move: str, colour: Colour | None = None) -> None:
        """Play for `colour`, by default the player to move, or raise `IllegalMoveError`."""
        point, mover = parse_move(move, self._size), self._mover(colour)
        if len(self._moves) == MOST_MOVES:
            raise KosumiError(f"a game can have at most {MOST_MOVES:,} moves")
        if (verdict := self._check_move(point, mover)) != LEGAL:
            raise IllegalMoveError(
                f"{COLOUR_NAMES[mover].title()} cannot play {move.upper()}: {WHY_ILLEGAL[verdict]}"
            )
        self._advance(mover, point)

    def undo(self) -> None:
        """Take back the last move."""
        if not self._moves:
            raise KosumiError("there is no move to take back")
        *kept, (last_mover, _) = self._moves
        self._start()
        for mover, point in kept:
            self._advance(mover, point)
        self._give_turn(last_mover)

    def replay(self) -> Iterator[tuple[Self, str]]:
        """Yield the position before each move, as a game of its own, together with that move."""
        game = self.copy()
        game._start()
        for mover, point in self._moves.copy():
            yield game.copy(COLOUR_NAMES[mover]), move_name(point, self._size)
            game._advance(mover, point)

    def score(self, dead: Iterable[str] = (), seki: Iterable[str] = ()) -> float:
        """Count the board as it stands, and return Black's lead in points after komi.

        `dead` and `seki` name one stone of each chain that is dead or in seki.
        """
        dead, seki = point_list("dead", dead), point_list("seki", seki)
        return score_of(self, Marks(chains_at(self, dead), chains_at(self, seki))).margin

    def copy(self, to_play: Colour | None = None, *, rules: Rules | str | None = None) -> Self:
        """Return an independent copy, optionally with another player to move or other rules."""
        copied = copy.copy(self)
        if rules is not None:
            copied._rules = as_rules(rules)
            copied.komi = self._komi
        copied._board = self._board.copy()
        copied._moves = self._moves.copy()
        copied._history = self._history.copy()
        copied.info = self.info.copy()
        copied._give_turn(self._mover(to_play))
        return copied

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """Give NumPy the board, with 1 for Black and -1 for White, and the top row first."""
        if copy is False:
            raise ValueError("the board of a game can be given only as a copy")
        return SIGNS[self._board.colour[grid(self._size)]].astype(dtype or int, copy=False)

    def __str__(self) -> str:
        rows = [
            f"{self._size - number:2} {' '.join(_SYMBOLS[colour] for colour in row)}"
            for number, row in enumerate(self._board.colour[grid(self._size)])
        ]
        return "\n".join([*rows, "   " + " ".join(COLUMN_LETTERS[: self._size])])

    def __repr__(self) -> str:
        moves = len(self._moves)
        return f"<Game {self._size}x{self._size}, {moves} moves, {self.to_play} to play>"

    def _repr_svg_(self) -> str:
        """Draw the board as a picture when a notebook shows the game."""
        from kosumi.diagram.figure import position_figure
        from kosumi.diagram.formats import as_svg

        return as_svg(position_figure(self))

    def _start(self) -> None:
        """Go back to the first position."""
        self._board = stones.new_board(self._size)
        for colour, point in self._setup:
            if self._board.colour[point] != EMPTY:
                raise KosumiError(f"cannot set up a stone on {move_name(point, self._size)}")
            stones.set_up(self._board, point, colour)
        for _, point in self._setup:
            if self._board.liberties[self._board.chain[point]] == 0:
                raise KosumiError(f"the stone on {move_name(point, self._size)} has no liberties")
        self._board.lost += self._lost_before
        self._board.placed += self._lost_before
        self._board.to_play = self._first_to_play
        self._moves: list[tuple[int, int]] = []
        self.result = None
        self._history = np.array([situation_hash(self._board.hash, self._first_to_play)])

    def _advance(self, mover: int, point: int) -> None:
        stones.play(self._board, point, mover)
        self._moves.append((mover, point))
        self.result = None
        now = situation_hash(self._board.hash, int(self._board.to_play))
        self._history = np.append(self._history, now)

    def _give_turn(self, colour: int) -> None:
        if colour != self._board.to_play:
            self._board.to_play = colour
            self._board.ko = NO_POINT
            self._history[-1] = situation_hash(self._board.hash, colour)

    def _mover(self, colour: Colour | None) -> int:
        return int(self._board.to_play) if colour is None else parse_colour(colour)

    def _check_move(self, move: int, mover: int) -> int:
        return check_move(self._board, self._packed_rules, self._history, move, mover)

    def _named(self, moves: list[tuple[int, int]]) -> list[tuple[Colour, str]]:
        return [(COLOUR_NAMES[colour], move_name(point, self._size)) for colour, point in moves]


@kernel
def _mark_legal(board: stones.Board, rules: PackedRules, history: Array, mask: Array) -> None:
    for row in range(board.width):
        for column in range(board.width):
            verdict = check_move(board, rules, history, point_at(row, column), board.to_play)
            mask[row * board.width + column] = verdict == LEGAL


# The rest of kosumi reaches into a game through the functions below. They are not public.


def position_of(game: Game) -> Position:
    """Return a copy of the present position, for kernels."""
    return Position(game._board.copy(), game._packed_rules.copy(), game._history.copy())


def position_in(game: Game) -> Position:
    """Return the game's own position, not a copy. It must only be read, and not be kept."""
    return Position(game._board, game._packed_rules, game._history)


def after_legal_moves(game: Game, moves: Iterable[int]) -> Game:
    """Return a copy in which the players have taken turns at these points, without any check."""
    copied = game.copy()
    for point in moves:
        copied._advance(int(copied._board.to_play), point)
    return copied


def after_move(game: Game, move: str, colour: Colour | None = None) -> Game:
    """Return a copy with one more move, which need only be legal under some usual rule set."""
    copied = game.copy(rules=LENIENT)
    copied.play(move, colour)
    return copied.copy(rules=game.rules)


def with_stones(game: Game, changes: Mapping[int, int]) -> Game:
    """Return a game that starts from this position, with a new colour or EMPTY on some points.

    It keeps the prisoners and the handicap, but its history begins anew.
    """
    colours = game._board.colour.copy()
    colours[list(changes)] = list(changes.values())
    points = grid(game.size).ravel().tolist()
    copied = game.copy()
    copied._setup = [(side, p) for side in (BLACK, WHITE) for p in points if colours[p] == side]
    copied._first_to_play, copied._lost_before = int(game._board.to_play), game._board.lost.copy()
    copied._start()
    return copied


def with_prisoners(game: Game, black: int, white: int) -> Game:
    """Return a copy in which Black and White have captured the given numbers of stones.

    This restores what SGF cannot record: the captures that came before a set-up position.
    """
    copied = game.copy()
    missing = np.array([0, white, black], np.int32) - copied._board.lost
    copied._lost_before = copied._lost_before + missing
    copied._board.lost += missing
    copied._board.placed += missing
    return copied


def chains_at(game: Game, points: Iterable[str]) -> Array:
    """Return bool[POINTS], which marks every stone of the chains on `points`."""
    heads = []
    for point in points:
        if game.stone_at(point) is None:
            raise KosumiError(f"there is no stone on {point}")
        heads.append(game._board.chain[parse_move(point, game.size)])
    return np.isin(game._board.chain, heads)


def score_of(game: Game, marks: Marks) -> Score:
    """Count the present position, given which stones are dead and which are in seki."""
    bonus = handicap_bonus(game.rules, game.handicap)
    return add_up_score(game._board, game.rules, game.komi, bonus, marks)


def with_implied_handicap(game: Game) -> Game:
    """Return the game with the handicap that its opening implies, for protocols that state none.

    See `implied_handicap`. Stones that were expressly set up as a position never become a handicap.
    """
    handicap = implied_handicap(game._setup, game._moves)
    if handicap == game.handicap or len(game._setup) > game.handicap:
        return game
    copied = game.copy()
    copied._handicap = handicap
    copied.komi = game.komi  # This packs the rules again, with the new bonus.
    return copied
