"""Capturing dead stones before passing.

Self-play counts every stone as alive, unless it lies in pass-alive land. A network that learned
from records passes as people do, and its games would be miscounted until it had unlearned that.
"""

import numpy as np

from kosumi.base.jit import Array, kernel, scratch
from kosumi.board.areas import mark_pass_alive
from kosumi.board.geometry import EMPTY, PASS, POINTS, SIDES, index_of, opponent
from kosumi.features.encoder import Inputs, encode
from kosumi.search.tree import NO_NODE, Tree, candidates_of

_LEAST_PRIOR = 0.001
_DEAD_OWNERSHIP = 0.6


@kernel
def ask_about_passers(tree: Tree, inputs: Inputs, asked: Array) -> int:
    """Encode the roots that may pass, and list them in asked: int64[roots]. Returns how many."""
    rows = 0
    for number, root in enumerate(tree.roots):
        first = tree.candidates[tree.nodes[root.node].first_candidate]
        if root.node != NO_NODE and first.move == PASS and first.prior > _LEAST_PRIOR:
            encode(root.board, root.terms, 0, inputs, rows)
            asked[rows] = number
            rows += 1
    return rows


@kernel
def put_off_passes(tree: Tree, asked: Array, ownership: Array) -> None:
    """Give each pass's prior to the liberties of the enemy's dead stones, if there are any."""
    settled = scratch(POINTS, np.uint8)
    clears = scratch(POINTS, np.bool_)
    for row, number in enumerate(asked):
        board, count = tree.roots[number].board, 0
        candidates = tree.candidates[candidates_of(tree.nodes[tree.roots[number].node])]
        mark_pass_alive(board, False, settled)
        for candidate in candidates[1:]:
            clears[candidate.move] = False
            for side in SIDES:
                stone = candidate.move + side
                clears[candidate.move] |= (
                    board.colour[stone] == opponent(board.to_play)
                    and settled[stone] == settled[candidate.move] == EMPTY
                    and ownership[row, index_of(stone, board.width, 0)] > _DEAD_OWNERSHIP
                )
            count += clears[candidate.move]
        if count:
            for candidate in candidates[1:]:
                candidate.prior += clears[candidate.move] * candidates[0].prior / count
            candidates[0].prior = 0.0
