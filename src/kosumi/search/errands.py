"""The workers' half of the distributed search: from paths of moves to evaluations and rollouts."""

import secrets
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kosumi.base.chance import new_dice
from kosumi.base.jit import Array, Struct, copy_struct, kernel, struct
from kosumi.board.stones import BOARD, new_board, play
from kosumi.features.encoder import Inputs, new_inputs
from kosumi.game.terms import TERMS
from kosumi.model.evaluation import ask
from kosumi.model.file import ModelFile
from kosumi.model.model import Model
from kosumi.rollout.playout import PLAYOUT
from kosumi.search.leaves import LONGEST_PATH, Batch, rolled_out_area
from kosumi.search.method import Method, new_method
from kosumi.search.settings import SearchSettings
from kosumi.search.tree import Tree, candidate_of

# The columns of an errand's leaves. The moves from the root follow.
ROW, SYMMETRY, DEPTH, MOVES = range(4)
LEAF_COLUMNS = MOVES + LONGEST_PATH


class Errand(NamedTuple):
    """Plain bytes travel far faster than arrays."""

    board: bytes  # BOARD: the root's.
    terms: bytes  # TERMS
    leaves: bytes  # int16[count, columns]
    count: int  # type: ignore[assignment]
    rows: int  # Of the network's batch.
    wanted: tuple[bool, bool]  # The policy, and the value.
    rollouts: str | None


class Report(NamedTuple):
    policy: bytes  # float32[rows, moves]
    value: bytes  # float32[rows, 2]
    areas: bytes  # int64[count]: Black's margin after each leaf's rollout.


@kernel
def list_leaves(tree: Tree, batch: Batch, leaves: Array) -> int:
    """Fill leaves: int16[leaves, LEAF_COLUMNS]. Returns how many columns are in use."""
    deepest = 0
    for number, leaf in enumerate(batch.leaves[: batch.tally.leaves]):
        line = leaves[number]
        line[ROW], line[SYMMETRY], line[DEPTH] = leaf.row, leaf.symmetry, leaf.length - 1
        for depth in range(leaf.length - 1):
            parent, child = tree.nodes[leaf.path[depth]], tree.nodes[leaf.path[depth + 1]]
            line[MOVES + depth] = candidate_of(tree, parent, child).move
        deepest = max(deepest, leaf.length - 1)
    return MOVES + deepest


def prepare_worker(
    file: ModelFile, int8: bool | None, device: str | None
) -> Callable[[Errand], Report]:
    """A worker has no tree, so its rollouts know no last good replies."""
    model, dice = Model(file, int8, device), new_dice(secrets.randbits(63))
    board, playout = struct(BOARD), struct(PLAYOUT)
    methods = {
        rollouts: new_method(SearchSettings(rollouts=rollouts), model, 0)
        for rollouts in ("learned", "uniform")
    }

    def answer(errand: Errand) -> Report:
        root = np.frombuffer(bytearray(errand.board), BOARD)[0]
        terms = np.frombuffer(bytearray(errand.terms), TERMS)[0]
        leaves = np.frombuffer(errand.leaves, np.int16).reshape(errand.count, -1)
        inputs = new_inputs(file.encoder, errand.rows, int(root["width"]))
        areas = np.zeros(errand.count if errand.rollouts else 0, np.int64)
        method = methods["uniform" if errand.rollouts == "uniform" else "learned"]
        _visit(root, terms, leaves, method, board, playout, dice, inputs, areas)
        said = model.networks.evaluate(inputs, errand.rows, *errand.wanted)
        return Report(said.policy.tobytes(), said.value.tobytes(), areas.tobytes())

    empty, terms = new_board(min(file.sizes)).tobytes(), struct(TERMS).tobytes()
    answer(Errand(empty, terms, bytes(2 * MOVES), 1, 1, (True, True), "learned"))  # Compiles.
    return answer


@kernel
def _visit(
    root: Struct,
    terms: Struct,
    leaves: Array,
    method: Method,
    board: Struct,
    playout: Struct,
    dice: Array,
    inputs: Inputs,
    areas: Array,
) -> None:
    for number, line in enumerate(leaves):
        copy_struct(board, root)
        for move in line[MOVES : MOVES + line[DEPTH]]:
            play(board, move, board.to_play)
        if line[ROW] >= 0:
            ask(board, terms, line[SYMMETRY], inputs, line[ROW])
        if len(areas):
            areas[number] = rolled_out_area(board, method, playout, dice)
