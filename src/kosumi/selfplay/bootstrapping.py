"""Bootstrapped targets: what the network says of the positions that follow, as in TD(λ).

Who owns a point at the end of a game depends mostly on moves that are played much later, so that
target is nearly all noise. The network's own map some moves later is far steadier, and it already
shows how the present fight has ended. So a position's target is a λ-return (Sutton 1988) of the
network's outputs n, which looks about `horizon` widths of the board ahead:

    G(t) = (1 - λ) n(t + 1) + λ G(t + 1),  with the true ending after the last move

To save time, only every few positions of a game are evaluated, and only those are learned from.
"""

import itertools
from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import MAX_AREA, POINTS, SIGNS, SYMMETRIES
from kosumi.dataset.corpus import SEARCH_TARGET, WHOLE_SHARE, Corpus
from kosumi.dataset.endings import FULL_OWNERSHIP
from kosumi.jit.kernels import Array
from kosumi.nn.evaluator import Evaluator
from kosumi.scoring.stored_positions import judge_positions
from kosumi.selfplay.value_targets import horizon_in_moves

_EVALUATIONS_A_HORIZON = 3


class Bootstrapped(NamedTuple):
    """Games whose positions have targets of their own, in the form that a `Sampler` takes."""

    corpus: Corpus
    ownership: Array  # int8[moves, MAX_AREA]


def bootstrap(
    games: Corpus,
    size: int,
    positions: int,
    horizon: float,
    evaluator: Evaluator,
    rng: np.random.Generator,
) -> Bootstrapped:
    """Draw games of one size, and give targets to at least `positions` of their positions.

    In self-play games only the ownership is bootstrapped, and the other targets are the searches'.
    In records the value and the lead are bootstrapped too, and the policy's target is the move that
    was played. Held-out records are never drawn.
    """
    is_record, moves_ahead = not len(games.search_targets), horizon_in_moves(horizon, size)
    usable = (games.games["width"] == size) & ~(games.games["held_out"] & is_record)
    stride = int(moves_ahead / _EVALUATIONS_A_HORIZON) | 1  # It is odd, so both sides get to move.
    parts = []
    for number in itertools.cycle(rng.permutation(np.flatnonzero(usable))):
        game = _one_game(games, number)
        shares = game.search_targets["shares"]
        shares[np.arange(len(shares)) % stride != rng.integers(stride)] = 0
        if game.training_positions:
            parts.append(_with_returns(game, is_record, 1 - 1 / moves_ahead, evaluator, rng))
        if (positions := positions - game.training_positions) <= 0:
            break
    corpora, maps = zip(*parts, strict=True)
    return Bootstrapped(Corpus.join(corpora), np.concatenate(maps))


def lambda_returns(outputs: Array, move_numbers: Array, final: Array, decay: float) -> Array:
    """Return G for each row of `outputs`. `decay` is λ, which applies once for every move."""
    returns = np.empty_like(outputs)
    returns[-1] = final
    for row in reversed(range(len(outputs) - 1)):
        kept = decay ** (move_numbers[row + 1] - move_numbers[row])
        returns[row] = (1 - kept) * outputs[row + 1] + kept * returns[row + 1]
    return returns


def _one_game(games: Corpus, number: int) -> Corpus:
    """Return a copy of one game in the form of self-play, where set-up stones count as moves."""
    facts = games.games[[number]]
    start, setup, length = (int(facts[name][0]) for name in ("start", "setup", "length"))
    span = slice(start, start + setup + length)
    facts["start"], facts["setup"], facts["length"] = 0, 0, setup + length
    moves, targets = games.moves[span].copy(), games.search_targets[span].copy()
    if not len(games.search_targets):
        targets = np.zeros(len(moves), SEARCH_TARGET)
        targets["moves"][:, 0], targets["shares"][setup:, 0] = moves % POINTS, WHOLE_SHARE
    return Corpus(facts, moves, games.endings[[number]], targets)


def _with_returns(
    game: Corpus, is_record: bool, decay: float, evaluator: Evaluator, rng: np.random.Generator
) -> Bootstrapped:
    """Work out the λ-returns of one game. A record's values and leads are set in place."""
    facts, ending, targets = game.games[0], game.endings[0], game.search_targets
    area, places = int(facts["width"]) ** 2, np.flatnonzero(targets["shares"][:, 0])
    copies, symmetries = game.games.repeat(len(places)), rng.integers(SYMMETRIES, size=len(places))
    # Each row has Black's value and lead, and then the ownership.
    outputs = np.hstack(judge_positions(evaluator, copies, game.moves, places, symmetries))
    result = SIGNS[facts["winner"]] or np.sign(ending["margin"])
    final = np.r_[result, ending["margin"], ending["ownership"][:area] / FULL_OWNERSHIP]
    returns = lambda_returns(outputs, places, final, decay)
    if is_record:
        sides = SIGNS[game.moves[places] // POINTS]
        targets["win"][places], targets["lead"][places] = sides * returns[:, :2].T
    ownership = np.zeros((len(targets), MAX_AREA), np.int8)
    ownership[places, :area] = np.rint(FULL_OWNERSHIP * returns[:, 2:])
    return Bootstrapped(game, ownership)
