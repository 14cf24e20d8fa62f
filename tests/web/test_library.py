"""The library: what it lists and finds, what it does not keep, and deleting without loss."""

import pytest
from helpers import BLUNDER
from studies import SOLVED_PROBLEM, reviewed_blunder
from tabs import FINISHED, STUDY, UNFINISHED, moves_in, snapshot

LOST, ANN, OPEN = "Lost to kosumi 1d", "Ann against Bo", "Unfinished game against kosumi 13k"


def start_game(page, **settings):
    page.do("new_game", settings={"level": "25k", **settings}).settle()
    return page


def finish_game(page):
    start_game(page).do("play", move="E5").settle()
    return page.do("resign").name


@pytest.mark.parametrize(
    ("search", "titles"),
    [
        ({}, {LOST, ANN, OPEN}),
        ({"words": " ANN  bo"}, {ANN}),
        ({"words": "handicap 2026-12-30"}, {OPEN}),
        ({"words": "ann lost"}, set()),
        ({"level": "1d"}, {LOST}),
        ({"result": "lost"}, {LOST}),
        ({"result": "won"}, set()),
        ({"result": "study"}, {ANN}),
        ({"result": "unfinished", "level": "1d"}, set()),
    ],
)
def test_search_and_filters(new_page, search, titles):
    assert set(new_page().listed(**search)) == titles


def test_an_entry_says_how_the_game_went_for_the_user(new_page, folder):
    path = folder / f"{FINISHED}.sgf"
    page, lost = new_page(), path.read_bytes()
    assert page.listed("facts", level="1d")[0][1:] == ["3 moves", "as Black", "W+0.5"]
    assert page.listed("points", level="1d") == ["O.XO...XO.XXXOO..XO...XO."]
    for written, result in ((b"RE[B+R]", "won"), (b"RE[0]", "drawn")):
        path.write_bytes(lost.replace(b"RE[W+0.5]", written))
        assert page.listed("result", level="1d") == [result]


def test_the_newest_come_first_and_more_follow_on_request(new_page):
    page = new_page()
    assert (page.listed(count=1), page.all("library")[-1]["has_more"]) == ([ANN], True)
    assert (len(page.listed(count=3)), page.all("library")[-1]["has_more"]) == (3, False)


def test_the_users_own_and_damaged_files_are_listed_by_name(new_page, folder):
    (folder / "ladders.sgf").write_text("(;SZ[5]AB[aa])(;SZ[3])", encoding="utf-8")
    (folder / "torn.sgf").write_bytes(b"\x89PNG")
    page = new_page()
    assert page.listed(words="collection") == ["ladders"]
    assert page.listed(words="damaged") == ["torn"]


@pytest.mark.parametrize("settings", [{}, {"colour": "white"}, {"handicap": 3}])
def test_a_game_is_kept_only_while_the_user_has_moved_in_it(new_page, folder, settings):
    before, first = snapshot(folder), start_game(new_page(), **settings)
    first.tab.close()
    page = new_page().do("open", name=first.name, is_continuing=True)  # As after a reload.
    assert (page.settle()["session"], snapshot(folder)) == ("game", before)
    page.do("play", move="pass")
    assert page.name in snapshot(folder)
    page.do("undo").do("resign").do("study_game").do("show_analysis", on=False).settle()
    page.do("new_study", size=9)
    assert snapshot(folder) == before


def test_an_empty_game_of_an_earlier_release_is_neither_listed_nor_resumed(new_page, folder):
    path = folder / f"{UNFINISHED}.sgf"
    path.write_bytes(path.read_bytes().replace(b";B[ah];W[fe]", b""))
    page = new_page().do("open")
    assert (page.name, set(page.listed())) == ("", {LOST, ANN})
    assert page.do("open", name=UNFINISHED).settle()["number"] == 1


def test_a_review_belongs_to_its_game(new_page, folder):
    name = finish_game(page := new_page())
    game = snapshot(folder)[name]
    page.do("study_game").do("show_analysis", on=False).settle()
    page.do("seek", number=0).do("play", move="A1").do("open", name=name).do("study_game")
    assert page.listed("review", level="25k") == [page.name]
    review = snapshot(folder)[page.name][0]
    assert (b"KSR" in review, b"B[ai]" in review, snapshot(folder)[name]) == (True, True, game)
    assert (len(page.listed()), len(snapshot(folder))) == (4, 5)


def test_the_review_of_an_unfinished_game_is_not_kept(new_page, folder):
    before, page = snapshot(folder), new_page().do("open").do("study_game")
    page.do("show_analysis", on=False).settle()
    assert (page.all("review")[-1]["share_done"], set(snapshot(folder))) == (1, set(before))
    page.do("open", name=UNFINISHED).do("play", move="J1").do("study_game")
    assert page.all("view")[-1]["number"] == 4


