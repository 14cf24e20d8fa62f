"""The study of a record, without a server or a browser."""

import json

import pytest
from helpers import BLUNDER, records_in, tree_of
from studies import PROBLEM, SOLVED_PROBLEM, reviewed_blunder

from kosumi import KosumiError
from kosumi.mcts.settings import never
from kosumi.review.review import Review
from kosumi.web.collection import Collection
from kosumi.web.study_session import Place, StudySession


def study_of(context, text):
    data = text if isinstance(text, bytes) else text.encode()
    return StudySession(context, Collection(data, "game.sgf"))


def settle(study):
    study.do_show_analysis(False)
    while study.think(never):
        pass
    return study.view()


def reopened(context, study):
    """Return the study as a page finds it after a reload."""
    again = study_of(context, study.saved())
    again.do_return_to(Place(**study.view()["place"]))
    return again


def main_line(study):
    tree = tree_of(study.saved())
    return [move[1] for node in tree.root.onward() if (move := tree.move_at(node))]


def test_a_move_after_a_records_end_is_a_variation(context):
    study = study_of(context, "(;SZ[9];B[cc];W[gg])")
    study.do_step(9)
    study.do_play("E5")
    assert not study.view()["is_main_line"]
    again = study_of(context, study.saved())
    again.do_step(9)
    assert (main_line(again), again.view()["branches"][0][1]) == (["C7", "G3"], "E5")


@pytest.mark.parametrize("start", ["HA[2]", "HA[2];AB[cg][gc]"])
def test_a_placed_stone_leaves_the_handicap_and_the_prisoners(context, start):
    study = study_of(context, f"(;SZ[9]{start};W[aa];B[ab];W[ee];B[ba])")
    study.do_step(9)
    before = study.view()
    study.do_place("J1", "white")
    view = study.view()
    assert view["points"].replace("-", ".") == before["points"].replace("-", ".")[:-1] + "O"
    assert (view["handicap"], view["captures"]["black"], view["points"].count("X")) == (2, 1, 4)


def test_deleting_a_reviewed_move_does_not_make_the_engines_variation_the_game(context):
    study = study_of(context, study_of(context, reviewed_blunder()).exported())
    study.do_seek(5)
    study.do_remove()
    assert main_line(study) == ["F8", "E8", "F2", "F5"]
    assert [move for _, move in study.view()["branches"]] == ["F4"]


def test_deleting_a_move_in_the_middle_keeps_the_variations_as_variations(context):
    study = study_of(context, "(;SZ[9];B[cc](;W[gg];B[gc])(;W[ee];B[ef])(;W[aa]))")
    study.do_seek(2)
    study.do_remove()
    assert main_line(study) == ["C7"]
    assert [move for _, move in study.view()["branches"]] == ["E5", "A9"]


def test_a_study_from_the_empty_board_grows_again_after_a_deletion(context):
    study = study_of(context, "(;SZ[9])")
    for move in ("C3", "E5"):
        study.do_seek(0)
        study.do_play(move)
    study.do_seek(1)
    study.do_remove()
    study.do_play("G7")
    study.do_play("G6")
    assert main_line(study) == ["G7", "G6"]


def test_an_edited_main_line_is_reviewed_as_it_now_stands(context, model):
    study = study_of(context, BLUNDER.replace(";B[gf]", ";B[gf]" + ";W[];B[]" * 8))
    study.do_show_analysis(False)
    study.do_seek(7)
    study.do_remove()
    while study.think(never):
        pass
    review = context.sent[-1]["review"]
    assert (review["length"], review["findings"]["both"][0]["number"]) == (6, 5)


def test_a_collection_is_saved_whole_with_the_edits_of_each_game(context):
    study = study_of(context, "(;SZ[9];B[aa];W[bb])(;SZ[13];B[cc])(;SZ[7];B[dd];W[ee])")
    for number in (1, 3):
        study.do_choose_game(number)
        study.do_seek(2)
        study.do_remove()
    for text in (study.saved(), study.exported()):
        assert [(r.size, len(r.moves)) for r in records_in(text)] == [(9, 1), (13, 1), (7, 1)]


