"""Studying a record, in a real browser."""

import re

from browsing import click, downloaded, new_game, place_of, upload
from helpers import BLUNDER, played, run, serving
from playwright.sync_api import expect

from kosumi.records.sgf import write_sgf

BOOK_GAMES = {"G7 H8 C3": "B+R", "C3 G7": "W+R"}


def test_the_study_shows_what_the_book_knows(visit, tmp_path):
    games = [write_sgf(played(moves), RE=result) for moves, result in BOOK_GAMES.items()]
    (tmp_path / "games.sgf").write_text("".join(games), encoding="utf-8")
    run("book", tmp_path / "games.sgf", "--out", tmp_path / "book")
    with serving(tmp_path / "saved", 0, "--book", tmp_path / "book") as server:
        upload(page := visit(server.address), "(;SZ[9])")
        expect(page.locator("#book-opening td")).to_have_text([re.compile("^G7 "), "2", "50%"])
        page.click("#book-opening [data-move=G7]")
        expect(page.locator("#number")).to_have_text("Move 1")
        expect(page.locator("#book-corner [data-move]")).to_have_count(1)
        click(page, "A1")
        expect(page.locator("#book")).to_contain_text("not in the opening book")


def test_a_review_of_an_uploaded_record(visit):
    page = visit()
    upload(page, BLUNDER)
    expect(page.locator("#progress")).to_be_hidden()
    expect(page.locator("#graph.is-whole")).to_be_visible()
    worst = page.locator("#mistakes li").first
    expect(worst).to_contain_text(re.compile(r"5\. H9.*Better: F4"))
    worst.locator("button").first.click()
    expect(page.locator("#number")).to_have_text("Move 4")
    expect(page.locator("#board .variation .black text").first).to_have_text("1")

    worst.get_by_text("Try again").click()
    expect(page.locator("#puzzle")).to_contain_text("Find a better move")
    assert page.locator("#board .mark").count() == 0
    click(page, "A1")
    expect(page.locator("#puzzle")).to_contain_text("A1 loses")
    page.get_by_text("Try another").click()
    expect(page.locator("#puzzle")).to_contain_text("Find a better move")
    click(page, "F4")
    expect(page.locator("#puzzle")).to_contain_text("F4 is kosumi's choice too")

    page.check("#whose [value=white]")
    assert page.locator("#mistakes li.black").count() == 0
    assert b"kosumi: Loses" in downloaded(page)


def test_analysis_variations_placed_stones_and_how_it_thinks(visit):
    page = visit()
    upload(page, "(;SZ[9]KM[7.5];B[ee](;W[cc];B[gg])(;W[gc]C[the other way]))")
    expect(page.locator("#number")).to_have_text("Start")
    for key in ("ArrowRight", "ArrowRight", "ArrowDown", "o"):
        page.keyboard.press(key)
    expect(page.locator("#comment")).to_have_text("the other way")
    expect(page.locator("#board .ownership rect").first).to_be_visible()
    best = page.locator("#board .mark.best").get_attribute("data-point")
    page.mouse.move(*place_of(page, best))
    expect(page.locator("#board .variation g").nth(1)).to_be_visible()

    page.click("summary")
    page.check("#tool [value=white]")
    click(page, "A1")
    expect(page.locator("#board .stone.white")).to_have_count(2)
    assert b"AW[ai]" in downloaded(page)
    page.check("#show-insight")
    for part in ("policy", "value", "rollouts", "search"):
        expect(page.locator(f"#of-{part}")).to_contain_text(re.compile(r"Prefers [A-J]\d"))


def test_a_collection_goes_past_a_bad_game_and_a_study_keeps_its_place(visit):
    page = visit()
    new_game(page)
    upload(page, "(;SZ[9])(;SZ[99])(;SZ[9]PB[two];B[dd];W[ff])")
    page.click("#later-game")
    expect(page.locator("#warnings")).to_contain_text("game 2")
    expect(page.locator(".player.black b")).to_have_text("two")
    expect(page.locator("#resume")).to_be_visible()
    page.click("#last")
    page.click("summary")
    page.select_option("#rules-form select", "aga")
    expect(page.locator("#facts")).to_contain_text("AGA rules")
    address = page.url
    page.reload()
    expect(page.locator("#number")).to_have_text("Move 2")
    expect(page.locator("#collection output")).to_have_text("Game 3 of 3")
    expect(page.locator("#review-note")).to_have_text(re.compile(r"\w+ \w+ .*\.$"))
    page.click("summary")
    page.click("#remove")
    expect(page.locator("#number")).to_have_text("Move 1")
    assert (page.url, downloaded(page).count(b"SZ[")) == (address, 3)


def test_a_variation_opens_from_its_button_and_a_repair_is_shown(visit):
    upload(page := visit(), "(;SZ[9](;B[cc])(;B[gg]C[the other way])")
    expect(page.locator("#warnings")).to_contain_text("game.sgf")
    page.locator("#branches").get_by_text("G3").click()
    expect(page.locator("#comment")).to_have_text("the other way")
