"""AlphaGo's selection rule: the move with the best sum of its worth and a bonus for its prior."""

from typing import Any

import numpy as np

from kosumi.base.atomics import observe
from kosumi.base.jit import Struct, inline, kernel, signed, ticks
from kosumi.model.answers import Answers
from kosumi.model.compiled import answer
from kosumi.search.leaves import (
    Batch,
    Leaf,
    arrive,
    can_go_on,
    deliver,
    roll_out_leaves,
    set_out,
    step,
    turn_back,
)
from kosumi.search.method import Method
from kosumi.search.tree import (
    NO_CANDIDATE,
    NO_NODE,
    Node,
    Tree,
    candidate_of,
    mean_outcome,
    try_candidate,
)

_LEAD_OF_HALF_WORTH = 1.0  # Times the board's width: this much more lead earns half the weight.


@inline
def worth(node: Node, settings: Struct, expected_lead: float, width: int) -> float:
    """The node's mean win, plus a little for points.

    Points are measured from the lead expected at the root. So the next point always matters,
    however far ahead or behind the player is.
    """
    win, lead = mean_outcome(node, settings)
    gain = lead - expected_lead
    return win + settings.score_weight * gain / (abs(gain) + _LEAD_OF_HALF_WORTH * width)


@kernel
def select(tree: Tree, settings: Struct, parent: int, expected_lead: float, width: int) -> int:
    """The child to visit, made if it is new. NO_NODE if there is none to be had just now."""
    node = tree.nodes[parent]
    exploration = settings.c_puct * np.sqrt(max(node.visits + node.pending - 1, 1))
    best, best_score, tried_prior = NO_NODE, -np.inf, 0.0
    number = signed(observe(node, "first_child"))
    while number != NO_NODE:
        child = tree.nodes[number]
        prior, losses = candidate_of(tree, node, child).prior, settings.virtual_loss * child.pending
        count = child.visits + losses
        total = child.visits * worth(child, settings, expected_lead, width) - losses
        score = (total / count if count > 0 else 0.0) + exploration * prior / (1 + count)
        if score > best_score:
            best, best_score = number, score
        tried_prior += prior
        number = signed(child.sibling)

    untried = observe(node, "next_to_try")
    if untried > NO_CANDIDATE:
        guess = 0.0
        if not settings.untried_is_draw:
            guess = -worth(node, settings, -expected_lead, width)
            guess -= settings.fpu_reduction * np.sqrt(tried_prior)
        if guess + exploration * tree.candidates[untried].prior > best_score:
            return try_candidate(tree, parent, untried)
    return best


@kernel
def walk_down(tree: Tree, settings: Struct, leaf: Leaf) -> bool:
    """Take the leaf from where it is to the edge of the tree. False if it cannot get there."""
    lead_at_root = mean_outcome(tree.nodes[leaf.path[0]], settings)[1]
    while can_go_on(tree, leaf):
        # The root's sums are from the view of the opponent of its player.
        expected_lead = -lead_at_root if leaf.length % 2 else lead_at_root
        child = select(tree, settings, leaf.path[leaf.length - 1], expected_lead, leaf.board.width)
        if child == NO_NODE:
            return False
        step(tree, leaf, child)
    return True


@kernel
def descend(tree: Tree, method: Method, batch: Batch) -> int:
    """Fill the batch with leaves, as far as they can be had. Returns their number."""
    for _ in range(len(batch.leaves)):
        if not set_out(tree, batch):
            break
        leaf = batch.leaves[batch.tally.leaves]
        if not (walk_down(tree, method.settings, leaf) and arrive(tree, method, batch)):
            turn_back(tree, leaf)
    return batch.tally.leaves


@kernel
def visit(
    tree: Tree, method: Method, batch: Batch, network: Any, answers: Answers, times: int
) -> tuple[int, int, float]:
    """The whole loop, when nothing in it needs Python. `network` is an Evaluator, or None.

    Returns the visits, the evaluations, and the network's share of the time.
    """
    visits = evaluations = network_ticks = 0
    first_tick = ticks() if network is not None else 0
    for _ in range(times):
        visits += descend(tree, method, batch)
        if method.settings.rollout_weight > 0:
            roll_out_leaves(tree, method, batch)
        if network is not None:
            rows, asked_at = batch.tally.rows, ticks()
            answer(network, batch.inputs.planes[:rows], batch.inputs.scalars[:rows], answers)
            evaluations, network_ticks = evaluations + rows, network_ticks + ticks() - asked_at
        deliver(tree, method, batch, answers)
    share = network_ticks / max(ticks() - first_tick, 1) if network is not None else 0.0
    return visits, evaluations, share
