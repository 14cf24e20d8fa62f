"""A visit, apart from its choice of moves: stepping down, expanding, rolling out and delivering.

A selection rule calls `begin_simulation`, then `move_to_child` for each move, then
`expand_leaf` or `cancel_simulation`. That
fills a batch of leaves. `roll_out_leaves` and `finish_simulations` finish them.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from kosumi.board.areas import count_area, count_with_pass_alive
from kosumi.board.geometry import MAX_MOVES, PASS, POINTS, SYMMETRIES, sign
from kosumi.board.stones import BOARD, Board, is_playable, play
from kosumi.board.tactics import is_eye
from kosumi.features.encoder import Inputs, new_inputs
from kosumi.game.packed_rules import (
    AGREED,
    LEGAL,
    PASS_ALIVE,
    area_komi,
    check_move,
    situation_hash,
)
from kosumi.jit.atomics import atomic_add, compare_and_swap, load_acquire, store_release
from kosumi.jit.kernels import (
    Array,
    Struct,
    copy_struct,
    inline,
    kernel,
    scratch,
    signed,
    struct,
    structs,
)
from kosumi.jit.rng import random_below
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.tree import (
    DONE,
    NO_EDGE,
    NO_NODE,
    NOT_YET,
    UNDER_WAY,
    Node,
    Tree,
    back_up,
    edge_of,
    edges_of,
    give_edges,
    set_priors,
)
from kosumi.nn.evaluation import (
    ALL_SYMMETRIES,
    EVALUATION,
    cache_key,
    encode_symmetries,
    logit_of,
    look_up,
    read_outputs,
    store,
    symmetry_range,
)
from kosumi.nn.outputs import NetworkOutputs
from kosumi.rollout.move_features import NO_CHANCE, tree_logits
from kosumi.rollout.playout import PLAYOUT
from kosumi.rollout.replies import remember_reply
from kosumi.rollout.rollouts import roll_out, roll_out_uniformly

Leaf: TypeAlias = Struct

LONGEST_PATH = 256
_NO_ROW = -1
_LARGEST_LEAD = 1e4  # Komi can be any number, and the sums must stay finite.
_PASS_LOGIT = -3.0  # The tree policy has no pass. This makes it a poor move among the others.

_LEAF = np.dtype(
    [
        ("board", BOARD),
        ("evaluation", EVALUATION),
        ("root", np.int64),
        ("length", np.int64),  # Of the path.
        ("path", np.int32, (LONGEST_PATH,)),  # Nodes, from the root on.
        ("situations", np.int64, (LONGEST_PATH,)),
        ("row", np.int64),  # In the network's batch, or _NO_ROW.
        ("symmetry", np.int64),
        ("wants_priors", np.bool_),
        ("wants_value", np.bool_),
        ("is_end", np.bool_),
    ],
    align=True,
)
_COUNTS = np.dtype(
    [(name, np.int64) for name in ("leaves", "rows", "next_root")]
    + [("is_remote", np.bool_)],  # Then a worker encodes the leaves.
    align=True,
)


class LeafBatch(NamedTuple):
    """One thread's unfinished visits, and its working memory."""

    leaves: Array  # _LEAF[most leaves]
    counts: Struct  # How many leaves and rows are filled.
    inputs: Inputs
    playout: Struct
    rng: Array


def new_batch(
    leaves: int, parameters: SearchParameters, encoder: str, size: int, rng: Array
) -> LeafBatch:
    rows = leaves * (SYMMETRIES if parameters.settings.all_symmetries else 1)
    inputs = new_inputs(encoder, rows, size)
    return LeafBatch(structs(_LEAF, leaves), struct(_COUNTS), inputs, struct(PLAYOUT), rng)


@kernel
def begin_simulation(tree: Tree, batch: LeafBatch) -> bool:
    """Begin the batch's next leaf at the next root with visits left. False if there is none."""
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
    atomic_add(tree.nodes[node], "virtual_losses", 1)
    leaf.path[leaf.length] = node
    leaf.situations[leaf.length] = situation_hash(leaf.board.hash, leaf.board.to_play)
    leaf.length += 1


@inline
def last_node(tree: Tree, leaf: Leaf) -> Node:
    return tree.nodes[leaf.path[leaf.length - 1]]


@inline
def can_go_on(tree: Tree, leaf: Leaf) -> bool:
    return load_acquire(last_node(tree, leaf), "expansion") == DONE and leaf.length < LONGEST_PATH


@inline
def move_to_child(tree: Tree, leaf: Leaf, child: int) -> None:
    move = edge_of(tree, last_node(tree, leaf), tree.nodes[child]).move
    play(leaf.board, move, leaf.board.to_play)
    _enter(tree, leaf, child)


