"""Playing a position out, by the learned policy or uniformly. Neither fills its own eyes."""

import numpy as np

from kosumi.base.chance import below, fraction
from kosumi.base.jit import Array, inline, kernel, scratch, signed
from kosumi.board.geometry import BLACK, MAX_AREA, NO_POINT, PASS
from kosumi.board.stones import Board, chains_around, is_playable, play
from kosumi.board.tactics import capture_size, is_eye, liberties_after, stones_after
from kosumi.rollout.move_features import MOST_LOCAL, list_local
from kosumi.rollout.playout import Playout, advance, begin, draw, set_chance
from kosumi.rollout.policy import Tables
from kosumi.rollout.replies import recall_reply

_MOST_CHANCE = 2.0**52
_MOST_CHANGES = MOST_LOCAL + MAX_AREA
_LARGEST_SACRIFICE = 5


@inline
def move_limit(board: Board) -> int:
    """The move number at which a rollout is cut off: it knows only simple ko, and may cycle."""
    return board.move_number + 3 * board.width * board.width


@inline
def _throws_away_a_chain(board: Board, move: int) -> bool:
    """A self-atari that is no nakade: too large, or with an eye. It would spoil a seki."""
    mover = board.to_play
    matters = stones_after(board, move, mover) > _LARGEST_SACRIFICE
    for head in chains_around(board, move):
        if board.colour[head] == mover and board.liberties[head] == 2:
            matters |= is_eye(board, signed(board.liberty_sum[head]) - move, mover)
    return (
        matters
        and liberties_after(board, move, mover, 2) == 1
        and capture_size(board, move, mover) == 0
    )


@kernel
def learned_move(playout: Playout, tables: Tables, dice: Array) -> int:
    """Draw a move from the rollout policy."""
    board = playout.board
    mover = board.to_play - BLACK
    points = scratch(_MOST_CHANGES, np.uint16)
    features = scratch(MOST_LOCAL, np.int32)
    before = scratch(_MOST_CHANGES, np.int64)
    # The features of the last move and the refusals hold for this one move, and are taken back.
    count = list_local(board, playout.state, tables, points, features)
    for index in range(count):
        before[index] = playout.chance[mover, points[index]]
        chance = min(np.ceil(before[index] * tables.factors[features[index]]), _MOST_CHANCE)
        set_chance(playout, mover, points[index], int(chance))
    move = draw(playout, dice)
    while move != PASS and (move == board.ko or _throws_away_a_chain(board, move)):
        points[count], before[count] = move, playout.chance[mover, move]
        count += 1
        set_chance(playout, mover, move, 0)
        move = draw(playout, dice)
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
