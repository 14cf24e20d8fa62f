"""Bootstrapped targets: what the network says of the positions that follow, as in TD(λ).

Who owns a point at the end of a game depends mostly on moves that are played much later, so that
target is nearly all noise. The network's own map some moves later is far steadier, and it already
shows how the present fight has ended. So a position's target is a λ-return (Sutton 1988) of the
network's outputs n, which looks about `horizon` widths of the board ahead:

    G(t) = (1 - λ) n(t + 1) + λ G(t + 1),  with the true ending after the last move

To save time, only every few positions of a game are evaluated, and only those are learned from.
"""

import math
from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import SIGNS, SYMMETRIES
from kosumi.dataset.corpus import Corpus
from kosumi.dataset.endings import FULL_OWNERSHIP
from kosumi.dataset.samples import Returns
from kosumi.jit.kernels import Array, kernel
from kosumi.nn.evaluator import Evaluator
from kosumi.scoring.stored_positions import judge_positions
from kosumi.selfplay.value_targets import horizon_in_moves

_EVALUATIONS_A_HORIZON = 3
_ROWS_TOGETHER = 896  # This is a whole number of a GPU's batches on 19x19.


class Bootstrapped(NamedTuple):
    """Positions with targets of their own, in the form that `Sampler.batch_at` takes."""

    places: Array  # int64[positions, 2]: a game, and the number of a move in it.
    returns: Returns

    def rows(self, chosen: Array) -> "Bootstrapped":
        return Bootstrapped(self.places[chosen], Returns(*(each[chosen] for each in self.returns)))


def bootstrap(
    games: Corpus,
    size: int,
    positions: int,
    horizon: float,
    evaluator: Evaluator,
    rng: np.random.Generator,
) -> Bootstrapped:
    """Draw games of one size, and give targets to at least `positions` of their positions.

    In self-play games only the ownership is used, and the other targets are the searches'. In
    records the value and the lead are used too. Held-out records are never drawn.
    """
    moves_ahead, area = horizon_in_moves(horizon, size), size * size
    stride = int(moves_ahead / _EVALUATIONS_A_HORIZON) | 1  # It is odd, so both sides get to move.
    numbers, move_numbers, is_last = _draw_positions(games, size, positions, stride, rng)
    facts, symmetries = games.games[numbers], rng.integers(SYMMETRIES, size=len(numbers))
    values, maps = (np.empty((len(numbers), width), np.float32) for width in (2, area))
    for first in range(0, len(numbers), _ROWS_TOGETHER):
        rows = slice(first, first + _ROWS_TOGETHER)
        values[rows], maps[rows] = judge_positions(
            evaluator, facts[rows], games.moves, move_numbers[rows], symmetries[rows]
        )
    endings, winners = games.endings[numbers[is_last]], SIGNS[facts["winner"][is_last]]
    results = np.where(winners, winners, np.sign(endings["margin"]))
    final_values, decay = np.stack([results, endings["margin"]], 1), 1 - 1 / moves_ahead
    final_maps = endings["ownership"][:, :area] / FULL_OWNERSHIP
    returns = Returns(
        lambda_returns(values, move_numbers, is_last, final_values, decay),
        lambda_returns(maps, move_numbers, is_last, final_maps, decay),
    )
    return Bootstrapped(np.stack([numbers, move_numbers], 1), returns)


def lambda_returns(
    outputs: Array, move_numbers: Array, is_last: Array, finals: Array, decay: float
) -> Array:
    """Return G for each row of `outputs`. `decay` is λ, which applies once for every move.

    The rows are those of one game after another. `is_last` marks each game's last row, and `finals`
    has a row for each game's ending.
    """
    returns = np.empty_like(outputs)
    returns[is_last] = finals
    _fill_backwards(returns, outputs, move_numbers, is_last, decay)
    return returns


@kernel
def _fill_backwards(
    returns: Array, outputs: Array, move_numbers: Array, is_last: Array, decay: float
) -> None:
    for row in range(len(outputs) - 1, -1, -1):
        if not is_last[row]:
            kept = decay ** (move_numbers[row + 1] - move_numbers[row])
            for at in range(outputs.shape[1]):
                returns[row, at] = (1 - kept) * outputs[row + 1, at] + kept * returns[row + 1, at]


def _draw_positions(
    games: Corpus, size: int, positions: int, stride: int, rng: np.random.Generator
) -> tuple[Array, ...]:
    """Draw whole games until they give enough positions, each `stride` moves from the next.

    Returns each position's game, its move's number, and whether it is the last of its game.
    """
    facts, is_record = games.games, not len(games.search_targets)
    usable = np.flatnonzero((facts["width"] == size) & ~(facts["held_out"] & is_record))
    starts, lengths = facts["start"][usable], facts["length"][usable]
    steps, parts = np.arange(0, lengths.max(), stride), []
    while positions > 0:
        needed = math.ceil(positions * stride / lengths.mean())
        drawn = rng.choice(len(usable), min(needed, len(usable)), replace=False)
        moves = rng.integers(stride, size=(len(drawn), 1)) + steps
        is_kept = moves < lengths[drawn, None]
        if not is_record:  # Only the moves that had a full search are learned from.
            places = (starts[drawn, None] + moves)[is_kept]
            is_kept[is_kept.copy()] = games.search_targets["shares"][places, 0] > 0
        rows = np.nonzero(is_kept)[0]
        parts.append((usable[drawn[rows]], moves[is_kept], np.diff(rows, append=-1) != 0))
        positions -= len(rows)
    return tuple(np.concatenate(each) for each in zip(*parts, strict=True))
