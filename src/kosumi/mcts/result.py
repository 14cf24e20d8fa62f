"""The result of a search, read from its tree."""

import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.board.geometry import MAX_MOVES
from kosumi.game.notation import move_name
from kosumi.jit.kernels import Array, Struct, kernel, signed
from kosumi.mcts.lcb import child_to_play, most_visited_child, standard_error
from kosumi.mcts.tree import (
    NO_NODE,
    Tree,
    edge_of,
    edges_of,
)
from kosumi.mcts.utility import mean_outcome

if TYPE_CHECKING:
    from kosumi.mcts.node import Node

_LONGEST_VARIATION = 20
_BOUND_ERRORS = 1.96  # `least_win_rate` is so many standard errors below the mean.


@dataclasses.dataclass(frozen=True, kw_only=True)
class MoveResult:
    """What the search found for one move. The figures are for the player who makes it.

    A move without visits has the win rate and the lead of the position itself.
    """

    move: str
    visits: int
    prior: float
    win_rate: float
    least_win_rate: float
    """A lower confidence bound, from the spread of the visits' results. 0 without visits."""
    lead: float
    """The expected margin in points, after komi."""
    variation: tuple[str, ...]
    """The most visited line, starting with the move."""
    variation_visits: tuple[int, ...]


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchResult:
    """What the search found for a position. The figures are for the player to move."""

    best_move: str
    win_rate: float
    lead: float
    """The expected margin in points, after komi."""
    visits: int
    """The number of simulations, including those kept from an earlier search."""
    moves: tuple[MoveResult, ...] = dataclasses.field(repr=False)
    """Every legal move: the best first, then by visits, then by prior."""

    @property
    def tree(self) -> "Node":
        """The root of the search's tree. Later searches do not change it."""
        if "_view" not in vars(self):
            raise KosumiError("a copied or stored result has no tree")
        return vars(self)["_view"].root

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_view"}


class TopMoves(NamedTuple):
    """The move that would be played now, compared with the most visited of the others."""

    visits: int  # The root's visits, and then those of the two moves.
    first: int
    second: int
    gap: float  # The first move's mean result, from -1 to 1, minus the second's.


def attach_tree(result: SearchResult, view: object) -> None:
    """Give a result its `TreeView`. That is no field, so results remain plain data."""
    vars(result)["_view"] = view


def rank_of(move: MoveResult) -> tuple[int, float]:
    """Return a key for sorting moves: by visits, and then by prior."""
    return move.visits, move.prior


def read_result(tree: Tree, root: int, settings: Struct) -> SearchResult:
    """Return what the tree holds for one of its roots."""
    number, size = int(tree.roots[root].node), int(tree.roots[root].board.width)
    visits = int(tree.nodes[number].visits)
    win, lead = (-mean for mean in mean_outcome(tree.nodes[number], settings))
    table = np.zeros((MAX_MOVES, 6))
    lines = np.zeros((MAX_MOVES, _LONGEST_VARIATION, 2), np.int32)
    count = _tabulate(tree, number, settings, table, lines)
    if settings.network_priors:  # Undo the temperature, to show what the network said.
        priors = (table[:count, 1] / table[:count, 1].max()) ** settings.prior_temperature
        table[:count, 1] = priors / priors.sum()
    moves = []
    for index, (move, prior, tries, its_win, its_lead, error) in enumerate(table[:count].tolist()):
        line = [step for step in lines[index].tolist() if step[0]] if tries else [(int(move), 0)]
        variation = tuple(move_name(point, size) for point, _ in line)
        moves.append(
            MoveResult(
                move=variation[0],
                visits=int(tries),
                prior=prior,
                win_rate=(1 + (its_win if tries else win)) / 2,
                least_win_rate=max(0.0, (1 + its_win - _BOUND_ERRORS * error) / 2)
                if tries
                else 0.0,
                lead=its_lead if tries else lead,
                variation=variation,
                variation_visits=tuple(count for _, count in line),
            )
        )
    chosen = child_to_play(tree, root, settings)
    best = max(moves, key=rank_of) if chosen == NO_NODE else moves[tree.nodes[chosen].edge_index]
    moves.sort(key=lambda move: (move is best, rank_of(move)), reverse=True)
    return SearchResult(
        best_move=moves[0].move,
        win_rate=(1 + win) / 2,
        lead=lead,
        visits=visits,
        moves=tuple(moves),
    )


@kernel
def read_top_moves(tree: Tree, settings: Struct) -> tuple[int, int, int, float]:
    """Return the fields of `TopMoves` for the first root."""
    root, first = tree.nodes[tree.roots[0].node], child_to_play(tree, 0, settings)
    second = most_visited_child(tree, root, first)
    leader, rival = tree.nodes[first], tree.nodes[second]
    gap = mean_outcome(leader, settings)[0] - mean_outcome(rival, settings)[0]
    return root.visits, leader.visits, rival.visits, gap if second != NO_NODE else 0.0


@kernel
def _tabulate(tree: Tree, parent: int, settings: Struct, table: Array, lines: Array) -> int:
    """Fill a row of `table` for each edge: move, prior, visits, win, lead and standard error.

    `lines`, int32[edges, moves, 2], is set to each move of the edge's variation and its visits.
    Return the number of edges.
    """
    node = tree.nodes[parent]
    for index, edge in enumerate(tree.edges[edges_of(node)]):
        table[index, 0], table[index, 1] = edge.move, edge.prior
    number = signed(node.first_child)
    while number != NO_NODE:
        child = tree.nodes[number]
        table[child.edge_index, 2] = child.visits
        table[child.edge_index, 3], table[child.edge_index, 4] = mean_outcome(child, settings)
        table[child.edge_index, 5] = standard_error(child)
        _trace(tree, number, lines[child.edge_index])
        number = signed(child.sibling)
    return node.edge_count


@kernel
def _trace(tree: Tree, number: int, line: Array) -> None:
    """Write the most visited line from a node on into `line`."""
    for depth in range(len(line)):
        node = tree.nodes[number]
        line[depth, 0] = edge_of(tree, tree.nodes[node.parent], node).move
        line[depth, 1] = node.visits
        number = most_visited_child(tree, node, NO_NODE)
        if number == NO_NODE:
            return
