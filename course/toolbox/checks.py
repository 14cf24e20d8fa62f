"""The checks of the exercises. Each prints its verdict, and returns whether the answer is right."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import kosumi
from toolbox.games import new_game, play_games, uniform


class NotYetError(Exception):
    """The student's function gave a wrong answer."""


def _check(examine: Callable[[Any], None]) -> Callable[[Any], bool]:
    @functools.wraps(examine)
    def check(answer: Any) -> bool:
        try:
            examine(answer)
        except NotImplementedError:
            print("Not yet: write the function, and run this cell again.")
        except NotYetError as fault:
            print(f"Not yet: {fault}")
        else:
            print("Correct.")
            return True
        return False

    return check


def _expect(found: Any, wanted: Any, case: str) -> None:
    wanted = np.asarray(wanted)
    if found is None:
        raise NotYetError("your function returns nothing.")
    if (found := np.asarray(found, float)).shape != wanted.shape:
        raise NotYetError(f"the shape should be {wanted.shape}, not {found.shape}.")
    if not np.allclose(found, wanted, atol=1e-5):
        raise NotYetError(f"{case}\nExpected:\n{wanted.round(3)}\nYours:\n{found.round(3)}")


@_check
def check_liberties(liberties: Callable[[np.ndarray], np.ndarray]) -> None:
    """Compare it with the encoder's planes on random positions, the simplest first."""
    for moves in (1, 6, 12, 20, 30):
        for game in play_games(uniform, uniform, 6, 4, moves):
            planes, names = kosumi.encode(game, "alphago")
            counts = np.tensordot(np.arange(1, 9), planes[names.index("liberties 1") :][:8], 1)
            found = liberties(np.asarray(game))
            found = None if found is None else np.minimum(found, 8)
            _expect(found, counts.astype(int), f"in this position, with 8 for 8 or more:\n{game}")


@_check
def check_amaf(amaf: Callable[[list[tuple[list[str], float]]], dict[str, float]]) -> None:
    """Try it on rollouts that are short enough to work out by hand."""
    cases: list[tuple[list[tuple[list[str], float]], dict[str, float]]] = [
        ([(["A1"], 1), (["A1"], -1), (["B2"], 1)], {"A1": 0, "B2": 1}),
        ([(["A1", "B2", "C3"], 1), (["C3", "A1"], -1)], {"A1": 1, "C3": 0}),
        ([(["pass", "B2", "C3", "pass", "pass"], -1)], {"C3": -1}),
        ([(["A1", "B2", "C3", "D4", "B2"], 1)], {"A1": 1, "C3": 1}),
        ([(["A1", "B2", "A1"], 1), (["A1"], -1)], {"A1": 0}),
    ]
    for rollouts, wanted in cases:
        if (found := amaf(rollouts)) != wanted:
            raise NotYetError(f"for {rollouts}\nit should be {wanted}, not {found}.")


@_check
def check_ensemble(ensemble: Callable[[Any, Any], Any]) -> None:
    """Try it with two networks whose ensembles are known."""
    import torch

    planes = torch.rand(2, 3, 4, 4, generator=torch.Generator().manual_seed(0))

    def pointwise(x: torch.Tensor) -> torch.Tensor:
        return 3 * x[:, 0].flatten(1)

    def biased(x: torch.Tensor) -> torch.Tensor:
        return 50.0 * (torch.arange(16) == 1).expand(len(x), 16)

    case = "a network that looks at each point alone must get its own probabilities back."
    _expect(ensemble(pointwise, planes), pointwise(planes).softmax(1), case)
    images = np.isin(np.arange(16), [1, 2, 4, 7, 8, 11, 13, 14]) / 8
    case = "a network that always plays B4 must give an eighth to each of that point's images."
    _expect(ensemble(biased, planes), [images, images], case)


@_check
def check_gradient(gradient: Callable[[np.ndarray, int, float, float], np.ndarray]) -> None:
    """Compare it with the slope that is found by nudging each logit."""
    cases = [([0, 0], 0, 1, 0), ([0, 0, 0], 2, -1, 0), ([1, -2, 0.5, 3], 1, 1, 0.6)]
    for given, move, z, baseline in cases:
        logits = np.array(given, float)
        nudged = logits + 1e-6 * np.eye(len(logits))
        before = logits[move] - np.logaddexp.reduce(logits)
        slope = (nudged[:, move] - np.logaddexp.reduce(nudged, 1) - before) / 1e-6
        case = f"with logits {given}, move {move}, z = {z} and baseline {baseline}:"
        _expect(gradient(logits, move, z, baseline), (z - baseline) * slope, case)


@_check
def check_select(select: Callable[[np.ndarray, np.ndarray, np.ndarray, float], int]) -> None:
    """Have it predict which move each simulation of a real search takes at the root."""

    def judge(games: list[kosumi.Game]) -> tuple[np.ndarray, np.ndarray]:
        noise = np.array([np.random.default_rng(abs(game.key)).random(27) for game in games])
        return noise[:, :26] ** 4, 2 * noise[:, 26] - 1

    for c_puct in (1.0, 5.0):
        game = new_game(5)
        engine = kosumi.Engine(evaluator=judge, settings=kosumi.SearchSettings(c_puct=c_puct))
        children = engine.search(game, visits=2).tree.children
        for _ in range(30):
            n, p, q = np.array([(child.N, child.P, child.Q) for child in children]).T
            found, root = select(n, p, q, c_puct), engine.step(game).tree
            taken = next(i for i, old in enumerate(children) if root.child(old.move).N > old.N)
            if np.ndim(found) or found != taken:
                raise NotYetError(
                    f"with c_puct = {c_puct}, the search took move {taken}, not {found}.\n"
                    f"N = {n}\nP = {p.round(3)}\nQ = {q.round(3)}"
                )
            children = root.children


@_check
def check_false_resignations(
    share: Callable[[list[tuple[list[float], str]], float], float],
) -> None:
    """Try it on games that are short enough to work out by hand."""
    right, wrong = ([0.1, -0.95], "black"), ([-0.9, 0.8, 0.7], "black")
    cases: list[tuple[list[tuple[list[float], str]], float]] = [
        ([right], 0),
        ([wrong], 1),
        ([right, wrong, ([0.2, -0.3], "white")], 0.5),
        ([([0.0, -0.9, -0.9], "black")], 0),
        ([([0.0, -0.9, -0.99], "white")], 1),
        ([([0.2, -0.3], "white")], 0),
    ]
    for games, wanted in cases:
        _expect(share(games, -0.8), wanted, f"with a threshold of -0.8, for {games}")
