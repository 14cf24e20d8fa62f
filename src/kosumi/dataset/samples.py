"""Training samples, replayed and encoded from the stored games as they are needed."""

from typing import NamedTuple

import numpy as np

from kosumi.board.areas import count_area
from kosumi.board.geometry import (
    BLACK,
    PASS,
    POINTS,
    SYMMETRIES,
    WHITE,
    index_of,
    point_at,
    sign,
)
from kosumi.board.stones import BOARD, Board, play
from kosumi.dataset.corpus import TOP_MOVES, Corpus
from kosumi.dataset.endings import FULL_OWNERSHIP
from kosumi.dataset.store import colour_of, point_of, replay, stored_move
from kosumi.features.encoder import Inputs, encode, new_inputs
from kosumi.game.packed_rules import PACKED_RULES, area_komi
from kosumi.jit.kernels import Array, Struct, copy_struct, inline, kernel, struct
from kosumi.jit.rng import new_rng, random_below, random_fraction
from kosumi.rollout.playout import PLAYOUT, advance, begin
from kosumi.rollout.policy import PatternPolicies, Tables
from kosumi.rollout.rollouts import learned_move, move_limit

NO_TARGET = -1
_LAST_MOVES = 20  # Only here does the way of counting change how a game is played.
_CLEARING_SHARE = 0.35  # Likewise in self-play, which goes on to capture the dead stones.
_KOMI_SPREAD = 0.5  # Times the board's width: how far a redrawn komi may move.
_WIDE_KOMI_SPREAD, _WIDE_ONE_IN = 8.0, 10  # Now and then it goes far enough to decide the game.

_WORKBENCH = np.dtype(
    [
        ("board", BOARD),
        ("playout", PLAYOUT),
        ("rules", PACKED_RULES),
        ("owners", np.uint8, (POINTS,)),
    ],
    align=True,
)


class Targets(NamedTuple):
    """What the network should say, all from the view of the player to move."""

    policy: Array  # float32[rows, size * size + 1]: each move's share, or all 0.
    reply: Array  # int64[rows]: the opponent's next move as an index of the policy, or NO_TARGET.
    win: Array  # float32[rows], from 0 to 1.
    lead: Array  # float32[rows], in points.
    ownership: Array  # float32[rows, size * size], from -1 to 1.
    counted: Array  # float32[rows]: 1 if the lead and the ownership are known, else 0.


class Batch(NamedTuple):
    inputs: Inputs
    targets: Targets


class Augmentation(NamedTuple):
    """Records end early and nearly even, at one komi. These shares of the samples do not."""

    redrawn_komi: float = 0.0
    other_counting: float = 0.0
    played_on: float = 0.0  # Positions from a rollout after the record's end. They have no move.
    passed_out: float = 0.0  # Of the last positions: after two passes, judged as if play went on.
    as_played: bool = False  # Under `symmetry_in_play`, and not under one by chance.


@inline
def symmetry_in_play(board: Board) -> int:
    """As good as random, but the same when a sampled game is played and when it is learned.

    REINFORCE diverges if it learns a move under another symmetry than the one that drew it.
    """
    return board.hash % SYMMETRIES


class Sampler:
    """Draws evenly from the positions of one size: in the held-out games, the others or all."""

    def __init__(
        self,
        corpus: Corpus,
        policies: PatternPolicies,
        encoder: str,
        size: int,
        held_out: bool | None,
        last_only: bool = False,
    ) -> None:
        self._corpus, self._tables = corpus, policies.tables
        self._encoder, self._size = encoder, size
        games = corpus.games
        wanted = games["width"] == size
        if held_out is not None:
            wanted &= games["held_out"] == held_out
        # A span is a run of positions in one game: all, the last, or one with advice.
        self._games = np.flatnonzero(wanted)
        self._firsts, lengths = np.zeros_like(self._games), games["length"][wanted]
        if last_only:
            self._firsts, lengths = lengths - 1, np.ones_like(self._games)
        elif len(corpus.advice):
            places = np.flatnonzero(corpus.advice["shares"][:, 0])
            owners = np.searchsorted(games["start"], places, side="right") - 1
            self._games = owners[wanted[owners]]
            self._firsts = places[wanted[owners]] - games["start"][self._games]
            lengths = np.ones_like(self._games)
        self._bounds = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        self.positions = int(self._bounds[-1])

    def batch(self, rows: int, augmentation: Augmentation, *seed: int) -> Batch:
        """The same seed gives the same batch, which is what makes resumption exact."""
        rng = new_rng(*seed)
        drawn = np.random.default_rng(rng).integers(self.positions, size=rows)
        return self.batch_of(drawn, augmentation, rng)

    def batch_of(self, positions: Array, augmentation: Augmentation, rng: Array) -> Batch:
        """Any number of threads may call it at once."""
        rows, area = len(positions), self._size**2
        targets = Targets(
            np.zeros((rows, area + 1), np.float32),
            np.full(rows, NO_TARGET, np.int64),
            np.empty(rows, np.float32),
            np.empty(rows, np.float32),
            np.empty((rows, area), np.float32),
            np.empty(rows, np.float32),
        )
        batch = Batch(new_inputs(self._encoder, rows, self._size), targets)
        spans = np.searchsorted(self._bounds, positions, side="right") - 1
        numbers = self._firsts[spans] + positions - self._bounds[spans]
        places = np.stack([self._games[spans], numbers], 1)
        _fill_rows(struct(_WORKBENCH), self._corpus, places, augmentation, self._tables, rng, batch)
        return batch


