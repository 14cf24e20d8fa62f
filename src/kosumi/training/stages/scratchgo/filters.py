"""Training ScratchGo's filters: small perceptrons that each judge one aspect of a move.

The filters for passing, the opening and joseki learn from self-play. The one for shape learns from
game records. `classic/filters.py` describes their inputs.
"""

import dataclasses
from typing import Literal

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between
from kosumi.board.areas import count_area
from kosumi.board.geometry import (
    BLACK,
    PASS,
    POINTS,
    SYMMETRIES,
    point_at,
    sign,
    turn,
)
from kosumi.board.stones import BOARD, Board, clear, is_playable, new_board, play
from kosumi.classic import filters
from kosumi.classic.filters import (
    CORNER,
    MOST_INPUTS,
    input_count,
    see_passing,
    see_shape,
    see_square,
)
from kosumi.classic.heuristic_priors import worth_after
from kosumi.classic.perceptron import (
    MOST_HIDDEN,
    Perceptron,
    backpropagate,
    new_perceptron,
    output,
)
from kosumi.classic.td_lambda import td_step
from kosumi.dataset.store import colour_of, point_of, replay, stored_move
from kosumi.game.game import Game, position_of
from kosumi.game.notation import move_name, parse_move
from kosumi.jit.kernels import Array, Struct, kernel, scratch, signed, struct
from kosumi.jit.rng import random_below, random_fraction
from kosumi.rollout.playout import PLAYOUT, Playout
from kosumi.rollout.policy import PatternPolicies, Tables
from kosumi.rollout.replies import new_replies
from kosumi.rollout.rollouts import move_limit, roll_out, uniform_move
from kosumi.training.runs.run import Run
from kosumi.training.stages.scratchgo.stage import LearnGame, PerceptronStage, TdLambdaStage

_Rollouts = tuple[Playout, Tables, Array]  # What `roll_out` needs, besides the position.

_KOMI = 0.5  # Moving first is worth little in a random game.
_ROLLOUTS = 12  # A game's result is the mean of this many, which cost less than its moves do.
_PASS_CHANCES = (0.1, 0.5)  # How often a random player passes: after a move, and after a pass.
_LONGEST_PASSING_GAME = 512
_MOST_STONES_ELSEWHERE = 7  # Up to this many random moves are played before a joseki begins.
_SHARE_OF_MOVES = 0.25  # The shape filter learns only this share of a game's moves.

