"""The rollout and tree policies."""

import numpy as np
import pytest
from helpers import played, points, random_game

from kosumi import Game, ModelError
from kosumi.board.geometry import BLACK, NO_POINT, PASS, POINTS, WHITE, grid, turned_indices
from kosumi.board.stones import is_playable, new_board
from kosumi.board.tactics import is_eye, liberties_after
from kosumi.game.game import position_of
from kosumi.game.notation import move_name, parse_move
from kosumi.jit.kernels import struct
from kosumi.jit.rng import new_rng
from kosumi.rollout import policy
from kosumi.rollout.move_features import MOST_FEATURES, list_all, sum_logits, tree_logits
from kosumi.rollout.playout import PLAYOUT, advance, begin
from kosumi.rollout.replies import new_replies, recall_reply, remember_reply
from kosumi.rollout.rollouts import learned_move, roll_out


def features(game, tables, for_tree=False):
    where, which = np.empty(MOST_FEATURES, np.uint16), np.empty(MOST_FEATURES, np.int32)
    count = list_all(position_of(game).board, tables, for_tree, where, which)
    return where[:count], which[:count]


def moves_with(game, tables, feature, for_tree=False):
    where, which = features(game, tables, for_tree)
    return {move_name(point, game.size) for point in where[which == feature]}


@pytest.mark.parametrize("size", [3, 9, 19])
def test_incremental_chances_agree_with_starting_afresh(model, size):
    tables, rng = model.patterns.tables, new_rng(size)
    running, fresh = struct(PLAYOUT), struct(PLAYOUT)
    for _ in range(4):
        begin(running, new_board(size), tables)
        for _ in range(2 * size * size):
            advance(running, learned_move(running, tables, rng), running.board.to_play, tables)
            begin(fresh, running.board, tables)
            for field in ("chance", "subtotal", "total", "state"):
                np.testing.assert_array_equal(running[field], fresh[field])


def test_rollouts_draw_moves_by_the_softmax_that_was_trained(model):
    *_, game = random_game(7, 25, seed=3)
    tables, playout, rng = model.patterns.tables, struct(PLAYOUT), new_rng(0)
    logits = np.full(POINTS, -np.inf, np.float32)
    sum_logits(*features(game, tables), model.patterns.rollout_weights, logits)
    begin(playout, position_of(game).board, tables)
    drawn = np.bincount([learned_move(playout, tables, rng) for _ in range(20_000)], None, POINTS)
    np.testing.assert_allclose(drawn / 20_000, np.exp(logits) / np.exp(logits).sum(), atol=0.015)


def test_tree_policy_is_the_same_under_symmetry_and_for_either_colour(model):
    def logits(game):
        result = np.zeros(POINTS, np.float32)
        tree_logits(position_of(game).board, model.patterns.tables, result)
        return result[grid(9).ravel()]

    *_, game = random_game(9, 40, seed=5)
    for symmetry, indices in enumerate(turned_indices(9)):
        turned = dict(zip(points(9), np.take(points(9), indices), strict=True))
        first = "white" if symmetry % 3 else "black"
        twin = played(" ".join(turned[move] for _, move in game.moves), to_play=first)
        np.testing.assert_allclose(logits(twin)[indices], logits(game), atol=1e-4)


def test_features_of_an_atari(model):
    game = Game.from_diagram(
        """
        5 . . . . .
        4 . X O . .
        3 X O X . .
        2 . . . . .
        1 . O . . .
          A B C D E
        """,
        to_play="white",
    )
    game.play("D3")
    tables = model.patterns.tables
    assert moves_with(game, tables, policy.SAVE_ATARI) == {"C2", "B2"}
    assert moves_with(game, tables, policy.NEIGHBOUR) == {"D4", "E3", "D2"}
    assert moves_with(game, tables, policy.SELF_ATARI, for_tree=True) == {"A1"}
    assert moves_with(game, tables, policy.DISTANCE + 4, for_tree=True) == {"A5", "A1"}


def test_nakade_hits_the_middle_of_three_captured_stones(model):
    game = Game.from_diagram(
        """
        7 . . . . . . .
        6 . . . . . . .
        5 . . . . . . .
        4 . . . . . . .
        3 X X X X X X X
        2 X O O O O O X
        1 X O X X X . .
          A B C D E F G
        """,
        to_play="white",
    )
    game.play("F1")
    where, which = features(game, model.patterns.tables)
    nakade = (which >= policy.NAKADE) & (which < policy.SHAPE)
    weights = model.patterns.rollout_weights[which[nakade]]
    assert (nakade.sum(), move_name(where[nakade][weights.argmax()], 7)) == (3, "D1")


@pytest.mark.parametrize("learned", [False, True])
def test_a_rollout_ends_with_only_eyes_and_seki_left(model, learned):
    playout = struct(PLAYOUT)
    playout.is_uniform = not learned
    roll_out(playout, new_board(9), model.patterns.tables, new_replies(), 0.0, new_rng(1))
    board = playout.board
    assert board.passes == 2
    for point in board.empties[: board.empty_count].tolist():
        for colour in (BLACK, WHITE):
            is_useful = is_playable(board, point, colour) and not is_eye(board, point, colour)
            assert not is_useful or (learned and liberties_after(board, point, colour, 2) == 1)


def test_last_good_reply_holds_only_in_its_context(model):
    replies, reply = new_replies(), parse_move("A9", 9)
    board = position_of(played("G7 C3 E5")).board
    remember_reply(replies, board, reply)
    assert recall_reply(replies, position_of(played("G3 C3 E5")).board) == reply
    assert recall_reply(replies, position_of(played("G7 E4 E5")).board) == NO_POINT
    assert recall_reply(replies, position_of(played("B9 C3 E5")).board) == NO_POINT
    playout = struct(PLAYOUT)
    roll_out(playout, board, model.patterns.tables, replies, 1.0, new_rng(2))
    assert playout.board.played_at[reply] == 4
    remember_reply(replies, board, PASS)
    assert recall_reply(replies, board) == reply


def test_damaged_weights_are_refused(model):
    with pytest.raises(ModelError, match="cannot be read"):
        policy.PatternPolicies.from_bytes(model.patterns.to_bytes()[:1000])
