"""Training samples: a position's input planes, with the targets for the network's outputs.

Only the games' moves are stored. A position is replayed and encoded each time that it is drawn,
by the same encoder that the engine plays with.
"""

from typing import NamedTuple

import numpy as np

from kosumi.board.areas import count_area
from kosumi.board.geometry import (
    PASS,
    POINTS,
    SYMMETRIES,
    index_of,
    point_at,
    sign,
)
from kosumi.board.stones import BOARD, play
from kosumi.dataset.augmentation import (
    Augmentation,
    play_on,
    random_komi_change,
    swap_counting,
    symmetry_in_play,
)
from kosumi.dataset.corpus import TOP_MOVES, Corpus
from kosumi.dataset.endings import FULL_OWNERSHIP
from kosumi.dataset.store import colour_of, point_of, read_only, replay, stored_move
from kosumi.features.encoder import Inputs, encode, new_inputs
from kosumi.game.packed_rules import PACKED_RULES, area_komi
from kosumi.jit.kernels import Array, Struct, kernel, struct
from kosumi.jit.rng import new_rng, random_below, random_fraction
from kosumi.rollout.playout import PLAYOUT
from kosumi.rollout.policy import PatternPolicies, Tables

NO_TARGET = -1
# The way of counting changes only how the end of a game is played. In a record that is the last
# few moves. In self-play, which goes on to capture the dead stones, it is a share of the game.
_LATE_MOVES, _LATE_SHARE = 20, 0.35

_WORKSPACE = np.dtype(
    [
        ("board", BOARD),
        ("playout", PLAYOUT),
        ("rules", PACKED_RULES),
        ("owners", np.uint8, (POINTS,)),
    ],
    align=True,
)


class Targets(NamedTuple):
    """What the network should output, all from the view of the player to move."""

    policy: Array  # float32[rows, size * size + 1]: each move's probability, or all 0.
    reply: Array  # int64[rows]: the opponent's next move as an index of the policy, or NO_TARGET.
    win: Array  # float32[rows], from 0 to 1.
    lead: Array  # float32[rows], in points.
    ownership: Array  # float32[rows, size * size], from -1 to 1.
    counted: Array  # float32[rows]: 1 if the lead and the ownership are known, else 0.


class Batch(NamedTuple):
    """Training samples of one board size."""

    inputs: Inputs
    targets: Targets


class Returns(NamedTuple):
    """Targets from Black's view that stand in for the end of the game, one for each position."""

    value: Array  # float32[positions, 2]: the result from -1 to 1, and the lead.
    ownership: Array  # float32[positions, size * size]


_NO_RETURNS = Returns(*np.empty((2, 0, 0), np.float32))


class _Source(NamedTuple):
    """What a `Sampler` makes its batches from."""

    corpus: Corpus
    returns: Returns
    tables: Tables


class Sampler:
    """Draws uniformly from the positions of one board size in a corpus.

    `held_out` chooses the test games if True, the training games if False, and all if None. With
    `last_only`, each game gives only the position before its last move.
    """

    def __init__(
        self,
        corpus: Corpus,
        policies: PatternPolicies,
        encoder: str,
        size: int,
        held_out: bool | None,
        last_only: bool = False,
    ) -> None:
        self._corpus, self._tables = Corpus(*map(read_only, corpus)), policies.tables
        self._encoder, self._size = encoder, size
        games = corpus.games
        wanted = games["width"] == size
        if held_out is not None:
            wanted &= games["held_out"] == held_out
        # The positions are listed as spans within games: a whole game, or a single position.
        self._games = np.flatnonzero(wanted)
        self._firsts, lengths = np.zeros_like(self._games), games["length"][wanted]
        if last_only:
            self._firsts, lengths = lengths - 1, np.ones_like(self._games)
        elif len(corpus.search_targets):
            places = np.flatnonzero(corpus.search_targets["shares"][:, 0])
            owners = np.searchsorted(games["start"], places, side="right") - 1
            self._games = owners[wanted[owners]]
            self._firsts = places[wanted[owners]] - games["start"][self._games]
            lengths = np.ones_like(self._games)
        self._bounds = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        self.positions = int(self._bounds[-1])

    def batch(self, rows: int, augmentation: Augmentation, *seed: int) -> Batch:
        """Return random positions. The same seed gives the same batch, so runs resume exactly."""
        rng = new_rng(*seed)
        drawn = np.random.default_rng(rng).integers(self.positions, size=rows)
        return self.batch_of(drawn, augmentation, rng)

    def batch_of(self, positions: Array, augmentation: Augmentation, rng: Array) -> Batch:
        """Return the positions with these numbers. Any number of threads may call this at once."""
        spans = np.searchsorted(self._bounds, positions, side="right") - 1
        numbers = self._firsts[spans] + positions - self._bounds[spans]
        return self.batch_at(np.stack([self._games[spans], numbers], 1), augmentation, rng)

    def batch_at(
        self, places: Array, augmentation: Augmentation, rng: Array, returns: Returns = _NO_RETURNS
    ) -> Batch:
        """Return a row for each of int64[rows, 2]: a game, and the number of a move in it.

        `returns` replace the ending's targets, but not a search's.
        """
        rows, area = len(places), self._size**2
        targets = Targets(
            np.zeros((rows, area + 1), np.float32),
            np.full(rows, NO_TARGET, np.int64),
            np.empty(rows, np.float32),
            np.empty(rows, np.float32),
            np.empty((rows, area), np.float32),
            np.empty(rows, np.float32),
        )
        batch = Batch(new_inputs(self._encoder, rows, self._size), targets)
        source = _Source(self._corpus, returns, self._tables)
        _fill_rows(struct(_WORKSPACE), source, places, augmentation, rng, batch)
        return batch


