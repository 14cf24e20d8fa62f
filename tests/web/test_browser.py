"""Playing a game, in a real browser."""

import re

import psutil
from browsing import (
    click,
    downloaded,
    expect_on_screen,
    new_game,
    place_of,
    play,
    play_from,
    press,
    stones,
    upload,
)
from helpers import FINISHED, points, records_in
from playwright.sync_api import expect
from sgfmill import sgf, sgf_moves

from kosumi import Game, Rules
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.records.sgf import write_sgf


def requests_of(page):
    """Start to record what the page sends, and return a function that lists it."""
    page.evaluate(
        """() => {
          const { send } = WebSocket.prototype;
          window.requests = [];
          WebSocket.prototype.send = function (text) {
            if (text) requests.push(JSON.parse(text));
            send.call(this, text);
          };
        }"""
    )
    return lambda: page.evaluate("requests")


def shown_margin(page):
    black, white = map(float, page.locator("#sum td.total").all_inner_texts())
    return black - white


def test_a_whole_game_through_to_the_count(visit):
    page, player = visit(), make_player(parse_player("kosumi:visits=8,resign_below=0,seed=1"))
    new_game(page)
    while not page.locator("#count").is_visible():
        game = next(records_in(downloaded(page))).replay(Rules(), 0)
        assert stones(page) == {p for p in points(9) if game.stone_at(p)}
        play(page, player.choose(game))
    record = next(records_in(downloaded(page)))
    margin = record.replay(Rules(), 0).score(stones(page, ".dead"))
    assert (record.outcome.margin, len(record.moves) > 20) == (margin, True)
    expect(page.locator("#game-status")).to_contain_text(f"by {abs(margin):g} points")
    assert shown_margin(page) == margin

    stone = min(stones(page, ":not(.dead)"))
    click(page, stone)
    expect(page.locator(f"#board .dead[data-point={stone}]")).to_be_visible()
    assert shown_margin(page) == record.replay(Rules(), 0).score(stones(page, ".dead"))
    page.click("#study-game")
    expect(page.locator("#number")).to_contain_text(f"Move {len(record.moves)}")


def test_a_first_game_explains_itself_and_suggests_the_next(page):
    form = page.locator("#new-dialog")
    komi, handicap = form.locator("[name=komi]"), form.locator("[name=handicap]")
    expect(form.locator("[name=level]")).to_have_value("30k")
    expect(form).to_contain_text(re.compile("Stones that Black starts.*Points that White", re.S))
    komi.fill("3")
    form.locator("[name=rules]").select_option("japanese")
    expect(komi).to_have_value("3")
    for stones_given, usual in (("2", "0.5"), ("0", "6.5")):
        handicap.fill(stones_given)
        expect(komi).to_have_value(usual)
    new_game(page, clock="period", minutes=20, periods=5, seconds=30)
    expect(page.locator(".player.white time")).to_have_text(re.compile(r"20:00 \+ 5.30 s"))
    expect(page.locator("#game-tip")).to_contain_text("Two passes end the game")
    play(page, "E5")
    expect_on_screen(page, "#board", "#pass", "#resign", "#game-status", ".player.black time")

    game = sgf.Sgf_game.from_bytes(downloaded(page))
    facts = [game.get_root().get(key) for key in ("TM", "OT", "KM", "PW")]
    assert facts == [1200, "5x30 byo-yomi", 6.5, "kosumi 13k"]
    assert sgf_moves.get_setup_and_moves(game)[1][0] == ("b", (4, 4))

    requests = requests_of(page)
    press(page, "#resign")
    page.wait_for_function("() => requests.length")
    press(page, "#confirm-resign")
    expect(page.locator("#next-game")).to_have_text("Try 17 kyu")
    assert [request["on"] for request in requests() if request["do"] == "cover"] == [True, False]
    press(page, "#next-game")
    expect(form.locator("[name=level]")).to_have_value("17k")
    expect(form).to_contain_text("You lost your last game")
    form.locator("[name=minutes]").fill("0")  # A hidden field must not block a game with no clock.
    new_game(page, clock="")
    expect(page.locator(".player.black time")).to_be_hidden()


