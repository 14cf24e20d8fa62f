"""A visit, apart from its choice of moves: stepping down, expanding, rolling out and delivering.

A selection rule calls `set_out`, then `step` for each move, then `arrive` or `turn_back`. That
fills a batch of leaves. `roll_out_leaves` and `deliver` finish them.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from kosumi.base.atomics import atomic_add, claim, observe, publish
from kosumi.base.chance import below
from kosumi.base.jit import (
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
from kosumi.board.areas import count_area, count_with_pass_alive
from kosumi.board.geometry import MAX_MOVES, PASS, POINTS, SYMMETRIES, sign
from kosumi.board.stones import BOARD, Board, is_playable, play
from kosumi.board.tactics import is_eye
from kosumi.features.encoder import Inputs, new_inputs
from kosumi.game.terms import AGREED, LEGAL, PASS_ALIVE, area_komi, judge, situation
from kosumi.model.answers import Answers
from kosumi.model.evaluation import (
    ALL_SYMMETRIES,
    EVALUATION,
    ask,
    cache_key,
    logit_of,
    read_answer,
    recall,
    remember,
    views,
)
from kosumi.rollout.move_features import NO_CHANCE, tree_logits
from kosumi.rollout.playout import PLAYOUT
from kosumi.rollout.replies import remember_reply
from kosumi.rollout.rollouts import roll_out, roll_out_uniformly
from kosumi.search.method import Method
from kosumi.search.tree import (
    DONE,
    NO_CANDIDATE,
    NO_NODE,
    NOT_YET,
    UNDER_WAY,
    Node,
    Tree,
    back_up,
    candidate_of,
    candidates_of,
    give_candidates,
    set_priors,
)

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
_TALLY = np.dtype(
    [(name, np.int64) for name in ("leaves", "rows", "next_root")]
    + [("is_remote", np.bool_)],  # Then a worker encodes the leaves.
    align=True,
)


class Batch(NamedTuple):
    """One thread's unfinished visits, and its working memory."""

    leaves: Array  # _LEAF[most leaves]
    tally: Struct  # How many leaves and rows are filled.
    inputs: Inputs
    playout: Struct
    dice: Array


def new_batch(leaves: int, method: Method, encoder: str, size: int, dice: Array) -> Batch:
    rows = leaves * (SYMMETRIES if method.settings.all_symmetries else 1)
    inputs = new_inputs(encoder, rows, size)
    return Batch(structs(_LEAF, leaves), struct(_TALLY), inputs, struct(PLAYOUT), dice)


@kernel
def set_out(tree: Tree, batch: Batch) -> bool:
    """Begin the batch's next leaf at the next root with visits left. False if there is none."""
    leaf = batch.leaves[batch.tally.leaves]
    for _ in range(len(tree.roots)):
        leaf.root = batch.tally.next_root
        batch.tally.next_root = (leaf.root + 1) % len(tree.roots)
        root = tree.roots[leaf.root]
        left = observe(root, "visits_left")
        while left > 0 and not claim(root, "visits_left", left, left - 1):
            left = observe(root, "visits_left")
        if left > 0:
            copy_struct(leaf.board, root.board)
            leaf.length = 0
            _enter(tree, leaf, root.node)
            return True
    return False


@inline
def _enter(tree: Tree, leaf: Leaf, node: int) -> None:
    atomic_add(tree.nodes[node], "pending", 1)
    leaf.path[leaf.length] = node
    leaf.situations[leaf.length] = situation(leaf.board.hash, leaf.board.to_play)
    leaf.length += 1


@inline
def last_node(tree: Tree, leaf: Leaf) -> Node:
    return tree.nodes[leaf.path[leaf.length - 1]]


@inline
def can_go_on(tree: Tree, leaf: Leaf) -> bool:
    return observe(last_node(tree, leaf), "expansion") == DONE and leaf.length < LONGEST_PATH


@inline
def step(tree: Tree, leaf: Leaf, child: int) -> None:
    move = candidate_of(tree, last_node(tree, leaf), tree.nodes[child]).move
    play(leaf.board, move, leaf.board.to_play)
    _enter(tree, leaf, child)


@kernel
def turn_back(tree: Tree, leaf: Leaf) -> None:
    """Give up a visit, and take back its virtual losses."""
    for depth in range(leaf.length):
        atomic_add(tree.nodes[leaf.path[depth]], "pending", -1)
    atomic_add(tree.roots[leaf.root], "visits_left", 1)


