"""The search tree, stored in arrays that threads share without locks.

A node is a position, and each of its legal moves is an edge with a prior P(s,a). Most edges are
never tried, so an edge is small. Its child node is made when a simulation first takes it, and the
child holds the edge's statistics: the paper's N(s,a) and W(s,a), kept apart for the value network
and for rollouts (Silver et al. 2016, Methods, "Search algorithm").

Nodes and edges are allocated in order, so a child always comes after its parent.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from kosumi.board.geometry import POINTS
from kosumi.board.stones import BOARD
from kosumi.game.game import Position
from kosumi.game.packed_rules import PACKED_RULES
from kosumi.jit.atomics import atomic_add, compare_and_swap, load_acquire, store_release
from kosumi.jit.kernels import Array, Struct, inline, kernel, signed, struct, structs

Node: TypeAlias = Struct

NO_NODE = 0  # Node 0 is never used, so a zeroed node is a new one.
NO_EDGE = 0  # Edge 0 is never used either.
_ADDING_CHILD = -1

NOT_YET, UNDER_WAY, DONE = range(3)

# The sums are for the player who moved into the node. A win counts 1, and a loss -1.
NODE = np.dtype(
    [
        # The edge from the parent.
        ("parent", np.int32),
        ("sibling", np.int32),
        ("edge_index", np.int32),  # Among the parent's edges.
        ("visits", np.int32),  # N: the finished simulations.
        ("virtual_losses", np.int32),  # The simulations under way.
        # The moves from here.
        ("expansion", np.int32),  # NOT_YET, UNDER_WAY or DONE.
        ("first_edge", np.int32),
        ("edge_count", np.int32),
        ("next_to_try", np.int32),  # The untried edge with the best prior.
        ("first_child", np.int32),
        # What is known of the position's value.
        ("evaluation", np.int32),  # NOT_YET, UNDER_WAY or DONE.
        ("own_win", np.float32),  # The network's outputs here, for the player to move.
        ("own_lead", np.float32),
        ("values", np.int32),  # N_v
        ("rollouts", np.int32),  # N_r
        ("value_wins", np.float64),  # W_v
        ("value_leads", np.float64),
        ("rollout_wins", np.float64),  # W_r
        ("rollout_leads", np.float64),
        ("win_squares", np.float64),  # For the variance, over values and rollouts.
    ],
    align=True,
)
EDGE = np.dtype([("prior", np.float32), ("move", np.uint16), ("tried", np.bool_)], align=True)
ROOT = np.dtype(
    [
        ("board", BOARD),
        ("rules", PACKED_RULES),
        ("node", np.int32),
        ("history_length", np.int32),
        ("visits_left", np.int64),  # The simulations that are still to be started.
        ("avoided_for", np.uint16, (3, POINTS)),  # By colour and move, for so many plies.
    ],
    align=True,
)
_USAGE = np.dtype([("nodes", np.int64), ("edges", np.int64)])
_SHARE_FOR_NODES = 0.2


class Tree(NamedTuple):
    """One or many roots, of one board size, that grow in the same memory."""

    nodes: Array  # NODE[most nodes]
    edges: Array  # EDGE[most edges]
    used: Struct  # How many nodes and edges are in use. In a full tree, more than there are.
    roots: Array  # ROOT[roots]
    histories: Array  # int64[roots, most positions]: the situation hashes of each root's game.


def new_tree(most_bytes: int, roots: int, most_positions: int) -> Tree:
    """Return an empty tree. The system provides its memory only as the tree comes to use it."""
    tree = Tree(
        structs(NODE, int(most_bytes * _SHARE_FOR_NODES) // NODE.itemsize),
        structs(EDGE, int(most_bytes * (1 - _SHARE_FOR_NODES)) // EDGE.itemsize),
        struct(_USAGE),
        structs(ROOT, roots),
        np.zeros((roots, most_positions), np.int64),
    )
    clear_tree(tree)
    return tree


def clear_tree(tree: Tree) -> None:
    tree.used.nodes, tree.used.edges = NO_NODE + 1, NO_EDGE + 1
    tree.roots["node"] = NO_NODE


def set_root(tree: Tree, number: int, position: Position, node: int = NO_NODE) -> None:
    """Set a root to `position`, with the subtree of `node` or else with a new node."""
    root = tree.roots[number]
    root.board, root.rules = position.board, position.rules
    root.history_length = len(position.history)
    tree.histories[number, : len(position.history)] = position.history
    root.node = node or new_node(tree, NO_NODE, 0)


@inline
def is_full(tree: Tree) -> bool:
    return tree.used.nodes > len(tree.nodes) or tree.used.edges > len(tree.edges)


@kernel
def new_node(tree: Tree, parent: int, index: int) -> int:
    """Allocate a node and return its number, or NO_NODE if the tree is full."""
    number = atomic_add(tree.used, "nodes", 1)
    if number >= len(tree.nodes):
        return NO_NODE
    tree.nodes[number] = tree.nodes[NO_NODE]
    tree.nodes[number].parent, tree.nodes[number].edge_index = parent, index
    return number


@inline
def edges_of(node: Node) -> slice:
    """Return the slice of `tree.edges` that holds a node's edges."""
    return slice(signed(node.first_edge), signed(node.first_edge + node.edge_count))