# Black's and White's stones on 19x19, just before Black makes the shape by playing K10.
# They serve only to test the shape filter, which is never trained on them.
KNOWN_SHAPES = {
    "bamboo joint": ("J10 J12 K12", "H11 L11"),
    "tiger's mouth": ("J11 L11", "K13"),
    "one-point jump": ("K12", ""),
    "empty triangle": ("J10 J11", "H11 L11"),  # Beside the same white stones as the bamboo joint.
    "dumpling": ("J10 J11 K11", ""),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class PassFilterStage(PerceptronStage):
    """The `pass-filter` stage. It learns the results of random games with occasional passes."""

    hidden: int = between(8, 1, MOST_HIDDEN)
    rate: float = between(0.05, 0, 10)
    size: int = between(9, 2, 19)

    _FILTER, _inputs = "passing", filters.PASS_INPUTS

    def _game_learner(self, run: Run) -> LearnGame:
        board = struct(BOARD)
        seen = np.empty((_LONGEST_PASSING_GAME, self._inputs), np.float32)
        return lambda network, rate, rng: _play_with_passes(
            network, board, self.size, seen, rate, rng
        )

    def _findings(self, network: Perceptron) -> str:
        board, inputs, values = new_board(self.size), np.empty(self._inputs, np.float32), []
        play(board, PASS, BLACK)
        for lead, passes in ((5.0, True), (5.0, False), (-5.0, True), (-5.0, False)):
            see_passing(lead, passes, board, inputs)
            values.append(output(network, inputs))
        return (
            "After a pass, 5 points ahead, passing is worth {:+.2f} and playing {:+.2f}. "
            "5 points behind they are worth {:+.2f} and {:+.2f}."
        ).format(*values)


@kernel
def _play_with_passes(
    network: Perceptron, board: Board, size: int, seen: Array, rate: float, rng: Array
) -> tuple[float, int]:
    owners = scratch(POINTS, np.uint8)
    clear(board, size)
    limit = min(move_limit(board), len(seen))
    while board.passes < 2 and board.move_number < limit:
        move = (
            PASS if random_fraction(rng) < _PASS_CHANCES[board.passes] else uniform_move(board, rng)
        )
        lead = sign(board.to_play) * (count_area(board.colour, owners) - _KOMI)
        see_passing(lead, move == PASS, board, seen[board.move_number])
        play(board, move, board.to_play)
    result, errors = np.sign(count_area(board.colour, owners) - _KOMI), 0.0
    for ply in range(board.move_number):
        errors += backpropagate(network, seen[ply], result * (1 - 2 * (ply % 2)), rate)
    return errors, board.move_number


@dataclasses.dataclass(frozen=True, kw_only=True)
class OpeningFilterStage(TdLambdaStage):
    """The `opening-filter` stage. It plays ten moves, and random rollouts then give the result."""

    rate: float = between(0.02, 0, 10)
    games: int = between(40_000, 1)
    size: int = between(9, CORNER, 19)

    _FILTER, _GAMES_A_SECOND = "opening", 1200

    @property
    def _width(self) -> int:
        return self.size

    @property
    def _inputs(self) -> int:
        return filters.opening_inputs(self.size)

    def _game_learner(self, run: Run) -> LearnGame:
        trace, board = new_perceptron(self._inputs, self.hidden), new_board(self.size)
        (playout := struct(PLAYOUT)).is_uniform = True
        rollouts = playout, PatternPolicies.untrained().tables, new_replies()
        return lambda network, rate, rng: _play_square(
            network, trace, board, rollouts, self._width, self.fade, self.epsilon, rate, rng
        )

    def _findings(self, network: Perceptron) -> str:
        board, spare, line = new_board(self.size), struct(BOARD), []
        for _ in range(4):
            move, _ = _best_in_square(network, board, self._width, spare)
            play(board, move, board.to_play)
            line.append(move_name(move, self.size))
        return f"It opens {' '.join(line)}."


@dataclasses.dataclass(frozen=True, kw_only=True)
class JosekiFilterStage(OpeningFilterStage):
    """The `joseki-filter` stage. It plays eight moves in a 5x5 corner, to own as much as it can."""

    features: Literal["raw", "rich"] = "rich"

    _FILTER, _GAMES_A_SECOND = "joseki", 3000

    @property
    def _width(self) -> int:
        return CORNER

    @property
    def _inputs(self) -> int:
        return filters.RAW_CORNER_INPUTS if self.features == "raw" else filters.RICH_CORNER_INPUTS

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size == CORNER:
            raise KosumiError(f"size must be more than {CORNER}, the width of a corner")


@kernel
def _best_in_square(
    network: Perceptron, board: Board, width: int, spare: Board
) -> tuple[int, float]:
    """Return the filter's best move in the upper left square, and Black's value after that move."""
    inputs, best, best_value = scratch(MOST_INPUTS, np.float32), PASS, -1.0
    for row in range(width):
        for move in range(point_at(row, 0), point_at(row, width)):
            if is_playable(board, move, board.to_play):
                value = worth_after(network, board, move, width, 0, spare, inputs)
                best, best_value = (move, value) if value > best_value else (best, best_value)
    return best, sign(board.to_play) * best_value


@kernel
def _play_square(
    network: Perceptron,
    trace: Perceptron,
    board: Board,
    rollouts: _Rollouts,
    width: int,
    lambda_: float,
    epsilon: float,
    rate: float,
    rng: Array,
) -> tuple[float, int]:
    """Learn one game in the upper left square of this width: a corner, or the whole board."""
    inputs, size = scratch(MOST_INPUTS, np.float32), board.width
    clear(board, size)
    for _ in range(random_below(rng, _MOST_STONES_ELSEWHERE + 1) if width < size else 0):
        move = uniform_move(board, rng)
        play(board, move if max(turn(move, size, 0)) >= width else PASS, board.to_play)
    errors, trace_decay = 0.0, 0.0
    plies = filters.CORNER_STONES if width < size else filters.OPENING_PLIES
    for _ in range(plies):
        move, value = _best_in_square(network, board, width, rollouts[0].board)
        see_square(board, width, 0, input_count(network), inputs)
        errors += td_step(network, trace, inputs, value, rate, trace_decay)
        trace_decay = lambda_
        if random_fraction(rng) < epsilon:
            move, trace_decay = point_at(random_below(rng, width), random_below(rng, width)), 0.0
        play(board, move if is_playable(board, move, board.to_play) else PASS, board.to_play)
    see_square(board, width, 0, input_count(network), inputs)
    result = _rolled_out(board, rollouts, width, rng)
    return errors + td_step(network, trace, inputs, result, rate, trace_decay), plies + 1


@kernel
def _rolled_out(board: Board, rollouts: _Rollouts, width: int, rng: Array) -> float:
    """Return Black's mean result in rollouts. For a corner, return its mean ownership there."""
    playout, tables, no_replies = rollouts
    owners, total = scratch(POINTS, np.uint8), 0.0
    for _ in range(_ROLLOUTS):
        roll_out(playout, board, tables, no_replies, 0.0, rng)
        margin = count_area(playout.board.colour, owners)
        if width == board.width:
            total += np.sign(margin - _KOMI)
            continue
        for row in range(width):
            for point in range(point_at(row, 0), point_at(row, width)):
                total += sign(owners[point]) / width**2
    return total / _ROLLOUTS


@dataclasses.dataclass(frozen=True, kw_only=True)
class ShapeFilterStage(PerceptronStage):
    """The `shape-filter` stage. It learns +1 for an expert's move, and -1 for a random one."""

    hidden: int = between(24, 1, MOST_HIDDEN)
    games: int = between(100_000, 1)

    _FILTER, _inputs, _GAMES_A_SECOND = "shape", filters.SHAPE_INPUTS, 8000

    def _game_learner(self, run: Run) -> LearnGame:
        games, moves, board = run.store.training_games(), run.store.moves, struct(BOARD)
        return lambda network, rate, rng: _learn_shapes(
            network, board, games[random_below(rng, len(games))], moves, rate, rng
        )

    def _findings(self, network: Perceptron) -> str:
        ratings = ", ".join(f"{name} {value:+.2f}" for name, value in rate_shapes(network).items())
        return f"In the middle of the board it rates: {ratings}."


def rate_shapes(network: Perceptron) -> dict[str, float]:
    """Return the shape filter's output for each known shape, averaged over the symmetries."""
    ratings, inputs = {}, np.empty(MOST_INPUTS, np.float32)
    for name, (black, white) in KNOWN_SHAPES.items():
        board, views = position_of(Game(black=black.split(), white=white.split())).board, []
        for symmetry in range(SYMMETRIES):
            see_shape(board, parse_move("K10", 19), symmetry, inputs)
            views.append(output(network, inputs))
        ratings[name] = float(np.mean(views))
    return ratings


@kernel
def _learn_shapes(
    network: Perceptron, board: Board, game: Struct, moves: Array, rate: float, rng: Array
) -> tuple[float, int]:
    inputs, errors, count = scratch(MOST_INPUTS, np.float32), 0.0, 0
    replay(board, game, moves, 0)
    for number in range(game.length):
        stored = stored_move(game, moves, number)
        move, board.to_play = point_of(stored), colour_of(stored)
        if move != PASS and random_fraction(rng) < _SHARE_OF_MOVES:
            other = signed(board.empties[random_below(rng, board.empty_count)])
            if other != move and is_playable(board, other, board.to_play):
                for point, target in ((move, 1.0), (other, -1.0)):
                    see_shape(board, point, random_below(rng, SYMMETRIES), inputs)
                    errors += backpropagate(network, inputs, target, rate)
                count += 2
        play(board, move, board.to_play)
    return errors, count