@kernel
def _fill_rows(
    bench: Struct,
    corpus: Corpus,
    places: Array,  # int64[rows, 2]: a game, and the number of a move in it.
    augmentation: Augmentation,
    tables: Tables,
    rng: Array,
    batch: Batch,
) -> None:
    for row in range(len(places)):
        _fill(bench, corpus, places[row, 0], places[row, 1], augmentation, tables, rng, batch, row)


@kernel
def _fill(
    bench: Struct,
    corpus: Corpus,
    game_number: int,
    number: int,
    augmentation: Augmentation,
    tables: Tables,
    rng: Array,
    batch: Batch,
    row: int,
) -> None:
    game, ending = corpus.games[game_number], corpus.endings[game_number]
    board, rules, targets = bench.board, bench.rules, batch.targets
    size, symmetry = game.width, random_below(rng, SYMMETRIES)
    rules.komi, rules.territory = game.komi, game.territory
    played_on = random_fraction(rng) < augmentation.played_on
    if played_on:
        replay(board, game, corpus.moves, game.length)
        rules.komi, rules.territory = area_komi(board, rules), False
        margin = _play_on(bench, tables, rng) - rules.komi
    else:
        replay(board, game, corpus.moves, number)
        margin = ending.margin
        symmetry = symmetry_in_play(board) if augmentation.as_played else symmetry
        _fill_moves(corpus, game, number, symmetry, targets, row)
        last_moves = _CLEARING_SHARE * game.length if len(corpus.advice) else _LAST_MOVES
        if number + last_moves >= game.length:
            for _ in range(2 if random_fraction(rng) < augmentation.passed_out else 0):
                play(board, PASS, board.to_play)
        elif random_fraction(rng) < augmentation.other_counting:
            # By area, Black gains the handicap stones, and one more by moving last.
            gain = board.placed[BLACK] - board.placed[WHITE] - (board.to_play == WHITE)
            gain += random_below(rng, 2)
            rules.komi += gain if game.territory else -gain
            rules.territory = not game.territory
    if random_fraction(rng) < augmentation.redrawn_komi:
        spread = _WIDE_KOMI_SPREAD if random_below(rng, _WIDE_ONE_IN) == 0 else _KOMI_SPREAD
        shift = round(2 * spread * size * (random_fraction(rng) - random_fraction(rng))) / 2
        rules.komi += shift
        margin -= shift

    encode(board, rules, symmetry, batch.inputs, row)
    side = sign(board.to_play)
    win, lead = np.sign(side * margin), side * margin
    if len(corpus.advice):
        advice = corpus.advice[game.start + number]
        win, lead = advice.win, advice.lead
    targets.win[row], targets.lead[row] = (1 + win) / 2, lead
    targets.counted[row] = not np.isnan(margin)
    for y in range(size):
        for x in range(size):
            point = point_at(y, x)
            if played_on:
                black = 1.0 * sign(bench.owners[point])
            else:
                black = ending.ownership[y * size + x] / FULL_OWNERSHIP
            targets.ownership[row, index_of(point, size, symmetry)] = side * black


@kernel
def _fill_moves(
    corpus: Corpus, game: Struct, number: int, symmetry: int, targets: Targets, row: int
) -> None:
    played = stored_move(game, corpus.moves, number)
    if len(corpus.advice):
        advice, total = corpus.advice[game.start + number], 0.0
        for share in advice.shares:
            total += share
        for rank in range(TOP_MOVES):
            if advice.shares[rank]:
                index = index_of(advice.moves[rank], game.width, symmetry)
                targets.policy[row, index] = advice.shares[rank] / total
    else:
        targets.policy[row, index_of(point_of(played), game.width, symmetry)] = 1.0
    if number + 1 < game.length:
        reply = stored_move(game, corpus.moves, number + 1)
        if colour_of(reply) != colour_of(played):
            targets.reply[row] = index_of(point_of(reply), game.width, symmetry)


@kernel
def _play_on(bench: Struct, tables: Tables, rng: Array) -> int:
    """Roll out `bench.board` and leave it at a random position on the way.

    Returns Black's margin in area at the end, and sets `bench.owners`.
    """
    begin(bench.playout, bench.board, tables)
    board = bench.playout.board
    board.passes = 0
    limit, seen = move_limit(board), 1
    while board.passes < 2 and board.move_number < limit:
        advance(bench.playout, learned_move(bench.playout, tables, rng), board.to_play, tables)
        seen += 1
        if random_below(rng, seen) == 0:
            copy_struct(bench.board, board)
    return count_area(board.colour, bench.owners)
