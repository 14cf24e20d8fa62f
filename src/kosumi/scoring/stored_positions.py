"""A network's judgement of positions in stored games, from Black's view."""

import numpy as np

from kosumi.board.geometry import sign, turned_indices
from kosumi.board.stones import BOARD, Board
from kosumi.dataset.store import read_only, replay
from kosumi.features.encoder import Inputs, encode, new_inputs
from kosumi.game.packed_rules import PACKED_RULES, PackedRules
from kosumi.jit.kernels import Array, kernel, struct
from kosumi.nn.evaluator import Evaluator


def judge_positions(
    evaluator: Evaluator, games: Array, moves: Array, move_numbers: Array, symmetries: Array
) -> tuple[Array, Array]:
    """Return Black's values, indexed by WIN and LEAD, and the ownership, in a row for each game.

    Each game is evaluated after its number of moves and under its symmetry. A game may be given
    many times, and all must have one board size.
    """
    size, rows = int(games["width"][0]), len(games)
    inputs, sides = new_inputs(evaluator.encoder, rows, size), np.empty(rows, np.float32)
    board, rules = struct(BOARD), struct(PACKED_RULES)
    _encode(games, read_only(moves), move_numbers, symmetries, board, rules, inputs, sides)
    outputs = evaluator.evaluate(inputs, rows, policy=False)
    ownership = np.take_along_axis(outputs.ownership, turned_indices(size)[symmetries], 1)
    return sides[:, None] * outputs.value, sides[:, None] * ownership


@kernel
def _encode(
    games: Array,
    moves: Array,
    move_numbers: Array,
    symmetries: Array,
    board: Board,
    rules: PackedRules,
    inputs: Inputs,
    sides: Array,
) -> None:
    for row, game in enumerate(games):
        rules.komi, rules.territory = game.komi, game.territory
        replay(board, game, moves, move_numbers[row])
        encode(board, rules, symmetries[row], inputs, row)
        sides[row] = sign(board.to_play)
