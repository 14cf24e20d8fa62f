"""Reading the tree that a search has left as `Node` objects.

An engine uses one tree for all its searches. So a result's tree is copied, but only when it is
first read, or when the engine is about to change it and the program still holds the result.
"""

import functools
import threading
import weakref

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.board.geometry import MAX_MOVES
from kosumi.game.game import Game, after_legal_moves
from kosumi.game.notation import move_name
from kosumi.jit.kernels import Array, Struct, kernel, scratch
from kosumi.mcts.node import Node
from kosumi.mcts.puct import exploration_weight, untried_utility
from kosumi.mcts.tree import NO_NODE, Tree, edges_of, list_children
from kosumi.mcts.utility import mean_outcome, utility

MOST_UNREAD_BYTES = 256 << 20  # Past this, the oldest copies that were never read are dropped.

_unread: "weakref.WeakKeyDictionary[TreeView, int]" = weakref.WeakKeyDictionary()
_lock = threading.RLock()


class TreeView:
    """The tree of one search of `game`, as it was when that search ended."""

    def __init__(self, tree: Tree, settings: Struct, game: Game) -> None:
        self._tree: Tree | None = tree
        self._settings, self._game, self._is_copy = settings, game.copy(), False

    def detach(self) -> None:
        """Take a copy of the search's tree, which is then free to change."""
        if self._tree is None or self._is_copy:
            return
        tree, self._is_copy = self._tree, True
        nodes, edges = _copy(tree.nodes[: tree.used.nodes]), _copy(tree.edges[: tree.used.edges])
        self._tree = Tree(nodes, edges, tree.used.copy(), _copy(tree.roots), tree.histories[:0])
        with _lock:
            _unread[self] = nodes.nbytes + edges.nbytes
            while len(_unread) > 1 and sum(_unread.values()) > MOST_UNREAD_BYTES:
                del _unread[oldest := next(iter(_unread))]
                oldest._tree = None

    @functools.cached_property
    def root(self) -> Node:
        self.detach()
        with _lock:
            _unread.pop(self, None)
        if (tree := self._tree) is None:
            raise KosumiError(
                "the tree of this old result was dropped to save memory: "
                "read `tree` soon after a search to keep it"
            )
        number = int(tree.roots[0].node)
        win, lead = mean_outcome(tree.nodes[number], self._settings)
        root = _SearchNode(tree, self._settings, number, -lead)
        root.game, root.move, root.P, root.Q = self._game, None, 1.0, win
        return root


def _copy(records: Array) -> Array:
    """Copying the bytes is many times quicker than NumPy's way, which is field by field."""
    return np.asarray(records).view(np.uint8).copy().view(records.dtype).view(np.recarray)


class _SearchNode(Node):
    """A node that makes its game and its children only when they are asked for."""

    _parent: Node
    _point: int

    def __init__(self, tree: Tree, settings: Struct, number: int, expected_lead: float) -> None:
        """`expected_lead` is the root's lead, for the player to move here."""
        self._tree, self._settings, self._number = tree, settings, number
        self._expected_lead = expected_lead
        if number != NO_NODE:
            node = tree.nodes[number]
            self.N = int(node.visits)
            if node.values:
                self.value_mean = mean_outcome(node, _trusting(settings, 0))[0]
            if node.rollouts:
                self.rollout_mean = mean_outcome(node, _trusting(settings, 1))[0]

    @functools.cached_property
    def game(self) -> Game:  # type: ignore[override]
        return after_legal_moves(self._parent.game, [self._point])

    @functools.cached_property
    def children(self) -> list[Node]:  # type: ignore[override]
        if self._number == NO_NODE:
            return []
        tree, settings, table = self._tree, self._settings, np.zeros((MAX_MOVES, 5))
        count = _tabulate(tree, settings, self._number, self._expected_lead, table)
        children: list[Node] = []
        for number, point, prior, q, u in table[:count].tolist():
            child = _SearchNode(tree, settings, int(number), -self._expected_lead)
            child._parent, child._point = self, int(point)
            child.move = move_name(int(point), self.game.size)
            child.P, child.Q, child.u = prior, q, u
            children.append(child)
        return sorted(children, key=lambda child: (child.N, child.P), reverse=True)


def _trusting(settings: Struct, rollout_weight: float) -> Struct:
    """Return the settings with another λ. With 0 or 1, the mixed mean is one of its two parts."""
    changed = settings.copy()
    changed.rollout_weight = rollout_weight
    return changed


@kernel
def _tabulate(tree: Tree, settings: Struct, parent: int, expected_lead: float, table: Array) -> int:
    """Fill a row of `table` for each edge: its child, its move, P, Q and u. Return their number."""
    node, width = tree.nodes[parent], tree.roots[0].board.width
    edges, children = tree.edges[edges_of(node)], scratch(MAX_MOVES, np.int32)
    list_children(tree, node, children)
    node.virtual_losses += 1  # A simulation has entered a node by the time that it selects there.
    exploration, tried_prior = exploration_weight(node, settings), 0.0
    node.virtual_losses -= 1
    for edge in edges:
        tried_prior += edge.prior * edge.tried
    for index, edge in enumerate(edges):
        child, row = tree.nodes[children[index]], table[index]
        if children[index] == NO_NODE:
            q = untried_utility(node, settings, expected_lead, width, tried_prior)
        else:
            q = utility(child, settings, expected_lead, width)
        row[0], row[1], row[2], row[3] = children[index], edge.move, edge.prior, q
        row[4] = exploration * edge.prior / (1 + child.visits)
    return len(edges)
