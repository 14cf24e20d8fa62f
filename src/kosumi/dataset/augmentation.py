"""Data augmentation: showing a network altered copies of the positions in its games.

The rules of Go are the same under the board's eight rotations and reflections. So every training
position is shown under one of them, drawn at random (Silver et al. 2016, Methods, "Symmetries").

The other alterations are our own. Game records have one komi and one way of counting, and they stop
well before the board is full. A network that saw nothing else would misjudge everything else.
"""

from typing import NamedTuple

from kosumi.board.geometry import BLACK, SYMMETRIES, WHITE
from kosumi.board.stones import Board
from kosumi.game.packed_rules import PackedRules
from kosumi.jit.kernels import Array, copy_struct, inline, kernel
from kosumi.jit.rng import random_below, random_fraction
from kosumi.rollout.playout import Playout, advance, begin
from kosumi.rollout.policy import Tables
from kosumi.rollout.rollouts import learned_move, move_limit

# A redrawn komi moves by up to this many widths of the board. One time in ten it may move by far
# more, so that it decides the game.
_KOMI_SPREAD, _WIDE_KOMI_SPREAD, _WIDE_ONE_IN = 0.5, 8.0, 10


class Augmentation(NamedTuple):
    """The share of the training positions that gets each alteration."""

    redrawn_komi: float = 0.0
    """These get another komi. Their lead and their winner change to match."""
    other_counting: float = 0.0
    """These swap area scoring for territory scoring, or the reverse. Late positions never do."""
    played_on: float = 0.0
    """These come from a rollout that goes on after the game's end. They teach no move."""
    passed_out: float = 0.0
    """These late positions are shown after two passes, with their targets unchanged."""
    as_played: bool = False
    """Whether to use `symmetry_in_play`, and not a random symmetry."""


@inline
def symmetry_in_play(board: Board) -> int:
    """Return a symmetry that is as good as random, but depends only on the position.

    A network's probabilities differ a little from one symmetry to another. REINFORCE diverges
    unless it learns each move under the same symmetry under which the move was drawn.
    """
    return board.hash % SYMMETRIES


@inline
def swap_counting(board: Board, rules: PackedRules, rng: Array) -> None:
    """Swap area and territory scoring, and adjust komi so that the final margin stays the same.

    Area scoring gives Black a point for each extra stone, and one more if Black will move last.
    """
    gain = board.placed[BLACK] - board.placed[WHITE] - (board.to_play == WHITE)
    gain += random_below(rng, 2)
    rules.komi += gain if rules.territory else -gain
    rules.territory = not rules.territory


@inline
def random_komi_change(size: int, rng: Array) -> float:
    """Return a change of komi in half points. Small changes are the likeliest."""
    spread = _WIDE_KOMI_SPREAD if random_below(rng, _WIDE_ONE_IN) == 0 else _KOMI_SPREAD
    return round(2 * spread * size * (random_fraction(rng) - random_fraction(rng))) / 2


@kernel
def play_on(board: Board, playout: Playout, tables: Tables, rng: Array) -> None:
    """Play a rollout in `playout`, and set `board` to a position drawn evenly from its course."""
    begin(playout, board, tables)
    current = playout.board
    current.passes = 0
    limit, seen = move_limit(current), 1
    while current.passes < 2 and current.move_number < limit:
        advance(playout, learned_move(playout, tables, rng), current.to_play, tables)
        seen += 1
        if random_below(rng, seen) == 0:
            copy_struct(board, current)
