"""Garbage collection: freeing the nodes that a search no longer needs.

The nodes that stay are moved to the front of their arrays, so no search may run meanwhile.
"""

import numpy as np

from kosumi.jit.kernels import Array, copy_struct, kernel
from kosumi.mcts.tree import NO_EDGE, NO_NODE, NOT_YET, Tree


def prune(tree: Tree, fewest_visits: int = 0) -> None:
    """Keep only the subtrees of the roots, and turn each node with too few visits into a leaf."""
    new_numbers = np.zeros(min(tree.used.nodes, len(tree.nodes)), np.int32)
    _pack_nodes(tree, new_numbers, fewest_visits)
    _pack_edges(tree, np.argsort(tree.nodes["first_edge"][: tree.used.nodes]))


def make_room(tree: Tree) -> None:
    """Drop the least visited branches until half of the memory is free."""
    fewest_visits = 1
    while 2 * tree.used.nodes > len(tree.nodes) or 2 * tree.used.edges > len(tree.edges):
        fewest_visits *= 2
        prune(tree, fewest_visits)


@kernel
def _pack_nodes(tree: Tree, new_numbers: Array, fewest_visits: int) -> None:
    """Move the nodes that stay. `new_numbers`, int32[nodes], must be all NO_NODE."""
    is_root = -1
    for root in tree.roots:
        if root.node != NO_NODE:
            new_numbers[root.node] = is_root
    count = NO_NODE + 1
    # Invariant: a node's parent came before it, and so has been moved or dropped.
    for old in range(NO_NODE + 1, len(new_numbers)):
        parent = NO_NODE
        if new_numbers[old] != is_root:
            parent = new_numbers[tree.nodes[old].parent]
            if tree.nodes[parent].expansion == NOT_YET:
                continue
        node = tree.nodes[count]
        if count != old:
            copy_struct(node, tree.nodes[old])
        node.parent, node.sibling, node.first_child = parent, NO_NODE, NO_NODE
        if parent != NO_NODE:
            node.sibling, tree.nodes[parent].first_child = tree.nodes[parent].first_child, count
            if node.visits < fewest_visits:
                node.expansion, node.edge_count = NOT_YET, 0
                node.first_edge = node.next_to_try = NO_EDGE
        new_numbers[old] = count
        count += 1
    for root in tree.roots:
        root.node = new_numbers[root.node]
    tree.used.nodes = count


@kernel
def _pack_edges(tree: Tree, in_order: Array) -> None:
    """Move the edges that stay. `in_order` lists the nodes by where their edges lie."""
    count = NO_EDGE + 1
    for number in in_order:
        node = tree.nodes[number]
        if node.edge_count == 0:
            continue
        for index in range(node.edge_count):
            tree.edges[count + index] = tree.edges[node.first_edge + index]
        if node.next_to_try != NO_EDGE:
            node.next_to_try += count - node.first_edge
        node.first_edge = count
        count += node.edge_count
    tree.used.edges = count
