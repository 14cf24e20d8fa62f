"""A worker of the distributed search, which evaluates leaves and plays their rollouts."""

import dataclasses
import secrets
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kosumi.board.stones import BOARD, new_board, play
from kosumi.features.encoder import Inputs, new_inputs
from kosumi.game.packed_rules import PACKED_RULES
from kosumi.jit.kernels import Array, Struct, copy_struct, kernel, struct
from kosumi.jit.rng import new_rng
from kosumi.mcts.leaf_evaluation import rolled_out_area
from kosumi.mcts.network_defaults import for_network
from kosumi.mcts.parameters import SearchParameters, new_parameters
from kosumi.mcts.settings import SearchSettings
from kosumi.mcts.simulation import LONGEST_PATH, LeafBatch, new_playout
from kosumi.mcts.tree import Tree, edge_of
from kosumi.nn.evaluation import encode_symmetries
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile

# The columns of a task's leaves. The moves from the root follow.
ROW, SYMMETRY, DEPTH, MOVES = range(4)
LEAF_COLUMNS = MOVES + LONGEST_PATH


class Task(NamedTuple):
    """A batch of leaves for a worker. It holds plain bytes, which travel far faster than arrays."""

    board: bytes  # BOARD: the root's.
    rules: bytes  # TERMS
    leaves: bytes  # int16[count, columns]
    count: int  # type: ignore[assignment]
    rows: int  # Of the network's batch.
    wanted: tuple[bool, bool]  # The policy, and the value.
    rollouts: str | None


class TaskResult(NamedTuple):
    policy: bytes  # float32[rows, moves]
    value: bytes  # float32[rows, 2]
    areas: bytes  # int64[count]: Black's margin after each leaf's rollout.


@kernel
def list_leaves(tree: Tree, batch: LeafBatch, leaves: Array) -> int:
    """Describe the batch in `leaves`, int16[leaves, LEAF_COLUMNS]. Return the columns in use."""
    deepest = 0
    for number, leaf in enumerate(batch.leaves[: batch.counts.leaves]):
        line = leaves[number]
        line[ROW], line[SYMMETRY], line[DEPTH] = leaf.row, leaf.symmetry, leaf.length - 1
        for depth in range(leaf.length - 1):
            parent, child = tree.nodes[leaf.path[depth]], tree.nodes[leaf.path[depth + 1]]
            line[MOVES + depth] = edge_of(tree, parent, child).move
        deepest = max(deepest, leaf.length - 1)
    return MOVES + deepest


def prepare_worker(
    file: ModelFile, int8: bool | None, device: str | None
) -> Callable[[Task], TaskResult]:
    """Load the model, and return the function that runs a task.

    A worker has no tree, so its rollouts know no last good replies.
    """
    model, rng = Model(file, int8, device), new_rng(secrets.randbits(63))
    board = struct(BOARD)
    settings = for_network(SearchSettings(), model.capabilities)
    by_rollouts = {
        rollouts: new_parameters(dataclasses.replace(settings, rollouts=rollouts), model, 0)
        for rollouts in ("learned", "uniform")
    }

    def run_task(task: Task) -> TaskResult:
        root = np.frombuffer(bytearray(task.board), BOARD)[0]
        rules = np.frombuffer(bytearray(task.rules), PACKED_RULES)[0]
        leaves = np.frombuffer(task.leaves, np.int16).reshape(task.count, -1)
        inputs = new_inputs(model.evaluator.encoder, task.rows, int(root["width"]))
        areas = np.zeros(task.count if task.rollouts else 0, np.int64)
        parameters = by_rollouts["uniform" if task.rollouts == "uniform" else "learned"]
        _replay_leaves(
            root, rules, leaves, parameters, board, new_playout(parameters), rng, inputs, areas
        )
        outputs = model.evaluator.evaluate(inputs, task.rows, *task.wanted)
        return TaskResult(outputs.policy.tobytes(), outputs.value.tobytes(), areas.tobytes())

    empty, rules = new_board(min(file.sizes)).tobytes(), struct(PACKED_RULES).tobytes()
    run_task(Task(empty, rules, bytes(2 * MOVES), 1, 1, (True, True), "learned"))  # Compiles.
    return run_task


@kernel
def _replay_leaves(
    root: Struct,
    rules: Struct,
    leaves: Array,
    parameters: SearchParameters,
    board: Struct,
    playout: Struct,
    rng: Array,
    inputs: Inputs,
    areas: Array,
) -> None:
    """Play the moves to each leaf, encode it for the network, and play its rollout."""
    for number, line in enumerate(leaves):
        copy_struct(board, root)
        for move in line[MOVES : MOVES + line[DEPTH]]:
            play(board, move, board.to_play)
        if line[ROW] >= 0:
            encode_symmetries(board, rules, line[SYMMETRY], inputs, line[ROW])
        if len(areas):
            areas[number] = rolled_out_area(board, parameters, playout, rng)
