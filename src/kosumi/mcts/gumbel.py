"""Gumbel search (Danihelka et al. 2022): a root rule that improves the policy with few visits.

It draws a few moves without replacement, and halves them in rounds by their results. Below the
root, PUCT chooses.
"""

from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import MAX_MOVES
from kosumi.jit.kernels import Array, Struct, inline, kernel, scratch
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.puct import descend, utility
from kosumi.mcts.simulation import (
    LeafBatch,
    begin_simulation,
    cancel_simulation,
    expand_leaf,
    move_to_child,
)
from kosumi.mcts.tree import NO_NODE, Tree, edges_of, list_children, try_edge

_VISITS_OF_TRUST = 50  # The paper's c_visit.
_BANNED = -1e9


class Plan(NamedTuple):
    noise: Array  # float32[roots, places]: a Gumbel draw for each of the candidates.
    visits: Array  # int64[roots]: how many each root's children get in all.
    drawn_moves: int  # The paper's m.
    value_scale: float  # The paper's c_scale.


@kernel
def improved_logits(
    tree: Tree, settings: Struct, root: int, value_scale: float, logits: Array, children: Array
) -> None:
    """The policy's logits plus the moves' scaled worth: the target that the policy learns.

    logits: float64[candidates], set. children: int32[candidates], set to each one's node.
    """
    node, width = tree.nodes[tree.roots[root].node], tree.roots[root].board.width
    edges = tree.edges[edges_of(node)]
    lead = -node.value_leads / max(node.values, 1)
    list_children(tree, node, children)
    visits, most_visits, tried_prior, tried_worth = 0, 0, 0.0, 0.0
    for place, edge in enumerate(edges):
        if children[place] != NO_NODE:
            child = tree.nodes[children[place]]
            logits[place] = utility(child, settings, lead, width)
            visits, most_visits = visits + child.visits, max(most_visits, child.visits)
            tried_prior += edge.prior
            tried_worth += edge.prior * logits[place]
    # An untried move is worth a mix of the network's own value and the tried moves' mean.
    untried = (node.own_win + visits * tried_worth / max(tried_prior, 1e-30)) / (1 + visits)
    scale = (_VISITS_OF_TRUST + most_visits) * value_scale / 2  # The paper's q runs from 0 to 1.
    for place, edge in enumerate(edges):
        its_worth = untried if children[place] == NO_NODE else logits[place]
        logits[place] = np.log(edge.prior) + scale * its_worth
        logits[place] = logits[place] if edge.prior > 0 else _BANNED


@inline
def visits_due(visit: int, visits: int, moves: int) -> int:
    """Sequential halving: the visits that a move must have had to get visit number `visit`."""
    rounds, due = max(1, int(np.ceil(np.log2(moves)))), 0
    while True:
        for _ in range(max(1, visits // (rounds * moves))):
            if visit < moves:
                return due
            visit, due = visit - moves, due + 1
        moves = max(min(moves, 2), moves // 2)


@kernel
def choose(tree: Tree, settings: Struct, plan: Plan, root: int, is_final: bool) -> tuple[int, int]:
    """The place and the node of the move to visit next, or of the move to play."""
    logits = scratch(MAX_MOVES, np.float64)
    children = scratch(MAX_MOVES, np.int32)
    node = tree.nodes[tree.roots[root].node]
    improved_logits(tree, settings, root, plan.value_scale, logits, children)
    allowed = visits = due = 0
    for place in range(node.edge_count):
        allowed += logits[place] > _BANNED
        visits += tree.nodes[children[place]].visits
        due = max(due, tree.nodes[children[place]].visits)
    if not is_final:
        drawn = min(allowed, plan.drawn_moves, plan.visits[root])
        due = visits_due(visits, plan.visits[root], drawn)
    best, best_score = 0, -np.inf
    for place in range(node.edge_count):
        score = logits[place] + plan.noise[root, place]
        if tree.nodes[children[place]].visits == due and score > best_score:
            best, best_score = place, score
    return best, children[best]


@kernel
def select_leaves(tree: Tree, parameters: SearchParameters, batch: LeafBatch, plan: Plan) -> int:
    """Fill the batch with a leaf from each expanded root. The tree must be this thread's alone."""
    for _ in range(len(batch.leaves)):
        if not begin_simulation(tree, batch):
            break
        leaf = batch.leaves[batch.counts.leaves]
        root = tree.nodes[leaf.path[0]]
        if root.virtual_losses > 1:  # Each choice waits for the result of the one before.
            cancel_simulation(tree, leaf)
            break
        place, child = choose(tree, parameters.settings, plan, leaf.root, False)
        if child == NO_NODE:
            root.next_to_try = root.first_edge + place
            child = try_edge(tree, leaf.path[0], root.next_to_try)
        if child != NO_NODE:
            move_to_child(tree, leaf, child)
        if child == NO_NODE or not (
            descend(tree, parameters.settings, leaf) and expand_leaf(tree, parameters, batch)
        ):
            cancel_simulation(tree, leaf)
    return batch.counts.leaves
