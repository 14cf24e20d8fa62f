"""A game of Go: a board, its rules and its history."""

import copy
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from kosumi.base.errors import IllegalMoveError, KosumiError
from kosumi.board import stones
from kosumi.board.geometry import (
    BLACK,
    EMPTY,
    MAX_SIZE,
    MIN_SIZE,
    NO_POINT,
    PASS,
    WHITE,
    grid,
)
from kosumi.game.handicap import fixed_handicap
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
from kosumi.game.rules import LENIENT, Rules, handicap_bonus
from kosumi.game.score import Marks, Score, add_up_score
from kosumi.jit.kernels import Array

MOST_MOVES = 10_000  # The longest known game has 411.
_SYMBOLS = ".XO"  # By colour.


class Position(NamedTuple):
    """A copy of the present state of a game, as kernels read it."""

    board: stones.Board
    rules: PackedRules
    history: Array  # int64[positions]: the situation hashes so far, this one last.


class Game:
    """A game from its first position to now.

    Moves are strings such as "D4" and "pass". `handicap` is a number of stones in the fixed
    layout, or their points. `black` and `white` set up other stones. Bad arguments raise
    `KosumiError` and change nothing.
    """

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
        if size not in range(MIN_SIZE, MAX_SIZE + 1):
            raise KosumiError(f"the board size must be {MIN_SIZE} to {MAX_SIZE}, not {size!r}")
        size = int(size)
        if not isinstance(handicap, Iterable):
            handicap = [] if handicap in (0, 1) else fixed_handicap(size, int(handicap))
        handicap = list(handicap)
        self._size = size
        self._rules = Rules.named(rules) if isinstance(rules, str) else rules
        self._handicap = len(handicap)
        self._setup = [(BLACK, parse_move(point, size)) for point in [*handicap, *black]]
        self._setup += [(WHITE, parse_move(point, size)) for point in white]
        self._first_to_play = parse_colour(to_play or ("white" if handicap else "black"))
        self._lost_before: Array | int = 0  # By colour: captured before the first position.
        self.komi = komi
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
        """A position drawn as `print(game)` draws it. The coordinates are optional."""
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

    @property
    def size(self) -> int:
        return self._size

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def komi(self) -> float:
        """It may be changed at any time."""
        return self._komi

    @komi.setter
    def komi(self, komi: float) -> None:
        if not isinstance(komi, int | float | np.number) or not math.isfinite(komi):
            raise KosumiError(f"komi must be a number, not {komi!r}")
        self._komi = float(komi)
        self._packed_rules = pack_rules(
            self._rules, komi + handicap_bonus(self._rules, self._handicap)
        )

    @property
    def handicap(self) -> int:
        return self._handicap

    @property
    def to_play(self) -> Colour:
        return COLOUR_NAMES[self._board.to_play]

    @property
    def setup(self) -> list[tuple[Colour, str]]:
        """The stones of the first position, handicap first."""
        return self._named(self._setup)

    @property
    def moves(self) -> list[tuple[Colour, str]]:
        return self._named(self._moves)

    @property
    def is_over(self) -> bool:
        """Were the last two moves passes? Play may still resume."""
        return bool(self._board.passes >= 2)

    def stone_at(self, point: str) -> Colour | None:
        return COLOUR_NAMES.get(self._board.colour[parse_move(point, self._size)])

    def prisoners(self, colour: Colour) -> int:
        """How many stones `colour` has captured."""
        return int(self._board.lost[BLACK + WHITE - parse_colour(colour)])

    def is_legal(self, move: str, colour: Colour | None = None) -> bool:
        return self._check_move(parse_move(move, self._size), self._mover(colour)) == LEGAL

    def legal_moves(self) -> list[str]:
        """Every legal move, with "pass" last."""
        moves = [*grid(self._size).ravel().tolist(), PASS]
        mover = self._mover(None)
        return [
            move_name(move, self._size) for move in moves if self._check_move(move, mover) == LEGAL
        ]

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
        if not self._moves:
            raise KosumiError("there is no move to take back")
        *kept, (last_mover, _) = self._moves
        self._start()
        for mover, point in kept:
            self._advance(mover, point)
        self._give_turn(last_mover)

    def score(self, dead: Iterable[str] = (), seki: Iterable[str] = ()) -> float:
        """Black's margin after komi, given a stone of each chain that is dead or in seki."""
        return score_of(self, Marks(chains_at(self, dead), chains_at(self, seki))).margin

    def copy(self, to_play: Colour | None = None, *, rules: Rules | str | None = None) -> Self:
        """An independent copy, in which the turn, or the rules from here on, may differ."""
        twin = copy.copy(self)
        if rules is not None:
            twin._rules = Rules.named(rules) if isinstance(rules, str) else rules
            twin.komi = self._komi
        twin._board = self._board.copy()
        twin._moves = self._moves.copy()
        twin._history = self._history.copy()
        twin._give_turn(self._mover(to_play))
        return twin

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
        """For notebooks."""
        from kosumi.diagram.figure import position_figure
        from kosumi.diagram.formats import as_svg

        return as_svg(position_figure(self))

    def _start(self) -> None:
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
        self._history = np.array([situation_hash(self._board.hash, self._first_to_play)])

    def _advance(self, mover: int, point: int) -> None:
        stones.play(self._board, point, mover)
        self._moves.append((mover, point))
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


# The functions below are the ways in for the layers above. They are not public.


def position_of(game: Game) -> Position:
    return Position(game._board.copy(), game._packed_rules.copy(), game._history.copy())


def after(game: Game, move: str) -> Game:
    """A copy with one more move, which is held only to what all rule sets share."""
    twin = game.copy(rules=LENIENT)
    twin.play(move)
    return twin.copy(rules=game.rules)


def going_on_from(earlier: Game, game: Game) -> Game:
    """`game`, which has no moves yet, with the prisoners and the handicap of `earlier`."""
    twin = game.copy()
    twin._lost_before, twin._handicap = earlier._board.lost.copy(), earlier.handicap
    twin.komi = game.komi
    twin._start()
    return twin


def with_prisoners(game: Game, black: int, white: int) -> Game:
    """A copy in which each has captured so many. SGF cannot tell of captures before a set-up."""
    twin = game.copy()
    untold = np.array([0, white, black], np.int32) - twin._board.lost
    twin._lost_before = twin._lost_before + untold
    twin._board.lost += untold
    twin._board.placed += untold
    return twin


def chains_at(game: Game, points: Iterable[str]) -> Array:
    """bool[POINTS]: the stones of the chains on `points`."""
    heads = []
    for point in points:
        if game.stone_at(point) is None:
            raise KosumiError(f"there is no stone on {point}")
        heads.append(game._board.chain[parse_move(point, game.size)])
    return np.isin(game._board.chain, heads)


def score_of(game: Game, marks: Marks) -> Score:
    bonus = handicap_bonus(game.rules, game.handicap)
    return add_up_score(game._board, game.rules, game.komi, bonus, marks)


def with_played_handicap(game: Game) -> Game:
    """The game, with Black's first moves counted as handicap stones if they came in a row.

    Servers send a handicap that way. A position that is set up by moves differs from it, in that
    the colours do not take turns afterwards.
    """
    run = list(itertools.takewhile(lambda move: move[0] == BLACK and move[1] != PASS, game._moves))
    turns = itertools.pairwise(colour for colour, _ in game._moves[max(len(run) - 1, 0) :])
    if game._setup or len(run) < 2 or any(first == second for first, second in turns):
        return game
    twin = game.copy()
    twin._handicap = len(run)
    twin.komi = game.komi
    return twin
