"""How well a model predicts the moves and the winners of game records.

These are the measures of the AlphaGo paper (Silver et al. 2016): the share of positions in which a
policy's top move is the one played, and the mean squared error of the value.
"""

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress, say
from kosumi.board.geometry import PASS, POINTS, index_of, sign
from kosumi.board.stones import BOARD, Board, is_playable
from kosumi.dataset.store import Store, pack, point_of, replay, stored_move
from kosumi.features.encoder import encode, new_inputs
from kosumi.game.packed_rules import PACKED_RULES
from kosumi.jit.kernels import Array, kernel, scratch, struct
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
_MOST_CAUSES_SHOWN = 20


def measure_accuracy(
    paths: Sequence[Path], model: Model, held_out: bool, positions: int, threads: int
) -> dict[str, Any]:
    """Measure the model on the records at `paths`, and return the figures, ready for JSON."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        store = pack(paths, Path(folder))
        unusable = store.unusable_games()
        for cause in unusable[:_MOST_CAUSES_SHOWN]:
            say(f"Left out {cause}")
        if len(unusable) > _MOST_CAUSES_SHOWN:
            say(f"Left out {len(unusable) - _MOST_CAUSES_SHOWN:,} more, which --json lists.")
        result = measure_store(store, model, held_out, positions, threads)
    return result | {"duplicates": store.duplicates, "unusable": unusable}


def measure_store(
    store: Store, model: Model, held_out: bool, positions: int, threads: int
) -> dict[str, Any]:
    """Measure the model on positions sampled uniformly, without repeats. Passes are left out."""
    games = store.games[np.isin(store.games["width"], model.file.sizes)]
    games = games[games["held_out"]] if held_out else games
    ends = np.cumsum(games["length"], dtype=np.int64)
    total = int(ends[-1]) if len(ends) else 0
    drawn = np.sort(np.random.default_rng(0).choice(total, min(positions, total), replace=False))
    chosen, firsts = np.unique(np.searchsorted(ends, drawn, side="right"), return_index=True)
    numbers = np.split(drawn, firsts[1:])

    def measure_game(place: int, drawn: Array) -> Array:
        return _measure_game(
            model, games[place], store.moves, drawn - ends[place] + games[place]["length"]
        )

    by_game: list[Array] = []
    with (
        ThreadPoolExecutor(threads) as pool,
        Progress("Evaluating", lambda: len(by_game) / max(1, len(chosen))) as progress,
    ):
        for measurements in pool.map(measure_game, chosen, numbers):
            by_game.append(measurements)
            progress.update()
    if not any(map(len, by_game)):
        raise KosumiError(f"found no {'held-out' if held_out else 'usable'} game to evaluate")

    result: dict[str, Any] = {"games": len(chosen), "positions": sum(map(len, by_game))}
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


def _measure_game(model: Model, game: Any, moves: Array, numbers: Array) -> Array:
    """Return float64[positions, measures]. The value error is NaN if the game has no winner."""
    board, rules, tables = struct(BOARD), struct(PACKED_RULES), model.patterns.tables
    rules.komi, rules.territory = game["komi"], game["territory"]
    inputs = new_inputs(model.file.encoder, 1, int(game["width"]))
    measurements = []
    for number in numbers.tolist():
        if (played := point_of(stored_move(game, moves, number))) == PASS:
            continue
        replay(board, game, moves, number)
        encode(board, rules, 0, inputs, 0)
        outputs = model.networks.evaluate(inputs, 1)
        outcome = sign(int(game["winner"])) * sign(int(board.to_play)) or np.nan
        measurements.append(
            (
                _network_top_move(board, outputs.policy[0]) == played,
                _pattern_top_move(board, tables, True, model.patterns.tree_weights) == played,
                _pattern_top_move(board, tables, False, model.patterns.rollout_weights) == played,
                (outputs.value[0, WIN] - outcome) ** 2,
            )
        )
    return np.array(measurements, float).reshape(-1, len(_MEASURES))


@kernel
def _network_top_move(board: Board, logits: Array) -> int:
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