def test_an_unusable_game_of_a_collection_is_named_skipped_and_kept(context):
    study = study_of(context, "(;SZ[9]PB[one])(;SZ[99])(;SZ[9]PB[three])")
    study.do_choose_game(2)
    view = study.view()
    assert (view["players"]["black"], view["collection"]) == ("three", {"number": 3, "count": 3})
    assert "game 2" in view["warnings"][0]
    study.do_choose_game(2)
    assert (study.view()["players"]["black"], b"SZ[99]" in study.exported()) == ("one", True)
    with pytest.raises(KosumiError, match="no game 4"):
        study.do_choose_game(4)


def test_the_repair_of_a_record_is_shown(context):
    view = study_of(context, "(;SZ[9];B[cc];W[gg]").view()
    assert [warning.partition(":")[0] for warning in view["warnings"]] == ["game.sgf"]
    assert study_of(context, "(;SZ[9];B[cc];W[gg])").view()["warnings"] == []


def test_the_page_is_told_when_the_players_are_beyond_the_model(context, monkeypatch):
    monkeypatch.setattr(Review, "note", "These players are too strong.")
    study_of(context, "(;SZ[9];B[cc])").think(never)
    assert context.sent[-1]["review"]["note"] == "These players are too strong."


def test_komi_and_rules_are_read_as_everywhere_else(context):
    view = study_of(context, "(;SZ[9]KM[6目半]RU[Japanese Rules];B[cc])").view()
    assert (view["komi"], view["rules"], view["guesses"]) == (6.5, "Japanese", [])


def test_a_set_up_position_and_a_place_in_a_variation_survive_a_reload(context):
    study = study_of(context, "(;SZ[7])(;SZ[9];B[cc];W[gg])")
    study.do_choose_game(2)
    study.do_seek(1)
    study.do_play("E5")
    study.do_place("A1", "black")
    before, after = study.view(), reopened(context, study).view()
    assert (after["points"], after["place"]) == (before["points"], before["place"])
    assert (after["points"].count("X"), after["collection"]["number"]) == (2, 2)


def test_notes_and_marks_keep_the_review_and_undoing_a_deletion_brings_it_back(context):
    review = (study := study_of(context, reviewed_blunder())).review
    study.do_seek(3)
    study.do_set_comment([0], "A note on the first move")
    study.do_mark("A1", "letter")
    study.do_undo_edit()
    assert (study.review, study.has_changed) == (review, True)
    study.do_remove()
    assert study.is_reviewing
    study.do_undo_edit()
    assert (study.is_reviewing, study.review.mistakes) == (False, review.mistakes)
    assert b"A note on the first move" in study.exported()
    with pytest.raises(KosumiError, match="no longer has"):
        study.do_set_comment([0, 5], "This must not land on another node.")


def test_trying_again_hides_the_answer_agrees_with_the_list_and_leaves_nothing_behind(context):
    study = study_of(context, study_of(context, reviewed_blunder()).exported())
    before = study.saved()
    study.do_retry(5)
    view = reopened(context, study).view()
    assert ("F4" in json.dumps(view), view["tree"], view["comment"]) == (False, [], "")
    for move, outcome, words in [("H9", "wrong", "loses 30.0"), ("F4", "right", "H9, lost 30.0")]:
        study.do_play(move)
        exercise = settle(study)["exercise"]
        assert (exercise["outcome"], words in exercise["verdict"]) == (outcome, True)
    study.do_play("A1")
    assert len(study.game.moves) == 5
    study.do_end_exercise()
    assert (study.saved(), study.has_changed) == (before, False)
    with pytest.raises(KosumiError, match="does not list move 4"):
        study.do_retry(4)


def test_a_try_that_is_kept_becomes_a_variation(context):
    study = study_of(context, reviewed_blunder())
    study.do_retry(5)
    study.do_play("A1")
    study.do_end_exercise(keeps_moves=True)
    study.do_step(-1)
    assert [move for _, move in study.view()["branches"]] == ["H9", "A1"]


def analysed(context, study):
    """Return the view once the live analysis has had enough visits."""
    while study.think(never):
        if (
            sum(move["visits"] for move in context.sent[-1].get("analysis", {}).get("moves", []))
            > 200
        ):
            break
    return study.view()