@kernel
def _fill_rows(
    workspace: Struct,
    source: _Source,
    places: Array,
    augmentation: Augmentation,
    rng: Array,
    batch: Batch,
) -> None:
    for row in range(len(places)):
        _fill(workspace, source, places[row, 0], places[row, 1], augmentation, rng, batch, row)


@kernel
def _fill(
    workspace: Struct,
    source: _Source,
    game_number: int,
    number: int,
    augmentation: Augmentation,
    rng: Array,
    batch: Batch,
    row: int,
) -> None:
    """Fill one row of the batch with the position before move `number` of a game."""
    corpus, returns, tables = source
    game, ending = corpus.games[game_number], corpus.endings[game_number]
    board, rules, targets = workspace.board, workspace.rules, batch.targets
    size, symmetry = game.width, random_below(rng, SYMMETRIES)
    rules.komi, rules.territory = game.komi, game.territory
    played_on = random_fraction(rng) < augmentation.played_on
    if played_on:
        replay(board, game, corpus.moves, game.length)
        rules.komi, rules.territory = area_komi(board, rules), False
        play_on(board, workspace.playout, tables, rng)
        margin = count_area(workspace.playout.board.colour, workspace.owners) - rules.komi
    else:
        replay(board, game, corpus.moves, number)
        margin = ending.margin
        symmetry = symmetry_in_play(board) if augmentation.as_played else symmetry
        _fill_moves(corpus, game, number, symmetry, targets, row)
        late_moves = _LATE_SHARE * game.length if len(corpus.search_targets) else _LATE_MOVES
        if number + late_moves >= game.length:
            for _ in range(2 if random_fraction(rng) < augmentation.passed_out else 0):
                play(board, PASS, board.to_play)
        elif random_fraction(rng) < augmentation.other_counting:
            swap_counting(board, rules, rng)
    if random_fraction(rng) < augmentation.redrawn_komi:
        shift = random_komi_change(size, rng)
        rules.komi += shift
        margin -= shift

    encode(board, rules, symmetry, batch.inputs, row)
    side = sign(board.to_play)
    win, lead = np.sign(side * margin), side * margin
    if len(corpus.search_targets):
        searched = corpus.search_targets[game.start + number]
        win, lead = searched.win, searched.lead
    elif len(returns.value):
        win, lead = side * returns.value[row, 0], side * returns.value[row, 1]
    targets.win[row], targets.lead[row] = (1 + win) / 2, lead
    targets.counted[row] = not np.isnan(margin)
    for y in range(size):
        for x in range(size):
            point = point_at(y, x)
            if played_on:
                black = 1.0 * sign(workspace.owners[point])
            elif len(returns.ownership):
                black = 1.0 * returns.ownership[row, y * size + x]
            else:
                black = ending.ownership[y * size + x] / FULL_OWNERSHIP
            targets.ownership[row, index_of(point, size, symmetry)] = side * black


@kernel
def _fill_moves(
    corpus: Corpus, game: Struct, number: int, symmetry: int, targets: Targets, row: int
) -> None:
    """Fill in one row's targets for the policy and for the opponent's reply."""
    played = stored_move(game, corpus.moves, number)
    if len(corpus.search_targets):
        searched, total = corpus.search_targets[game.start + number], 0.0
        for share in searched.shares:
            total += share
        for rank in range(TOP_MOVES):
            if searched.shares[rank]:
                index = index_of(searched.moves[rank], game.width, symmetry)
                targets.policy[row, index] = searched.shares[rank] / total
    else:
        targets.policy[row, index_of(point_of(played), game.width, symmetry)] = 1.0
    if number + 1 < game.length:
        reply = stored_move(game, corpus.moves, number + 1)
        if colour_of(reply) != colour_of(played):
            targets.reply[row] = index_of(point_of(reply), game.width, symmetry)
