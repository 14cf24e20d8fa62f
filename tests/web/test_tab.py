"""Which file a session is saved in, and that nothing of the user's is lost or rewritten."""

import threading
import time

import pytest
from helpers import BLUNDER
from tabs import FINISHED, STUDY, UNFINISHED, moves_in, snapshot

from kosumi.web import game_session, saved_games

OVERTIME = " + 3\N{MULTIPLICATION SIGN}20 s"


def test_the_files_of_the_first_release_open_whole(new_page):
    view = (page := new_page()).do("open").settle()
    assert (page.name, view["number"], view["last"], view["handicap"]) == (UNFINISHED, 3, "F5", 2)
    assert (view["rules"], view["komi"], view["players"]["white"]) == (
        "Japanese",
        0.5,
        "kosumi 13k",
    )
    assert view["clocks"] == {"black": f"9:55{OVERTIME}", "white": f"10:00{OVERTIME}"}

    view = page.do("open", name=FINISHED).settle()
    assert (view["result"], view["score"]["dead"]) == ("W+0.5", [])  # The user called A5 alive.

    page.do("open", name=STUDY).tab.think()
    assert page.all("review")[0]["has_graph"]
    view = page.do("step", by=99).all("view")[-1]
    assert (view["number"], view["players"]["black"]) == (7, "Ann")


def test_looking_changes_no_file_and_no_place_in_the_list(new_page, folder, fake_time):
    (folder / "my games.sgf").write_text("(;SZ[5];B[cc])(;SZ[3])", encoding="utf-8")
    before, page = snapshot(folder), new_page()
    for name in (UNFINISHED, FINISHED):
        page.do("open", name=name).settle()
        fake_time.wait(700, page.context)  # That is more than the unfinished game's clock has.
        page.do("download").settle()
    for name in (STUDY, "my games"):
        page.do("open", name=name).do("show_analysis", on=False)
        page.do("step", by=1).do("download").settle()
    page.do("seek", number=0).do("play", move="C3").do("choose_game", number=2).settle()
    page.tab.close()
    assert snapshot(folder) == before
    assert new_page().do("open").name == UNFINISHED


def test_a_saved_result_stands_even_if_a_new_count_differs(new_page, folder, monkeypatch):
    monkeypatch.setattr(game_session, "score_game", lambda *_: {"result": "B+9.5"})
    before, page = snapshot(folder), new_page().do("open", name=FINISHED)
    assert page.settle()["result"] == "W+0.5"
    assert "RE[W+0.5]" in page.do("download").all("download")[0]["text"]
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("name", "edit", "fields"),
    [
        (FINISHED, "toggle_dead", {"point": "A5"}),
        (FINISHED, "undo", {}),
        (STUDY, "remove", {}),
        (STUDY, "play", {"move": "A1"}),
        (STUDY, "place", {"point": "A1", "colour": "black"}),
        (STUDY, "swap_turn", {}),
        (STUDY, "set_rules", {"komi": 0.5, "rules": "aga"}),
    ],
)
def test_an_edit_of_a_reopened_record_goes_to_a_copy(new_page, folder, name, edit, fields):
    before, page = snapshot(folder), new_page().do("open", name=name)
    page.settle() if name == FINISHED else page.do("seek", number=7)
    page.do(edit, **fields).tab.close()
    after = snapshot(folder)
    after.pop(page.name, None)  # A copy in which no move is left is only a draft.
    assert page.saved_games.read(page.name) != before[name][0]
    assert (after, "copy" in page.all("notice")[-1]) == (before, True)


@pytest.mark.parametrize("reloads", [False, True])
def test_undo_leaves_a_game_that_has_just_ended_as_it_is(new_page, folder, reloads):
    page = new_page().do("new_game", settings={"level": "25k"}).do("play", move="E5").do("resign")
    name = page.name
    if reloads:
        page.tab.close()
        page = new_page().do("open", name=name, is_continuing=True)
    page.do("undo").settle()
    assert (moves_in(folder, name), moves_in(folder, page.name)) == (1, 2)
    assert b"RE[W+R]" in snapshot(folder)[name][0]


def test_the_unfinished_game_resumes_until_another_is_played(new_page):
    page = new_page().do("open", name=FINISHED)
    page.settle()
    page.do("toggle_dead", point="A5")
    for _ in range(12):
        page.do("new_study", size=9).do("play", move="E5")
    second = new_page().do("open")
    assert second.name == UNFINISHED
    second.do("new_game", settings={"level": "25k"}).do("play", move="E5").do("resign")
    assert new_page().do("open").name == ""


