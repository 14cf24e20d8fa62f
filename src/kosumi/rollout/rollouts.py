"""Playing a position out, by the learned policy or uniformly. Neither fills its own eyes."""

import numpy as np

from kosumi.base.chance import below, fraction
from kosumi.base.jit import Array, inline, kernel, scratch
from kosumi.board.geometry import BLACK, NO_POINT, PASS
from kosumi.board.stones import Board, is_playable, play
from kosumi.board.tactics import is_eye
from kosumi.rollout.move_features import MOST_LOCAL, list_local
from kosumi.rollout.playout import Playout, advance, begin, draw, set_chance
from kosumi.rollout.policy import Tables
from kosumi.rollout.replies import recall_reply

_MOST_CHANCE = 2.0**52


@inline
def move_limit(board: Board) -> int:
    """The move number at which a rollout is cut off: it knows only simple ko, and may cycle."""
    return board.move_number + 3 * board.width * board.width


@kernel
def learned_move(playout: Playout, tables: Tables, dice: Array) -> int:
    """Draw a move from the rollout policy."""
    board = playout.board
    mover = board.to_play - BLACK
    points = scratch(MOST_LOCAL, np.uint16)
    features = scratch(MOST_LOCAL, np.int32)
    before = scratch(MOST_LOCAL, np.int64)
    # The features of the last move and the ko hold for this one draw, and are then taken back.
    count = list_local(board, playout.state, tables, points, features)
    for index in range(count):
        before[index] = playout.chance[mover, points[index]]
        chance = min(np.ceil(before[index] * tables.factors[features[index]]), _MOST_CHANCE)
        set_chance(playout, mover, points[index], int(chance))
    ko_chance = playout.chance[mover, board.ko]
    set_chance(playout, mover, board.ko, 0)
    move = draw(playout, dice)
    set_chance(playout, mover, board.ko, ko_chance)
    for index in range(count - 1, -1, -1):
        set_chance(playout, mover, points[index], before[index])
    return move


@kernel
def roll_out(
    playout: Playout, start: Board, tables: Tables, replies: Array, reply_chance: float, dice: Array
) -> None:
    """Play from `start` until both sides pass. The result is `playout.board`."""
    begin(playout, start, tables)
    board = playout.board
    board.passes = 0
    limit = move_limit(board)
    while board.passes < 2 and board.move_number < limit:
        move = recall_reply(replies, board) if reply_chance > 0 else NO_POINT
        if move == NO_POINT or fraction(dice) >= reply_chance or is_eye(board, move, board.to_play):
            move = learned_move(playout, tables, dice)
        advance(playout, move, board.to_play, tables)


@inline
def uniform_move(board: Board, dice: Array) -> int:
    # Invariant: the empties from `untried` on have been drawn and refused.
    for untried in range(board.empty_count, 0, -1):
        place = below(dice, untried)
        point = board.empties[place]
        if not is_eye(board, point, board.to_play) and is_playable(board, point, board.to_play):
            return point
        other = board.empties[untried - 1]
        board.empties[place], board.empties[untried - 1] = other, point
        board.place_in_empties[other], board.place_in_empties[point] = place, untried - 1
    return PASS


@kernel
def roll_out_uniformly(board: Board, dice: Array) -> None:
    """Play on `board` until both sides pass."""
    board.passes = 0
    limit = move_limit(board)
    while board.passes < 2 and board.move_number < limit:
        play(board, uniform_move(board, dice), board.to_play)
