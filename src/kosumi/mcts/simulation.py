"""One simulation of the search, on its way from the root to a leaf.

A selection rule calls `begin_simulation`, then `move_to_child` for each move that it selects, and
at last `expand_leaf` or `cancel_simulation`. A thread may gather a batch of leaves in this way
before any is evaluated, since a network is often quicker on several positions at once.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from kosumi.board.geometry import SYMMETRIES
from kosumi.board.stones import BOARD, play
from kosumi.features.encoder import Inputs, new_inputs
from kosumi.game.packed_rules import (
    situation_hash,
)
from kosumi.jit.atomics import atomic_add, compare_and_swap, load_acquire
from kosumi.jit.kernels import (
    Array,
    Struct,
    copy_struct,
    inline,
    kernel,
    struct,
    structs,
)
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.tree import (
    DONE,
    NO_EDGE,
    NO_NODE,
    NOT_YET,
    Node,
    Tree,
    edge_of,
)
from kosumi.mcts.virtual_loss import add_virtual_loss, remove_virtual_losses
from kosumi.nn.evaluation import (
    EVALUATION,
)
from kosumi.rollout.playout import PLAYOUT

Leaf: TypeAlias = Struct

LONGEST_PATH = 256
NO_ROW = -1

_LEAF = np.dtype(
    [
        ("board", BOARD),
        ("evaluation", EVALUATION),
        ("root", np.int64),
        ("length", np.int64),  # How many nodes the path has.
        ("path", np.int32, (LONGEST_PATH,)),  # Nodes, from the root on.
        ("situations", np.int64, (LONGEST_PATH,)),  # The hash at each of them, for superko.
        ("row", np.int64),  # In the network's batch, or NO_ROW.
        ("symmetry", np.int64),
        ("wants_priors", np.bool_),
        ("wants_value", np.bool_),
        ("is_end", np.bool_),  # The game is over here, or the path can grow no longer.
    ],
    align=True,
)
_COUNTS = np.dtype(
    [(name, np.int64) for name in ("leaves", "rows", "next_root")]
    + [("is_remote", np.bool_)],  # Then a worker encodes the leaves.
    align=True,
)


class LeafBatch(NamedTuple):
    """One thread's unfinished simulations, and its working memory."""

    leaves: Array  # _LEAF[most leaves]
    counts: Struct  # How many leaves and rows are filled.
    inputs: Inputs
    playout: Struct
    rng: Array


def new_batch(
    leaves: int, parameters: SearchParameters, encoder: str, size: int, rng: Array
) -> LeafBatch:
    """Return an empty batch that can hold so many leaves."""
    rows = leaves * (SYMMETRIES if parameters.settings.all_symmetries else 1)
    inputs = new_inputs(encoder, rows, size)
    return LeafBatch(structs(_LEAF, leaves), struct(_COUNTS), inputs, new_playout(parameters), rng)


def new_playout(parameters: SearchParameters) -> Struct:
    """Return the working memory for the kind of rollout that the search uses."""
    playout = struct(PLAYOUT)
    playout.is_uniform = parameters.settings.uniform_rollouts
    return playout


@kernel
def begin_simulation(tree: Tree, batch: LeafBatch) -> bool:
    """Start a simulation at the next root that has visits left. Return False if none has."""
    leaf = batch.leaves[batch.counts.leaves]
    for _ in range(len(tree.roots)):
        leaf.root = batch.counts.next_root
        batch.counts.next_root = (leaf.root + 1) % len(tree.roots)
        root = tree.roots[leaf.root]
        left = load_acquire(root, "visits_left")
        while left > 0 and not compare_and_swap(root, "visits_left", left, left - 1):
            left = load_acquire(root, "visits_left")
        if left > 0:
            copy_struct(leaf.board, root.board)
            leaf.length = 0
            _enter(tree, leaf, root.node)
            return True
    return False


@inline
def _enter(tree: Tree, leaf: Leaf, node: int) -> None:
    add_virtual_loss(tree.nodes[node])
    leaf.path[leaf.length] = node
    leaf.situations[leaf.length] = situation_hash(leaf.board.hash, leaf.board.to_play)
    leaf.length += 1


@inline
def last_node(tree: Tree, leaf: Leaf) -> Node:
    """Return the node that the simulation has reached."""
    return tree.nodes[leaf.path[leaf.length - 1]]


@inline
def can_descend(tree: Tree, leaf: Leaf) -> bool:
    """Say whether the simulation is at an expanded node, and so must select a move."""
    return load_acquire(last_node(tree, leaf), "expansion") == DONE and leaf.length < LONGEST_PATH


@inline
def move_to_child(tree: Tree, leaf: Leaf, child: int) -> None:
    """Play the move that leads to `child`, and add the child to the simulation's path."""
    move = edge_of(tree, last_node(tree, leaf), tree.nodes[child]).move
    play(leaf.board, move, leaf.board.to_play)
    _enter(tree, leaf, child)


@kernel
def cancel_simulation(tree: Tree, leaf: Leaf) -> None:
    """Give up a simulation, so that its visit can be made again later."""
    remove_virtual_losses(tree, leaf.path[: leaf.length])
    atomic_add(tree.roots[leaf.root], "visits_left", 1)


@kernel
def cancel_batch(tree: Tree, batch: LeafBatch) -> None:
    """Give up a batch that will never be evaluated, and undo its expansions."""
    for leaf in batch.leaves[: batch.counts.leaves]:
        node = last_node(tree, leaf)
        if leaf.wants_value:
            node.evaluation = NOT_YET
        # A node that the search has already gone below keeps its placeholder priors.
        if leaf.wants_priors and node.first_child == NO_NODE:
            node.expansion, node.edge_count = NOT_YET, 0
            node.first_edge = node.next_to_try = NO_EDGE
        cancel_simulation(tree, leaf)
    batch.counts.leaves = batch.counts.rows = 0
