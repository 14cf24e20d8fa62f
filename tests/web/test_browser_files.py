"""Opening, saving and reconnecting, in a real browser."""

import re
import shutil

import pytest
from browsing import (
    MARKUP,
    click,
    expect_on_screen,
    new_game,
    play,
    press,
    saved_game,
    stones,
    upload,
)
from helpers import points, serving
from playwright.sync_api import expect
from tabs import FINISHED, OLD_FILES


def test_a_game_survives_a_reload_and_takes_no_move_until_the_server_restarts(visit, tmp_path):
    with serving(tmp_path) as first:
        page = visit(first.address)
        new_game(page, clock="increment", minutes=30, handicap=2)
        expect(page.locator("#board .stone")).to_have_count(3)
        play(page, min({"A1", "J1"} - stones(page)))
        before = stones(page)
        page.reload()
        expect(page.locator("#board .stone")).to_have_count(5)
        assert (stones(page), len(saved_game(page, first).moves)) == (before, 3)
    expect(page.locator("#banner")).to_contain_text("has stopped")
    click(page, min(set(points(9)) - before))
    for key in ("ArrowUp", "Enter", "u"):
        page.keyboard.press(key)
    assert stones(page) == before
    (record := tmp_path / "given.txt").write_text("(;SZ[9]PB[Given];B[aa])", encoding="utf-8")
    with serving(tmp_path, first.port, record):
        expect(page.locator("#banner")).to_be_hidden()
        page.click("#undo")
        expect(page.locator("#board .stone")).to_have_count(3)
        expect(page.locator(".player.black time")).to_have_text(re.compile(r"(29|30):\d\d"))
        # The file from the command line waits for a tab that has nothing of its own to open.
        expect(visit(first.address).locator(".player.black b")).to_have_text("Given")


def test_a_record_dropped_before_the_first_view_is_not_hidden_by_the_welcome(visit):
    page = visit()
    page.add_init_script(
        """window.held = [];
        const { set } = Object.getOwnPropertyDescriptor(WebSocket.prototype, "onmessage");
        Object.defineProperty(WebSocket.prototype, "onmessage", { set(hear) {
          const isHeld = (message) => held && (held.length || message.data.includes("view"));
          set.call(this, (m) => (isHeld(m) ? held.push([hear, m]) : hear(m)));
        }});"""
    )
    page.reload()
    page.wait_for_function("() => held.length")
    upload(page, "(;SZ[9]C[dropped];B[ee])")
    page.evaluate("() => { for (const [hear, m] of held) hear(m); held = null; }")
    expect(page.locator("#comment")).to_have_value("dropped")
    expect(page.locator("#new-dialog")).to_be_hidden()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x89PNG\r\n", "game found"),
        (b"(;SZ[9]AB[ba][ab]AW[ca][bb];W[aa];B[ba])", "move 2: Black cannot play B9: the ko"),
        (b" " * 9_000_000, "limit of 8 MB"),
    ],
    ids=["picture", "ko", "large"],
)
def test_a_bad_upload_is_named_and_the_game_stays(visit, data, cause):
    page = visit()
    new_game(page, handicap=2)
    upload(page, data, f"{MARKUP}.sgf")
    expect(page.locator("#notice")).to_contain_text(cause)
    expect(page.locator("#notice")).to_contain_text(MARKUP)
    assert stones(page, ".black") == {"C3", "G7"}


