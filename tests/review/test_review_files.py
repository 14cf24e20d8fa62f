"""What is written of a review: the annotated record, the stored data and the report."""

import itertools
import json
import math
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import tree_of
from scripted_judge import ScriptedJudge, listed, move, quiet_game, reviewed
from sgfmill import sgf

from kosumi.diagram.figure import LAST_MOVE, SQUARE
from kosumi.game.notation import point_names
from kosumi.review.annotation import annotated
from kosumi.review.diagrams import game_figure
from kosumi.review.findings import figures_of
from kosumi.review.graph import graph_of
from kosumi.review.report import report_of
from kosumi.review.review import Review
from kosumi.review.storage import restore, store


def annotate(tree, losses):
    return tree_of(annotated(tree, reviewed(tree, ScriptedJudge(losses))))


def restored(tree):
    restore(tree, review := Review(tree))
    return review


def test_an_annotated_record_keeps_all_it_had_and_opens_with_its_review():
    tree = quiet_game(7, "XY[kept]", {5: "C[my plan]"})
    review = reviewed(tree, ScriptedJudge({5: 12}))
    again = tree_of(annotated(tree, review))
    blunder = list(again.root.onward())[5]
    assert blunder.comment.split("\n") == [
        "my plan",
        "kosumi: Black wins 50%, W+12.",
        "kosumi: Loses 12.0 points. Better: K10.",
    ]
    assert (blunder.text("BM"), again.move_at(blunder.parent.children[1])) == (
        "1",
        ("black", "K10"),
    )
    assert (again.record.moves, again.root.text("XY")) == (tree.record.moves, "kept")
    assert review.note in again.root.comment
    opened = restored(again)
    assert (opened.mistakes, opened.evaluations) == (review.mistakes, review.evaluations)
    assert opened.note.endswith("The judge was a script.")
    assert annotated(again, opened) == again.as_sgf()


def test_a_second_review_replaces_the_first_but_nothing_that_a_teacher_wrote():
    lines = ["kosumi: slow but safe", "kosumi: Loses sente", "kosumi: Black wins the race"]
    tree = quiet_game(6, properties={3: "C[" + "\n".join(lines) + "]BM[1]"})
    again = annotate(annotate(tree, {3: 12, 4: 9}), {})
    root, _, _, third, fourth, *_ = again.root.onward()
    assert third.comment.split("\n") == [*lines, "kosumi: Black wins 50%, 0."]
    assert (third.text("BM"), fourth.text("BM"), "Loses" in fourth.comment) == ("1", "", False)
    assert root.comment.count("on its review") == 1


def test_a_stored_review_remembers_that_the_players_were_too_strong():
    assert "beyond this model" in restored(annotate(quiet_game(50), {})).note


def test_a_strong_judges_review_is_stored_whole_and_explained_in_the_record():
    tree = quiet_game(7)
    review = reviewed(tree, ScriptedJudge({4: 4, 5: 12}, is_strong=True))
    again = tree_of(annotated(tree, review))
    assert figures_of(restored(again)) == figures_of(review)
    assert annotated(again, restored(again)) == again.as_sgf()
    root = sgf.Sgf_game.from_bytes(again.as_sgf()).get_root()
    assert "Black loses 3.0 points a move (opening 3.0)" in root.get("C")
    blunder, variation = root[0][0][0][0]
    assert "More was at stake in the centre." in blunder.get("C")
    assert "at moves 4 and 5" in blunder.get("C")
    assert ("Nobody played it" in variation.get("C"), len(variation.get("SQ"))) == (True, 25)
    main_line = annotate(again, {}).root.onward()
    assert not any(text in node.comment for node in main_line for text in ("at stake", "a move"))


def test_a_review_in_format_2_opens_whole_and_is_not_rewritten():
    tree = tree_of(Path(__file__).with_name("review_format_2.sgf").read_bytes())
    before, review = tree.as_sgf(), restored(tree)
    stored = json.loads(tree.root.text("KSR"))
    assert (stored["format"], review.judge, review.is_judge_strong) == (2, stored["judge"], False)
    assert listed(review) == [(each["number"], each["points_lost"]) for each in stored["mistakes"]]
    assert [list(each) for each in review.evaluations] == stored["standings"]
    assert "Move 5, Black" in report_of(tree, review)
    store(tree, review)
    assert tree.as_sgf() == before


