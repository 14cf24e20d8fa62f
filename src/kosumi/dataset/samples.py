"""Training samples, replayed and encoded from the store as they are needed."""

from typing import NamedTuple

import numpy as np

from kosumi.base.chance import below, fraction, new_dice
from kosumi.base.jit import Array, Struct, copy_struct, kernel, struct
from kosumi.board.areas import count_area
from kosumi.board.geometry import (
    POINTS,
    SYMMETRIES,
    index_of,
    point_at,
    sign,
)
from kosumi.board.stones import BOARD
from kosumi.dataset.endings import FULL_OWNERSHIP
from kosumi.dataset.store import Store, colour_of, point_of, replay, stored_move
from kosumi.features.encoder import Inputs, encode, new_inputs
from kosumi.game.terms import TERMS, area_komi
from kosumi.rollout.playout import PLAYOUT, advance, begin
from kosumi.rollout.policy import PatternPolicies, Tables
from kosumi.rollout.rollouts import learned_move, move_limit

NO_TARGET = -1
_LAST_MOVES = 20  # Only here does the way of counting change how a game is played.
_KOMI_SPREAD = 0.5  # Times the board's width: how far a redrawn komi may move.
_WIDE_KOMI_SPREAD, _WIDE_ONE_IN = 8.0, 10  # Now and then it goes far enough to decide the game.

_WORKBENCH = np.dtype(
    [("board", BOARD), ("playout", PLAYOUT), ("terms", TERMS), ("owners", np.uint8, (POINTS,))],
    align=True,
)


class Targets(NamedTuple):
    """What the network should say, all from the view of the player to move."""

    move: Array  # int64[rows]: an index of the policy, or NO_TARGET.
    reply: Array  # int64[rows]: the opponent's next move, likewise.
    win: Array  # float32[rows]: 1, 0, or 0.5 for a draw.
    lead: Array  # float32[rows], in points.
    ownership: Array  # float32[rows, size * size], from -1 to 1.


class Batch(NamedTuple):
    inputs: Inputs
    targets: Targets


class Variety(NamedTuple):
    """Records end early and nearly even, at one komi. These shares of the samples do not."""

    redrawn_komi: float = 0.0
    other_counting: float = 0.0
    played_on: float = 0.0  # Positions from a rollout after the record's end. They have no move.


class Sampler:
    """Draws evenly from the positions of one board size, in the training or the held-out games."""

    def __init__(
        self,
        store: Store,
        endings: Array,
        policies: PatternPolicies,
        encoder: str,
        size: int,
        held_out: bool,
    ) -> None:
        self._store, self._endings, self._tables = store, endings, policies.tables
        self._encoder, self._size = encoder, size
        games = store.games
        self._chosen = np.flatnonzero((games["width"] == size) & (games["held_out"] == held_out))
        self._ends = np.cumsum(games["length"][self._chosen], dtype=np.int64)
        self._bench = struct(_WORKBENCH)
        self.positions = int(self._ends[-1]) if len(self._ends) else 0

    def batch(self, rows: int, variety: Variety, *seed: int) -> Batch:
        """The same seed gives the same batch, which is what makes resumption exact."""
        inputs = new_inputs(self._encoder, rows, self._size)
        targets = Targets(
            np.full(rows, NO_TARGET, np.int64),
            np.full(rows, NO_TARGET, np.int64),
            np.empty(rows, np.float32),
            np.empty(rows, np.float32),
            np.empty((rows, self._size**2), np.float32),
        )
        batch, dice = Batch(inputs, targets), new_dice(*seed)
        games, moves = self._store.games, self._store.moves
        for row in range(rows):
            position = int(fraction(dice) * self.positions)
            place = np.searchsorted(self._ends, position, side="right")
            game, ending = games[self._chosen[place]], self._endings[self._chosen[place]]
            number = position - int(self._ends[place] - game["length"])
            _fill(self._bench, game, ending, moves, number, variety, self._tables, dice, batch, row)
        return batch


@kernel
def _fill(
    bench: Struct,
    game: Struct,
    ending: Struct,
    moves: Array,
    number: int,
    variety: Variety,
    tables: Tables,
    dice: Array,
    batch: Batch,
    row: int,
) -> None:
    board, terms, targets = bench.board, bench.terms, batch.targets
    size, symmetry = game.width, below(dice, SYMMETRIES)
    terms.komi, terms.territory = game.komi, game.territory
    played_on = fraction(dice) < variety.played_on
    if played_on:
        replay(board, game, moves, game.length)
        terms.komi, terms.territory = area_komi(board, terms), False
        margin = _play_on(bench, tables, dice) - terms.komi
    else:
        replay(board, game, moves, number)
        margin = ending.margin
        targets.move[row] = index_of(point_of(stored_move(game, moves, number)), size, symmetry)
        if number + 1 < game.length:
            reply = stored_move(game, moves, number + 1)
            if colour_of(reply) != board.to_play:
                targets.reply[row] = index_of(point_of(reply), size, symmetry)
        if number + _LAST_MOVES < game.length and fraction(dice) < variety.other_counting:
            # By area, Black gains the set-up stones, and one more by moving last.
            gain = game.setup + below(dice, 2)
            terms.komi += gain if game.territory else -gain
            terms.territory = not game.territory
    if fraction(dice) < variety.redrawn_komi:
        spread = _WIDE_KOMI_SPREAD if below(dice, _WIDE_ONE_IN) == 0 else _KOMI_SPREAD
        shift = round(2 * spread * size * (fraction(dice) - fraction(dice))) / 2
        terms.komi += shift
        margin -= shift

    encode(board, terms, symmetry, batch.inputs, row)
    side = sign(board.to_play)
    targets.lead[row] = side * margin
    targets.win[row] = 0.5 + 0.5 * np.sign(side * margin)
    for y in range(size):
        for x in range(size):
            point = point_at(y, x)
            if played_on:
                black = float(sign(bench.owners[point]))
            else:
                black = ending.ownership[y * size + x] / FULL_OWNERSHIP
            targets.ownership[row, index_of(point, size, symmetry)] = side * black


@kernel
def _play_on(bench: Struct, tables: Tables, dice: Array) -> int:
    """Roll out `bench.board` and leave it at a random position on the way.

    Returns Black's margin in area at the end, and sets `bench.owners`.
    """
    begin(bench.playout, bench.board, tables)
    board = bench.playout.board
    board.passes = 0
    limit, seen = move_limit(board), 1
    while board.passes < 2 and board.move_number < limit:
        advance(bench.playout, learned_move(bench.playout, tables, dice), board.to_play, tables)
        seen += 1
        if below(dice, seen) == 0:
            copy_struct(bench.board, board)
    return count_area(board.colour, bench.owners)
