"""Studying a record, in a real browser."""

import re

import pytest
from browsing import (
    SCREENS,
    click,
    downloaded,
    expect_on_screen,
    new_game,
    place_of,
    press,
    stones,
    upload,
)
from helpers import played, run, serving
from playwright.sync_api import expect
from sgfmill import sgf
from sgfmill.sgf_grammar import parse_sgf_collection
from studies import PROBLEM, SOLVED_PROBLEM, reviewed_blunder

from kosumi.records.sgf import write_sgf

BOOK_GAMES = {"G7 H8 C3": "B+R", "C3 G7": "W+R"}
MARKED = (
    "(;SZ[9];B[ee]N[The centre]TE[1]C[All the marks]TR[aa]SQ[ba]CR[ca]MA[da]SL[ea]TB[ab]TW[bb]"
    "LB[eg:A long label]AR[ai:cg]LN[ia:ic]DD[hh:ii](;W[cc])(;W[gc]C[the other way]DD[]))"
)


@pytest.fixture(scope="module")
def windows(browser):
    """One page for each screen. The tests share them, since a new one costs more than a test."""
    pages = {screen: browser.new_page(**options) for screen, options in SCREENS.items()}
    for screen, page in pages.items():
        page.has_touch, page.faults = screen == "phone", []
        page.set_default_timeout(180_000)  # The kernels may have to be compiled.
        page.on("pageerror", lambda error, page=page: page.faults.append(error))
    yield pages
    for page in pages.values():
        page.close()


@pytest.fixture
def page(windows, screen, server):
    """The board, as a new visitor finds it on each screen."""
    (page := windows[screen]).goto(server.address)
    expect(page.locator("#new-dialog")).to_be_visible()
    yield page
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.goto("about:blank")
    faults, page.faults = page.faults, []
    assert not faults


def only_on(screen):
    return pytest.mark.parametrize("screen", [screen])


def study(page, record):
    """Open a record with live analysis off, which would only use up the processor."""
    page.evaluate("localStorage.setItem('analysis', 'false')")
    upload(page, record)
    expect(page.locator("#study")).to_have_js_property("hidden", False)
    expect(page.locator("#show-analysis")).not_to_be_checked()


def points_of(page, selector):
    """Return the points of the board that carry such an element."""
    found = page.locator(f"#board {selector}")
    return found.evaluate_all("all => all.map(each => each.dataset.point)")


@only_on("desktop")
def test_the_file_that_the_command_names_opens_with_what_the_book_knows(page, tmp_path):
    games = [write_sgf(played(moves), RE=result) for moves, result in BOOK_GAMES.items()]
    (tmp_path / "games.sgf").write_text("".join(games), encoding="utf-8")
    run("book", tmp_path / "games.sgf", "--out", tmp_path / "book")
    (named := tmp_path / "mine.sgf").write_bytes(b"(;SZ[9])")
    with serving(tmp_path / "saved", 0, "--book", tmp_path / "book", named) as server:
        page.goto(server.address)
        page.uncheck("#show-analysis")
        expect(page.locator("#book-opening td")).to_have_text([re.compile("^G7 "), "2", "50%"])
        page.click("#book-opening [data-move=G7]")
        expect(page.locator("#number")).to_have_text("Move 1")
        expect(page.locator("#book-corner [data-move]")).to_have_count(1)
        click(page, "A1")
        expect(page.locator("#book")).to_contain_text("not in the opening book")
    assert named.read_bytes() == b"(;SZ[9])"


def test_the_review_leads_from_the_summary_to_a_move_and_its_reason(page):
    study(page, reviewed_blunder())
    expect(page.locator("#mean-losses .black td").first).to_have_text("8.5")
    expect(page.locator("#move-classes .black td")).to_have_text(["2", "0", "1", "1"])
    expect(page.locator("#judge")).to_have_text("Judged by a test's judge")
    expect(page.locator("#mistakes li").first).to_contain_text(re.compile(r"5\. H9.*\u00d72"))
    assert page.locator(".findings li").count() == 2
    assert "F4" not in page.locator("#review-pane").inner_text()  # It can still be tried.

    press(page, "#mistakes .plain >> nth=0")
    expect(page.locator("#finding")).to_contain_text(re.compile(r"30.0 .*stones die.* 5 and 7"))
    expect_on_screen(page, "#board", "#reason", "#retry-finding")
    assert points_of(page, ".highlight circle") == ["D5", "E5", "D4", "E4"]
    assert (points_of(page, ".played"), points_of(page, ".better")) == (["H9"], ["F4"])
    expect(page.locator("#board .last.on-white")).to_be_visible()
    for view, kind, moves, first in [
        ("better", "imagined", ["F4", "G4", "F3"], "1"),
        ("game", "real", ["H9", "F4", "G4"], "5"),
    ]:
        press(page, f"#finding-views [value={view}]")
        assert points_of(page, f".variation .{kind}") == moves
        expect(page.locator("#board .variation text").first).to_have_text(first)

    page.locator("#graph").scroll_into_view_if_needed()
    dot = page.locator("#graph [data-move='2']").first.bounding_box()
    (page.touchscreen.tap if page.has_touch else page.mouse.click)(
        dot["x"] + 1, dot["y"] + dot["height"] / 2
    )
    expect(page.locator("#finding h2")).to_have_text("2. White E8")
    expect(page.locator("#loss")).to_have_text("Loses 3.0 points.")
    press(page, "#whose [value=white]")
    expect(page.locator(".findings li")).to_have_text([re.compile(r"2\. E8")])


