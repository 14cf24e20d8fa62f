"""UCT, the Monte Carlo tree search of the years before networks (Kocsis and Szepesvári 2006).

At each node it tries every move once, and after that selects the move with the highest

    Q(s,a) + c sqrt(ln N(s) / N(s,a))

Q is the share of the move's rollouts that were won, N counts visits, and c is the setting
`exploration`. `rave.py` can improve the estimate of Q. So can prior knowledge, which counts as
`prior_visits` imaginary visits (Gelly and Silver 2011). A win counts 1 here, and a loss 0.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import MAX_MOVES
from kosumi.board.stones import Board
from kosumi.classic.filters import SHIPPED, Filters, read_filters
from kosumi.classic.heuristic_priors import apply_filters
from kosumi.classic.rave import AMAF, rave_value, update_amaf
from kosumi.game.packed_rules import area_komi
from kosumi.jit.kernels import (
    Array,
    Struct,
    inline,
    kernel,
    scratch,
    struct,
    structs,
)
from kosumi.jit.rng import random_fraction
from kosumi.mcts.backup import back_up_rollouts, finish_simulations
from kosumi.mcts.expansion import expand_leaf
from kosumi.mcts.leaf_evaluation import rolled_out_area
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.settings import UctSettings
from kosumi.mcts.simulation import (
    Leaf,
    LeafBatch,
    begin_simulation,
    can_descend,
    cancel_simulation,
    last_node,
    move_to_child,
)
from kosumi.mcts.tree import NO_NODE, Node, Tree, add_child, list_children
from kosumi.nn.outputs import NetworkOutputs

_UNTRIED = 1e6  # The score of a move of which nothing is known, so that it is tried first.
_VALUE_FOR_A_LOGIT = 0.08  # How the tree policy's logit becomes a prior estimate of Q.
_TIE_BREAK = 1e-6
_PRIOR_VISITS = 20

_SETTINGS = np.dtype(
    [
        *((name, np.float64) for name in ("exploration", "alpha", "equivalence", "prior_visits")),
        ("first_moves", np.int64),
        *((name, np.bool_) for name in ("uses_amaf", "is_rave", "is_least_error", "uses_filters")),
        ("initialised_edges", np.int64),  # So many of the tree's edges have their prior value.
    ],
    align=True,
)


class Uct(NamedTuple):
    """What UCT needs besides the tree."""

    settings: Struct
    amaf: Array  # AMAF[edges of the tree]
    filters: Filters


def new_uct(tree: Tree, settings: UctSettings, has_priors: bool) -> Uct:
    packed = struct(_SETTINGS)
    packed.exploration, packed.equivalence = settings.exploration, settings.equivalence
    packed.alpha = settings.alpha if settings.sharing == "amaf" else 0
    packed.is_rave, packed.uses_filters = settings.sharing == "rave", bool(settings.guiding)
    packed.uses_amaf = packed.is_rave or packed.alpha > 0
    packed.is_least_error = settings.schedule == "least-error"
    usual = _PRIOR_VISITS if has_priors or packed.uses_filters else 0
    packed.prior_visits = usual if settings.prior_visits is None else settings.prior_visits
    packed.first_moves = settings.first_moves or np.iinfo(np.int64).max
    filters = read_filters(Path(settings.filters or SHIPPED), settings.guiding)
    return Uct(packed, structs(AMAF, len(tree.edges)), filters)


@inline
def upper_bound(settings: Struct, parent: Node, child: Node, amaf: Struct, log_n: float) -> float:
    """Return the score that UCT selects by. `log_n` is the logarithm of the parent's visits."""
    visits = child.visits + settings.prior_visits
    wins = (child.visits + child.rollout_wins) / 2 + settings.prior_visits * amaf.prior_value
    if settings.uses_amaf and amaf.count > 0:
        q = rave_value(settings, amaf, wins, visits, parent.visits)
    elif visits > 0:
        q = wins / visits
    else:
        return _UNTRIED
    return q + settings.exploration * np.sqrt(log_n / max(child.visits, 1))