@inline
def edge_of(tree: Tree, parent: Node, child: Node) -> Struct:
    """Return the edge that leads from `parent` to `child`."""
    return tree.edges[parent.first_edge + child.edge_index]


@inline
def list_children(tree: Tree, node: Node, children: Array) -> None:
    """Set `children`, int32[MAX_MOVES], to each edge's child, or to NO_NODE if it is untried."""
    for index in range(node.edge_count):
        children[index] = NO_NODE
    number = node.first_child
    while number != NO_NODE:
        children[tree.nodes[number].edge_index] = number
        number = tree.nodes[number].sibling


@kernel
def add_edges(tree: Tree, node: Node, moves: Array) -> bool:
    """Give the node that this thread is expanding an edge for each move. Return False if the tree
    is full.
    """
    first = atomic_add(tree.used, "edges", len(moves))
    if first + len(moves) > len(tree.edges):
        return False
    node.first_edge, node.edge_count = first, len(moves)
    for index in range(len(moves)):
        edge = tree.edges[first + index]
        edge.move, edge.prior, edge.tried = moves[index], 0.0, False
    return True


@kernel
def set_priors(tree: Tree, node: Node, logits: Array) -> None:
    """Set the priors of a node's edges to the softmax of `logits`, and mark it as expanded.

    `logits` is float32[POINTS], indexed by move, and is overwritten.
    """
    edges = tree.edges[edges_of(node)]
    best, total = np.float32(-np.inf), np.float32(0)
    for edge in edges:
        best = max(best, logits[edge.move])
    for edge in edges:
        logits[edge.move] = np.exp(logits[edge.move] - best)
        total += logits[edge.move]
    for edge in edges:
        edge.prior = logits[edge.move] / total
    waiting = load_acquire(node, "next_to_try")
    if waiting != _ADDING_CHILD and compare_and_swap(node, "next_to_try", waiting, _ADDING_CHILD):
        store_release(node, "next_to_try", _best_untried(tree, node))
    store_release(node, "expansion", DONE)


@kernel
def add_child(tree: Tree, parent: int, edge: int) -> int:
    """Make the child for `edge`, which must be the parent's `next_to_try`, and return it.

    Return NO_NODE if another thread got there first, or if the tree is full.
    """
    node = tree.nodes[parent]
    # Invariant: only the thread that holds `next_to_try` changes the list of children.
    if not compare_and_swap(node, "next_to_try", edge, _ADDING_CHILD):
        return NO_NODE
    child = new_node(tree, parent, edge - node.first_edge)
    if child != NO_NODE:
        tree.edges[edge].tried = True
        tree.nodes[child].sibling = node.first_child
        store_release(node, "first_child", child)
    store_release(node, "next_to_try", _best_untried(tree, node))
    return child


@inline
def _best_untried(tree: Tree, node: Node) -> int:
    best, best_prior = NO_EDGE, np.float32(0)
    for number in range(node.first_edge, node.first_edge + node.edge_count):
        edge = tree.edges[number]
        if edge.prior > best_prior and not edge.tried:
            best, best_prior = signed(number), edge.prior
    return best
