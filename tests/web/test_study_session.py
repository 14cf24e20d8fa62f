"""The study of a record, without a server or a browser."""

import pytest
from helpers import BLUNDER, records_in, tree_of

from kosumi import KosumiError
from kosumi.mcts.settings import never
from kosumi.review.review import Review
from kosumi.web.collection import Collection
from kosumi.web.study_session import StudySession


def study_of(context, text):
    data = text if isinstance(text, bytes) else text.encode()
    return StudySession(context, Collection(data, "game.sgf"))


def main_line(study):
    tree = tree_of(study.saved())
    return [move[1] for node in tree.root.onward() if (move := tree.move_at(node))]


def test_a_move_after_a_records_end_is_a_variation(context):
    study = study_of(context, "(;SZ[9]LB[aa:A]TR[bb][zz];B[cc];W[gg])")
    assert study.view()["markup"] == {"A9": "A", "B8": "△"}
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


def test_deleting_a_reviewed_move_does_not_make_the_engines_variation_the_game(context, model):
    study = study_of(context, BLUNDER.replace(";W[ff];B[gf]", ""))
    study.do_show_analysis(False)
    while study.think(never):
        pass
    study = study_of(context, study.exported())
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
    assert (review["length"], review["mistakes"][0]["number"]) == (6, 5)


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
