"""Two toy problems with known answers: XOR tests backpropagation, and tic-tac-toe tests TD(λ)."""

import dataclasses

import numpy as np

from kosumi.base.settings import between
from kosumi.classic.perceptron import (
    MOST_HIDDEN,
    Perceptron,
    backpropagate,
    new_perceptron,
    output,
)
from kosumi.classic.td_lambda import td_step
from kosumi.jit.kernels import Array, kernel, scratch
from kosumi.jit.rng import random_below, random_fraction
from kosumi.training.runs.run import Run
from kosumi.training.stages.scratchgo.stage import LearnGame, PerceptronStage, TdLambdaStage

XOR_INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32)

# A position is float32[2 * _SQUARES]: the squares of X, and then those of O.
_SQUARES, _MARKS = 9, 18
_X, _O = range(2)
_GRID = np.arange(_SQUARES).reshape(3, 3)
_LINES = np.array([*_GRID, *_GRID.T, _GRID.diagonal(), _GRID[::-1].diagonal()])


@dataclasses.dataclass(frozen=True, kw_only=True)
class XorStage(PerceptronStage):
    """The `xor` stage. One "game" is one pass over the four cases."""

    hidden: int = between(2, 1, MOST_HIDDEN)
    rate: float = between(0.5, 0, 10)

    _inputs = 2

    def _game_learner(self, run: Run) -> LearnGame:
        def learn(network: Perceptron, rate: float, _: Array) -> tuple[float, int]:
            errors = [backpropagate(network, xy, float(xy[0] != xy[1]), rate) for xy in XOR_INPUTS]
            return sum(errors), len(errors)

        return learn

    def _findings(self, network: Perceptron) -> str:
        outputs = ", ".join(f"{output(network, xy):.3f}" for xy in XOR_INPUTS)
        return f"XOR of 00, 01, 10 and 11: {outputs}."


@dataclasses.dataclass(frozen=True, kw_only=True)
class TicTacToeStage(TdLambdaStage):
    """The `tic-tac-toe` stage. The perceptron learns the value of a position for X."""

    hidden: int = between(64, 1, MOST_HIDDEN)
    rate: float = between(0.1, 0, 10)
    games: int = between(300_000, 1)
    epsilon: float = between(0.4, 0, 1)

    _inputs = _MARKS
    _GAMES_A_SECOND = 25_000

    def _game_learner(self, run: Run) -> LearnGame:
        trace = new_perceptron(self._inputs, self.hidden)
        return lambda network, rate, rng: _play(network, trace, rate, self.fade, self.epsilon, rng)

    def _findings(self, network: Perceptron) -> str:
        (first, lost_first), (second, lost_second) = (lines_lost(network, s) for s in (_X, _O))
        return (
            f"Of all the lines of play against it, it loses {lost_first} of {first} as X "
            f"and {lost_second} of {second} as O."
        )


def lines_lost(network: Perceptron, side: int, marks: Array | None = None) -> tuple[int, int]:
    """Play `side` against every possible opponent. Return the numbers of games and of losses."""
    marks = np.zeros(_MARKS, np.float32) if marks is None else marks
    mover = int(marks.sum()) % 2
    if _has_won(marks, 1 - mover) or marks.sum() == _SQUARES:
        return 1, int(_has_won(marks, 1 - side))
    squares = [square for square in range(_SQUARES) if _is_free(marks, square)]
    games = lost = 0
    for square in [best_square(network, marks, mover)[0]] if mover == side else squares:
        after = marks.copy()
        after[mover * _SQUARES + square] = 1
        its_games, its_lost = lines_lost(network, side, after)
        games, lost = games + its_games, lost + its_lost
    return games, lost


@kernel
def _is_free(marks: Array, square: int) -> bool:
    return marks[square] + marks[_SQUARES + square] == 0


@kernel
def _has_won(marks: Array, side: int) -> bool:
    for line in range(len(_LINES)):
        count = 0.0
        for place in range(3):
            count += marks[side * _SQUARES + _LINES[line, place]]
        if count == 3:
            return True
    return False


@kernel
def best_square(network: Perceptron, marks: Array, mover: int) -> tuple[int, float]:
    """Return the network's favourite move, and the value for X of the position after it.

    There is no search and no test for a win, so the network must learn even what a win is.
    """
    best, best_value, side = 0, -np.inf, 1 - 2 * mover
    for square in range(_SQUARES):
        if _is_free(marks, square):
            marks[mover * _SQUARES + square] = 1
            value = side * output(network, marks)
            if value > best_value:
                best, best_value = square, value
            marks[mover * _SQUARES + square] = 0
    return best, side * best_value


@kernel
def _play(
    network: Perceptron, trace: Perceptron, rate: float, lambda_: float, epsilon: float, rng: Array
) -> tuple[float, int]:
    """Play one game against itself, and take a step of TD(λ) at each move."""
    marks = scratch(_MARKS, np.float32)
    for number in range(_MARKS):
        marks[number] = 0
    errors, trace_decay, ply = 0.0, 0.0, 0
    while ply < _SQUARES and not _has_won(marks, 1 - ply % 2):
        square, value = best_square(network, marks, ply % 2)
        errors += td_step(network, trace, marks, value, rate, trace_decay)
        trace_decay = lambda_
        if random_fraction(rng) < epsilon:
            square, trace_decay = random_below(rng, _SQUARES), 0.0
            while not _is_free(marks, square):
                square = random_below(rng, _SQUARES)
        marks[ply % 2 * _SQUARES + square] = 1
        ply += 1
    result = 1.0 * _has_won(marks, _X) - _has_won(marks, _O)
    return errors + td_step(network, trace, marks, result, rate, trace_decay), ply + 1
