"""Playing a game, in a real browser."""

import psutil
from browsing import click, downloaded, new_game, place_of, play, stones, upload
from helpers import points, records_in
from playwright.sync_api import expect

from kosumi import Rules
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player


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


def test_the_minutes_of_an_earlier_clock_do_not_block_a_game_without_one(visit):
    page = visit()
    new_game(page, clock="period", minutes=0)
    new_game(page, clock="")
    expect(page.locator(".player.black time")).to_be_hidden()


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
    page = visit(screen="phone", viewport={"width": 360, "height": 700})
    new_game(page, size=19)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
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
