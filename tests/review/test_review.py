"""Which moves a review lists."""

import collections
import dataclasses
import threading

import pytest
from helpers import tree_of
from scripted_judge import ScriptedJudge, listed, move, quiet_game, reviewed

from kosumi import Game, KosumiError
from kosumi.mcts.settings import never
from kosumi.review.mistakes import as_mistake, compare_move
from kosumi.review.review import Review
from kosumi.review.thresholds import STRONG


def test_large_losses_are_listed_worst_first_and_small_ones_are_not():
    review = reviewed(quiet_game(12), ScriptedJudge({3: 8, 4: 5, 7: 2, 10: 20}))
    assert listed(review) == [(10, 20), (3, 8)]
    worst = review.mistakes[0]
    assert (worst.colour, worst.played[0], worst.better[0]) == ("white", move(10), "K10")
    assert [each.lead for each in review.evaluations[2:5]] == [0, -8, -3]
    assert "Only large mistakes" in review.note


def test_the_deep_search_has_the_last_word_on_the_size_of_a_loss():
    judge = ScriptedJudge({3: 15, 6: 5}, deep={3: 7, 6: 9})
    assert listed(reviewed(quiet_game(8), judge)) == [(6, 9)]


@pytest.mark.parametrize("number", [3, 4])
def test_a_loss_that_the_network_doubts_in_one_symmetry_is_not_listed(number):
    review = reviewed(quiet_game(6), ScriptedJudge({number: 15}, network={number: 1}))
    assert (review.mistakes, review.are_players_too_strong) == ([], False)
    assert "No large mistake" in review.note


def test_players_whose_surprises_make_up_for_their_losses_get_a_note_in_place_of_a_list():
    losses = {5: 12, 20: 12, 31: 12}
    assert len(reviewed(quiet_game(50), ScriptedJudge(losses)).mistakes) == 3
    judge = ScriptedJudge(losses | {8: -9, 25: -9})
    review = reviewed(quiet_game(50), judge)
    assert (review.mistakes, review.are_players_too_strong, judge.deep_searches) == ([], True, 0)
    assert "beyond this model" in review.note


def test_even_strong_players_are_told_of_a_blunder():
    review = reviewed(quiet_game(50), ScriptedJudge({5: 12, 31: 30}, usual=-0.6))
    assert (listed(review), review.are_players_too_strong) == ([(31, 30)], True)
    assert "only blunders" in review.note


def test_a_short_game_says_nothing_of_its_players():
    assert not reviewed(quiet_game(10), ScriptedJudge({})).are_players_too_strong


def test_a_strong_judge_lists_small_losses_too():
    review = reviewed(quiet_game(50), ScriptedJudge({9: 2, 12: 1.9}, is_strong=True))
    assert listed(review) == [(9, 2)]


def test_a_strong_judge_takes_the_mean_of_its_search_and_its_network():
    judge = ScriptedJudge({3: 4, 6: 4}, is_strong=True, deep={3: 10, 6: 1})
    assert listed(reviewed(quiet_game(8), judge)) == [(3, 7)]


def test_a_move_that_gives_up_points_to_make_the_win_safer_is_no_mistake():
    judge, game = ScriptedJudge({1: 4}, is_strong=True), Game(19)
    least, found = STRONG.in_a_close_game, compare_move(judge, game, "A19", never)
    safer = found._replace(move=dataclasses.replace(found.move, win_rate_lost=-0.3))
    assert as_mistake(judge, game, found, least).points_lost == 4
    assert as_mistake(judge, game, safer, least) is None


def test_with_a_large_lead_every_estimate_must_agree():
    judge = ScriptedJudge({1: 20, 5: 9, 7: 4}, is_strong=True, network={1: 2, 5: 2})
    review = reviewed(quiet_game(8), judge)
    assert [each.number for each in review.mistakes] == [1, 7]
    assert review.points_lost[4] == 2.9  # It is not listed, so it is no mistake in the summary.


def test_a_step_that_is_cut_short_is_done_again():
    judge, tree = ScriptedJudge({3: 8, 6: 20}), quiet_game(8)
    review = Review(tree)
    while not review.is_finished:
        assert review.note == ""
        review.go_on(judge, lambda: True)
        review.go_on(judge)
    assert (listed(review), review.share_done) == ([(6, 20), (3, 8)], 1)
    assert review.evaluations == reviewed(tree, judge).evaluations


def test_several_threads_find_the_same_and_all_of_them_work():
    judge, meeting = ScriptedJudge({3: 8, 6: 20}, threads=3), threading.Barrier(3)
    alone = reviewed(quiet_game(8), ScriptedJudge({3: 8, 6: 20}))
    together = reviewed(quiet_game(8), judge)
    assert (together.mistakes, together.evaluations) == (alone.mistakes, alone.evaluations)
    steps = collections.deque([lambda _: meeting.wait(60) >= 0] * 3)
    judge.work_on(steps, 60, never)
    assert not steps


def test_an_error_in_one_thread_reaches_the_caller_and_loses_no_step():
    def fail(_):
        raise KosumiError("no good")

    steps = collections.deque([fail] * 4)
    with pytest.raises(KosumiError, match="no good"):
        ScriptedJudge({}, threads=2).work_on(steps, 60, never)
    assert len(steps) == 4


def test_a_review_begins_anew_when_its_judge_changes():
    review, first = Review(quiet_game(8)), ScriptedJudge({3: 20})
    second = ScriptedJudge({6: 4}, is_strong=True)
    while review.share_done < 0.3:
        review.go_on(first)
    while not review.is_finished:
        review.go_on(second)
    assert (listed(review), review.evaluations[3].lead) == ([(6, 4)], 0)


def test_handicap_stones_that_are_given_as_moves_are_not_judged():
    tree = tree_of("(;SZ[19]HA[3];B[aa];W[];B[ii];W[];B[ai];W[ee])")
    assert list(Review(tree).judged_moves) == [6]


def test_a_game_of_over_a_thousand_moves_is_refused():
    with pytest.raises(KosumiError, match="at most 1,000 moves"):
        Review(tree_of("(;SZ[9]" + ";B[];W[]" * 501 + ")"))
