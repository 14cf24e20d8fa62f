"""Evaluating a batch of positions outside any search."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from kosumi.board.geometry import turned_indices
from kosumi.features.planes import encode_positions
from kosumi.game.game import Game, Position, position_in
from kosumi.jit.kernels import Array
from kosumi.nn.backends.function import FunctionEvaluator
from kosumi.nn.evaluator import Evaluator
from kosumi.nn.outputs import LEAD, WIN, NetworkOutputs, softmax

_GAMES_TOGETHER = 128  # This bounds the memory that a network needs for a batch of any length.


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Evaluations:
    """A network's outputs for a batch of games, as float32. An output that it lacks is NaN."""

    policy: Array
    """[games, size * size + 1]: each move's probability by `Game.move_index`, or 0 if illegal."""
    value: Array
    """[games]: the expected result for the player to move, from -1 to 1."""
    lead: Array
    """[games]: the expected margin of the player to move, in points after komi."""
    ownership: Array
    """[games, size, size]: who will own each point, from 1 for Black to -1 for White."""


def evaluate_positions(
    evaluator: Evaluator, positions: Sequence[Position], symmetries: Sequence[int] = (0,)
) -> NetworkOutputs:
    """Return the network's own outputs, with a row for each symmetry of each position."""
    inputs = encode_positions(evaluator.encoder, positions, symmetries)
    return evaluator.evaluate(inputs, len(positions) * len(symmetries))


def evaluate_games(evaluator: Evaluator, games: Sequence[Game], symmetries: int = 1) -> Evaluations:
    """Evaluate games of one size, and average over the first so many symmetries."""
    step, size = _GAMES_TOGETHER // symmetries, games[0].size
    parts = [
        _mean_outputs(evaluator, games[start : start + step], symmetries)
        for start in range(0, len(games), step)
    ]
    policy, value, ownership = map(np.concatenate, zip(*parts, strict=True))
    policy *= [game.legal_mask() for game in games]
    ownership *= [[1 if game.to_play == "black" else -1] for game in games]
    able = evaluator.capabilities

    def given(output: Array, is_known: bool = True) -> Array:
        return output.astype(np.float32) if is_known else np.full(output.shape, np.nan, np.float32)

    return Evaluations(
        policy=given(policy / policy.sum(1, keepdims=True)),
        value=given(value[:, WIN], able.has_value),
        lead=given(value[:, LEAD], able.has_lead),
        ownership=given(ownership.reshape(-1, size, size), able.has_ownership),
    )


def _mean_outputs(
    evaluator: Evaluator, games: Sequence[Game], symmetries: int
) -> tuple[Array, Array, Array]:
    """Return the probabilities, values and ownership, turned back to the real board."""
    if isinstance(evaluator, FunctionEvaluator) and evaluator.takes_games:
        outputs = evaluator.evaluate_games([game.copy() for game in games])
    else:
        positions = [position_in(game) for game in games]
        outputs = evaluate_positions(evaluator, positions, range(symmetries))
    policy, value, ownership = (
        each.reshape(len(games), symmetries, -1)
        for each in (softmax(outputs.policy.astype(float)), outputs.value, outputs.ownership)
    )
    for symmetry in range(1, symmetries):
        unturned = turned_indices(games[0].size)[symmetry]
        policy[:, symmetry, :-1] = policy[:, symmetry, unturned]
        ownership[:, symmetry] = ownership[:, symmetry, unturned]
    return policy.mean(1), value.mean(1), ownership.mean(1)
