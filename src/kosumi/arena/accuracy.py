"""How well a model predicts the moves and the winners of game records.

These are the measures of the AlphaGo paper (Silver et al. 2016): the share of positions in which a
policy's top move is the one played, and the mean squared error of the value.
"""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.arena.sampling import SampledPosition, measure_sample, temporary_store
from kosumi.board.geometry import PASS, POINTS, index_of, sign
from kosumi.board.stones import Board, is_playable
from kosumi.dataset.store import Store
from kosumi.jit.kernels import Array, kernel, scratch
from kosumi.nn.batch import evaluate_positions
from kosumi.nn.model import Model
from kosumi.nn.outputs import WIN
from kosumi.rollout.move_features import MOST_FEATURES, list_all, sum_logits
from kosumi.rollout.policy import Tables

_MEASURES = {
    "move_accuracy": "Network's top move",
    "tree_policy_accuracy": "Tree policy's top move",
    "rollout_policy_accuracy": "Rollout policy's top move",
    "value_error": "Value error (mean square, outcomes of -1 and 1)",
}


def measure_accuracy(
    paths: Sequence[Path], model: Model, held_out: bool, positions: int, threads: int
) -> dict[str, Any]:
    """Measure the model on the records at `paths`, and return the figures, ready for JSON."""
    with temporary_store(paths) as store:
        result = measure_store(store, model, held_out, positions, threads)
        return result | {"duplicates": store.duplicates, "unusable": store.unusable_games()}


def measure_store(
    store: Store, model: Model, held_out: bool, positions: int, threads: int
) -> dict[str, Any]:
    """Measure the model on positions sampled from the store."""
    measure, sizes = functools.partial(_measure_position, model), model.capabilities.sizes
    by_game = measure_sample(store, sizes, held_out, positions, threads, measure)
    result: dict[str, Any] = {"games": len(by_game), "positions": sum(map(len, by_game))}
    sums = np.array([np.nansum(measurements, 0) for measurements in by_game])
    counts = np.array([np.isfinite(measurements).sum(0) for measurements in by_game])
    for name, its_sums, its_counts in zip(_MEASURES, sums.T, counts.T, strict=True):
        result[name] = result[f"{name}_95"] = None
        if count := its_counts.sum():
            # Positions of one game are alike, so the interval takes games as its units.
            mean = its_sums.sum() / count
            half_width = 1.96 * np.sqrt(((its_sums - mean * its_counts) ** 2).sum()) / count
            result[name] = round(mean, 4)
            if np.count_nonzero(its_counts) > 1:
                result[f"{name}_95"] = [
                    round(max(0, mean - half_width), 4),
                    round(mean + half_width, 4),
                ]
    return result


def describe(result: dict[str, Any]) -> str:
    """Return the result of `measure_accuracy` as text."""
    lines = [
        f"{result['positions']:,} positions from {result['games']:,} games. "
        f"Unusable games: {len(result['unusable']):,}. Duplicates: {result['duplicates']:,}."
    ]
    for name, title in _MEASURES.items():
        form = ".1%" if name.endswith("accuracy") else ".3f"
        if result[name] is not None:
            lines.append(f"{title}: {result[name]:{form}}")
        if interval := result[f"{name}_95"]:
            lines[-1] += f" (95%: {interval[0]:{form}} to {interval[1]:{form}})"
    return "\n".join(lines)


def _measure_position(model: Model, sample: SampledPosition) -> tuple[float, ...]:
    """Return the measures. The value error is NaN if the game has no winner."""
    position, played, winner = sample
    board, patterns = position.board, model.patterns
    outputs = evaluate_positions(model.evaluator, [position])
    outcome = sign(winner) * sign(int(board.to_play)) or np.nan
    return (
        top_move(board, outputs.policy[0]) == played,
        _pattern_top_move(board, patterns.tables, True, patterns.tree_weights) == played,
        _pattern_top_move(board, patterns.tables, False, patterns.rollout_weights) == played,
        (outputs.value[0, WIN] - outcome) ** 2,
    )


@kernel
def top_move(board: Board, logits: Array) -> int:
    """Return the playable move to which a network's policy gives the highest probability."""
    best = PASS
    for point in board.empties[: board.empty_count]:
        better = logits[index_of(point, board.width, 0)] > logits[index_of(best, board.width, 0)]
        if better and is_playable(board, point, board.to_play):
            best = point
    return best


@kernel
def _pattern_top_move(board: Board, tables: Tables, for_tree: bool, weights: Array) -> int:
    points = scratch(MOST_FEATURES, np.uint16)
    features = scratch(MOST_FEATURES, np.int32)
    logits = scratch(POINTS, np.float32)
    count = list_all(board, tables, for_tree, points, features)
    sum_logits(points[:count], features[:count], weights, logits)
    best = PASS
    for point in board.empties[: board.empty_count]:
        if best == PASS or logits[point] > logits[best]:
            best = point
    return best