def test_analysis_and_play_stay_on_a_recognised_problem(context, model):
    view = analysed(context, study := study_of(context, PROBLEM))
    assert view["analysis"]["estimate"] == "Black to play: White dies, starting at B1."
    assert {each["move"] for each in view["analysis"]["moves"]} <= {
        *view["problem"]["region"],
        "pass",
    }
    before = study.saved()
    study.do_play_problem()
    study.do_play("A1")
    with pytest.raises(KosumiError, match="not your turn"):
        study.do_play("B1")
    assert (
        settle(study)["exercise"]["verdict"] == "White answers at B1. kosumi expects White to live."
    )
    assert study.saved() == before
    study.do_end_exercise(keeps_moves=True)
    again = study_of(context, study.saved()).view()  # Its moves are no solution, and no game.
    assert (again["has_solution"], again["has_review"]) == (False, False)
    study.do_show_whole_board(True)
    assert (study.view()["problem"], study.view()["zoom"]) == (None, [])


def test_a_marked_region_holds_as_the_game_goes_on_and_after_a_reload(context):
    study = study_of(context, PROBLEM.replace(")", "AB[pd][pp]AW[dd];B[jj];W[qc])"))
    study.do_seek(1)
    assert study.view()["problem"] is None
    with pytest.raises(KosumiError, match="stones of both colours"):
        study.do_mark_region(("K5", "M7"))
    study.do_mark_region(("F4", "A1"))
    for by in (1, -2):
        study.do_step(by)
        region = reopened(context, study).view()["problem"]["region"]
        assert region == [f"{column}{row}" for column in "ABCDEF" for row in "1234"]


def test_a_problem_file_hides_its_answer_and_is_not_reviewed(context):
    study = study_of(context, SOLVED_PROBLEM)
    study.do_show_insight(True)
    study.do_step(1)
    study.think(never)
    assert not study.think(never)
    view = study.view()
    hidden = [view[key] for key in ("tree", "branches", "comment", "analysis", "answer", "insight")]
    assert (any(hidden), any(view["markup"].values()), view["has_review"]) == (False, False, False)
    assert view["exercise"]["prompt"] == "Black to kill."
    study.do_end_exercise()
    view = reopened(context, study).view()
    assert (view["answer"], view["markup"]["labels"]) == (["B1"], {"B1": "A"})
    assert study.exported() == tree_of(SOLVED_PROBLEM).as_sgf()


@pytest.mark.parametrize(
    ("move", "outcome", "verdict"),
    [
        ("B1", "right", "Correct. The vital point."),
        ("A1", "wrong", "That fails. Two eyes. White answers at B1."),
        ("C1", "wrong", "That is not the file's solution. White answers at B1."),
    ],
)
def test_a_problem_file_judges_a_move_and_the_engine_answers_one_that_it_lacks(
    context, model, move, outcome, verdict
):
    study = study_of(context, SOLVED_PROBLEM)
    study.do_play(move)
    exercise = settle(study)["exercise"]
    assert (exercise["outcome"], exercise["verdict"][: len(verdict)]) == (outcome, verdict)
    study.do_restart_exercise()
    assert (study.game.moves, study.view()["exercise"]["verdict"]) == ([], "")


def test_a_solution_of_several_moves_is_followed_to_its_end(context):
    study = study_of(context, PROBLEM.replace(")", ";B[bs];W[as]C[Now B1.];B[cs])"))
    study.do_play("B1")
    exercise = study.view()["exercise"]
    assert (exercise["outcome"], exercise["verdict"]) == ("", "White answers at A1.")
    study.do_play("C1")
    assert settle(study)["exercise"]["outcome"] == "right"


def test_a_record_that_is_taken_for_a_problem_can_be_reviewed_and_then_stays_a_game(context):
    study = study_of(context, SOLVED_PROBLEM)
    study.do_review_as_game()
    assert (study.is_reviewing, settle(study)["exercise"]) == (True, None)
    view = study_of(context, study.saved()).view()
    assert (view["has_review"], view["exercise"], view["problem"]) == (True, None, None)
