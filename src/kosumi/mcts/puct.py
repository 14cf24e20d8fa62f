"""PUCT: the rule by which AlphaGo's search selects a move at each node on its way down the tree.

In position s it takes the move a with the highest Q(s,a) + u(s,a) (Silver et al. 2016, Methods,
"Selection"). Q is the mean value of the simulations that took the move so far, and

    u(s,a) = c_puct P(s,a) sqrt(Σ_b N(s,b)) / (1 + N(s,a))

is a bonus for exploring it. P is the move's prior probability, from the policy network, and N
counts visits. So the search begins with the moves that the policy likes, and comes to prefer those
that turn out well. kosumi adds 1 to the sum, as most engines do. Otherwise u would be 0 for every
move at a new node, and the priors could not choose the first.

A move that has not been tried has no Q. The paper takes it for a draw, which is 0. By default
kosumi uses KataGo's first-play urgency (Wu 2019) instead, which expects it to be a little worse
than the position itself:

    Q(s,a) = Q(s) - fpu_reduction sqrt(the sum of P over the moves already tried)
"""

import numpy as np

from kosumi.jit.atomics import load_acquire
from kosumi.jit.kernels import Struct, inline, kernel, signed
from kosumi.mcts.expansion import expand_leaf
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.simulation import (
    Leaf,
    LeafBatch,
    begin_simulation,
    can_descend,
    cancel_simulation,
    move_to_child,
)
from kosumi.mcts.tree import NO_EDGE, NO_NODE, Node, Tree, add_child, edge_of
from kosumi.mcts.utility import mean_outcome, utility
from kosumi.mcts.virtual_loss import with_virtual_losses


@inline
def exploration_weight(node: Node, settings: Struct) -> float:
    """Return the factor of u that all of a node's moves share: c_puct sqrt(1 + Σ_b N(s,b))."""
    # The 1 is the visit that expanded the node. The simulation that is selecting does not count.
    return settings.c_puct * np.sqrt(max(node.visits + node.virtual_losses - 1, 1))


@inline
def untried_utility(
    node: Node, settings: Struct, expected_lead: float, width: int, tried_prior: float
) -> float:
    """Return Q for a move that has not been tried. `tried_prior` is the others' sum of P."""
    if settings.untried_is_draw:
        return 0.0
    q = -utility(node, settings, -expected_lead, width)  # A node's sums are its opponent's.
    return q - settings.fpu_reduction * np.sqrt(tried_prior)


@kernel
def select_child(
    tree: Tree, settings: Struct, parent: int, expected_lead: float, width: int
) -> int:
    """Return the child of `parent` with the highest Q + u, and create it if its move is new.

    Return NO_NODE if it cannot be created just now. `expected_lead` and the board's `width` set
    the scale on which points add to Q.
    """
    node = tree.nodes[parent]
    exploration = exploration_weight(node, settings)

    best, best_score, tried_prior = NO_NODE, -np.inf, 0.0
    number = signed(load_acquire(node, "first_child"))
    while number != NO_NODE:  # The children form a linked list.
        child = tree.nodes[number]
        prior = edge_of(tree, node, child).prior
        q = utility(child, settings, expected_lead, width)
        visits, q = with_virtual_losses(child, q, settings)
        u = exploration * prior / (1 + visits)
        if q + u > best_score:
            best, best_score = number, q + u
        tried_prior += prior
        number = signed(child.sibling)

    # All untried moves have the same Q, so only the one with the highest prior can be the best.
    untried = load_acquire(node, "next_to_try")
    if untried > NO_EDGE:
        q = untried_utility(node, settings, expected_lead, width, tried_prior)
        if q + exploration * tree.edges[untried].prior > best_score:
            return add_child(tree, parent, untried)
    return best


@kernel
def descend(tree: Tree, settings: Struct, leaf: Leaf) -> bool:
    """Select moves until the simulation reaches a leaf. Return False if it cannot get there."""
    lead_at_root = mean_outcome(tree.nodes[leaf.path[0]], settings)[1]
    while can_descend(tree, leaf):
        expected_lead = -lead_at_root if leaf.length % 2 else lead_at_root
        parent = leaf.path[leaf.length - 1]
        child = select_child(tree, settings, parent, expected_lead, leaf.board.width)
        if child == NO_NODE:
            return False
        move_to_child(tree, leaf, child)
    return True


@kernel
def select_leaves(tree: Tree, parameters: SearchParameters, batch: LeafBatch) -> int:
    """Fill the batch with expanded leaves, as far as that is possible. Return their number."""
    for _ in range(len(batch.leaves)):
        if not begin_simulation(tree, batch):
            break
        leaf = batch.leaves[batch.counts.leaves]
        if not (descend(tree, parameters.settings, leaf) and expand_leaf(tree, parameters, batch)):
            cancel_simulation(tree, leaf)
    return batch.counts.leaves
