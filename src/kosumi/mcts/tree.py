"""The search tree as arrays, which threads share without ever waiting for one another.

A node is made when its move is first tried. Until then the move is only a candidate of its parent.
Nodes and candidates are handed out in order, so a child always comes after its parent.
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
NO_EDGE = 0  # Likewise.
_BEING_TRIED = -1

NOT_YET, UNDER_WAY, DONE = range(3)

# Sums are from the view of the player who moved into the node. Wins count 1 and losses -1.
NODE = np.dtype(
    [
        # The edge from the parent.
        ("parent", np.int32),
        ("sibling", np.int32),
        ("place", np.int32),  # Among the parent's candidates.
        ("visits", np.int32),  # Finished.
        ("virtual_losses", np.int32),  # Unfinished: each is a virtual loss.
        # The moves from here.
        ("expansion", np.int32),  # NOT_YET, UNDER_WAY or DONE.
        ("first_edge", np.int32),
        ("edge_count", np.int32),
        ("next_to_try", np.int32),  # The untried candidate with the best prior.
        ("first_child", np.int32),
        # The position's worth.
        ("valuation", np.int32),  # NOT_YET, UNDER_WAY or DONE.
        ("own_win", np.float32),
        ("own_lead", np.float32),
        ("values", np.int32),
        ("rollouts", np.int32),
        ("value_wins", np.float64),
        ("value_leads", np.float64),
        ("rollout_wins", np.float64),
        ("rollout_leads", np.float64),
        ("win_squares", np.float64),  # Of values and rollouts alike.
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
        ("visits_left", np.int64),  # To begin.
        ("avoided_for", np.uint16, (3, POINTS)),  # By colour and move: plies from the root.
    ],
    align=True,
)
_USAGE = np.dtype([("nodes", np.int64), ("edges", np.int64)])
_SHARE_FOR_NODES = 0.2


class Tree(NamedTuple):
    """One or many roots, of one board size, that grow in the same memory."""

    nodes: Array  # NODE[most nodes]
    edges: Array  # CANDIDATE[most candidates]
    used: Struct  # It passes the length of an array when that array is full.
    roots: Array  # ROOT[roots]
    histories: Array  # int64[roots, most positions]: the situation hashes of each root's game.


def new_tree(most_bytes: int, roots: int, most_positions: int) -> Tree:
    """The system provides the memory only as the tree comes to use it."""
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
    """Set a root to `position`, with a subtree that was grown for it or else a new node."""
    root = tree.roots[number]
    root.board, root.rules = position.board, position.rules
    root.history_length = len(position.history)
    tree.histories[number, : len(position.history)] = position.history
    root.node = node or new_node(tree, NO_NODE, 0)


@inline
def is_full(tree: Tree) -> bool:
    return tree.used.nodes > len(tree.nodes) or tree.used.edges > len(tree.edges)


@kernel
def new_node(tree: Tree, parent: int, place: int) -> int:
    """NO_NODE if the tree is full."""
    number = atomic_add(tree.used, "nodes", 1)
    if number >= len(tree.nodes):
        return NO_NODE
    tree.nodes[number] = tree.nodes[NO_NODE]
    tree.nodes[number].parent, tree.nodes[number].place = parent, place
    return number


@inline
def edges_of(node: Node) -> slice:
    """Where they lie in `tree.edges`."""
    return slice(signed(node.first_edge), signed(node.first_edge + node.edge_count))


@inline
def edge_of(tree: Tree, parent: Node, child: Node) -> Struct:
    return tree.edges[parent.first_edge + child.place]


@inline
def list_children(tree: Tree, node: Node, children: Array) -> None:
    """children: int32[MAX_MOVES], set by place. NO_NODE for a move that is untried."""
    for place in range(node.edge_count):
        children[place] = NO_NODE
    number = node.first_child
    while number != NO_NODE:
        children[tree.nodes[number].place] = number
        number = tree.nodes[number].sibling


@kernel
def give_edges(tree: Tree, node: Node, moves: Array) -> bool:
    """For the thread that is expanding `node`. False if the tree is full."""
    first = atomic_add(tree.used, "edges", len(moves))
    if first + len(moves) > len(tree.edges):
        return False
    node.first_edge, node.edge_count = first, len(moves)
    for place in range(len(moves)):
        edge = tree.edges[first + place]
        edge.move, edge.prior, edge.tried = moves[place], 0.0, False
    return True


@kernel
def set_priors(tree: Tree, node: Node, logits: Array) -> None:
    """Open the node to the search, or replace its priors. logits: float32[POINTS], by move."""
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
    if waiting != _BEING_TRIED and compare_and_swap(node, "next_to_try", waiting, _BEING_TRIED):
        store_release(node, "next_to_try", _best_untried(tree, node))
    store_release(node, "expansion", DONE)


@kernel
def try_edge(tree: Tree, parent: int, edge: int) -> int:
    """Make the child for the parent's `next_to_try`. NO_NODE if another thread was first."""
    node = tree.nodes[parent]
    # Invariant: only the thread that holds `next_to_try` changes the list of children.
    if not compare_and_swap(node, "next_to_try", edge, _BEING_TRIED):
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


@inline
def mean_outcome(node: Node, settings: Struct) -> tuple[float, float]:
    """The win and the lead, each mixed from values and rollouts."""
    return (
        _mix(node, node.value_wins, node.rollout_wins, settings.rollout_weight),
        _mix(node, node.value_leads, node.rollout_leads, settings.lead_weight),
    )


@inline
def squared_deviations(node: Node) -> float:
    """Their sum, over the wins of values and rollouts alike."""
    wins = node.value_wins + node.rollout_wins
    return max(node.win_squares - wins * wins / max(node.values + node.rollouts, 1), 0.0)


@inline
def _mix(node: Node, by_value: float, by_rollout: float, rollout_weight: float) -> float:
    """While one kind has no count, the other is all."""
    values, rollouts = node.values, node.rollouts
    weight = 0.0 if rollouts == 0 else 1.0 if values == 0 else rollout_weight
    return (1 - weight) * by_value / max(values, 1) + weight * by_rollout / max(rollouts, 1)


@kernel
def back_up(tree: Tree, path: Array, win: float, lead: float, is_rollout: bool) -> None:
    """Add an outcome, as seen by the player to move at the path's end, to every node on it."""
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
