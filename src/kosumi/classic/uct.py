"""UCT (Kocsis and Szepesvári 2006), and its ways of sharing a result among moves.

"All moves as first" credits a rollout's result to every move that a player made in it, as if each
had been played at once. That is biased but plentiful. AMAF mixes it in at a fixed weight, RAVE
(Gelly and Silver 2011) at one that fades, and SMAF credits only the rollout's first moves.

As in those papers, a win counts 1 here and a loss 0.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from kosumi.board.areas import count_area
from kosumi.board.geometry import EMPTY, MAX_MOVES, PASS, POINTS, opponent, sign
from kosumi.board.stones import Board, play
from kosumi.classic.filters import SHIPPED, Filters, read_filters
from kosumi.classic.heuristic_priors import guide
from kosumi.game.packed_rules import area_komi
from kosumi.jit.kernels import Array, Struct, copy_struct, inline, kernel, scratch, struct, structs
from kosumi.jit.rng import random_fraction
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.settings import UctSettings
from kosumi.mcts.simulation import (
    Leaf,
    LeafBatch,
    back_up_rollouts,
    begin_simulation,
    can_go_on,
    cancel_simulation,
    expand_leaf,
    finish_simulations,
    last_node,
    move_to_child,
)
from kosumi.mcts.tree import NO_NODE, Node, Tree, edge_of, list_children, try_edge
from kosumi.nn.outputs import NetworkOutputs
from kosumi.rollout.playout import advance, begin
from kosumi.rollout.rollouts import learned_move, move_limit, uniform_move

_UNKNOWN = 1e6  # The urgency of a move of which nothing is known.
_WIN_FOR_A_LOGIT = 0.08  # How a prior becomes a first guess at a move's wins.
_TIE_BREAK = 1e-6
_PRIOR_VISITS = 20

_RULE = np.dtype(
    [
        *((name, np.float64) for name in ("exploration", "alpha", "equivalence", "prior_visits")),
        ("first_moves", np.int64),
        ("fades", np.bool_),
        ("fades_by_move", np.bool_),
        ("is_guided", np.bool_),
        ("guessed", np.int64),  # The candidates before this one have their first guess.
    ],
    align=True,
)
_SHARED = np.dtype([("guess", np.float32), ("count", np.float32), ("wins", np.float32)])


class Sharing(NamedTuple):
    rule: Struct
    shared: Array  # _SHARED, beside the tree's candidates.
    filters: Filters


def new_sharing(tree: Tree, settings: UctSettings, has_priors: bool) -> Sharing:
    rule = struct(_RULE)
    rule.exploration, rule.equivalence = settings.exploration, settings.equivalence
    rule.alpha = settings.alpha if settings.sharing == "amaf" else 0
    rule.fades, rule.is_guided = settings.sharing == "rave", bool(settings.guiding)
    rule.fades_by_move = rule.fades and settings.schedule == "least-error"
    usual = _PRIOR_VISITS if has_priors or rule.is_guided else 0
    rule.prior_visits = usual if settings.prior_visits is None else settings.prior_visits
    rule.first_moves = settings.first_moves or np.iinfo(np.int64).max
    filters = read_filters(Path(settings.filters or SHIPPED), settings.guiding)
    return Sharing(rule, structs(_SHARED, len(tree.edges)), filters)


@inline
def urgency(rule: Struct, child: Node, shared: Struct, beta: float, log_visits: float) -> float:
    """`beta` is the weight of the shared results. A prior counts as visits of both kinds."""
    visits = child.visits + rule.prior_visits
    wins = (child.visits + child.rollout_wins) / 2 + rule.prior_visits * shared.guess
    if beta == 0 or shared.count == 0:
        if visits == 0:
            return _UNKNOWN
        mean = wins / visits
    else:
        if rule.fades_by_move:
            beta = shared.count / (shared.count + visits + shared.count * visits / rule.equivalence)
        mean = shared.wins / shared.count
        mean = beta * mean + (1 - beta) * wins / visits if visits else mean
    return mean + rule.exploration * np.sqrt(log_visits / max(child.visits, 1))


@kernel
def select(tree: Tree, sharing: Sharing, parent: int, rng: Array) -> int:
    """The child to visit, made if it is new. NO_NODE if the tree is full."""
    node, rule = tree.nodes[parent], sharing.rule
    children = scratch(MAX_MOVES, np.int32)
    list_children(tree, node, children)

    beta, log_visits = rule.alpha, np.log(max(node.visits, 1))
    if rule.fades:
        beta = np.sqrt(rule.equivalence / (3 * node.visits + rule.equivalence))
    best, best_score = 0, -np.inf
    for place in range(node.edge_count):
        if tree.edges[node.first_edge + place].prior > 0:  # An own eye has none.
            child, shared = (
                tree.nodes[children[place]],
                sharing.shared[node.first_edge + place],
            )
            score = urgency(rule, child, shared, beta, log_visits) + _TIE_BREAK * random_fraction(
                rng
            )
            if score > best_score:
                best, best_score = place, score
    if children[best] != NO_NODE:
        return children[best]
    node.next_to_try = node.first_edge + best
    return try_edge(tree, parent, node.next_to_try)


@kernel
def simulate(
    tree: Tree,
    parameters: SearchParameters,
    batch: LeafBatch,
    sharing: Sharing,
    no_outputs: NetworkOutputs,
    times: int,
) -> int:
    """Returns how many visits were made. The tree must be this thread's alone."""
    first_by = scratch(POINTS, np.uint8)
    area = scratch(1, np.int64)
    leaf = batch.leaves[0]
    for done in range(times):
        if not begin_simulation(tree, batch):
            return done
        child = leaf.path[0]
        while child != NO_NODE and can_go_on(tree, leaf):
            child = select(tree, sharing, child, batch.rng)
            if child != NO_NODE:
                move_to_child(tree, leaf, child)
        if child == NO_NODE or not expand_leaf(tree, parameters, batch):
            cancel_simulation(tree, leaf)
            return done
        is_new = tree.used.edges > sharing.rule.guessed
        guess_new_moves(tree, sharing)
        if is_new and sharing.rule.is_guided:
            _ask_filters(tree, sharing, leaf, batch.playout.board)
        area[0] = _roll_out(leaf.board, parameters, batch, sharing.rule.first_moves, first_by)
        back_up_rollouts(tree, batch, area)
        if sharing.rule.fades or sharing.rule.alpha:
            margin = area[0] - area_komi(leaf.board, tree.roots[0].rules)
            _share(tree, sharing, leaf, first_by, np.sign(margin))
        finish_simulations(tree, parameters, batch, no_outputs)
    return times