def test_the_count_fits_the_screen_and_a_notice_covers_no_button(page):
    game = Game.from_diagram(FINISHED)
    game.play("pass")
    play_from(page, write_sgf(game))
    play(page, "pass")
    expect(page.locator("#count")).to_contain_text("Dead stones")
    expect_on_screen(page, "#board", "#game-status", "#count", "#undo", "#study-game")
    upload(page, "no record")
    expect(page.locator("#notice")).to_be_visible()
    covered = page.evaluate(
        """() => {
          const n = document.querySelector("#notice").getBoundingClientRect();
          const boxes = [...document.querySelectorAll("button")].map((b) => b.getBoundingClientRect());
          return boxes.filter((b) => b.left < n.right && n.left < b.right && b.top < n.bottom && n.top < b.bottom);
        }"""  # noqa: E501
    )
    assert covered == []


def test_the_keyboard_a_hint_and_resigning(visit):
    page = visit()
    new_game(page)
    for key in ("ArrowUp", "ArrowUp", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#board .stone")).to_have_count(2)
    assert stones(page, ".black") == {"D6"}
    page.keyboard.press("h")
    expect(page.locator("#board .mark.best")).to_be_visible()
    page.click("#resign")
    page.click("#confirm-resign")
    expect(page.locator("#game-status")).to_have_text("White wins by resignation.")


def test_a_phone_fits_and_a_small_point_takes_two_taps(visit):
    page = visit(screen="phone", viewport={"width": 360, "height": 553})
    new_game(page, size=19)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect_on_screen(page, "#board", "#pass", "#resign", "nav")
    page.touchscreen.tap(*place_of(page, "Q16", 19))
    assert (stones(page), page.locator("#board .preview").count()) == (set(), 1)
    page.touchscreen.tap(*place_of(page, "Q16", 19))
    expect(page.locator("#board .stone.black[data-point=Q16]")).to_be_visible()


def test_a_stone_appears_before_the_server_answers(visit, server):
    page, process = visit(), psutil.Process(server.pid)
    new_game(page)
    process.suspend()
    try:
        click(page, "C3")
        assert stones(page) == {"C3"}
    finally:
        process.resume()


def test_a_game_goes_on_from_a_record(visit):
    upload(page := visit(), "(;SZ[9]KM[2];B[cc];W[gg])")
    page.click("#forward")
    expect(page.locator("#number")).to_have_text("Move 1")
    page.check("#panes [value=analysis]")
    page.click("#play-on")
    expect(page.locator("#new-dialog [name=komi]")).to_be_hidden()
    page.click("#start")
    expect(page.locator("#game-status")).to_contain_text("Your move")
    play(page, "E5")
    assert {"C7", "E5"} < stones(page)
    expect(page.locator(".player.white b")).to_have_text("You")
    expect(page.locator("#facts")).to_contain_text("komi 2")
    page.click("#new")
    expect(page.locator("#new-dialog [name=komi]")).to_be_visible()


def test_a_classic_method_is_an_opponent(visit):
    new_game(page := visit(), level="alphabeta")
    play(page, "E5")
    assert len(stones(page)) == 2
    expect(page.locator("body")).to_contain_text("kosumi alphabeta", timeout=10_000)
    expect(page.locator("#notice")).not_to_contain_text("failed")


def test_a_double_click_acts_once_except_when_stepping_through_moves(visit):
    new_game(page := visit())
    for point in ("A1", "J1", "A9"):
        play(page, point)
    page.dblclick("#undo")
    assert len(next(records_in(downloaded(page))).moves) == 4

    upload(page, "(;SZ[9];B[cc];W[gg];B[gc];W[cg])")
    page.dblclick("#forward")
    expect(page.locator("#number")).to_have_text("Move 2")
    page.click("#last")
    expect(page.locator("#number")).to_have_text("Move 4")
    page.dblclick("#remove")
    page.dblclick("#study-pass")
    page.check("#tool [value=white]")
    page.mouse.dblclick(*place_of(page, "A1"))
    text = downloaded(page)
    assert len(next(records_in(text)).moves) == 3
    assert (text.count(b"[]"), b"AW[ai]" in text) == (1, True)


def test_the_page_shows_what_is_open_when_the_engine_plays_on(visit):
    new_game(page := visit(), level="25k")
    play(page, "E5")
    play(page, "pass")
    expect(page.locator("#game-note")).to_contain_text("are still open")
    expect(page.locator("#board .mark.open").first).to_be_visible()
