"""Rollouts: playing a position out to the end with quick moves, to see who wins.

The moves come from the learned rollout policy (Silver et al. 2016, Methods, "Rollout policy"), or
are drawn uniformly. Neither kind fills a player's own eyes.
"""

import numpy as np

from kosumi.board.geometry import BLACK, EDGE, MAX_AREA, NO_POINT, PASS, SIDES
from kosumi.board.stones import Board, chains_around, is_playable, play
from kosumi.board.tactics import capture_size, is_eye, liberties_after, stones_after
from kosumi.jit.kernels import Array, copy_struct, inline, kernel, scratch, signed
from kosumi.jit.rng import random_below, random_fraction
from kosumi.rollout.move_features import MOST_LOCAL, list_local
from kosumi.rollout.playout import MOVES_FOR_EACH_POINT, Playout, advance, begin, draw, set_chance
from kosumi.rollout.policy import Tables
from kosumi.rollout.replies import recall_reply

_MOST_CHANCE = 2.0**52
_MOST_CHANGES = MOST_LOCAL + MAX_AREA
_ALWAYS_NAKADE, _LARGEST_NAKADE = 3, 6  # Stones.


@inline
def move_limit(board: Board) -> int:
    """Return the move number at which to cut a rollout off. It ignores superko, so may cycle."""
    return board.move_number + MOVES_FOR_EACH_POINT * board.width * board.width


@inline
def _throws_away_a_chain(playout: Playout, move: int) -> bool:
    """Say whether a move is a self-atari that kills nothing, and so would only spoil a seki.

    It kills nothing if the sacrificed chain has an eye, or leaves a living shape when it is
    captured.
    """
    board = playout.board
    mover = board.to_play
    stones = stones_after(board, move, mover)
    is_costly = mover == playout.cautious and stones > 1
    for head in chains_around(board, move):
        if board.colour[head] == mover and board.liberties[head] == 2:
            is_costly |= is_eye(board, signed(board.liberty_sum[head]) - move, mover)
    return (
        (is_costly or stones > _ALWAYS_NAKADE)
        and liberties_after(board, move, mover, 2) == 1
        and capture_size(board, move, mover) == 0
        and (is_costly or stones > _LARGEST_NAKADE or not _makes_nakade(board, move))
    )


@kernel
def _makes_nakade(board: Board, move: int) -> bool:
    """Say whether the chain that `move` makes would leave only one eye when it is captured."""
    mover = board.to_play
    points = scratch(_LARGEST_NAKADE, np.int64)
    points[0], count = move, 1
    for head in chains_around(board, move):
        stone = head
        for _ in range(board.stones[head] if board.colour[head] == mover else 0):
            points[count], count = stone, count + 1
            stone = signed(board.next_stone[stone])
    links = most_links = 0
    bends_in_corner = False
    for point in points[:count]:
        its_links = edges = 0
        for side in SIDES:
            its_links += board.colour[point + side] == mover or point + side == move
            edges += board.colour[point + side] == EDGE
        links, most_links = links + its_links, max(most_links, its_links)
        bends_in_corner |= edges == its_links == 2
    has_square = links == 2 * count  # A chain with no square in it has one link fewer.
    if count == 4:  # The square, the pyramid, or bent four in the corner.
        return has_square or most_links == 3 or bends_in_corner
    if count == 5:  # The bulky five, or the cross.
        return has_square or most_links == 4
    return has_square and most_links == 4  # The rabbity six.


@kernel
def learned_move(playout: Playout, tables: Tables, rng: Array) -> int:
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
    move = draw(playout, rng)
    while move != PASS and (move == board.ko or _throws_away_a_chain(playout, move)):
        points[count], before[count] = move, playout.chance[mover, move]
        count += 1
        set_chance(playout, mover, move, 0)
        move = draw(playout, rng)
    for index in range(count - 1, -1, -1):
        set_chance(playout, mover, points[index], before[index])
    return move


@inline
def uniform_move(board: Board, rng: Array) -> int:
    """Draw a legal move that fills no own eye, with equal chances. Return PASS if there is none."""
    # Invariant: the empties from `untried` on have been drawn and refused.
    for untried in range(board.empty_count, 0, -1):
        place = random_below(rng, untried)
        point = board.empties[place]
        if not is_eye(board, point, board.to_play) and is_playable(board, point, board.to_play):
            return point
        other = board.empties[untried - 1]
        board.empties[place], board.empties[untried - 1] = other, point
        board.place_in_empties[other], board.place_in_empties[point] = place, untried - 1
    return PASS


@kernel
def roll_out(
    playout: Playout, start: Board, tables: Tables, replies: Array, reply_chance: float, rng: Array
) -> None:
    """Play from `start` until both sides pass. The final position is left in `playout.board`.

    `reply_chance` is the probability of playing a last good reply, where `replies` has one.
    """
    board = playout.board
    if playout.is_uniform:
        copy_struct(board, start)
    else:
        begin(playout, start, tables)
    board.passes, limit = 0, move_limit(board)
    while board.passes < 2 and board.move_number < limit:
        if playout.is_uniform:
            play(board, uniform_move(board, rng), board.to_play)
        else:
            move = recall_reply(replies, board) if reply_chance > 0 else NO_POINT
            if (
                move == NO_POINT
                or random_fraction(rng) >= reply_chance
                or is_eye(board, move, board.to_play)
            ):
                move = learned_move(playout, tables, rng)
            advance(playout, move, board.to_play, tables)
        playout.moves[board.move_number - start.move_number - 1] = board.last_move