def test_a_review_in_format_1_opens_whole_and_is_not_rewritten():
    tree = tree_of(Path(__file__).with_name("review_format_1.sgf").read_bytes())
    before, review = tree.as_sgf(), restored(tree)
    stored = json.loads(tree.root.text("KSR"))["mistakes"]
    assert (review.is_finished, listed(review)[:2]) == (True, [(5, 13.7), (8, 6.8)])
    assert listed(review) == [(each["number"], each["points_lost"]) for each in stored]
    assert (len(review.evaluations), review.evaluations[5]) == (11, (0.0011, -24.57, 64))
    assert "An older kosumi" in review.note
    store(tree, review)
    assert tree.as_sgf() == before
    exported = tree_of(annotated(tree, review))
    assert exported.root.text("KSR") == tree.root.text("KSR")
    marked = {number for number, node in enumerate(exported.root.onward()) if node.text("BM")}
    assert marked == {each["number"] for each in stored}


def test_a_stored_review_that_is_damaged_or_of_another_game_is_ignored():
    tree = annotate(quiet_game(7), {5: 12})
    assert restored(tree).is_finished
    sound = json.loads(tree.root.text("KSR"))
    changes = [{"format": 4}, {"game": 0}, {"standings": [[1, 2]]}, {"mistakes": 3}]
    changes += [{"points_lost": [1.0]}, {"points_lost": [-1.0] * 7}]
    reason = {"kind": "missed_kill", "points": ["Z99"], "text": ""}
    for flaw in ({"reason": reason}, {"points_lost": 1e308}):
        changes.append({"mistakes": [sound["mistakes"][0] | flaw]})
    changes += [{"standings": [[0.5, lead, 64]] * 8} for lead in (1e308, float("nan"))]
    for flaw in ({"number": 99}, {"better": ["<b>"]}, {"played": []}, {"points_lost": "much"}):
        changes.append({"mistakes": [sound["mistakes"][0] | flaw]})
    for text in ["[", "null", '{"a":' * 10**5, *(json.dumps(sound | each) for each in changes)]:
        tree.root.write(KSR=text)
        review = restored(tree)
        assert (review.is_finished, review.evaluations, review.mistakes) == (False, [], []), text


def test_names_and_warnings_stay_text_in_a_report():
    tree = quiet_game(7, "PB[<script>李昌镐</title>]EV[<i>]")
    report = report_of(tree, reviewed(tree, ScriptedJudge({5: 12})), ["<u>.sgf: flawed"])
    assert not any(tag in report for tag in ("<script>", "<i>", "<u>"))
    assert all(text in report for text in ("&lt;script&gt;李昌镐", "&lt;u&gt;.sgf", "Better: K10"))
    assert report.count("<svg") == 4


def test_a_diagram_numbers_only_the_games_move_and_marks_the_last_move_and_the_reason():
    review = reviewed(quiet_game(7), ScriptedJudge({5: 12}, is_strong=True))
    points = itertools.chain(*game_figure(review, review.mistakes[0]).rows)
    labels = {name: each.label for name, each in zip(point_names(19), points, strict=True)}
    assert (labels.pop(move(5)), labels.pop(move(4))) == ("5", LAST_MOVE)
    assert [label for label in labels.values() if label] == [SQUARE] * 25


def test_the_report_on_strong_players_has_the_note_and_no_list():
    tree = quiet_game(50)
    report = report_of(tree, reviewed(tree, ScriptedJudge({5: 12, 9: -9})))
    assert ("beyond this model" in report, "<section" in report) == (True, False)


def test_the_graph_puts_a_dot_on_the_lead_at_each_mistake():
    graph = ElementTree.fromstring(graph_of(reviewed(quiet_game(8), ScriptedJudge({2: 20}))))
    dot, line = graph.find("circle").attrib, graph.find("polyline").get("points").split()
    assert (dot["cx"], dot["cy"], len(line)) == ("100.0", "3.0", 9)
    assert line[1:3] == ["50.0,60.0", "100.0,3.0"]
    assert [text.text for text in graph.iter("text")] == ["B+20", "W+20"]


def test_the_badges_of_deciding_moves_do_not_cover_each_other():
    best = dict(zip(range(1, 6), ["C10", "F10", "J10", "M10", "P10"], strict=True))
    judge = ScriptedJudge(dict.fromkeys(best, 5), is_strong=True, best=best)
    graph = ElementTree.fromstring(graph_of(reviewed(quiet_game(70), judge), has_links=True))
    badges = [(float(x.get("cx")), float(x.get("cy"))) for x in graph.iterfind("a/circle[@r='9']")]
    assert len(badges) == 5
    assert min(math.dist(*pair) for pair in itertools.combinations(badges, 2)) > 18


@pytest.mark.parametrize("length", [0, 5])
def test_a_review_that_has_not_begun_has_an_empty_graph(length):
    graph = ElementTree.fromstring(graph_of(Review(quiet_game(length))))
    assert graph.find("polyline").get("points") == ""
