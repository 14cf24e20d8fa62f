"""Which stones are dead, and what the count is then.

The network and the rollouts each judge every point. Benson's algorithm overrules them both.
"""

import dataclasses

import numpy as np

from kosumi.base.chance import new_dice
from kosumi.base.jit import Array, kernel, scratch, struct
from kosumi.board.areas import count_area, mark_pass_alive
from kosumi.board.geometry import BLACK, EMPTY, POINTS, SIDES, WHITE, grid, sign
from kosumi.board.stones import Board, is_playable
from kosumi.board.tactics import liberties_after
from kosumi.game.game import Game, Position, position_of
from kosumi.game.notation import move_name
from kosumi.game.terms import area_komi
from kosumi.model.model import Model
from kosumi.rollout.playout import PLAYOUT, Playout
from kosumi.rollout.policy import Tables
from kosumi.rollout.replies import new_replies
from kosumi.rollout.rollouts import roll_out

_ROLLOUTS = 48
_NETWORK_SHARE = 0.5
_DEAD_BELOW = -0.1  # A chain's mean ownership, from its own side.


@dataclasses.dataclass(frozen=True)
class Count:
    """The board as it would be counted now. Chains are lists of their stones."""

    margin: float  # Black's, after komi.
    dead: list[list[str]]
    seki: list[list[str]]
    alive: list[list[str]]
    neutral: list[str]  # The empty points of nobody's that the player to move can safely fill.
    owners: Array  # int64[POINTS] by the count: 1 for Black, -1 for White, else 0.
    ownership: Array  # float32[POINTS]: what is expected in the end, likewise.


def count(game: Game, model: Model) -> Count:
    """The same position always gets the same count."""
    position = position_of(game)
    board, size = position.board, game.size
    ownership, sides = expected_ownership(position, model), _signs(board.colour)
    points = grid(size).ravel()
    heads = dict.fromkeys(board.chain[points][sides[points] != 0].tolist())
    chains = [np.flatnonzero(board.chain == head) for head in heads]
    is_dead = [(ownership[chain] * sides[chain]).mean() < _DEAD_BELOW for chain in chains]

    colours, owners = board.colour.copy(), np.empty(POINTS, np.uint8)
    for chain, dead in zip(chains, is_dead, strict=True):
        colours[chain] = EMPTY if dead else colours[chain]
    margin = count_area(colours, owners) - area_komi(board, position.terms)

    nobodys = points[(owners[points] == EMPTY) & (board.colour[points] == EMPTY)].tolist()
    fillable = {
        colour: [point for point in nobodys if _is_safe(board, point, colour)]
        for colour in (BLACK, WHITE)
    }
    shared = np.zeros(POINTS, bool)  # The liberties that neither side dares to fill.
    shared[list(set(nobodys) - {*fillable[BLACK], *fillable[WHITE]})] = True
    by_status: dict[str, list[list[str]]] = {"dead": [], "seki": [], "alive": []}
    for chain, dead in zip(chains, is_dead, strict=True):
        status = "dead" if dead else "seki" if shared[chain[:, None] + SIDES].any() else "alive"
        by_status[status].append([move_name(point, size) for point in chain.tolist()])
    neutral = [move_name(point, size) for point in fillable[int(board.to_play)]]
    return Count(margin, neutral=neutral, owners=_signs(owners), ownership=ownership, **by_status)


def expected_ownership(position: Position, model: Model) -> Array:
    """float32[POINTS]: 1 where Black will own the point, -1 where White will."""
    board, points = position.board, grid(int(position.board.width))
    ownership = np.zeros(POINTS, np.float32)
    _add_rollouts(
        struct(PLAYOUT), board, model.patterns.tables, new_replies(), new_dice(0), ownership
    )
    if model.networks.has_points:
        ownership[points] += _NETWORK_SHARE * (model.ownership(position) - ownership[points])
    certain = np.empty(POINTS, np.uint8)
    mark_pass_alive(board, bool(position.terms.suicide), certain)
    return np.where(certain == EMPTY, ownership, _signs(certain))


def _signs(colours: Array) -> Array:
    return (colours == BLACK).astype(np.int64) - (colours == WHITE)


@kernel
def _is_safe(board: Board, point: int, colour: int) -> bool:
    return is_playable(board, point, colour) and liberties_after(board, point, colour, 2) == 2


@kernel
def _add_rollouts(
    playout: Playout, board: Board, tables: Tables, no_replies: Array, dice: Array, ownership: Array
) -> None:
    owners = scratch(POINTS, np.uint8)
    for _ in range(_ROLLOUTS):
        roll_out(playout, board, tables, no_replies, 0.0, dice)
        count_area(playout.board.colour, owners)
        for point in range(POINTS):
            ownership[point] += sign(owners[point]) / _ROLLOUTS
