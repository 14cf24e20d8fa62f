"""What a review says of its mistakes: the summaries, the ranking, and the merging of runs."""

import dataclasses
import json

import pytest
from helpers import tree_of
from scripted_judge import ScriptedJudge, move, quiet_game, reviewed

from kosumi.review.findings import figures_of, findings_of, loss_text
from kosumi.review.reasons import Reason
from kosumi.review.review import Review
from kosumi.review.summary import phase_of, summaries_of


def strongly_reviewed(length, losses, **options):
    return reviewed(quiet_game(length), ScriptedJudge(losses, is_strong=True, **options))


def runs(review, colour=None):
    return sorted([each.number for each in found.run] for found in findings_of(review, colour))


def test_a_summary_has_each_players_mean_loss_classes_and_phases():
    summaries = summaries_of(strongly_reviewed(60, {1: 1, 3: 2, 6: 5, 55: 9, 58: -1}))
    black, white = summaries["black"], summaries["white"]
    assert (black.moves, black.points_lost, black.mean_loss) == (30, 12, 0.4)
    assert black.classes == {"good": 28, "inaccuracy": 1, "mistake": 0, "blunder": 1}
    assert [(x.moves, x.mean_loss) for x in black.phases.values()] == [(25, 0.12), (5, 1.8), (0, 0)]
    assert (white.points_lost, white.classes["mistake"]) == (5, 1)  # A gain offsets no loss.


def test_the_phases_shrink_with_the_board():
    phases = [phase_of(Review(tree_of("(;SZ[9])")), number) for number in (11, 12, 40, 41)]
    assert phases == ["opening", "middle game", "middle game", "endgame"]


def test_a_weak_judge_claims_no_summary_class_or_reason():
    figures = figures_of(reviewed(quiet_game(8), ScriptedJudge({3: 12})))
    (finding,) = figures["findings"]
    assert (figures["summaries"], finding["move_class"], finding["reason"]) == (None, None, None)


def test_a_small_loss_in_a_close_game_comes_before_a_large_one_in_a_decided_game():
    review = strongly_reviewed(30, {3: 4, 9: 70, 19: 20})
    found = [(each.mistake.number, each.is_deciding) for each in findings_of(review)]
    assert found == [(9, True), (3, True), (19, False)]


def test_only_five_findings_are_deciding():
    review = strongly_reviewed(40, dict.fromkeys(range(1, 40, 5), 6))
    assert [each.is_deciding for each in findings_of(review)] == [True] * 5 + [False] * 3


def test_up_to_five_moves_that_miss_the_same_point_are_one_finding():
    review = strongly_reviewed(20, dict.fromkeys([3, 4, 5, 6, 7, 8, 9, 14], 6) | {5: 7})
    assert runs(review) == [[3, 4, 5, 6, 7], [8, 9], [14]]
    assert runs(review, "black") == [[3, 5, 7, 9]]
    first = findings_of(review)[0]
    assert first.mistake.number == 5
    assert first.run_text == "Both players miss the same thing at moves 3, 4, 5, 6 and 7."


def test_different_points_merge_only_if_they_touch_or_concern_the_same_stones():
    review = strongly_reviewed(8, {3: 6, 4: 6, 5: 6}, best={3: "C10", 4: "R10", 5: "D11"})
    assert runs(review) == [[3, 5], [4]]
    reason = Reason(kind="missed_kill", points=("A19", "B19"), text="")
    review.mistakes = [dataclasses.replace(each, reason=reason) for each in review.mistakes]
    assert runs(review) == [[3, 4, 5]]


def test_a_finding_keeps_the_games_moves_apart_from_the_engines():
    (finding,) = json.loads(json.dumps(figures_of(strongly_reviewed(6, {5: 9}))))["findings"]
    assert (finding["last_move"], finding["played"]) == (move(4), [move(5), "pass"])
    assert finding["game_moves"] == [["black", move(5)], ["white", move(6)]]
    assert (finding["move_class"], finding["reason"]["kind"]) == ("blunder", "larger_area")


@pytest.mark.parametrize(
    ("lost", "text"), [(-0.0, ""), (-0.02, ""), (0.004, ""), (0.23, ", and 23% in win rate")]
)
def test_a_win_rate_is_named_only_if_it_falls(lost, text):
    (mistake,) = strongly_reviewed(2, {1: 9}).mistakes
    assert loss_text(dataclasses.replace(mistake, win_rate_lost=lost)) == f"9.0 points{text}"
