"""Trees of moves, reviews, and what is written of them."""

import json
import random

import pytest
from helpers import BLUNDER, run, tree_of

from kosumi import Game, KosumiError, SearchSettings
from kosumi.mcts.settings import never
from kosumi.review import annotation, insight
from kosumi.review.report import report_of
from kosumi.review.review import Review, new_search


@pytest.fixture(scope="module")
def search(model):
    return new_search(model, SearchSettings(seed=1))


def reviewed(tree, search, stop=never):
    review = Review(tree, visits=24)
    while not review.is_finished:
        review.go_on(search, stop)
    return review


def test_handicap_stones_that_were_played_are_not_judged(search):
    tree = tree_of("(;SZ[9]HA[3];B[aa];W[];B[ii];W[];B[ai];W[ee])")
    review = reviewed(tree, search)
    assert all(mistake.number == 6 for mistake in review.mistakes)
    assert "3 stones" in report_of(tree, review)


def test_a_game_of_over_a_thousand_moves_is_refused():
    with pytest.raises(KosumiError, match="at most 1,000 moves"):
        Review(tree_of("(;SZ[9]" + ";B[];W[]" * 501 + ")"))


def test_a_lost_group_heads_the_list_even_if_the_review_is_interrupted(search):
    rng, asked = random.Random(1), {"left": 0}

    def stop():
        """Now and then it says so, for a while."""
        asked["left"] = asked["left"] - 1 if asked["left"] else 50 * (rng.random() < 0.002)
        return asked["left"] > 0

    for review in (reviewed(tree_of(BLUNDER), search, each) for each in (never, stop)):
        worst = review.mistakes[0]
        assert (worst.number, worst.played[0], worst.better[0]) == (5, "H9", "F4")
        assert (worst.points_lost > 8, len(review.standings)) == (True, 8)


def test_an_annotated_record_keeps_all_it_had_and_opens_with_its_review(search):
    tree = tree_of(BLUNDER.replace("B[ha]", "B[ha]C[my plan]").replace("SZ", "XY[kept]SZ"))
    review = reviewed(tree, search)
    again = tree_of(annotation.annotated(tree, review))
    blunder = list(again.root.onward())[5]
    assert blunder.comment.startswith("my plan\nkosumi: Black wins")
    assert again.move_at(blunder.parent.children[1]) == ("black", "F4")
    assert (again.record.moves, again.root.text("XY")) == (tree.record.moves, "kept")
    annotation.restore(again, restored := Review(again))
    assert (restored.mistakes, restored.standings) == (review.mistakes, review.standings)
    assert annotation.annotated(again, restored) == again.as_sgf()


def test_a_stored_review_that_is_damaged_or_of_another_game_is_not_believed(search):
    tree = tree_of(BLUNDER)
    annotation.store(tree, reviewed(tree, search))
    sound = json.loads(tree.root.text("KSR"))
    mistake = sound["mistakes"][0]
    changes = [{"format": 2}, {"game": 0}, {"standings": [[1, 2]]}, {"mistakes": 3}]
    for flaw in ({"number": 99}, {"better": ["<b>"]}, {"played": []}, {"points_lost": "much"}):
        changes.append({"mistakes": [mistake | flaw]})
    for text in ["[", "null", *(json.dumps(sound | change) for change in changes)]:
        tree.root.write(KSR=text)
        annotation.restore(tree, review := Review(tree))
        assert not review.is_finished, text


def test_names_stay_text_in_a_report(search):
    tree = tree_of(BLUNDER.replace("Ann", "<script>李昌镐</title>").replace("SZ", "EV[<b>]SZ"))
    report = report_of(tree, reviewed(tree, search))
    assert ("<script>" in report, "<b> ·" in report, "&lt;script&gt;李昌镐" in report) == (0, 0, 1)
    assert "Better: F4" in report


def test_each_part_of_the_engine_sees_a_large_capture(search):
    game = list(tree_of(BLUNDER).positions())[5][1]
    opinions = {name: part(search, game, never) for name, part in insight.PARTS.items()}
    for opinion in (opinions["policy"], opinions["value"]):
        assert "F4" in sorted(opinion.by_move, key=opinion.by_move.get)[-3:]
    assert min(opinions["rollouts"].by_move["F4"], opinions["search"].win_rate) > 0.6
    assert sum(opinions["policy"].by_move.values()) == pytest.approx(1, abs=0.01)
    assert set(opinions["value"].by_move) == set(game.legal_moves()) - {"pass"}
    assert len(opinions["rollouts"].by_move) == 12
    assert insight.of_policy(search, Game(2), never).by_move


def test_the_command_goes_past_bad_files_and_replaces_nothing(tmp_path):
    files = {"a.sgf": "(;B[", "b.sgf": BLUNDER, "b-review.sgf": "(;SZ[5])", "c.sgf": "(;SZ[2])" * 2}
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    done = run("review", tmp_path / "gone.sgf", tmp_path, "--out", tmp_path, "--visits", 4)
    assert done.returncode == 1
    assert all(said in done.stderr for said in ("gone.sgf: no such", "a.sgf: the record is cut"))
    assert {name: (tmp_path / name).read_text(encoding="utf-8") for name in files} == files
    stems = ["b-review-2", "b-review-review", "c-1-review", "c-2-review"]
    assert sorted(path.stem for path in tmp_path.glob("*.html")) == stems
    assert b"kosumi: Black wins" in (tmp_path / "b-review-2.sgf").read_bytes()


def test_with_nothing_to_review_the_command_makes_no_folder(tmp_path):
    gone = [tmp_path / name for name in ("a.sgf", "b.sgf")]
    done = run("review", *gone, "--out", tmp_path / "out")
    assert done.returncode == 1
    assert all(f"{path}: no such" in done.stderr for path in gone)
    assert not (tmp_path / "out").exists()
