"""Capturing dead stones before passing.

Self-play counts every stone as alive, unless it lies in pass-alive land. A network that learned
from records passes as people do, and its games would be miscounted until it had unlearned that.
"""

import numpy as np

from kosumi.board.areas import mark_pass_alive
from kosumi.board.geometry import EMPTY, PASS, POINTS, SIDES, index_of, opponent
from kosumi.features.encoder import Inputs, encode
from kosumi.jit.kernels import Array, kernel, scratch
from kosumi.mcts.tree import NO_NODE, Tree, edges_of

_LEAST_PRIOR = 0.001
_DEAD_OWNERSHIP = 0.6


@kernel
def ask_about_passers(tree: Tree, inputs: Inputs, asked: Array) -> int:
    """Encode the roots that may pass, and list them in asked: int64[roots]. Returns how many."""
    rows = 0
    for number, root in enumerate(tree.roots):
        first = tree.edges[tree.nodes[root.node].first_edge]
        if root.node != NO_NODE and first.move == PASS and first.prior > _LEAST_PRIOR:
            encode(root.board, root.rules, 0, inputs, rows)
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
        edges = tree.edges[edges_of(tree.nodes[tree.roots[number].node])]
        mark_pass_alive(board, False, settled)
        for edge in edges[1:]:
            clears[edge.move] = False
            for side in SIDES:
                stone = edge.move + side
                clears[edge.move] |= (
                    board.colour[stone] == opponent(board.to_play)
                    and settled[stone] == settled[edge.move] == EMPTY
                    and ownership[row, index_of(stone, board.width, 0)] > _DEAD_OWNERSHIP
                )
            count += clears[edge.move]
        if count:
            for edge in edges[1:]:
                edge.prior += clears[edge.move] * edges[0].prior / count
            edges[0].prior = 0.0
