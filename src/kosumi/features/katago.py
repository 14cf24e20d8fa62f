"""The inputs of KataGo's networks: 22 planes and 19 numbers, which KataGo calls version 7.

Those for rules that kosumi lacks stay 0: the encore phases of its Japanese rules, button Go, the
group tax and the handicap in playouts.
"""

from typing import NamedTuple

import numpy as np

from kosumi.board.areas import count_area, mark_pass_alive
from kosumi.board.geometry import EMPTY, NO_POINT, PASS, POINTS, opponent, point_at, sign, turn
from kosumi.board.history import earlier_board, recent_move
from kosumi.board.ladders import is_caught, new_reading_boards
from kosumi.board.stones import BOARD, Board, is_playable, liberties_at, play
from kosumi.board.tactics import two_liberties
from kosumi.game.packed_rules import (
    AGREED,
    POSITIONAL,
    SIMPLE_KO,
    SUPERKO,
    PackedRules,
    area_komi,
    check_move,
)
from kosumi.jit.kernels import Array, Struct, copy_struct, inline, kernel, scratch, struct

ON_BOARD, OWN_STONE, ENEMY_STONE = range(3)
LIBERTIES = 3  # 1, 2 or 3.
KO_BAN = 6
RECENT = 9  # The last five moves.
LADDERED = 14  # Stones that a ladder catches now, one move ago, and two moves ago.
LADDER_CAPTURE, OWN_AREA, ENEMY_AREA = range(17, 20)
PLANES = 22

RECENT_PASS = 0  # Which of the last five moves were passes.
KOMI, HAS_SUPERKO, SUPERKO_KIND, SUICIDE, TERRITORY_SCORING, SEKI_TAX = range(5, 11)
PASS_ENDS_PLAY, KOMI_PARITY = 14, 18
SCALARS = 19
_KOMI_UNIT = _KOMI_BEYOND_BOARD = 20.0
_SHOWN_MOVES = 5


class KataGoInputs(NamedTuple):
    """A batch of inputs, with the working memory to fill it. Each thread needs its own."""

    assumes_suicide: bool  # Some networks take pass-alive areas as if suicide were always legal.
    planes: Array  # uint8[rows, size, size, PLANES]
    scalars: Array  # float32[rows, SCALARS]
    reading_boards: Array
    earlier: Struct  # A board.


def new_inputs(rows: int, size: int, assumes_suicide: bool) -> KataGoInputs:
    planes = np.zeros((rows, size, size, PLANES), np.uint8)
    scalars = np.zeros((rows, SCALARS), np.float32)
    return KataGoInputs(assumes_suicide, planes, scalars, new_reading_boards(), struct(BOARD))


@kernel
def encode(board: Board, rules: PackedRules, symmetry: int, inputs: KataGoInputs, row: int) -> None:
    """Write the position to a row of the batch, apart from what `mark_superko` adds."""
    marks, scalars = scratch(POINTS, np.int32), inputs.scalars[row]  # A bit for each plane.
    for point in range(POINTS):
        marks[point] = 1 << ON_BOARD | _owner_bit(board, board.colour[point], OWN_STONE)
        if 1 <= liberties_at(board, point) <= 3:
            marks[point] |= 1 << LIBERTIES + liberties_at(board, point) - 1
    marks[board.ko] |= 1 << KO_BAN
    if not rules.territory:
        _mark_areas(board, rules.suicide or inputs.assumes_suicide, marks)

    # Where the players agree on dead stones, passes do not make the board count as it stands. A
    # network would think so, and so it is then shown no history.
    hides_history = rules.ending == AGREED and board.passes > rules.territory
    _write_scalars(board, rules, scalars)
    scalars[PASS_ENDS_PLAY] = board.passes > 0 and not hides_history
    shown, mover = 0, opponent(board.to_play)
    while shown < _SHOWN_MOVES and recent_move(board, shown)[0] == mover and not hides_history:
        move = recent_move(board, shown)[1]
        marks[move] |= 1 << RECENT + shown
        scalars[RECENT_PASS + shown] = move == PASS
        shown, mover = shown + 1, opponent(mover)

    _mark_ladders(board, inputs.reading_boards, 0, marks)
    for age in range(1, 3):
        if age <= shown:
            earlier_board(board, age, inputs.earlier)
            _mark_ladders(inputs.earlier, inputs.reading_boards, age, marks)
        else:
            for point in range(POINTS):
                marks[point] |= (marks[point] & 1 << LADDERED + age - 1) << 1
    for y in range(board.width):
        for x in range(board.width):
            here = inputs.planes[row][turn(point_at(y, x), board.width, symmetry)]
            for plane in range(PLANES):
                here[plane] = marks[point_at(y, x)] >> plane & 1


