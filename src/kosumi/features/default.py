"""The inputs of kosumi's own network: 32 planes, and 8 numbers for the whole position.

A small network that trains for hours cannot afford to discover liberties, ladders or the third
line, so they are among its inputs.
"""

import numpy as np

from kosumi.board.areas import count_area
from kosumi.board.geometry import EMPTY, NO_POINT, POINTS, SIDES, opponent, point_at, sign, turn
from kosumi.board.ladders import CAPTURES, CATCHABLE, ESCAPES, mark_ladders
from kosumi.board.stones import Board, is_playable, liberties_at
from kosumi.board.tactics import capture_size, liberties_after
from kosumi.game.packed_rules import PackedRules, area_komi
from kosumi.jit.kernels import Array, inline, kernel, scratch

ON_BOARD, OWN_STONE, ENEMY_STONE = range(3)
OWN_LIBERTIES = 3  # 1, 2, 3 or 4.
ENEMY_LIBERTIES = 7  # 1, 2, 3 or 4.
RECENT = 11  # Played 1, 2, 3, 4, 5 or 6 to 12 moves ago.
ILLEGAL, CAPTURE = 17, 18
OWN_LIBERTIES_AFTER = 19  # 1, 2 or 3, if the mover plays here.
ENEMY_LIBERTIES_AFTER = 22  # At most 1, or 2, if the opponent does.
LADDER_STONE, LADDER_CAPTURE, LADDER_ESCAPE = 24, 25, 26
OWN_ENCLOSURE, ENEMY_ENCLOSURE = 27, 28  # Empty regions that touch one colour alone.
LINE = 29  # The point is on the second, third or fourth line.
PLANES = 32
_OLDEST_RECENT = 12
_KOMI_BEYOND_BOARD = 20.0  # Komi is clipped to the area of the board plus this many points.

KOMI, KOMI_PARITY, TERRITORY_SCORING, KO, ONE_PASS, TWO_PASSES, WIDTH, FULLNESS = range(8)
SCALARS = 8
KOMI_UNIT = 16.0  # The komi input is in units of this many points.
MIDDLE_WIDTH, WIDTH_UNIT = 14, 5  # So 9x9 is -1, and 19x19 is 1.


@kernel
def write_planes(board: Board, symmetry: int, reading_boards: Array, planes: Array) -> None:
    """Describe the position in `planes`, uint8[size, size, PLANES], which must be all 0."""
    ladders = scratch(POINTS, np.uint8)
    owners = scratch(POINTS, np.uint8)
    mark_ladders(board, reading_boards, ladders)
    count_area(board.colour, owners)
    last = board.width - 1
    for row in range(board.width):
        for column in range(board.width):
            point = point_at(row, column)
            here = planes[turn(point, board.width, symmetry)]
            here[ON_BOARD] = 1
            line = 1 + min(row, column, last - row, last - column)
            if 2 <= line <= 4:
                here[LINE + line - 2] = 1
            if board.colour[point] == EMPTY:
                _describe_move(board, point, here)
                here[LADDER_CAPTURE] = ladders[point] & CAPTURES != 0
                here[LADDER_ESCAPE] = ladders[point] & ESCAPES != 0
                here[OWN_ENCLOSURE] = owners[point] == board.to_play
                here[ENEMY_ENCLOSURE] = owners[point] == opponent(board.to_play)
            else:
                _describe_stone(board, point, here)
                here[LADDER_STONE] = ladders[point] & CATCHABLE != 0


@inline
def _describe_stone(board: Board, point: int, here: Array) -> None:
    own = board.colour[point] == board.to_play
    here[OWN_STONE if own else ENEMY_STONE] = 1
    if liberties_at(board, point) <= 4:
        here[(OWN_LIBERTIES if own else ENEMY_LIBERTIES) + liberties_at(board, point) - 1] = 1
    moves_ago = 1 + board.move_number - board.played_at[point]
    if moves_ago <= _OLDEST_RECENT:
        here[RECENT + min(moves_ago, 6) - 1] = 1


@inline
def _describe_move(board: Board, point: int, here: Array) -> None:
    empty_sides = 0
    for side in SIDES:
        empty_sides += board.colour[point + side] == EMPTY
    if empty_sides == 4:
        return
    if is_playable(board, point, board.to_play):
        here[CAPTURE] = capture_size(board, point, board.to_play) > 0
        liberties = liberties_after(board, point, board.to_play, 4)
        if liberties <= 3:
            here[OWN_LIBERTIES_AFTER + liberties - 1] = 1
    else:
        here[ILLEGAL] = 1
    if empty_sides < 3:
        liberties = liberties_after(board, point, opponent(board.to_play), 3)
        if liberties <= 2:
            here[ENEMY_LIBERTIES_AFTER + max(liberties, 1) - 1] = 1


@kernel
def write_scalars(board: Board, rules: PackedRules, scalars: Array) -> None:
    """Write komi, the rules and other facts of the whole position to float32[SCALARS]."""
    area = board.width * board.width
    own_komi = -sign(board.to_play) * area_komi(board, rules)
    most_komi = area + _KOMI_BEYOND_BOARD
    scalars[KOMI] = max(-most_komi, min(own_komi, most_komi)) / KOMI_UNIT
    # Area margins mostly come in steps of two. This wave is 0 at a komi that allows a draw,
    # and has its peak half a point above.
    phase = (own_komi - area + 0.5) % 2.0
    scalars[KOMI_PARITY] = 0.0 if rules.territory else 1.0 - 2.0 * abs(phase - 1.0)
    scalars[TERRITORY_SCORING] = rules.territory
    scalars[KO] = board.ko != NO_POINT
    scalars[ONE_PASS] = board.passes >= 1
    scalars[TWO_PASSES] = board.passes >= 2
    scalars[WIDTH] = (board.width - MIDDLE_WIDTH) / WIDTH_UNIT
    scalars[FULLNESS] = 1.0 - board.empty_count / area