def test_notes_on_an_unfinished_game_are_kept_and_do_not_cut_its_later_review_short(new_page):
    page = new_page().do("open").do("study_game").do("set_comment", route=[], text="My plan")
    page.do("open", name=UNFINISHED).do("play", move="J1").do("resign").do("study_game")
    assert page.all("view")[-1]["number"] == 4
    (copy,) = page.listed("name", words="copy")
    assert b"C[My plan]" in page.saved_games.read(copy)


def test_a_file_that_is_opened_again_gets_a_new_entry_only_after_an_edit(new_page, folder):
    record = "(;SZ[5]PB[Cy]C[Two\nlines];B[cc];W[bb])"
    (page := new_page().upload(record)).settle()
    name, before = page.name, snapshot(folder)
    page.do("open", name=FINISHED).upload(record).tab.think()
    assert (page.name, page.all("review")[-1]["is_finished"]) == (name, True)
    assert snapshot(folder) == before
    page.do("set_comment", route=[], text="Mine").upload(record)
    assert (page.all("view")[-1]["comment"], len(page.listed(words="cy"))) == ("Two\nlines", 2)


@pytest.mark.parametrize("has_own_review", [False, True])
def test_a_file_that_is_opened_again_keeps_only_its_own_review_by_another_judge(
    new_page, folder, has_own_review
):
    (folder / f"{STUDY}.sgf").write_bytes(reviewed_blunder())
    page = new_page().upload(reviewed_blunder().decode() if has_own_review else BLUNDER)
    page.tab.think()
    assert (page.name, page.all("review")[-1]["is_finished"]) == (STUDY, has_own_review)


def test_the_entry_of_a_problem_does_not_give_its_answer(new_page):
    page = new_page().upload(SOLVED_PROBLEM)
    (points,) = page.listed("points", words="a problem")
    assert (points[-19:-14], page.listed(words="answer")) == ("...OX", [])


def test_a_study_that_was_left_early_keeps_the_review_of_its_next_visit(new_page, folder):
    page = new_page().upload(BLUNDER)
    name = page.name
    page.do("open", name=FINISHED).do("open", name=name).do("show_analysis", on=False).settle()
    assert (page.name, b"KSR" in snapshot(folder)[name][0]) == (name, True)


def test_a_deleted_game_comes_back_with_its_review(new_page, folder):
    name = finish_game(page := new_page())
    page.do("study_game")
    before = snapshot(folder)
    assert page.do("delete", name=name).all("view")[-1] is None
    page.settle()
    assert set(snapshot(folder)) == {FINISHED, STUDY, UNFINISHED}
    assert new_page().listed("name", result="deleted") == page.all("deleted") == [name]
    page.do("restore", name=name)
    assert (snapshot(folder), page.listed(result="deleted")) == (before, [])


def test_a_tab_that_only_looks_does_not_bring_a_deleted_study_back(new_page, folder):
    looking = new_page().do("open", name=STUDY).do("show_analysis", on=False).do("review_again")
    new_page().do("delete", name=STUDY)
    looking.settle()
    assert set(snapshot(folder)) == {FINISHED, UNFINISHED}


def test_deleting_and_restoring_replace_no_file(new_page, folder):
    page = new_page()
    for moves in ("", ";B[aa]"):
        (folder / "mine.sgf").write_text(f"(;SZ[5]{moves})", encoding="utf-8")
        page.do("delete", name="mine")
    assert [moves_in(folder / "deleted", name) for name in page.all("deleted")] == [0, 1]
    (folder / "mine.sgf").write_text("(;SZ[5];B[aa];W[bb])", encoding="utf-8")
    assert "already has" in page.refusal("restore", name="mine")
    assert moves_in(folder, "mine") == 2


def test_nothing_is_deleted_outside_the_folder_or_under_another_tab(new_page, folder):
    (outside := folder.parent / "outside.sgf").write_text("(;SZ[5])", encoding="utf-8")
    first, page, before = new_page().do("open"), new_page(), snapshot(folder)
    first.context.connection.is_alive = lambda: True
    assert "another tab" in page.refusal("delete", name=UNFINISHED)
    for name in ("../outside", str(outside.with_suffix("")), "", "x" * 5000):
        assert "no saved game" in page.refusal("delete", name=name)
    assert "no saved game" in page.refusal("restore", name=f"../{STUDY}")
    assert (snapshot(folder), outside.exists()) == (before, True)
