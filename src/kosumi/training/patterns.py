"""Learning the rollout and tree policies from records, by Adagrad on the log-likelihood."""

import dataclasses

import numpy as np

from kosumi.base.chance import fraction, new_dice
from kosumi.base.jit import Array, Struct, kernel, scratch, struct
from kosumi.base.progress import Progress
from kosumi.board.geometry import PASS, POINTS
from kosumi.board.stones import BOARD, Board, play
from kosumi.dataset.store import Store, colour_of, point_of, replay, stored_move
from kosumi.rollout.move_features import MOST_FEATURES, list_all, shape_number, sum_logits
from kosumi.rollout.patterns import FORBIDDEN, diamond_key, standard_form, state_of
from kosumi.rollout.policy import PatternPolicies, Tables

_GAMES_FOR_VOCABULARY = 20_000
_FEWEST_SIGHTINGS = 5
_SHARE_OF_MOVES = 0.5  # Neighbouring positions are much alike; more games teach more.
_FIRST_SQUARES = 1.0  # Damps the first steps of a weight, and so keeps rare patterns modest.


@dataclasses.dataclass(frozen=True, kw_only=True)
class PatternSettings:
    rollout_positions: int = 8_000_000
    tree_positions: int = 2_000_000
    response_patterns: int = 40_000
    diamond_patterns: int = 40_000
    rate: float = 0.25


def learn_patterns(store: Store, settings: PatternSettings, seed: int) -> PatternPolicies:
    games = store.games[~store.games["held_out"]]
    shuffler = np.random.default_rng(seed)
    policies = PatternPolicies.untrained(*_vocabulary(shuffler.permutation(games), store, settings))
    board, dice = struct(BOARD), new_dice(seed)
    for title, for_tree, weights, positions in (
        ("Rollout policy", False, policies.rollout_weights, settings.rollout_positions),
        ("Tree policy", True, policies.tree_weights, settings.tree_positions),
    ):
        squares = np.full_like(weights, _FIRST_SQUARES)
        with Progress(title, positions) as progress:
            done = 0
            while done < positions:
                game = games[shuffler.integers(len(games))]
                rate = settings.rate * min(1, 2 - 2 * done / positions)
                _learn_game(
                    board, game, store.moves, policies.tables, for_tree, weights, squares, rate, dice
                )
                step = max(1, round(int(game["length"]) * _SHARE_OF_MOVES))
                done += step
                progress.advance(step)
    return dataclasses.replace(policies)  # Without the tables of the untrained weights.


def _vocabulary(games: Array, store: Store, settings: PatternSettings) -> tuple[Array, Array]:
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
    dice: Array,
) -> None:
    points = scratch(MOST_FEATURES, np.uint16)
    features = scratch(MOST_FEATURES, np.int32)
    chances = scratch(POINTS, np.float32)
    replay(board, game, moves, 0)
    for number in range(game.length):
        stored = stored_move(game, moves, number)
        move = point_of(stored)
        if (
            fraction(dice) < _SHARE_OF_MOVES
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