@kernel
def arrive(tree: Tree, method: Method, batch: Batch) -> bool:
    """Add the leaf to the batch. False if another visit is at work there, or the tree is full."""
    leaf, settings = batch.leaves[batch.tally.leaves], method.settings
    node, is_root = last_node(tree, leaf), leaf.length == 1
    leaf.is_end = (leaf.board.passes >= 2 and not is_root) or leaf.length == LONGEST_PATH
    leaf.wants_priors = leaf.wants_value = False
    leaf.row = _NO_ROW
    if settings.rollout_weight == 0 and observe(node, "valuation") == UNDER_WAY:
        return False
    if not leaf.is_end and (is_root or node.visits >= settings.expansion_threshold):
        if not claim(node, "expansion", NOT_YET, UNDER_WAY):
            return False
        if not _expand(tree, method, leaf):
            publish(node, "expansion", NOT_YET)
            return False
        leaf.wants_priors = settings.network_priors
    if settings.rollout_weight < 1 and not _is_counted(tree, leaf):
        leaf.wants_value = claim(node, "valuation", NOT_YET, UNDER_WAY)
    if leaf.wants_priors or leaf.wants_value:
        _request_evaluation(tree, method, batch, leaf)
    batch.tally.leaves += 1
    return True


@inline
def _is_counted(tree: Tree, leaf: Leaf) -> bool:
    """Where the players agree on dead stones, even the end of a game has to be judged."""
    return leaf.is_end and tree.roots[leaf.root].terms.ending != AGREED


@kernel
def _final_area(tree: Tree, leaf: Leaf) -> int:
    owners, terms = scratch(POINTS, np.uint8), tree.roots[leaf.root].terms
    if terms.ending == PASS_ALIVE:
        return count_with_pass_alive(leaf.board, terms.suicide, owners)
    return count_area(leaf.board.colour, owners)


@kernel
def _expand(tree: Tree, method: Method, leaf: Leaf) -> bool:
    board, root, settings = leaf.board, tree.roots[leaf.root], method.settings
    history = tree.histories[leaf.root, : root.history_length]
    moves = scratch(MAX_MOVES, np.uint16)
    banned_for = root.banned_for[board.to_play]
    moves[0], count = PASS, signed(banned_for[PASS] < leaf.length)
    for point in board.empties[: board.empty_count]:
        legal = is_playable(board, point, board.to_play)
        # Only suicide, or a stone where one has been before, can repeat a position.
        if board.played_at[point] != 0 or not legal:
            legal = (
                judge(board, root.terms, history, point, board.to_play) == LEGAL
                and judge(board, root.terms, leaf.situations[: leaf.length], point, board.to_play)
                == LEGAL
            )
        moves[count] = point
        count += legal and banned_for[point] < leaf.length
    if count == 0:  # Whatever is banned, a player must be able to do something.
        moves[0], count = PASS, 1
    node = last_node(tree, leaf)
    if not give_candidates(tree, node, moves[:count]):
        return False
    if settings.placeholder_priors or not settings.network_priors:
        logits = scratch(POINTS, np.float32)
        if settings.uniform_priors:
            for move in moves[:count]:
                logits[move] = NO_CHANCE if is_eye(board, move, board.to_play) else 0.0
        else:
            tree_logits(board, method.tables, logits)
        logits[PASS] = _PASS_LOGIT
        _open(tree, method, node, board, logits)
    return True


@kernel
def _open(tree: Tree, method: Method, node: Node, board: Board, logits: Array) -> None:
    """Set the node's priors, and tell the rollouts its likeliest move."""
    if method.settings.last_good_reply > 0:
        best = signed(tree.candidates[node.first_candidate].move)
        for candidate in tree.candidates[candidates_of(node)]:
            best = candidate.move if logits[candidate.move] > logits[best] else best
        remember_reply(method.replies, board, best)
    set_priors(tree, node, logits)


@inline
def _request_evaluation(tree: Tree, method: Method, batch: Batch, leaf: Leaf) -> None:
    terms, settings = tree.roots[leaf.root].terms, method.settings
    if recall(method.cache, cache_key(leaf.board, terms), leaf.evaluation):
        return
    leaf.symmetry = below(batch.dice, SYMMETRIES) if settings.random_symmetry else 0
    if settings.all_symmetries:
        leaf.symmetry = ALL_SYMMETRIES
    leaf.row = batch.tally.rows
    batch.tally.rows += views(leaf.symmetry)[1]
    if not batch.tally.is_remote:
        ask(leaf.board, terms, leaf.symmetry, batch.inputs, leaf.row)