def test_markup_stays_text_and_asian_names_show(visit):
    page = visit()
    record = f"(;SZ[9]PB[{MARKUP}]PW[本因坊秀策]EV[{MARKUP}]C[{MARKUP}];B[ee])"
    upload(page, record.replace("SZ", "CA[Shift_JIS]SZ").encode("shift_jis"))
    expect(page.locator(".player.white b")).to_have_text("本因坊秀策")
    expect(page.locator("#comment")).to_have_value(MARKUP)
    for place in (".player.black b", "#facts"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    page.click("#open")
    expect(page.locator("#saved-games")).to_contain_text(MARKUP)
    assert (page.locator("img[src=x]").count(), page.title()) == (0, "kosumi")


def test_a_pasted_or_typed_record_opens(visit):
    page = visit()
    page.evaluate(
        """text => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text", text);
            dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
        }""",
        "(;SZ[9]AB[cc][gg])",
    )
    expect(page.locator("#board .stone.black")).to_have_count(2)
    page.click("#open")
    page.fill("#pasted", "(;SZ[9]AB[aa][cc][gg])")
    page.click("#open-pasted")
    expect(page.locator("#board .stone.black")).to_have_count(3)


def test_two_tabs_on_one_game_keep_apart(visit, server):
    first = visit()
    new_game(first)
    play(first, "E5")
    second = visit(first.url)
    expect(second.locator("#notice")).to_contain_text("open in another tab")
    play(second, "A1")
    play(first, "J1")
    assert ("A1" in stones(first, ".black"), "J1" in stones(second, ".black")) == (False, False)
    assert saved_game(first, server).moves != saved_game(second, server).moves


def test_a_game_continues_in_its_own_file_after_the_network_drops(page, server):
    page.add_init_script(
        """window.WebSocket = class extends WebSocket {
          constructor(address) { super(address); window.socket = this; }
        };
        const { setInterval: every } = window;
        window.setInterval = (tick, ms) => every(tick, ms) && (window.tick ??= tick);"""
    )
    page.reload()
    new_game(page, clock="absolute")
    play(page, "E5")
    address, before = page.url, stones(page)
    # Nothing gets through any more, and neither end is told.
    page.evaluate("() => { socket.onmessage = socket.send = socket.close = () => {}; }")
    click(page, "A1")
    # Seconds pass in silence. The banner is read at once, since the page soon reconnects.
    wait = "() => { for (let second = 0; second < 7; second++) tick(); return banner.textContent; }"
    assert "cannot be reached" in page.evaluate(wait)
    assert stones(page) == before
    expect(page.locator("main")).not_to_have_attribute("inert", "")
    play(page, "J1")
    assert (page.url, len(saved_game(page, server).moves)) == (address, 4)
    assert [path.stem for path in server.folder.iterdir()] == [address.partition("#")[2]]


def test_the_library_finds_deletes_restores_and_reopens_as_a_copy(page, server):
    shutil.copytree(OLD_FILES, server.folder, dirs_exist_ok=True)
    titles = page.locator("#saved-games b")
    page.keyboard.press("Escape")
    press(page, "#open")
    expect(titles).to_have_count(3)
    expect_on_screen(page, "#filters", "#saved-games")
    page.fill("#filters [name=words]", "ann")
    expect(titles).to_have_text(["Ann against Bo"])
    page.fill("#filters [name=words]", "")
    page.select_option("#filters [name=level]", "13k")
    expect(titles).to_have_text(["Unfinished game against kosumi 13k"])
    page.select_option("#filters [name=result]", "lost")
    expect(page.locator("#no-games")).to_be_visible()
    page.select_option("#filters [name=level]", "")
    expect(page.locator("#saved-games li")).to_contain_text(re.compile("Lost to.*3 moves"))

    press(page, "#saved-games .delete")
    expect(titles).to_have_count(0)
    press(page, "#undelete")
    press(page, "#saved-games .entry")
    expect(page.locator("#game-status")).to_have_text("White wins by 0.5 points.")
    assert page.url.endswith(FINISHED)
    press(page, "#undo")
    expect(page.locator("#notice")).to_contain_text("working on a copy")
    page.wait_for_url(re.compile("-copy$"))
    name = f"{FINISHED}.sgf"
    assert (server.folder / name).read_bytes() == (OLD_FILES / name).read_bytes()


def test_a_failing_save_is_shown_until_it_succeeds(visit, server):
    new_game(page := visit())
    shutil.rmtree(server.folder)
    server.folder.touch()  # No folder can be made where a file is.
    play(page, "E5")
    page.reload()
    expect(page.locator("#board .stone")).to_have_count(2)
    expect(page.locator("#banner")).to_contain_text("Cannot save")
    server.folder.unlink()
    expect(page.locator("#banner")).to_be_hidden()
    assert len(saved_game(page, server).moves) == 2