@kernel
def mark_superko(
    board: Board, rules: PackedRules, history: Array, symmetry: int, inputs: KataGoInputs, row: int
) -> None:
    """Add the moves that would repeat a position of `history` to a row that has been encoded."""
    for point in board.empties[: board.empty_count]:
        if board.played_at[point] == 0 and is_playable(board, point, board.to_play):
            continue  # Only suicide, or a stone where one has been before, can repeat a position.
        if check_move(board, rules, history, point, board.to_play) == SUPERKO:
            inputs.planes[row][turn(point, board.width, symmetry)][KO_BAN] = 1


@inline
def _owner_bit(board: Board, owner: int, own_plane: int) -> int:
    """The opponent's plane is the one after `own_plane`."""
    is_own, is_enemy = owner == board.to_play, owner == opponent(board.to_play)
    return (is_own + 2 * is_enemy) << own_plane


@kernel
def _mark_areas(board: Board, suicide: bool, marks: Array) -> None:
    """Mark pass-alive land as its owner's, and the other points as area scoring has them."""
    certain, counted = scratch(POINTS, np.uint8), scratch(POINTS, np.uint8)
    mark_pass_alive(board, suicide, certain)
    count_area(board.colour, counted)
    for point in range(POINTS):
        owner = counted[point] if certain[point] == EMPTY else certain[point]
        marks[point] |= _owner_bit(board, owner, OWN_AREA)


@kernel
def _mark_ladders(board: Board, boards: Array, age: int, marks: Array) -> None:
    """Mark the chains that are caught even if they run. For the present board, mark how too."""
    for head in range(1, POINTS):
        if board.chain[head] != head or board.liberties[head] > 2:
            continue
        attacker, caught = opponent(board.colour[head]), False
        if board.liberties[head] == 1:
            copy_struct(boards[0], board)
            boards[0].ko = NO_POINT
            caught = is_caught(boards, head, False, True)
        else:
            for atari in two_liberties(board, head):
                if atari == board.ko or not is_playable(board, atari, attacker):
                    continue
                copy_struct(boards[0], board)
                play(boards[0], atari, attacker)
                boards[0].ko = NO_POINT
                if is_caught(boards, head, False, True):
                    caught = True
                    marks[atari] |= (age == 0 and attacker == board.to_play) << LADDER_CAPTURE
        stone = head
        for _ in range(board.stones[head] if caught else 0):
            marks[stone] |= 1 << LADDERED + age
            stone = board.next_stone[stone]


@inline
def _write_scalars(board: Board, rules: PackedRules, scalars: Array) -> None:
    for number in range(SCALARS):
        scalars[number] = 0
    area = board.width * board.width
    most_komi = area + _KOMI_BEYOND_BOARD
    own_komi = max(-most_komi, min(-sign(board.to_play) * area_komi(board, rules), most_komi))
    scalars[KOMI] = own_komi / _KOMI_UNIT
    if rules.ko_rule != SIMPLE_KO:
        scalars[HAS_SUPERKO] = 1
        scalars[SUPERKO_KIND] = 0.5 if rules.ko_rule == POSITIONAL else -0.5
    scalars[SUICIDE], scalars[TERRITORY_SCORING] = rules.suicide, rules.territory
    scalars[SEKI_TAX] = not rules.seki_eyes
    if not rules.territory:  # A triangle wave, which rises through 0 at a komi that allows a draw.
        scalars[KOMI_PARITY] = 0.5 - abs((own_komi - area + 0.5) % 2.0 - 1.0)
