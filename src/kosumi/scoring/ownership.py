"""Who will own each point, and who leads by how much, for any model.

Ownership is the expected owner of a point at the end of the game: 1 for Black and -1 for White.
KataGo's networks predict it, and the lead too (Wu 2019, section 4.1). AlphaGo's networks predict
neither, so for them it is the mean over the final boards of some rollouts.
"""

from typing import NamedTuple

import numpy as np

from kosumi.board.areas import count_area
from kosumi.board.geometry import EMPTY, NO_POINT, POINTS, grid, sign
from kosumi.board.stones import Board, chains_around
from kosumi.game.game import Game, position_of
from kosumi.game.packed_rules import area_komi
from kosumi.jit.kernels import Array, kernel, scratch, struct
from kosumi.jit.rng import new_rng
from kosumi.nn.model import Model
from kosumi.rollout.playout import PLAYOUT, Playout
from kosumi.rollout.policy import Tables
from kosumi.rollout.replies import new_replies
from kosumi.rollout.rollouts import roll_out

_ROLLOUTS, _QUICK_ROLLOUTS = 24, 4


class RolloutStatistics(NamedTuple):
    """The means over the final boards of some rollouts, as float32[POINTS] each."""

    ownership: Array
    seki: Array  # How often the stone on this point ended beside a liberty that nobody owns.


def estimate_ownership(game: Game, model: Model, quick: bool = False) -> Array:
    """Return the ownership of each point as float32[size, size], with the top row first.

    A quick estimate uses one symmetry of the board instead of eight, or fewer rollouts.
    """
    if model.capabilities.has_ownership:
        return model.ownership(position_of(game), all_symmetries=not quick)
    rollouts = _QUICK_ROLLOUTS if quick else _ROLLOUTS
    return rollout_statistics(game, model, rollouts).ownership[grid(game.size)]


def estimate_lead(game: Game, model: Model) -> float:
    """Return the number of points by which Black is expected to win, after komi."""
    position = position_of(game)
    if model.capabilities.has_lead:
        return model.value(position)[1]
    return float(estimate_ownership(game, model).sum() - area_komi(position.board, position.rules))


def rollout_statistics(
    game: Game, model: Model, rollouts: int, cautious: int = EMPTY
) -> RolloutStatistics:
    """Play the position out many times, from a fixed seed, and return the means.

    The colour `cautious` never puts a chain of its own into atari.
    """
    (ownership, seki), playout = np.zeros((2, POINTS), np.float32), struct(PLAYOUT)
    playout.cautious = cautious
    board, tables = position_of(game).board, model.patterns.tables
    _add_rollouts(board, rollouts, playout, tables, new_replies(), new_rng(0), ownership, seki)
    return RolloutStatistics(ownership, seki)


@kernel
def _add_rollouts(
    board: Board,
    rollouts: int,
    playout: Playout,
    tables: Tables,
    no_replies: Array,
    rng: Array,
    ownership: Array,
    seki: Array,
) -> None:
    owners = scratch(POINTS, np.uint8)
    in_seki = scratch(POINTS, np.bool_)  # Indexed by the head stone of a chain.
    end = playout.board
    for _ in range(rollouts):
        roll_out(playout, board, tables, no_replies, 0.0, rng)
        count_area(end.colour, owners)
        for point in range(POINTS):
            in_seki[point] = False
        for point in end.empties[: end.empty_count]:
            # A rollout that was cut off in a cycle of kos leaves other points unowned too.
            if owners[point] == EMPTY and end.passes >= 2:
                for head in chains_around(end, point):
                    in_seki[head] = head != NO_POINT
        for point in range(POINTS):
            ownership[point] += sign(owners[point]) / rollouts
            seki[point] += (
                in_seki[end.chain[point]] and end.colour[point] == board.colour[point]
            ) / rollouts