def test_trying_again_is_on_the_screen_and_keeps_a_move_only_if_asked(page):
    study(page, reviewed_blunder())
    press(page, "#mistakes li >> nth=0 >> text=Try again")
    expect(page.locator("#prompt")).to_contain_text("Find a better move")
    expect_on_screen(page, "#board", "#exercise")
    assert points_of(page, ".mark") == ["H9"]
    for move, verdict in [("H9", "loses 30.0"), ("F4", "kosumi's choice"), ("A1", "A1 .* H9")]:
        click(page, move)
        expect(page.locator("#verdict")).to_contain_text(re.compile(verdict))
        expect_on_screen(page, "#board", "#exercise")
    assert b"B[ai]" not in downloaded(page)
    press(page, "#keep-exercise")
    expect(page.locator("#branches")).to_have_text("Back to the game")
    assert re.search(rb"(?s)kosumi: Loses.*B\[ai\]", downloaded(page))


def test_the_editor_shows_every_mark_and_its_edits_survive_a_reload(page):
    study(page, MARKED + "(;SZ[13];B[dd])")
    press(page, "#forward")
    expect(page.locator("#notes")).to_contain_text(re.compile(r"The centre\s*Good move"))
    expect(page.locator("#comment")).to_have_value("All the marks")
    kinds = ("triangle", "square", "circle", "cross", "selection", "area", "label")
    assert [points_of(page, f".markup .{kind}") for kind in kinds] == [
        *(["A9"], ["B9"], ["C9"], ["D9"], ["E9"], ["A8", "B8"], ["E3"])
    ]
    expect(page.locator("#board .label")).to_have_text("A long label")
    expect(page.locator("#board :is(.arrow, .line, .shade path)")).to_have_count(3)

    if page.has_touch:
        press(page, "#panes [value=record]")
    press(page, "#tree .node.white >> nth=1")
    expect(page.locator("#comment")).to_have_value("the other way")
    page.fill("#comment", "a pass [p] is 无理")
    page.press("#comment", "End")  # This key and the letters must not act on the board.
    page.press("#comment", "p")
    for tool, point in [("triangle", "G7"), ("white", "A1"), ("black", "J1")]:
        press(page, f"#tool [value={tool}]")
        page.locator("#board").scroll_into_view_if_needed()
        click(page, point)
    expect(page.locator("#board .stone")).to_have_count(4)
    for button, count in [("#undo-edit", 3), ("#undo-edit", 2), ("#redo-edit", 3)]:
        press(page, button)
        expect(page.locator("#board .stone")).to_have_count(count)
    page.reload()
    expect(page.locator("#board .stone.white")).to_have_count(2)
    assert (stones(page), page.locator("#tree .node").count()) == ({"E5", "G7", "A1"}, 5)

    first, second = map(sgf.Sgf_game.from_coarse_game_tree, parse_sgf_collection(downloaded(page)))
    side = first.get_root()[0][1]
    assert (side.get("C"), side.get("TR")) == ("a pass [p] is 无理p", {(6, 6)})
    assert (side[0].get("AW"), second.get_size()) == ({(0, 0)}, 13)
    assert first.get_root()[0].get("AR") == [((0, 0), (2, 2))]


def test_a_problem_is_played_with_its_answer_hidden_and_the_next_one_is_estimated(page):
    study(page, SOLVED_PROBLEM + PROBLEM)
    expect(page.locator("#prompt")).to_have_text("Black to kill.")
    expect_on_screen(page, "#board", "#exercise")
    assert page.locator("#board :is(.mark, .markup *, .variation *), #tree *").count() == 0
    assert ("answer is A" in page.content(), page.input_value("#comment")) == (False, "")
    click(page, "A1", 19)
    expect(page.locator("#verdict")).to_contain_text("That fails. Two eyes.")
    press(page, "#restart-exercise")
    expect(page.locator("#verdict")).to_be_empty()
    click(page, "B1", 19)
    expect(page.locator("#verdict")).to_contain_text("Correct.")
    expect_on_screen(page, "#board", "#exercise")
    assert b"kosumi:" not in downloaded(page)

    press(page, "#next-exercise")
    press(page, "#show-analysis")
    expect(page.locator("#estimate")).to_contain_text("White dies, starting at B1")
    assert points_of(page, ".mark.best") == ["B1"]


