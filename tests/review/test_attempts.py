"""Judging a new try at a listed mistake, and warning of a blunder in a game."""

import pytest
from scripted_judge import BEST, ScriptedJudge, move, quiet_game, reviewed

from kosumi.review.attempts import find_blunder, judge_attempt


@pytest.fixture(scope="module")
def review():
    return reviewed(quiet_game(4), ScriptedJudge({3: 10}, is_strong=True))


def test_the_two_moves_of_the_list_keep_their_verdicts_whatever_a_new_search_would_say(review):
    contrary = ScriptedJudge({3: -20}, is_strong=True)
    best, played = (
        judge_attempt(contrary, review.games[2], review.mistakes[0], each)
        for each in (BEST, move(3))
    )
    assert (best.verdict, best.is_solved, best.points_lost) == ("best", True, 0)
    assert (played.verdict, played.is_solved, played.points_lost) == ("played", False, 10)


@pytest.mark.parametrize(
    ("loss", "verdict"), [(-3, "good"), (1, "good"), (4, "better"), (11, "same"), (15, "worse")]
)
def test_another_move_is_compared_with_the_best_and_with_the_games(review, loss, verdict):
    judge = ScriptedJudge({}, is_strong=True, points={"C10": loss})
    attempt = judge_attempt(judge, review.games[2], review.mistakes[0], "C10")
    assert (attempt.verdict, attempt.is_solved) == (verdict, verdict == "good")
    assert (attempt.points_lost, attempt.line[0]) == (max(0, loss), "C10")
    assert (f"game's move, {move(3)}," in attempt.text, BEST in attempt.text) == (True, False)


@pytest.mark.parametrize("is_strong", [False, True])
def test_only_a_blunder_gets_a_warning_and_a_sound_move_needs_no_deep_search(review, is_strong):
    judge = ScriptedJudge({}, is_strong=is_strong, points={"C10": 2, "D10": 6, "E10": 12})
    game = review.games[2]
    assert (find_blunder(judge, game, "C10"), judge.deep_searches) == (None, 0)
    assert find_blunder(judge, game, "D10") is None
    blunder = find_blunder(judge, game, "E10")
    assert (blunder.number, blunder.points_lost, bool(blunder.reason)) == (3, 12, is_strong)


def test_a_check_that_is_cut_short_gives_no_verdict(review):
    judge, game = ScriptedJudge({3: 20}), review.games[2]
    assert judge_attempt(judge, game, review.mistakes[0], "C10", lambda: True) is None
    assert find_blunder(judge, game, "C10", lambda: True) is None
