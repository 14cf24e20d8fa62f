"""Learning the rollout policy and the tree policy from game records.

Silver et al. 2016, Methods, "Rollout policy". Both are linear softmax policies: a move's logit is
the sum of the weights of its features, which `rollout/move_features.py` lists. They are trained to
give the expert's move a high likelihood. For each feature f of each legal move m, the gradient is

    ∂ log p(expert's move) / ∂w_f = (1 if m is the expert's move, else 0) - p(m)

The paper uses plain SGD. We use Adagrad, which divides each weight's step by the root of its sum of
squared gradients, because some patterns occur far more often than others.
"""

import dataclasses

import numpy as np

from kosumi.base.files import write_atomically
from kosumi.base.progress import Progress
from kosumi.base.settings import between
from kosumi.board.geometry import PASS, POINTS
from kosumi.board.stones import BOARD, Board, play
from kosumi.dataset.store import Store, colour_of, point_of, replay, stored_move
from kosumi.jit.kernels import Array, Struct, kernel, scratch, struct
from kosumi.jit.rng import new_rng, random_fraction
from kosumi.nn.model_file import PATTERNS
from kosumi.rollout.move_features import MOST_FEATURES, list_all, shape_number, sum_logits
from kosumi.rollout.patterns import FORBIDDEN, diamond_key, standard_form, state_of
from kosumi.rollout.policy import MOST_DIAMONDS, PatternPolicies, Tables
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate
from kosumi.training.runs.run import Run
from kosumi.training.runs.stage import Stage, Stages, counted

_GAMES_FOR_VOCABULARY = 20_000
_FEWEST_SIGHTINGS = 5
_SHARE_OF_MOVES = 0.5  # A game's positions are much alike, so it is better to use more games.
_FIRST_SQUARES = 1.0  # This damps a weight's first steps, which keeps rare patterns' weights small.


@dataclasses.dataclass(frozen=True, kw_only=True)
class RolloutPolicyStage(Stage):
    """The `patterns` stage. It stops at its counts of positions even if time is left."""

    rollout_positions: int = between(8_000_000, 1)
    tree_positions: int = between(2_000_000, 1)
    response_patterns: int = between(40_000, 0, MOST_DIAMONDS)
    """How many 12-point patterns around the last move get weights."""
    diamond_patterns: int = between(40_000, 0, MOST_DIAMONDS)
    """How many 12-point patterns around the move itself get a weight in the tree policy."""
    rate: float = between(0.25, 0, 10)

    def reason_to_skip(self, run: Run) -> str | None:
        return "the model in --from brings its own rollout policy" if run.has_start else None

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        seconds = self.rollout_positions / 130_000 + self.tree_positions / 60_000
        return CostEstimate(seconds, 3e6, 1e8)

    def run(self, run: Run, budget: Budget) -> str:
        games, shuffler = run.store.training_games(), np.random.default_rng(run.seed)
        vocabulary = _vocabulary(shuffler.permutation(games), run.store, self)
        policies = PatternPolicies.untrained(*vocabulary)
        rollout, tree = (
            self._learn(policies, for_tree, run.store, shuffler, budget.part(1 / 2))
            for for_tree in (False, True)
        )
        write_atomically(run.folder / PATTERNS, policies.to_bytes())
        return f"The rollout policy learned from {rollout}, and the tree policy from {tree}."

    def _learn(
        self,
        policies: PatternPolicies,
        for_tree: bool,
        store: Store,
        shuffler: np.random.Generator,
        budget: Budget,
    ) -> str:
        """Train one of the two policies, and return in words how many positions it learned."""
        weights = policies.tree_weights if for_tree else policies.rollout_weights
        positions = self.tree_positions if for_tree else self.rollout_positions
        squares = np.full_like(weights, _FIRST_SQUARES)
        games, tables = store.training_games(), policies.tables
        board, rng, done = struct(BOARD), new_rng(int(shuffler.integers(2**32))), 0.0

        def share_done() -> float:
            return max(done / positions, budget.share_done(done, positions))

        with Progress("Tree policy" if for_tree else "Rollout policy", share_done) as progress:
            while (share := share_done()) < 1:
                game = games[shuffler.integers(len(games))]
                rate = self.rate * min(1.0, 2 - 2 * share)
                _learn_game(board, game, store.moves, tables, for_tree, weights, squares, rate, rng)
                done += int(game["length"]) * _SHARE_OF_MOVES
                progress.update()
        return counted(int(done), "position", positions)


def _vocabulary(games: Array, store: Store, settings: RolloutPolicyStage) -> tuple[Array, Array]:
    """Return the commonest 12-point patterns around experts' moves: after them, and before them."""
    games = games[:_GAMES_FOR_VOCABULARY]
    keys = np.empty((2, games["length"].sum(dtype=np.int64)), np.int64)
    board, count = struct(BOARD), 0
    for game in games:
        count = _collect_diamonds(board, game, store.moves, keys, count)

    def commonest(seen: Array, most: int) -> Array:
        distinct, sightings = np.unique(seen, return_counts=True)
        order = np.argsort(-sightings, kind="stable")[:most]
        return distinct[order[sightings[order] >= _FEWEST_SIGHTINGS]]

    return (
        commonest(keys[0, :count], settings.response_patterns),
        commonest(keys[1, :count], settings.diamond_patterns),
    )


@kernel
def _collect_diamonds(board: Board, game: Struct, moves: Array, keys: Array, count: int) -> int:
    """Append both patterns of each move to `keys`, from column `count` on. Return the new count."""
    replay(board, game, moves, 0)
    for number in range(game.length):
        stored = stored_move(game, moves, number)
        move = point_of(stored)
        if move != PASS:
            keys[1, count] = _diamond(board, move, colour_of(stored))
        play(board, move, colour_of(stored))
        if move != PASS:
            keys[0, count] = _diamond(board, move, board.to_play)
            count += 1
    return count


@kernel
def _diamond(board: Board, centre: int, mover: int) -> int:
    states = scratch(POINTS, np.uint8)
    for point in range(POINTS):
        states[point] = state_of(board, point)
    return standard_form(diamond_key(states, centre, mover), 3)


@kernel
def _learn_game(
    board: Board,
    game: Struct,
    moves: Array,
    tables: Tables,
    for_tree: bool,
    weights: Array,
    squares: Array,  # float32[weights]: each weight's sum of squared gradients.
    rate: float,
    rng: Array,
) -> None:
    """Take one step of Adagrad for each of a random share of the game's moves."""
    points = scratch(MOST_FEATURES, np.uint16)
    features = scratch(MOST_FEATURES, np.int32)
    probabilities = scratch(POINTS, np.float32)
    replay(board, game, moves, 0)
    for number in range(game.length):
        stored = stored_move(game, moves, number)
        move = point_of(stored)
        if (
            random_fraction(rng) < _SHARE_OF_MOVES
            and move != PASS
            and colour_of(stored) == board.to_play
            and shape_number(board, move, tables) != FORBIDDEN
        ):
            count = list_all(board, tables, for_tree, points, features)
            sum_logits(points[:count], features[:count], weights, probabilities)
            total = 0.0
            for point in board.empties[: board.empty_count]:
                probabilities[point] = np.exp(max(probabilities[point], np.float32(-60)))
                total += probabilities[point]
            for index in range(count):
                gradient = (points[index] == move) - probabilities[points[index]] / total
                feature = features[index]
                squares[feature] += gradient * gradient
                weights[feature] += rate * gradient / np.sqrt(squares[feature])
        play(board, move, colour_of(stored))