def test_a_region_of_a_game_is_marked_and_played_out(page):
    study(page, "(;SZ[9]AB[ag:eg][eh][ei][cc]AW[ah:dh][di][gc][gf]PL[B])")
    press(page, "#mark-region")
    expect_on_screen(page, "#board", "#problem")
    for corner in ("F4", "A1"):
        click(page, corner)
    expect(page.locator("#estimate")).to_contain_text("White dies, starting at B1")
    assert points_of(page, ".highlight circle") == ["A2", "B2", "C2", "D1", "D2"]
    press(page, "#play-problem")
    expect(page.locator("#prompt")).to_have_text("Black to play.")
    click(page, "A1")
    expect(page.locator("#verdict")).to_contain_text("White answers at B1")


def test_analysis_and_how_it_thinks_fill_the_main_board(page):
    study(page, "(;SZ[7]KM[9])")  # On 5x5 Black wins every point, so White's reply may be a pass.
    press(page, "#show-insight")
    for part in ("policy", "value", "rollouts", "search"):
        press(page, f"#insight-views [value={part}]")
        expect(page.locator("#insight-summary")).to_contain_text(re.compile(r"Prefers [A-G]\d"))
        assert points_of(page, ".heat.top")[0] in page.inner_text("#insight-summary")
    expect_on_screen(page, "#board", "#insight-views", "#insight-summary")
    press(page, "#insight-views [value=variation]")
    assert points_of(page, ".variation g")[:2] == page.inner_text("#insight-summary").split()[:2]
    press(page, "#insight-views [value=all]")
    press(page, "#of-value")
    expect(page.locator("#insight-card h2")).to_have_text("Value network")
    press(page, "#close-insight")

    press(page, "#ownership")
    press(page, "#show-analysis")
    expect(page.locator("#analyst")).to_contain_text("Analysing with kosumi's shipped model")
    expect(page.locator("#board .ownership rect").first).to_be_visible()
    if not page.has_touch:
        page.mouse.move(*place_of(page, points_of(page, ".mark.best")[0], 7))
        expect(page.locator("#board .variation g").nth(1)).to_be_visible()


@only_on("phone")
def test_a_first_tap_on_a_small_board_is_shown_and_asks_for_a_second(page):
    study(page, "(;SZ[19]AB[dd])")
    for point, verb in [("D16", "choose"), ("Q4", "play")]:
        page.touchscreen.tap(*place_of(page, point, 19))
        expect(page.locator("#board .tap-hint")).to_have_text(f"Tap again to {verb} {point}")
        expect(page.locator("#board circle.aim")).to_be_visible()
    expect_on_screen(page, "#board", "#steps", "#panes")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@only_on("desktop")
def test_a_waiting_download_and_a_half_typed_comment_outlast_a_lost_connection(page):
    page.evaluate(
        """() => {
          const { send } = WebSocket.prototype;
          function cutOnceTheDownloadWaits({ data }) {
            if (window.wasCut || !data.includes('"wants_download": true')) return;
            window.wasCut = true;
            this.send = () => {};
            const box = document.querySelector("#comment");
            box.value = "typed into the void";
            box.dispatchEvent(new Event("input"));
            this.close();
          }
          WebSocket.prototype.send = function (text) {
            this.addEventListener("message", cutOnceTheDownloadWaits);
            send.call(this, text);
          };
        }"""
    )
    study(page, reviewed_blunder())
    expect(page.locator("#review-again")).to_be_visible()
    with page.expect_download() as download:
        page.evaluate(
            "['review-again', 'save'].forEach((id) => document.getElementById(id).click())"
        )
    text = download.value.path().read_bytes()
    assert (b"kosumi: Loses" in text, b"into the void" in text) == (True, True)
    assert page.evaluate("window.wasCut")


@only_on("desktop")
def test_a_collection_goes_past_a_bad_game_and_a_study_keeps_its_place(page):
    new_game(page)
    study(page, "(;SZ[9])(;SZ[99])(;SZ[9]PB[two];B[dd];W[ff])")
    page.click("#later-game")
    expect(page.locator("#warnings")).to_contain_text("game 2")
    expect(page.locator(".player.black b")).to_have_text("two")
    expect(page.locator("#resume")).to_be_visible()
    page.click("#last")
    page.click("#terms summary")
    page.select_option("#rules-form select", "aga")
    expect(page.locator("#facts")).to_contain_text("AGA rules")
    address = page.url
    page.reload()
    expect(page.locator("#number")).to_have_text("Move 2")
    expect(page.locator("#game-number")).to_have_value("3")
    expect(page.locator("#review-note")).to_have_text(re.compile(r"\w+ \w+ .*\.$"))
    page.click("#remove")
    expect(page.locator("#number")).to_have_text("Move 1")
    assert (page.url, downloaded(page).count(b"SZ[")) == (address, 3)


@only_on("desktop")
def test_a_variation_opens_from_its_button_and_a_repair_is_shown(page):
    study(page, "(;SZ[9](;B[cc])(;B[gg]C[the other way])")
    expect(page.locator("#warnings")).to_contain_text("game.sgf")
    page.locator("#branches").get_by_text("G3").click()
    expect(page.locator("#comment")).to_have_value("the other way")
