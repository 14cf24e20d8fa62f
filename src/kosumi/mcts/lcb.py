"""Choosing the move to play, by the lower confidence bound (LCB) of its utility.

AlphaGo plays the most visited move. But a better move that was found late may not have caught up in
visits. So, like KataGo, kosumi plays the move with the highest

    Q(s,a) - caution * the standard error of Q(s,a)

among those that have at least 15% of the most visits. The setting `caution=None` gives
AlphaGo's rule.
"""

import numpy as np

from kosumi.jit.kernels import (
    Struct,
    inline,
    kernel,
    signed,
)
from kosumi.mcts.tree import NO_NODE, Node, Tree
from kosumi.mcts.utility import mean_outcome, utility

_LEAST_VISIT_SHARE = 0.15


@kernel
def child_to_play(tree: Tree, root: int, settings: Struct) -> int:
    """Return the root's child whose move should be played, or NO_NODE if none has a visit."""
    node, width = tree.nodes[tree.roots[root].node], tree.roots[root].board.width
    best = most_visited_child(tree, node, NO_NODE)
    if settings.plays_most_visited or best == NO_NODE:
        return best
    least_visits = _LEAST_VISIT_SHARE * tree.nodes[best].visits
    expected_lead, best_bound = -mean_outcome(node, settings)[1], -np.inf
    number = signed(node.first_child)
    while number != NO_NODE:
        child = tree.nodes[number]
        margin = settings.caution * standard_error(child)
        bound = utility(child, settings, expected_lead, width) - margin
        if child.visits >= least_visits and bound > best_bound:
            best, best_bound = number, bound
        number = signed(child.sibling)
    return best


@inline
def standard_error(node: Node) -> float:
    """Return the standard error of a node's mean result.

    A few results that agree prove little, so one more that is far from the mean is assumed.
    """
    count, wins = max(node.values + node.rollouts, 1), node.value_wins + node.rollout_wins
    return np.sqrt(max(node.win_squares - wins * wins / count, 0.0) + 1) / count


@kernel
def most_visited_child(tree: Tree, node: Node, other_than: int) -> int:
    """Return the most visited child apart from `other_than`, or NO_NODE if none has a visit.

    Of equals it is the first that was tried, which has the highest prior.
    """
    best, most_visits, number = NO_NODE, 1, signed(node.first_child)
    while number != NO_NODE:
        if number != other_than and tree.nodes[number].visits >= most_visits:
            best, most_visits = number, signed(tree.nodes[number].visits)
        number = signed(tree.nodes[number].sibling)
    return best
