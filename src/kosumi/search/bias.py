"""Subtree value bias, an idea of KataGo's: a search corrects the mistakes that its network repeats.

The same local exchange turns up all over a tree, and the network misjudges it in the same way each
time. So nodes are grouped by their last two moves and the shape around the last. What the visits
below them find, less what the network had said, corrects the next node of the group.
"""

import numpy as np

from kosumi.base.atomics import atomic_add
from kosumi.base.chance import scramble
from kosumi.base.jit import Array, inline, kernel
from kosumi.board.geometry import PASS, POINTS, STRIDE
from kosumi.board.stones import Board
from kosumi.search.tree import GROUPS, NO_GROUP, Node, Tree

_REACH = 2  # Of the shape, each way from the last move.
_WEIGHT_POWER = -0.2  # A node's weight grows a little less than its visits.
_KEPT_SHARE = 0.3  # Of the weights, when the root moves on and most nodes are dropped.
_FIRST_WEIGHT = 0.5  # Of no error at all, with which every group begins.


@kernel
def group_of(board: Board) -> int:
    if board.last_move <= PASS:
        return NO_GROUP
    key = ((board.last_move * POINTS + board.move_before) * POINTS + board.ko) * 3 + board.to_play
    for down in range(-_REACH, _REACH + 1):
        for across in range(-_REACH, _REACH + 1):
            point = board.last_move + down * STRIDE + across
            in_atari = board.liberties[board.chain[point]] == 1
            key = key * 11 + 2 * board.colour[point] + in_atari
    return 1 + scramble(key) % (GROUPS - 1)


@inline
def corrected(tree: Tree, node: Node, share: float) -> tuple[float, float]:
    """The network's win and lead for the node, plus that share of its group's mean error."""
    errors = tree.errors[node.group]
    share /= errors.weight + _FIRST_WEIGHT
    win = max(-1.0, min(node.own_win + share * errors.wins, 1.0))
    return win, node.own_lead + share * errors.leads


@kernel
def note_errors(tree: Tree, path: Array, win: float, lead: float) -> None:
    """An outcome, as seen by the player to move at the path's end, tells on the nodes above it."""
    for depth in range(len(path) - 2, -1, -1):
        win, lead = -win, -lead
        node = tree.nodes[path[depth]]
        if node.group != NO_GROUP:
            errors, weight = (
                tree.errors[node.group],
                np.float64(max(node.visits, 1)) ** _WEIGHT_POWER,
            )
            atomic_add(errors, "wins", weight * (win - node.own_win))
            atomic_add(errors, "leads", weight * (lead - node.own_lead))
            atomic_add(errors, "weight", weight)


def fade_errors(tree: Tree) -> None:
    tree.errors.view(np.float32)[:] *= _KEPT_SHARE
