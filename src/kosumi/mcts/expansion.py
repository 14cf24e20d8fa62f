"""Expansion: adding the legal moves of a leaf to the tree, each with a prior.

AlphaGo expands a leaf once it has had n_thr visits, which is the setting `expansion_threshold`. The
new edges get placeholder priors from the quick tree policy, until those of the policy network
arrive (Silver et al. 2016, Methods, "Expansion"). AlphaGo Zero expands every leaf at once and waits
for the network, and so does kosumi by default.
"""

import numpy as np

from kosumi.board.geometry import MAX_MOVES, PASS, POINTS
from kosumi.board.stones import Board, is_playable
from kosumi.board.tactics import is_eye
from kosumi.game.packed_rules import (
    LEGAL,
    check_move,
)
from kosumi.jit.atomics import compare_and_swap, load_acquire, store_release
from kosumi.jit.kernels import (
    Array,
    kernel,
    scratch,
    signed,
)
from kosumi.mcts.leaf_evaluation import is_scored, request_evaluation
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.simulation import LONGEST_PATH, NO_ROW, Leaf, LeafBatch, last_node
from kosumi.mcts.tree import (
    NOT_YET,
    UNDER_WAY,
    Node,
    Tree,
    add_edges,
    edges_of,
    set_priors,
)
from kosumi.rollout.move_features import NO_CHANCE, tree_logits
from kosumi.rollout.replies import remember_reply

_PASS_LOGIT = -3.0  # The tree policy has no pass. This makes it a poor move among the others.


@kernel
def expand_leaf(tree: Tree, parameters: SearchParameters, batch: LeafBatch) -> bool:
    """Expand the simulation's leaf if that is due, and add it to the batch for evaluation.

    Return False if another simulation is expanding it, or if the tree is full.
    """
    leaf, settings = batch.leaves[batch.counts.leaves], parameters.settings
    node, is_root = last_node(tree, leaf), leaf.length == 1
    leaf.is_end = (leaf.board.passes >= 2 and not is_root) or leaf.length == LONGEST_PATH
    leaf.wants_priors = leaf.wants_value = False
    leaf.row = NO_ROW
    if settings.rollout_weight == 0 and load_acquire(node, "evaluation") == UNDER_WAY:
        return False
    if not leaf.is_end and (is_root or node.visits >= settings.expansion_threshold):
        if not compare_and_swap(node, "expansion", NOT_YET, UNDER_WAY):
            return False
        if not _add_legal_moves(tree, parameters, leaf):
            store_release(node, "expansion", NOT_YET)
            return False
        leaf.wants_priors = settings.network_priors
    if settings.rollout_weight < 1 and not is_scored(tree, leaf):
        leaf.wants_value = compare_and_swap(node, "evaluation", NOT_YET, UNDER_WAY)
    if leaf.wants_priors or leaf.wants_value:
        request_evaluation(tree, parameters, batch, leaf)
    batch.counts.leaves += 1
    return True


@kernel
def _add_legal_moves(tree: Tree, parameters: SearchParameters, leaf: Leaf) -> bool:
    """Give the leaf its edges. Return False if the tree is full."""
    board, root, settings = leaf.board, tree.roots[leaf.root], parameters.settings
    history = tree.histories[leaf.root, : root.history_length]
    moves = scratch(MAX_MOVES, np.uint16)
    avoided_for = root.avoided_for[board.to_play]
    moves[0], count = PASS, signed(avoided_for[PASS] < leaf.length)
    for point in board.empties[: board.empty_count]:
        legal = is_playable(board, point, board.to_play)
        # Only suicide, or a stone where one has been before, can repeat a position.
        if board.played_at[point] != 0 or not legal:
            legal = (
                check_move(board, root.rules, history, point, board.to_play) == LEGAL
                and check_move(
                    board, root.rules, leaf.situations[: leaf.length], point, board.to_play
                )
                == LEGAL
            )
        moves[count] = point
        count += legal and avoided_for[point] < leaf.length
    if count == 0:  # Whatever is to be avoided, a player must be able to do something.
        moves[0], count = PASS, 1
    node = last_node(tree, leaf)
    if not add_edges(tree, node, moves[:count]):
        return False
    if settings.placeholder_priors or not settings.network_priors:
        logits = scratch(POINTS, np.float32)
        if settings.uniform_priors:
            for move in moves[:count]:
                logits[move] = NO_CHANCE if is_eye(board, move, board.to_play) else 0.0
        else:
            tree_logits(board, parameters.tables, logits)
        logits[PASS] = _PASS_LOGIT
        set_node_priors(tree, parameters, node, board, logits)
    return True


@kernel
def set_node_priors(
    tree: Tree, parameters: SearchParameters, node: Node, board: Board, logits: Array
) -> None:
    """Set a node's priors, and tell the rollouts its likeliest move as a last good reply."""
    if parameters.settings.last_good_reply > 0:
        best = signed(tree.edges[node.first_edge].move)
        for edge in tree.edges[edges_of(node)]:
            best = edge.move if logits[edge.move] > logits[best] else best
        remember_reply(parameters.replies, board, best)
    set_priors(tree, node, logits)
