"""Capturing dead stones before passing.

Self-play counts every stone as alive, unless it lies in the opponent's pass-alive territory. A
network that has learned from records passes as people do, with dead stones still on the board. Its
games would be miscounted, so its search is steered to capture those stones first.
"""

import numpy as np

from kosumi.board.areas import mark_pass_alive
from kosumi.board.geometry import EMPTY, PASS, POINTS, SIDES, index_of, opponent
from kosumi.features.encoder import Inputs, encode
from kosumi.jit.kernels import Array, kernel, scratch
from kosumi.mcts.tree import NO_NODE, Tree, edges_of

_LEAST_PRIOR = 0.001  # With a smaller prior for passing, the search would not pass anyway.
_DEAD_OWNERSHIP = 0.6  # An enemy stone is dead if the mover's ownership of it is above this.


@kernel
def encode_roots_that_may_pass(tree: Tree, inputs: Inputs, encoded: Array) -> int:
    """Encode those roots, list their numbers in `encoded`, and return how many there are."""
    rows = 0
    for number, root in enumerate(tree.roots):
        first = tree.edges[tree.nodes[root.node].first_edge]
        if root.node != NO_NODE and first.move == PASS and first.prior > _LEAST_PRIOR:
            encode(root.board, root.rules, 0, inputs, rows)
            encoded[rows] = number
            rows += 1
    return rows


@kernel
def postpone_passes(tree: Tree, encoded: Array, ownership: Array) -> None:
    """At each encoded root with dead enemy stones, move the pass's prior to their liberties."""
    settled = scratch(POINTS, np.uint8)
    captures = scratch(POINTS, np.bool_)
    for row, number in enumerate(encoded):
        board, count = tree.roots[number].board, 0
        edges = tree.edges[edges_of(tree.nodes[tree.roots[number].node])]
        mark_pass_alive(board, False, settled)
        for edge in edges[1:]:
            captures[edge.move] = False
            for side in SIDES:
                stone = edge.move + side
                captures[edge.move] |= (
                    board.colour[stone] == opponent(board.to_play)
                    and settled[stone] == settled[edge.move] == EMPTY
                    and ownership[row, index_of(stone, board.width, 0)] > _DEAD_OWNERSHIP
                )
            count += captures[edge.move]
        if count:
            for edge in edges[1:]:
                edge.prior += captures[edge.move] * edges[0].prior / count
            edges[0].prior = 0.0