def test_the_clock_of_a_reopened_game_waits_for_a_move(new_page, fake_time):
    page = new_page().do("open", name=UNFINISHED)
    fake_time.wait(100, page.context)
    assert page.do("play", move="J1").settle()["clocks"]["black"] == f"9:55{OVERTIME}"
    page.tab.think()
    fake_time.wait(100, page.context)
    assert page.do("list").settle()["clocks"]["black"] == f"8:15{OVERTIME}"


def test_a_tab_takes_its_game_back_from_its_own_dropped_connection(new_page, folder, fake_time):
    old = new_page().do("new_game", settings={"level": "25k", "main": 30})
    old.settle()
    fake_time.sleep(600)
    (thread := threading.Thread(target=old.tab.run)).start()
    page = new_page().do("open", name=old.name, is_continuing=True)
    thread.join()
    view = page.do("play", move="E5").settle()
    assert (page.name, view["result"], view["clocks"]["black"]) == (old.name, "", "0:28")
    assert (moves_in(folder, old.name), any(page.all("notice"))) == (2, False)


def test_a_second_tab_plays_on_in_a_copy(new_page, folder):
    first = new_page().do("open")
    first.context.connection.is_alive = lambda: True
    assert new_page().do("open").name == ""
    second = new_page().do("open", name=UNFINISHED, is_continuing=True).do("play", move="J1")
    assert (moves_in(folder, UNFINISHED), moves_in(folder, second.name)) == (3, 4)


def test_a_file_that_another_program_has_changed_is_not_overwritten(new_page, folder):
    page, path = new_page().do("open"), folder / f"{UNFINISHED}.sgf"
    path.write_bytes(edited := path.read_bytes().replace(b"W[fe]", b"W[fe]C[my note]"))
    page.do("play", move="J1")
    assert (path.read_bytes(), moves_in(folder, page.name)) == (edited, 4)


def test_a_failed_save_is_tried_again_and_a_reload_loses_nothing(new_page, folder, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(saved_games, "write_atomically", full_disk)
        page = new_page().do("new_game", settings={"level": "25k"}).do("play", move="E5")
        assert "No space left" in page.all("file")[-1]["error"]
        page.tab.close()
        again = new_page().do("open")
        assert again.all("view")[-1]["last"] == "E5"
        again.tab.close()
    deadline = time.monotonic() + 120
    while not (folder / f"{page.name}.sgf").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert moves_in(folder, page.name) == 1


def test_a_download_waits_for_the_whole_review(new_page):
    page = new_page().upload(BLUNDER).do("download")
    assert (page.all("download"), "as soon as" in page.all("notice")[-1]) == ([], True)
    page.settle()
    (download,) = page.all("download")
    assert download["text"].count("SBKV") == 8


@pytest.mark.parametrize("hurry", [{"request": "download"}, {"request": "new_study", "size": 9}])
def test_a_download_that_cannot_wait_has_none_of_the_review_and_says_so(new_page, hurry):
    page = new_page().upload(BLUNDER)
    while not any(review["has_graph"] for review in page.all("review")):
        page.tab.think()
    (download,) = page.do("download").do(**hurry).all("download")
    assert ("SBKV" in download["text"], "B[gf]" in download["text"]) == (False, True)
    assert "without the review" in page.all("notice")[-1]


def test_a_closed_tab_stops_its_review(new_page, folder):
    page, reviews = new_page().upload("(;SZ[5]" + ";B[];W[]" * 10 + ")"), []

    def close_when_the_graph_arrives(message):
        reviews.append(message["review"])
        page.context.connection.is_closed = message["review"]["has_graph"]

    page.context.send = close_when_the_graph_arrives
    page.tab.run()
    assert (reviews[-1]["has_graph"], reviews[-1]["share_done"] < 1) == (True, True)
    assert b"KSR" not in snapshot(folder)[page.name][0]


def test_the_file_from_the_command_line_opens_in_the_first_new_tab_only(new_page):
    first = new_page()
    first.shared.given_files.append(("game.sgf", BLUNDER.encode()))
    (left_open := new_page()).do("open", is_reconnecting=True).tab.close()
    assert left_open.name == UNFINISHED
    assert first.do("open").all("view")[-1]["players"]["black"] == "Ann"
    assert new_page().do("open").name == UNFINISHED


def test_a_download_has_a_name_that_tells_its_game_and_is_no_path(new_page):
    page = new_page().do("open", name=FINISHED).do("download")
    page.upload("(;SZ[9]PB[../A:n]PW[Bo]AB[aa])").do("download")
    game, study = (download["name"] for download in page.all("download"))
    assert (game, study[16:]) == ("2026-12-30 04.47 Lost to kosumi 1d.sgf", " ..An against Bo.sgf")