@kernel
def cancel_simulation(tree: Tree, leaf: Leaf) -> None:
    """Give up a visit, and take back its virtual losses."""
    for depth in range(leaf.length):
        atomic_add(tree.nodes[leaf.path[depth]], "virtual_losses", -1)
    atomic_add(tree.roots[leaf.root], "visits_left", 1)


@kernel
def expand_leaf(tree: Tree, parameters: SearchParameters, batch: LeafBatch) -> bool:
    """Add the leaf to the batch. False if another visit is at work there, or the tree is full."""
    leaf, settings = batch.leaves[batch.counts.leaves], parameters.settings
    node, is_root = last_node(tree, leaf), leaf.length == 1
    leaf.is_end = (leaf.board.passes >= 2 and not is_root) or leaf.length == LONGEST_PATH
    leaf.wants_priors = leaf.wants_value = False
    leaf.row = _NO_ROW
    if settings.rollout_weight == 0 and load_acquire(node, "valuation") == UNDER_WAY:
        return False
    if not leaf.is_end and (is_root or node.visits >= settings.expansion_threshold):
        if not compare_and_swap(node, "expansion", NOT_YET, UNDER_WAY):
            return False
        if not _expand(tree, parameters, leaf):
            store_release(node, "expansion", NOT_YET)
            return False
        leaf.wants_priors = settings.network_priors
    if settings.rollout_weight < 1 and not _is_counted(tree, leaf):
        leaf.wants_value = compare_and_swap(node, "valuation", NOT_YET, UNDER_WAY)
    if leaf.wants_priors or leaf.wants_value:
        _request_evaluation(tree, parameters, batch, leaf)
    batch.counts.leaves += 1
    return True


@inline
def _is_counted(tree: Tree, leaf: Leaf) -> bool:
    """Where the players agree on dead stones, even the end of a game has to be judged."""
    return leaf.is_end and tree.roots[leaf.root].rules.ending != AGREED


@kernel
def _final_area(tree: Tree, leaf: Leaf) -> int:
    owners, rules = scratch(POINTS, np.uint8), tree.roots[leaf.root].rules
    if rules.ending == PASS_ALIVE:
        return count_with_pass_alive(leaf.board, rules.suicide, owners)
    return count_area(leaf.board.colour, owners)


@kernel
def _expand(tree: Tree, parameters: SearchParameters, leaf: Leaf) -> bool:
    board, root, settings = leaf.board, tree.roots[leaf.root], parameters.settings
    history = tree.histories[leaf.root, : root.history_length]
    moves = scratch(MAX_MOVES, np.uint16)
    avoided_for = root.avoided_for[board.to_play]
    moves[0], count = PASS, signed(avoided_for[PASS] < leaf.length)
    for point in board.empties[: board.empty_count]:
        legal = is_playable(board, point, board.to_play)
        # Only suicide, or a stone where one has been before, can repeat a position.
        if board.played_at[point] != 0 or not legal:
            legal = (
                check_move(board, root.rules, history, point, board.to_play) == LEGAL
                and check_move(
                    board, root.rules, leaf.situations[: leaf.length], point, board.to_play
                )
                == LEGAL
            )
        moves[count] = point
        count += legal and avoided_for[point] < leaf.length
    if count == 0:  # Whatever is banned, a player must be able to do something.
        moves[0], count = PASS, 1
    node = last_node(tree, leaf)
    if not give_edges(tree, node, moves[:count]):
        return False
    if settings.placeholder_priors or not settings.network_priors:
        logits = scratch(POINTS, np.float32)
        if settings.uniform_priors:
            for move in moves[:count]:
                logits[move] = NO_CHANCE if is_eye(board, move, board.to_play) else 0.0
        else:
            tree_logits(board, parameters.tables, logits)
        logits[PASS] = _PASS_LOGIT
        _open(tree, parameters, node, board, logits)
    return True


@kernel
def _open(
    tree: Tree, parameters: SearchParameters, node: Node, board: Board, logits: Array
) -> None:
    """Set the node's priors, and tell the rollouts its likeliest move."""
    if parameters.settings.last_good_reply > 0:
        best = signed(tree.edges[node.first_edge].move)
        for edge in tree.edges[edges_of(node)]:
            best = edge.move if logits[edge.move] > logits[best] else best
        remember_reply(parameters.replies, board, best)
    set_priors(tree, node, logits)


@inline
def _request_evaluation(
    tree: Tree, parameters: SearchParameters, batch: LeafBatch, leaf: Leaf
) -> None:
    rules, settings = tree.roots[leaf.root].rules, parameters.settings
    if look_up(parameters.cache, cache_key(leaf.board, rules), leaf.evaluation):
        return
    leaf.symmetry = random_below(batch.rng, SYMMETRIES) if settings.random_symmetry else 0
    if settings.all_symmetries:
        leaf.symmetry = ALL_SYMMETRIES
    leaf.row = batch.counts.rows
    batch.counts.rows += symmetry_range(leaf.symmetry)[1]
    if not batch.counts.is_remote:
        encode_symmetries(leaf.board, rules, leaf.symmetry, batch.inputs, leaf.row)


