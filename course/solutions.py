"""Answers to the exercises. Try them yourself first."""

from collections.abc import Callable

import numpy as np
import torch
from toolbox.learning import turn


def liberties(board: np.ndarray) -> np.ndarray:
    """Notebook 1. Flood each chain, and collect the empty points beside it in a set."""
    counts, points = np.zeros_like(board), set(np.ndindex(board.shape))
    for start in points:
        if board[start] == 0:
            continue
        chain, free = [start], set()
        for row, column in chain:  # The list grows while the loop runs.
            beside = {(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)}
            for point in beside & points:
                if board[point] == 0:
                    free.add(point)
                elif board[point] == board[start] and point not in chain:
                    chain.append(point)
        counts[start] = len(free)
    return counts


def amaf(rollouts: list[tuple[list[str], float]]) -> dict[str, float]:
    """Notebook 2. The player's own moves are those at the even places."""
    results: dict[str, list[float]] = {}
    for moves, z in rollouts:
        for move in set(moves) - {"pass"}:
            if moves.index(move) % 2 == 0:
                results.setdefault(move, []).append(z)
    return {move: sum(zs) / len(zs) for move, zs in results.items()}


def ensemble(network: Callable[[torch.Tensor], torch.Tensor], planes: torch.Tensor) -> torch.Tensor:
    """Notebook 3. The opposite rotation undoes a rotation, and each reflection undoes itself."""
    size, views = planes.shape[-1], []
    for symmetry in range(8):
        seen = network(turn(planes, symmetry)).softmax(1).reshape(-1, size, size)
        views.append(turn(seen, symmetry if symmetry >= 4 else -symmetry % 4))
    return torch.stack(views).mean(0).flatten(1)


def gradient(logits: np.ndarray, move: int, z: float, baseline: float) -> np.ndarray:
    """Notebook 4. The derivative of log p(move) by a logit is 1 - p for the move, and else -p."""
    p = np.exp(logits) / np.exp(logits).sum()
    return (z - baseline) * (np.eye(len(p))[move] - p)


def select(n: np.ndarray, p: np.ndarray, q: np.ndarray, c_puct: float) -> int:
    """Notebook 5."""
    return int(np.argmax(q + c_puct * p * np.sqrt(1 + n.sum()) / (1 + n)))


def false_resignations(games: list[tuple[list[float], str]], threshold: float) -> float:
    """Notebook 6. Only the first value below the threshold counts, since the game would end."""
    were_wrong = []
    for values, winner in games:
        if low := [number for number, value in enumerate(values) if value < threshold]:
            were_wrong.append(winner == ("black", "white")[low[0] % 2])
    return sum(were_wrong) / max(1, len(were_wrong))
