"""Backup: adding a leaf's value to the statistics of every edge on the path to it.

As in AlphaGo there are two separate passes, one for the result z of a rollout and one for the
output v of the value network (Silver et al. 2016, Methods, "Backup"):

    N_r += 1, W_r += z        N_v += 1, W_v += v

The sign changes at each step up the path, since what is good for one player is bad for the other.
Each sum is updated atomically, so threads need no lock.
"""

import numpy as np

from kosumi.board.geometry import POINTS, sign
from kosumi.game.packed_rules import (
    area_komi,
)
from kosumi.jit.atomics import atomic_add, load_acquire, store_release
from kosumi.jit.kernels import (
    Array,
    inline,
    kernel,
    scratch,
)
from kosumi.mcts.expansion import set_node_priors
from kosumi.mcts.leaf_evaluation import final_area, is_scored, rolled_out_area
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.simulation import NO_ROW, Leaf, LeafBatch, last_node
from kosumi.mcts.tree import (
    DONE,
    Tree,
    edges_of,
)
from kosumi.mcts.virtual_loss import remove_virtual_losses
from kosumi.nn.cache import cache_key, store
from kosumi.nn.evaluation import (
    logit_of,
    read_outputs,
)
from kosumi.nn.outputs import NetworkOutputs

_LARGEST_LEAD = 1e4  # Whatever the komi, the sums must stay finite.


@kernel
def back_up(tree: Tree, path: Array, win: float, lead: float, is_rollout: bool) -> None:
    """Add a result to every node of `path`. It is given for the player to move at the leaf."""
    for depth in range(len(path) - 1, -1, -1):
        win, lead = -win, -lead
        node = tree.nodes[path[depth]]
        atomic_add(node, "win_squares", win * win)
        if is_rollout:
            atomic_add(node, "rollout_wins", win)
            atomic_add(node, "rollout_leads", lead)
            atomic_add(node, "rollouts", 1)
        else:
            atomic_add(node, "value_wins", win)
            atomic_add(node, "value_leads", lead)
            atomic_add(node, "values", 1)


@kernel
def roll_out_leaves(tree: Tree, parameters: SearchParameters, batch: LeafBatch) -> None:
    """Play one rollout from each leaf of the batch, and back its result up."""
    for leaf in batch.leaves[: batch.counts.leaves]:
        if is_scored(tree, leaf):
            area = final_area(tree, leaf)
        else:
            area = rolled_out_area(leaf.board, parameters, batch.playout, batch.rng)
        _back_up_area(tree, leaf, area, True)


@kernel
def back_up_rollouts(tree: Tree, batch: LeafBatch, areas: Array) -> None:
    """Back up rollouts that were played elsewhere. `areas` has Black's margin for each leaf."""
    for number, leaf in enumerate(batch.leaves[: batch.counts.leaves]):
        area = final_area(tree, leaf) if is_scored(tree, leaf) else areas[number]
        _back_up_area(tree, leaf, area, True)


@kernel
def finish_simulations(
    tree: Tree, parameters: SearchParameters, batch: LeafBatch, outputs: NetworkOutputs
) -> None:
    """Back up the network's values, set its priors, count the visits, and empty the batch."""
    logits = scratch(POINTS, np.float32)
    for leaf in batch.leaves[: batch.counts.leaves]:
        board, node, evaluation = leaf.board, last_node(tree, leaf), leaf.evaluation
        if leaf.row != NO_ROW:
            read_outputs(outputs, leaf.row, board.width, leaf.symmetry, evaluation)
            store(parameters.cache, cache_key(board, tree.roots[leaf.root].rules), evaluation)
        if parameters.settings.rollout_weight < 1:
            _back_up_value(tree, parameters, leaf)
        if leaf.wants_priors:
            for edge in tree.edges[edges_of(node)]:
                logit = logit_of(evaluation, edge.move, board.width)
                logits[edge.move] = logit / parameters.settings.prior_temperature
            set_node_priors(tree, parameters, node, board, logits)
        for number in leaf.path[: leaf.length]:
            atomic_add(tree.nodes[number], "visits", 1)
        remove_virtual_losses(tree, leaf.path[: leaf.length])
    batch.counts.leaves = batch.counts.rows = 0


@kernel
def _back_up_value(tree: Tree, parameters: SearchParameters, leaf: Leaf) -> None:
    node = last_node(tree, leaf)
    if is_scored(tree, leaf):
        _back_up_area(tree, leaf, final_area(tree, leaf), False)
        return
    if leaf.wants_value:
        node.own_win, node.own_lead = leaf.evaluation.win, leaf.evaluation.lead
        store_release(node, "evaluation", DONE)
    # The paper backs up a leaf's value once, while its rollouts go on. Without rollouts, or at the
    # end of the game, a further visit has nothing else to add, and so repeats the value.
    repeats = leaf.is_end or parameters.settings.rollout_weight == 0
    if leaf.wants_value or (repeats and load_acquire(node, "evaluation") == DONE):
        back_up(tree, leaf.path[: leaf.length], node.own_win, node.own_lead, False)


@inline
def _back_up_area(tree: Tree, leaf: Leaf, area: int, is_rollout: bool) -> None:
    lead = sign(leaf.board.to_play) * (area - area_komi(leaf.board, tree.roots[leaf.root].rules))
    lead = max(-_LARGEST_LEAD, min(lead, _LARGEST_LEAD))
    back_up(tree, leaf.path[: leaf.length], np.sign(lead), lead, is_rollout)