@kernel
def select_child(tree: Tree, uct: Uct, parent: int, rng: Array) -> int:
    """Return the child to visit, created if it is new, or NO_NODE if the tree is full."""
    node, children = tree.nodes[parent], scratch(MAX_MOVES, np.int32)
    list_children(tree, node, children)
    best, best_score, log_n = 0, -np.inf, np.log(max(node.visits, 1))
    for index in range(node.edge_count):
        edge = node.first_edge + index
        if tree.edges[edge].prior > 0:  # Filling an own eye has the prior 0.
            child = tree.nodes[children[index]]
            score = upper_bound(uct.settings, node, child, uct.amaf[edge], log_n)
            score += _TIE_BREAK * random_fraction(rng)
            if score > best_score:
                best, best_score = index, score
    if children[best] != NO_NODE:
        return children[best]
    node.next_to_try = node.first_edge + best
    return add_child(tree, parent, node.next_to_try)


@kernel
def simulate(
    tree: Tree,
    parameters: SearchParameters,
    batch: LeafBatch,
    uct: Uct,
    no_outputs: NetworkOutputs,
    count: int,
) -> int:
    """Run up to `count` simulations, and return how many. No other thread may use the tree."""
    leaf, playout, area = batch.leaves[0], batch.playout, scratch(1, np.int64)
    for done in range(count):
        if not begin_simulation(tree, batch):
            return done
        child = leaf.path[0]
        while child != NO_NODE and can_descend(tree, leaf):
            child = select_child(tree, uct, child, batch.rng)
            if child != NO_NODE:
                move_to_child(tree, leaf, child)
        if child == NO_NODE or not expand_leaf(tree, parameters, batch):
            cancel_simulation(tree, leaf)
            return done
        was_expanded = tree.used.edges > uct.settings.initialised_edges
        initialise_new_edges(tree, uct)
        if was_expanded and uct.settings.uses_filters:
            _apply_filters(tree, uct, leaf, playout.board)
        area[0] = rolled_out_area(leaf.board, parameters, playout, batch.rng)
        back_up_rollouts(tree, batch, area)
        if uct.settings.uses_amaf:
            length = min(
                playout.board.move_number - leaf.board.move_number, uct.settings.first_moves
            )
            margin = area[0] - area_komi(leaf.board, tree.roots[0].rules)
            update_amaf(tree, uct.amaf, leaf, playout.moves[:length], np.sign(margin))
        finish_simulations(tree, parameters, batch, no_outputs)
    return count


@kernel
def initialise_new_edges(tree: Tree, uct: Uct) -> None:
    """Give each edge that is new in the tree a prior value, from its prior probability."""
    area, end = tree.roots[0].board.width ** 2, min(tree.used.edges, len(tree.edges))
    for edge in range(uct.settings.initialised_edges, end):
        logit = np.log(tree.edges[edge].prior * area + 1e-9)
        _set_prior_value(uct, edge, 0.5 + _VALUE_FOR_A_LOGIT * logit)
    uct.settings.initialised_edges = end


@kernel
def _apply_filters(tree: Tree, uct: Uct, leaf: Leaf, spare: Board) -> None:
    node = last_node(tree, leaf)
    moves, values = scratch(MAX_MOVES, np.uint16), scratch(MAX_MOVES, np.float32)
    for index in range(node.edge_count):
        moves[index] = tree.edges[node.first_edge + index].move
        values[index] = uct.amaf[node.first_edge + index].prior_value
    komi = area_komi(leaf.board, tree.roots[0].rules)
    apply_filters(uct.filters, leaf.board, komi, moves[: node.edge_count], values, spare)
    for index in range(node.edge_count):
        _set_prior_value(uct, node.first_edge + index, values[index])


@inline
def _set_prior_value(uct: Uct, edge: int, value: float) -> None:
    """The prior counts as imaginary visits among the AMAF results too."""
    amaf, visits = uct.amaf[edge], uct.settings.prior_visits
    amaf.prior_value = min(max(value, 0.0), 1.0)
    amaf.count, amaf.wins = visits, visits * amaf.prior_value
