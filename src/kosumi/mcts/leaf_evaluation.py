"""Evaluation: finding out how good a leaf is.

AlphaGo does it in two ways: it queues the position for the value network, and plays a rollout from
it (Silver et al. 2016, Methods, "Evaluation"). A leaf at which the game is over is simply scored.
"""

import numpy as np

from kosumi.board.areas import count_area, count_with_pass_alive
from kosumi.board.geometry import POINTS, SYMMETRIES
from kosumi.board.stones import Board
from kosumi.game.packed_rules import (
    AGREED,
    PASS_ALIVE,
)
from kosumi.jit.kernels import (
    Array,
    Struct,
    inline,
    kernel,
    scratch,
)
from kosumi.jit.rng import random_below
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.simulation import Leaf, LeafBatch
from kosumi.mcts.tree import (
    Tree,
)
from kosumi.nn.cache import cache_key, look_up
from kosumi.nn.evaluation import (
    ALL_SYMMETRIES,
    add_history,
    encode_symmetries,
    symmetry_range,
)
from kosumi.rollout.rollouts import roll_out


@inline
def request_evaluation(
    tree: Tree, parameters: SearchParameters, batch: LeafBatch, leaf: Leaf
) -> None:
    """Take the leaf's evaluation from the cache, or else queue the leaf for the network."""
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
        game_history = tree.histories[leaf.root, : tree.roots[leaf.root].history_length]
        add_history(leaf.board, rules, game_history, leaf.symmetry, batch.inputs, leaf.row)
        path_history = leaf.situations[: leaf.length]
        add_history(leaf.board, rules, path_history, leaf.symmetry, batch.inputs, leaf.row)


@inline
def is_scored(tree: Tree, leaf: Leaf) -> bool:
    """Say whether the leaf ends the game and can be scored as it stands.

    Under rules in which the players agree on the dead stones it cannot, and is evaluated like any
    other.
    """
    return leaf.is_end and tree.roots[leaf.root].rules.ending != AGREED


@kernel
def final_area(tree: Tree, leaf: Leaf) -> int:
    """Return Black's margin in area at a leaf that `is_scored`."""
    owners, rules = scratch(POINTS, np.uint8), tree.roots[leaf.root].rules
    if rules.ending == PASS_ALIVE:
        return count_with_pass_alive(leaf.board, rules.suicide, owners)
    return count_area(leaf.board.colour, owners)


@kernel
def rolled_out_area(board: Board, parameters: SearchParameters, playout: Struct, rng: Array) -> int:
    """Play one rollout from `board`, and return Black's margin in area at its end."""
    reply_chance = parameters.settings.last_good_reply
    roll_out(playout, board, parameters.tables, parameters.replies, reply_chance, rng)
    return count_area(playout.board.colour, scratch(POINTS, np.uint8))
