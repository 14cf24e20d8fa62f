"""What a search found."""

import dataclasses
from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import MAX_MOVES
from kosumi.game.notation import move_name
from kosumi.jit.kernels import Array, Struct, inline, kernel, signed
from kosumi.mcts.puct import utility
from kosumi.mcts.tree import (
    NO_NODE,
    Node,
    Tree,
    edge_of,
    edges_of,
    mean_outcome,
    squared_deviations,
)

_LONGEST_VARIATION = 20
_ERRORS = 1.96  # Standard errors below the mean.
_TRUSTED_SHARE = 0.15  # Of the most visits: a move with fewer is never played.


@dataclasses.dataclass(frozen=True, kw_only=True)
class MoveResult:
    """One move, from the view of its player. Without visits it has the position's figures."""

    move: str
    visits: int
    prior: float
    win_rate: float
    least_win_rate: float
    """A lower confidence bound, from the spread of the visits' results. 0 without visits."""
    lead: float
    """In points, after komi."""
    variation: tuple[str, ...]
    """The most visited line, starting with the move."""
    variation_visits: tuple[int, ...]


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchResult:
    """From the view of the player to move."""

    best_move: str
    win_rate: float
    lead: float
    """In points, after komi."""
    visits: int
    """With those kept from an earlier search."""
    moves: tuple[MoveResult, ...] = dataclasses.field(repr=False)
    """Every legal move: the best first, then by visits, then by prior."""


class TopMoves(NamedTuple):
    """How the move that would be played stands against the most visited of the others."""

    visits: int  # Of the root.
    first: int
    second: int
    gap: float  # By which the first's mean win, from -1 to 1, is the higher.


def rank_of(move: MoveResult) -> tuple[int, float]:
    """The best move has the highest."""
    return move.visits, move.prior


def read_result(tree: Tree, root: int, settings: Struct) -> SearchResult:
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
    for place, (move, prior, tries, its_win, its_lead, error) in enumerate(table[:count].tolist()):
        line = [step for step in lines[place].tolist() if step[0]] if tries else [(int(move), 0)]
        variation = tuple(move_name(point, size) for point, _ in line)
        moves.append(
            MoveResult(
                move=variation[0],
                visits=int(tries),
                prior=prior,
                win_rate=(1 + (its_win if tries else win)) / 2,
                least_win_rate=max(0.0, (1 + its_win - _ERRORS * error) / 2) if tries else 0.0,
                lead=its_lead if tries else lead,
                variation=variation,
                variation_visits=tuple(count for _, count in line),
            )
        )
    chosen = _chosen_child(tree, root, settings)
    best = max(moves, key=rank_of) if chosen == NO_NODE else moves[tree.nodes[chosen].place]
    moves.sort(key=lambda move: (move is best, rank_of(move)), reverse=True)
    return SearchResult(
        best_move=moves[0].move,
        win_rate=(1 + win) / 2,
        lead=lead,
        visits=visits,
        moves=tuple(moves),
    )


@kernel
def _chosen_child(tree: Tree, root: int, settings: Struct) -> int:
    """The move to play, or NO_NODE if none has a visit.

    With caution it is the well-visited move whose worth has the highest lower bound.
    """
    node, width = tree.nodes[tree.roots[root].node], tree.roots[root].board.width
    best = _most_visited_child(tree, node, NO_NODE)
    if settings.plays_most_visited or best == NO_NODE:
        return best
    trusted_visits = _TRUSTED_SHARE * tree.nodes[best].visits
    expected_lead, best_bound = -mean_outcome(node, settings)[1], -np.inf
    number = signed(node.first_child)
    while number != NO_NODE:
        child = tree.nodes[number]
        doubt = settings.caution * _standard_error(child)
        bound = utility(child, settings, expected_lead, width) - doubt
        if child.visits >= trusted_visits and bound > best_bound:
            best, best_bound = number, bound
        number = signed(child.sibling)
    return best


@kernel
def _most_visited_child(tree: Tree, node: Node, other_than: int) -> int:
    """Of equals the first that was tried, which has the best prior. NO_NODE if none has a visit."""
    best, most_visits, number = NO_NODE, 1, signed(node.first_child)
    while number != NO_NODE:
        if number != other_than and tree.nodes[number].visits >= most_visits:
            best, most_visits = number, signed(tree.nodes[number].visits)
        number = signed(tree.nodes[number].sibling)
    return best


@kernel
def read_top_moves(tree: Tree, settings: Struct) -> tuple[int, int, int, float]:
    """The fields of a `TopMoves`, for the first root."""
    root, first = tree.nodes[tree.roots[0].node], _chosen_child(tree, 0, settings)
    second = _most_visited_child(tree, root, first)
    leader, rival = tree.nodes[first], tree.nodes[second]
    gap = mean_outcome(leader, settings)[0] - mean_outcome(rival, settings)[0]
    return root.visits, leader.visits, rival.visits, gap if second != NO_NODE else 0.0


@kernel
def _tabulate(tree: Tree, parent: int, settings: Struct, table: Array, lines: Array) -> int:
    """For each candidate, a row of `table`: move, prior, visits, win, lead, the win's error.

    lines: int32[candidates, moves, 2], set to each move of a variation and its visits.
    """
    node = tree.nodes[parent]
    for place, edge in enumerate(tree.edges[edges_of(node)]):
        table[place, 0], table[place, 1] = edge.move, edge.prior
    number = signed(node.first_child)
    while number != NO_NODE:
        child = tree.nodes[number]
        table[child.place, 2] = child.visits
        table[child.place, 3], table[child.place, 4] = mean_outcome(child, settings)
        table[child.place, 5] = _standard_error(child)
        _trace(tree, number, lines[child.place])
        number = signed(child.sibling)
    return node.edge_count


@inline
def _standard_error(node: Node) -> float:
    """One more outcome, far from the mean, is assumed: a few that agree prove little."""
    return np.sqrt(squared_deviations(node) + 1) / max(node.values + node.rollouts, 1)


@kernel
def _trace(tree: Tree, number: int, line: Array) -> None:
    for depth in range(len(line)):
        node = tree.nodes[number]
        line[depth, 0] = edge_of(tree, tree.nodes[node.parent], node).move
        line[depth, 1] = node.visits
        number = _most_visited_child(tree, node, NO_NODE)
        if number == NO_NODE:
            return
