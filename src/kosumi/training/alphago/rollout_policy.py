"""Learning the rollout and tree policies from records, by Adagrad on the log-likelihood."""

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
from kosumi.training.runs.run import NOTHING_SPENT, Budget, Run
from kosumi.training.runs.stage import Needs, Stage, Stages

_GAMES_FOR_VOCABULARY = 20_000
_FEWEST_SIGHTINGS = 5
_SHARE_OF_MOVES = 0.5  # Neighbouring positions are much alike; more games teach more.
_FIRST_SQUARES = 1.0  # Damps the first steps of a weight, and so keeps rare patterns modest.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Patterns(Stage):
    rollout_positions: int = between(8_000_000, 1)
    tree_positions: int = between(2_000_000, 1)
    response_patterns: int = between(40_000, 0, MOST_DIAMONDS)
    diamond_patterns: int = between(40_000, 0, MOST_DIAMONDS)
    rate: float = between(0.25, 0, 10)

    def is_needed(self, run: Run) -> bool:
        """A run that goes on from a model keeps that model's policies."""
        return not run.has_start

    def needs(self, stages: Stages) -> Needs:
        return Needs(self.rollout_positions / 130_000 + self.tree_positions / 60_000, 3e6, 1e8)

    def run(self, run: Run, budget: Budget) -> None:
        games = run.store.training_games()
        budget.resume(NOTHING_SPENT)  # Reading the records is no part of it.
        shuffler = np.random.default_rng(run.seed)
        vocabulary = _vocabulary(shuffler.permutation(games), run.store, self)
        policies = PatternPolicies.untrained(*vocabulary)
        for for_tree in (False, True):
            self._learn(policies, for_tree, run.store, shuffler, Budget(budget.seconds / 2))
        write_atomically(run.folder / PATTERNS, policies.to_bytes())

    def _learn(
        self,
        policies: PatternPolicies,
        for_tree: bool,
        store: Store,
        shuffler: np.random.Generator,
        budget: Budget,
    ) -> None:
        weights = policies.tree_weights if for_tree else policies.rollout_weights
        positions = self.tree_positions if for_tree else self.rollout_positions
        squares = np.full_like(weights, _FIRST_SQUARES)
        games, tables = store.training_games(), policies.tables
        board, rng, done = struct(BOARD), new_rng(int(shuffler.integers(2**32))), 0.0

        def share_done() -> float:
            return max(done / positions, budget.share_used)

        with Progress("Tree policy" if for_tree else "Rollout policy", share_done) as progress:
            while (share := share_done()) < 1:
                game = games[shuffler.integers(len(games))]
                rate = self.rate * min(1.0, 2 - 2 * share)
                _learn_game(board, game, store.moves, tables, for_tree, weights, squares, rate, rng)
                done += int(game["length"]) * _SHARE_OF_MOVES
                progress.update()


def _vocabulary(games: Array, store: Store, settings: Patterns) -> tuple[Array, Array]:
    """The commonest diamonds around a move: just after it, and just before."""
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
    points = scratch(MOST_FEATURES, np.uint16)
    features = scratch(MOST_FEATURES, np.int32)
    chances = scratch(POINTS, np.float32)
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
            sum_logits(points[:count], features[:count], weights, chances)
            total = 0.0
            for point in board.empties[: board.empty_count]:
                chances[point] = np.exp(max(chances[point], np.float32(-60)))
                total += chances[point]
            for index in range(count):
                gradient = (points[index] == move) - chances[points[index]] / total
                feature = features[index]
                squares[feature] += gradient * gradient
                weights[feature] += rate * gradient / np.sqrt(squares[feature])
        play(board, move, colour_of(stored))