@kernel
def roll_out_leaves(tree: Tree, parameters: SearchParameters, batch: LeafBatch) -> None:
    """Play each leaf out once, and back the result up."""
    for leaf in batch.leaves[: batch.counts.leaves]:
        if _is_counted(tree, leaf):
            area = _final_area(tree, leaf)
        else:
            area = rolled_out_area(leaf.board, parameters, batch.playout, batch.rng)
        _back_up_count(tree, leaf, area, True)


@kernel
def rolled_out_area(board: Board, parameters: SearchParameters, playout: Struct, rng: Array) -> int:
    """Black's margin at the end of a rollout."""
    if parameters.settings.uniform_rollouts:
        copy_struct(playout.board, board)
        roll_out_uniformly(playout.board, rng)
    else:
        chance = parameters.settings.last_good_reply
        roll_out(playout, board, parameters.tables, parameters.replies, chance, rng)
    return count_area(playout.board.colour, scratch(POINTS, np.uint8))


@kernel
def back_up_rollouts(tree: Tree, batch: LeafBatch, areas: Array) -> None:
    """Like `roll_out_leaves`, with the results of a worker's rollouts."""
    for number, leaf in enumerate(batch.leaves[: batch.counts.leaves]):
        area = _final_area(tree, leaf) if _is_counted(tree, leaf) else areas[number]
        _back_up_count(tree, leaf, area, True)


@kernel
def cancel_batch(tree: Tree, batch: LeafBatch) -> None:
    """Empty a batch that will get no answers, and leave its work for later visits."""
    for leaf in batch.leaves[: batch.counts.leaves]:
        node = last_node(tree, leaf)
        if leaf.wants_value:
            node.valuation = NOT_YET
        # A node that the search has already gone below keeps its placeholder priors.
        if leaf.wants_priors and node.first_child == NO_NODE:
            node.expansion, node.edge_count = NOT_YET, 0
            node.first_edge = node.next_to_try = NO_EDGE
        cancel_simulation(tree, leaf)
    batch.counts.leaves = batch.counts.rows = 0


@inline
def _back_up_count(tree: Tree, leaf: Leaf, area: int, is_rollout: bool) -> None:
    lead = sign(leaf.board.to_play) * (area - area_komi(leaf.board, tree.roots[leaf.root].rules))
    lead = max(-_LARGEST_LEAD, min(lead, _LARGEST_LEAD))
    back_up(tree, leaf.path[: leaf.length], np.sign(lead), lead, is_rollout)


@kernel
def finish_simulations(
    tree: Tree, parameters: SearchParameters, batch: LeafBatch, outputs: NetworkOutputs
) -> None:
    """Hand the network's answers to the leaves, finish their visits, and empty the batch."""
    logits = scratch(POINTS, np.float32)
    for leaf in batch.leaves[: batch.counts.leaves]:
        board, node, evaluation = leaf.board, last_node(tree, leaf), leaf.evaluation
        if leaf.row != _NO_ROW:
            read_outputs(outputs, leaf.row, board.width, leaf.symmetry, evaluation)
            store(parameters.cache, cache_key(board, tree.roots[leaf.root].rules), evaluation)
        if parameters.settings.rollout_weight < 1:
            _deliver_value(tree, parameters, leaf)
        if leaf.wants_priors:
            for edge in tree.edges[edges_of(node)]:
                logit = logit_of(evaluation, edge.move, board.width)
                logits[edge.move] = logit / parameters.settings.prior_temperature
            _open(tree, parameters, node, board, logits)
        for depth in range(leaf.length):
            atomic_add(tree.nodes[leaf.path[depth]], "visits", 1)
            atomic_add(tree.nodes[leaf.path[depth]], "virtual_losses", -1)
    batch.counts.leaves = batch.counts.rows = 0


@kernel
def _deliver_value(tree: Tree, parameters: SearchParameters, leaf: Leaf) -> None:
    node = last_node(tree, leaf)
    if _is_counted(tree, leaf):
        _back_up_count(tree, leaf, _final_area(tree, leaf), False)
        return
    if leaf.wants_value:
        node.own_win, node.own_lead = leaf.evaluation.win, leaf.evaluation.lead
        store_release(node, "valuation", DONE)
    # The paper counts a leaf's value once, while its rollouts go on. Without rollouts, or at the
    # end of the game, another visit has nothing else to tell.
    repeats = leaf.is_end or parameters.settings.rollout_weight == 0
    if leaf.wants_value or (repeats and load_acquire(node, "valuation") == DONE):
        back_up(tree, leaf.path[: leaf.length], node.own_win, node.own_lead, False)
