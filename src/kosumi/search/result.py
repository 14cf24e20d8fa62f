"""What a search found."""

import dataclasses

import numpy as np

from kosumi.base.jit import Array, Struct, kernel
from kosumi.board.geometry import MAX_MOVES
from kosumi.game.notation import move_name
from kosumi.search.tree import NO_NODE, Tree, candidate_of, candidates_of, mean_outcome

_LONGEST_VARIATION = 20


@dataclasses.dataclass(frozen=True, kw_only=True)
class MoveResult:
    """One move, from the view of its player. Without visits it has the position's figures."""

    move: str
    visits: int
    prior: float
    win_rate: float
    lead: float
    """In points, after komi."""
    variation: tuple[str, ...]
    """The most visited line, starting with the move."""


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
    """Every legal move: the most visited first, then by prior."""


def read_result(tree: Tree, root: int, settings: Struct) -> SearchResult:
    number, size = int(tree.roots[root].node), int(tree.roots[root].board.width)
    visits = int(tree.nodes[number].visits)
    win, lead = (-mean for mean in mean_outcome(tree.nodes[number], settings))
    table = np.zeros((MAX_MOVES, 5))
    lines = np.zeros((MAX_MOVES, _LONGEST_VARIATION), np.uint16)
    count = _tabulate(tree, number, settings, table, lines)
    moves = []
    for place, (move, prior, tries, its_win, its_lead) in enumerate(table[:count].tolist()):
        line = [point for point in lines[place].tolist() if point] if tries else [int(move)]
        variation = tuple(move_name(point, size) for point in line)
        moves.append(
            MoveResult(
                move=variation[0],
                visits=int(tries),
                prior=prior,
                win_rate=(1 + (its_win if tries else win)) / 2,
                lead=its_lead if tries else lead,
                variation=variation,
            )
        )
    moves.sort(key=lambda move: (move.visits, move.prior), reverse=True)
    return SearchResult(
        best_move=moves[0].move,
        win_rate=(1 + win) / 2,
        lead=lead,
        visits=visits,
        moves=tuple(moves),
    )


@kernel
def _tabulate(tree: Tree, parent: int, settings: Struct, table: Array, lines: Array) -> int:
    """For each candidate, a row of `table`: move, prior, visits, win, lead; and one of `lines`."""
    node = tree.nodes[parent]
    for place, candidate in enumerate(tree.candidates[candidates_of(node)]):
        table[place, 0], table[place, 1] = candidate.move, candidate.prior
    number = node.first_child
    while number != NO_NODE:
        child = tree.nodes[number]
        table[child.place, 2] = child.visits
        table[child.place, 3], table[child.place, 4] = mean_outcome(child, settings)
        _trace(tree, number, lines[child.place])
        number = child.sibling
    return node.candidate_count


@kernel
def _trace(tree: Tree, number: int, line: Array) -> None:
    for depth in range(len(line)):
        node = tree.nodes[number]
        line[depth] = candidate_of(tree, tree.nodes[node.parent], node).move
        number, child = NO_NODE, node.first_child
        while child != NO_NODE:
            if tree.nodes[child].visits > tree.nodes[number].visits:
                number = child
            child = tree.nodes[child].sibling
        if number == NO_NODE:
            return
