"""AlphaGo's selection rule: the move with the best sum of its worth and a bonus for its prior."""

from typing import Any

import numpy as np

from kosumi.jit.atomics import load_acquire
from kosumi.jit.kernels import Struct, inline, kernel, signed, ticks
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.simulation import (
    Leaf,
    LeafBatch,
    begin_simulation,
    can_go_on,
    cancel_simulation,
    expand_leaf,
    finish_simulations,
    move_to_child,
    roll_out_leaves,
)
from kosumi.mcts.tree import (
    NO_EDGE,
    NO_NODE,
    Node,
    Tree,
    edge_of,
    mean_outcome,
    try_edge,
)
from kosumi.nn.backends.numba.resnet import answer
from kosumi.nn.outputs import NetworkOutputs

_LEAD_OF_HALF_WORTH = 1.0  # Times the board's width: this much more lead earns half the weight.


@inline
def utility(node: Node, settings: Struct, expected_lead: float, width: int) -> float:
    """The node's mean win, plus a little for points.

    Points are measured from the lead expected at the root. So the next point always matters,
    however far ahead or behind the player is.
    """
    win, lead = mean_outcome(node, settings)
    gain = lead - expected_lead
    return win + settings.score_weight * gain / (abs(gain) + _LEAD_OF_HALF_WORTH * width)


@kernel
def select_child(
    tree: Tree, settings: Struct, parent: int, expected_lead: float, width: int
) -> int:
    """The child to visit, made if it is new. NO_NODE if there is none to be had just now."""
    node = tree.nodes[parent]
    exploration = settings.c_puct * np.sqrt(max(node.visits + node.virtual_losses - 1, 1))
    best, best_score, tried_prior = NO_NODE, -np.inf, 0.0
    number = signed(load_acquire(node, "first_child"))
    while number != NO_NODE:
        child = tree.nodes[number]
        prior, losses = (
            edge_of(tree, node, child).prior,
            settings.virtual_loss * child.virtual_losses,
        )
        count = child.visits + losses
        total = child.visits * utility(child, settings, expected_lead, width) - losses
        score = (total / count if count > 0 else 0.0) + exploration * prior / (1 + count)
        if score > best_score:
            best, best_score = number, score
        tried_prior += prior
        number = signed(child.sibling)

    untried = load_acquire(node, "next_to_try")
    if untried > NO_EDGE:
        guess = 0.0
        if not settings.untried_is_draw:
            guess = -utility(node, settings, -expected_lead, width)
            guess -= settings.fpu_reduction * np.sqrt(tried_prior)
        if guess + exploration * tree.edges[untried].prior > best_score:
            return try_edge(tree, parent, untried)
    return best


@kernel
def descend(tree: Tree, settings: Struct, leaf: Leaf) -> bool:
    """Take the leaf from where it is to the edge of the tree. False if it cannot get there."""
    lead_at_root = mean_outcome(tree.nodes[leaf.path[0]], settings)[1]
    while can_go_on(tree, leaf):
        # The root's sums are from the view of the opponent of its player.
        expected_lead = -lead_at_root if leaf.length % 2 else lead_at_root
        child = select_child(
            tree, settings, leaf.path[leaf.length - 1], expected_lead, leaf.board.width
        )
        if child == NO_NODE:
            return False
        move_to_child(tree, leaf, child)
    return True


@kernel
def select_leaves(tree: Tree, parameters: SearchParameters, batch: LeafBatch) -> int:
    """Fill the batch with leaves, as far as they can be had. Returns their number."""
    for _ in range(len(batch.leaves)):
        if not begin_simulation(tree, batch):
            break
        leaf = batch.leaves[batch.counts.leaves]
        if not (descend(tree, parameters.settings, leaf) and expand_leaf(tree, parameters, batch)):
            cancel_simulation(tree, leaf)
    return batch.counts.leaves


@kernel
def visit(
    tree: Tree,
    parameters: SearchParameters,
    batch: LeafBatch,
    network: Any,
    outputs: NetworkOutputs,
    times: int,
) -> tuple[int, int, float]:
    """The whole loop, when nothing in it needs Python. `network` is an Evaluator, or None.

    Returns the visits, the evaluations, and the network's share of the time.
    """
    visits = evaluations = network_ticks = 0
    first_tick = ticks() if network is not None else 0
    for _ in range(times):
        visits += select_leaves(tree, parameters, batch)
        if parameters.settings.rollout_weight > 0:
            roll_out_leaves(tree, parameters, batch)
        if network is not None:
            rows, asked_at = batch.counts.rows, ticks()
            answer(network, batch.inputs.planes[:rows], batch.inputs.scalars[:rows], outputs)
            evaluations, network_ticks = evaluations + rows, network_ticks + ticks() - asked_at
        finish_simulations(tree, parameters, batch, outputs)
    share = network_ticks / max(ticks() - first_tick, 1) if network is not None else 0.0
    return visits, evaluations, share
