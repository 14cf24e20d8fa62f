"""Gumbel search: a rule for the root that improves on the policy even with very few simulations.

It is Algorithm 2 of Danihelka et al. 2022, and replaces Dirichlet noise and PUCT at the root. Each
move gets a draw g from the Gumbel distribution. The m moves with the highest g + logit are a sample
from the policy without replacement. Sequential halving then gives them equal visits, drops the
worse half by

    g + logit + sigma(q),    sigma(q) = (c_visit + the most visits of any move) c_scale q

and repeats. The move that is left is played, and softmax(logit + sigma(q)) is the target that the
policy learns. Below the root, PUCT selects as usual.
"""

from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import MAX_MOVES
from kosumi.jit.kernels import Array, Struct, inline, kernel, scratch
from kosumi.mcts.expansion import expand_leaf
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.puct import descend
from kosumi.mcts.simulation import LeafBatch, begin_simulation, cancel_simulation, move_to_child
from kosumi.mcts.tree import NO_NODE, Tree, add_child, edges_of, list_children
from kosumi.mcts.utility import utility

_C_VISIT = 50
_FORBIDDEN = -1e9


class GumbelRoots(NamedTuple):
    """The random draws and the settings for searching each root of a tree."""

    noise: Array  # float32[roots, edges]: a Gumbel draw for each edge.
    visits: Array  # int64[roots]: the paper's n, for each root.
    drawn_moves: int  # The paper's m.
    value_scale: float  # The paper's c_scale.


@kernel
def improved_logits(
    tree: Tree, settings: Struct, root: int, value_scale: float, logits: Array, children: Array
) -> None:
    """Set `logits`, float64[edges], to logit + sigma(q) for each edge of a root.

    `children`, int32[edges], is set to each edge's child node.
    """
    node, width = tree.nodes[tree.roots[root].node], tree.roots[root].board.width
    edges = tree.edges[edges_of(node)]
    lead = -node.value_leads / max(node.values, 1)
    list_children(tree, node, children)
    visits, most_visits, tried_prior, tried_utility = 0, 0, 0.0, 0.0
    for index, edge in enumerate(edges):
        if children[index] != NO_NODE:
            child = tree.nodes[children[index]]
            logits[index] = utility(child, settings, lead, width)
            visits, most_visits = visits + child.visits, max(most_visits, child.visits)
            tried_prior += edge.prior
            tried_utility += edge.prior * logits[index]
    # An untried move gets a mix of the network's own value and the tried moves' mean.
    untried = (node.own_win + visits * tried_utility / max(tried_prior, 1e-30)) / (1 + visits)
    scale = (_C_VISIT + most_visits) * value_scale / 2  # The paper's q runs from 0 to 1.
    for index, edge in enumerate(edges):
        its_utility = untried if children[index] == NO_NODE else logits[index]
        logits[index] = np.log(edge.prior) + scale * its_utility
        logits[index] = logits[index] if edge.prior > 0 else _FORBIDDEN


@inline
def visits_due(visit: int, visits: int, moves: int) -> int:
    """Return how many visits a move must have had to get visit number `visit`, by sequential
    halving.
    """
    rounds, due = max(1, int(np.ceil(np.log2(moves)))), 0
    while True:
        for _ in range(max(1, visits // (rounds * moves))):
            if visit < moves:
                return due
            visit, due = visit - moves, due + 1
        moves = max(min(moves, 2), moves // 2)


@kernel
def choose(
    tree: Tree, settings: Struct, gumbel: GumbelRoots, root: int, is_final: bool
) -> tuple[int, int]:
    """Return the edge index and the child of the move to visit next, or with `is_final` to play."""
    logits = scratch(MAX_MOVES, np.float64)
    children = scratch(MAX_MOVES, np.int32)
    node = tree.nodes[tree.roots[root].node]
    improved_logits(tree, settings, root, gumbel.value_scale, logits, children)
    allowed = visits = due = 0
    for index in range(node.edge_count):
        allowed += logits[index] > _FORBIDDEN
        visits += tree.nodes[children[index]].visits
        due = max(due, tree.nodes[children[index]].visits)
    if not is_final:
        drawn = min(allowed, gumbel.drawn_moves, gumbel.visits[root])
        due = visits_due(visits, gumbel.visits[root], drawn)
    best, best_score = 0, -np.inf
    for index in range(node.edge_count):
        score = logits[index] + gumbel.noise[root, index]
        if tree.nodes[children[index]].visits == due and score > best_score:
            best, best_score = index, score
    return best, children[best]


@kernel
def select_leaves(
    tree: Tree, parameters: SearchParameters, batch: LeafBatch, gumbel: GumbelRoots
) -> int:
    """Fill the batch with one leaf from each expanded root. No other thread may use the tree."""
    for _ in range(len(batch.leaves)):
        if not begin_simulation(tree, batch):
            break
        leaf = batch.leaves[batch.counts.leaves]
        root = tree.nodes[leaf.path[0]]
        if root.virtual_losses > 1:  # Each choice waits for the result of the one before.
            cancel_simulation(tree, leaf)
            break
        index, child = choose(tree, parameters.settings, gumbel, leaf.root, False)
        if child == NO_NODE:
            root.next_to_try = root.first_edge + index
            child = add_child(tree, leaf.path[0], root.next_to_try)
        if child != NO_NODE:
            move_to_child(tree, leaf, child)
        if child == NO_NODE or not (
            descend(tree, parameters.settings, leaf) and expand_leaf(tree, parameters, batch)
        ):
            cancel_simulation(tree, leaf)
    return batch.counts.leaves
