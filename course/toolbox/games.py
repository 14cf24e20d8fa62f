"""Playing many games side by side, so that a network can judge all their positions at once.

A policy is a function from a list of games to weights [games, size * size], one for each point.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

import kosumi

Policy: TypeAlias = Callable[[list[kosumi.Game]], np.ndarray]

rng = np.random.default_rng(0)


def new_game(size: int) -> kosumi.Game:
    """Under the Tromp-Taylor rules no stone is taken off as dead, so `score` is always exact."""
    return kosumi.Game(size, komi=7.5, rules="tromp-taylor")


def sensible(games: Sequence[kosumi.Game]) -> np.ndarray:
    """Return bool[games, size * size]: the legal moves that fill none of the player's own eyes."""
    planes, names = kosumi.encode(games, "alphago")
    keeps_eyes = planes[:, names.index("sensibleness")].reshape(len(games), -1) > 0
    return keeps_eyes & [game.legal_mask()[:-1] for game in games]


def uniform(games: list[kosumi.Game]) -> np.ndarray:
    """The policy that likes every move equally."""
    return np.ones((len(games), games[0].size ** 2))


def play_games(
    black: Policy, white: Policy, size: int, count: int, moves: int | None = None
) -> list[kosumi.Game]:
    """Play games in which each player draws a sensible move by its weights, or else passes.

    A game ends with two passes, or after `moves` moves, by default three for each point.
    """
    games = [new_game(size) for _ in range(count)]
    for number in range(moves or 3 * size * size):
        if not (playing := [game for game in games if not game.is_over]):
            break
        weights = ((white if number % 2 else black)(playing) + 1e-30) * sensible(playing)
        # Dividing by exponential noise makes each move the largest with its own probability.
        drawn = (weights / rng.exponential(size=weights.shape)).argmax(1)
        for game, index, has_move in zip(playing, drawn.tolist(), weights.any(1), strict=True):
            game.play(game.move_at(index) if has_move else "pass")
    return games


def outcome(game: kosumi.Game, colour: str) -> float:
    """Return z for a finished game: 1 if this colour has won, and -1 if it has lost."""
    return float(np.sign(game.score())) * (1 if colour == "black" else -1)


def win_rate(policy: Policy, opponent: Policy, size: int, count: int) -> float:
    """Return the share of games that `policy` wins, with half of them as Black."""
    results = [outcome(game, "black") for game in play_games(policy, opponent, size, count // 2)]
    results += [outcome(game, "white") for game in play_games(opponent, policy, size, count // 2)]
    return (1 + float(np.mean(results))) / 2