@kernel
def guess_new_moves(tree: Tree, sharing: Sharing) -> None:
    rule, area = sharing.rule, tree.roots[0].board.width ** 2
    end = min(tree.used.edges, len(tree.edges))
    for number in range(rule.guessed, end):
        logit = np.log(tree.edges[number].prior * area + 1e-9)
        _set_guess(sharing, number, 0.5 + _WIN_FOR_A_LOGIT * logit)
    rule.guessed = end


@kernel
def _ask_filters(tree: Tree, sharing: Sharing, leaf: Leaf, spare: Board) -> None:
    node = last_node(tree, leaf)
    moves, guesses = scratch(MAX_MOVES, np.uint16), scratch(MAX_MOVES, np.float32)
    for place in range(node.edge_count):
        moves[place] = tree.edges[node.first_edge + place].move
        guesses[place] = sharing.shared[node.first_edge + place].guess
    komi = area_komi(leaf.board, tree.roots[0].rules)
    guide(sharing.filters, leaf.board, komi, moves[: node.edge_count], guesses, spare)
    for place in range(node.edge_count):
        _set_guess(sharing, node.first_edge + place, guesses[place])


@inline
def _set_guess(sharing: Sharing, edge: int, guess: float) -> None:
    shared, visits = sharing.shared[edge], sharing.rule.prior_visits
    shared.guess = min(max(guess, 0.0), 1.0)
    shared.count, shared.wins = visits, visits * shared.guess


@kernel
def _roll_out(
    start: Board, parameters: SearchParameters, batch: LeafBatch, first_moves: int, first_by: Array
) -> int:
    """Black's margin. first_by: uint8[POINTS], set to who first played each point, or EMPTY."""
    playout, is_uniform = batch.playout, parameters.settings.uniform_rollouts
    if is_uniform:
        copy_struct(playout.board, start)
    else:
        begin(playout, start, parameters.tables)
    for point in range(POINTS):
        first_by[point] = EMPTY
    board = playout.board
    board.passes, limit = 0, move_limit(board)
    while board.passes < 2 and board.move_number < limit:
        mover = board.to_play
        if is_uniform:
            play(board, uniform_move(board, batch.rng), mover)
        else:
            advance(
                playout,
                learned_move(playout, parameters.tables, batch.rng),
                mover,
                parameters.tables,
            )
        counts = board.move_number - start.move_number <= first_moves
        if counts and first_by[board.last_move] == EMPTY:
            first_by[board.last_move] = mover
    first_by[PASS] = EMPTY  # Every rollout ends in passes, so they tell nothing.
    return count_area(board.colour, scratch(POINTS, np.uint8))


@kernel
def _share(tree: Tree, sharing: Sharing, leaf: Leaf, first_by: Array, black_won: float) -> None:
    """Going up the path, `first_by` is always of the moves from that node on."""
    mover = leaf.board.to_play
    for depth in range(leaf.length - 1, -1, -1):
        node, win = tree.nodes[leaf.path[depth]], (1 + sign(mover) * black_won) / 2
        if depth + 1 < leaf.length:
            first_by[edge_of(tree, node, tree.nodes[leaf.path[depth + 1]]).move] = mover
        for number in range(node.first_edge, node.first_edge + node.edge_count):
            if first_by[tree.edges[number].move] == mover:
                sharing.shared[number].count += 1
                sharing.shared[number].wins += win
        first_by[PASS], mover = EMPTY, opponent(mover)