@kernel
def roll_out_leaves(tree: Tree, method: Method, batch: Batch) -> None:
    """Play each leaf out once, and back the result up."""
    for leaf in batch.leaves[: batch.tally.leaves]:
        if _is_counted(tree, leaf):
            area = _final_area(tree, leaf)
        else:
            area = rolled_out_area(leaf.board, method, batch.playout, batch.dice)
        _back_up_count(tree, leaf, area, True)


@kernel
def rolled_out_area(board: Board, method: Method, playout: Struct, dice: Array) -> int:
    """Black's margin at the end of a rollout."""
    if method.settings.uniform_rollouts:
        copy_struct(playout.board, board)
        roll_out_uniformly(playout.board, dice)
    else:
        chance = method.settings.last_good_reply
        roll_out(playout, board, method.tables, method.replies, chance, dice)
    return count_area(playout.board.colour, scratch(POINTS, np.uint8))


@kernel
def back_up_rollouts(tree: Tree, batch: Batch, areas: Array) -> None:
    """Like `roll_out_leaves`, with the results of a worker's rollouts."""
    for number, leaf in enumerate(batch.leaves[: batch.tally.leaves]):
        area = _final_area(tree, leaf) if _is_counted(tree, leaf) else areas[number]
        _back_up_count(tree, leaf, area, True)


@kernel
def abandon(tree: Tree, batch: Batch) -> None:
    """Empty a batch that will get no answers, and leave its work for later visits."""
    for leaf in batch.leaves[: batch.tally.leaves]:
        node = last_node(tree, leaf)
        if leaf.wants_value:
            node.valuation = NOT_YET
        # A node that the search has already gone below keeps its placeholder priors.
        if leaf.wants_priors and node.first_child == NO_NODE:
            node.expansion, node.candidate_count = NOT_YET, 0
            node.first_candidate = node.next_to_try = NO_CANDIDATE
        turn_back(tree, leaf)
    batch.tally.leaves = batch.tally.rows = 0


@inline
def _back_up_count(tree: Tree, leaf: Leaf, area: int, is_rollout: bool) -> None:
    lead = sign(leaf.board.to_play) * (area - area_komi(leaf.board, tree.roots[leaf.root].terms))
    lead = max(-_LARGEST_LEAD, min(lead, _LARGEST_LEAD))
    back_up(tree, leaf.path[: leaf.length], np.sign(lead), lead, is_rollout)


@kernel
def deliver(tree: Tree, method: Method, batch: Batch, answers: Answers) -> None:
    """Hand the network's answers to the leaves, finish their visits, and empty the batch."""
    logits = scratch(POINTS, np.float32)
    for leaf in batch.leaves[: batch.tally.leaves]:
        board, node, evaluation = leaf.board, last_node(tree, leaf), leaf.evaluation
        if leaf.row != _NO_ROW:
            read_answer(answers, leaf.row, board.width, leaf.symmetry, evaluation)
            remember(method.cache, cache_key(board, tree.roots[leaf.root].terms), evaluation)
        if method.settings.rollout_weight < 1:
            _deliver_value(tree, method, leaf)
        if leaf.wants_priors:
            for candidate in tree.candidates[candidates_of(node)]:
                logit = logit_of(evaluation, candidate.move, board.width)
                logits[candidate.move] = logit / method.settings.prior_temperature
            _open(tree, method, node, board, logits)
        for depth in range(leaf.length):
            atomic_add(tree.nodes[leaf.path[depth]], "visits", 1)
            atomic_add(tree.nodes[leaf.path[depth]], "pending", -1)
    batch.tally.leaves = batch.tally.rows = 0


@kernel
def _deliver_value(tree: Tree, method: Method, leaf: Leaf) -> None:
    node = last_node(tree, leaf)
    if _is_counted(tree, leaf):
        _back_up_count(tree, leaf, _final_area(tree, leaf), False)
        return
    if leaf.wants_value:
        node.own_win, node.own_lead = leaf.evaluation.win, leaf.evaluation.lead
        publish(node, "valuation", DONE)
    # The paper counts a leaf's value once, while its rollouts go on. Without rollouts, or at the
    # end of the game, another visit has nothing else to tell.
    repeats = leaf.is_end or method.settings.rollout_weight == 0
    if leaf.wants_value or (repeats and observe(node, "valuation") == DONE):
        back_up(tree, leaf.path[: leaf.length], node.own_win, node.own_lead, False)
