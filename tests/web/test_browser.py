"""The board, in a real browser."""

import re
import shutil
from pathlib import Path

import psutil
import pytest
from helpers import BLUNDER, played, points, records_in, require, run, serving
from playwright.sync_api import expect, sync_playwright

from kosumi import Rules
from kosumi.game.notation import COLUMN_LETTERS
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.records.sgf import write_sgf

PATIENCE = 180_000  # Milliseconds. The kernels may have to be compiled.
FINISHED_GAME = Path(__file__).parent / "saved_by_first_release" / "2026-12-30-044743-cbfed8.sgf"
MARKUP = "<img src=x onerror=document.title=1>"

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("games")) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    require(program, "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, server):
    """Opens pages. None may raise an error or ask another host for anything."""
    pages, faults = [], []

    def visit(address=server.address, **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        page.wait_for_function("() => document.querySelector('[name=level]').length")
        expect(page.locator("#banner")).to_be_hidden()
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults
    for path in server.folder.iterdir():  # Otherwise the next test would resume its game.
        path.unlink(missing_ok=True)


BOOK_GAMES = {"G7 H8 C3": "B+R", "C3 G7": "W+R"}


def new_game(page, level="13k", size=9, **fields):
    before = page.url
    page.evaluate("document.querySelector('#new-dialog').showModal()")
    page.check(f"[name=size][value='{size}']")
    page.select_option("[name=level]", level)
    for name, value in fields.items():
        field = page.locator(f"#new-dialog [name={name}]")
        field.select_option(value) if name in ("clock", "rules") else field.fill(str(value))
    page.click("#start")
    page.wait_for_url(lambda url: url != before)
    expect(page.locator("#game")).to_be_visible()
    expect(page.locator("#game-status")).to_contain_text("Your move")


def upload(page, text, name="game.sgf"):
    data = text if isinstance(text, bytes) else text.encode()
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": data})


def place_of(page, point, size=9):
    grid = page.locator("#board .grid rect").bounding_box()
    column, row = COLUMN_LETTERS.index(point[0]), size - int(point[1:])
    return tuple(
        grid[at] + grid["width"] * line / (size - 1) for at, line in (("x", column), ("y", row))
    )


def click(page, point, size=9):
    page.mouse.click(*place_of(page, point, size))


def stones(page, kind=""):
    found = page.locator(f"#board .stone{kind}")
    return set(found.evaluate_all("all => all.map(stone => stone.dataset.point)"))


def play(page, point):
    """Play a move, and wait for the reply."""
    moves = page.get_attribute("#game", "data-moves")
    page.click("#pass") if point == "pass" else click(page, point)
    expect(page.locator("#game")).not_to_have_attribute("data-moves", moves)
    expect(page.locator("#game-status")).to_have_text(re.compile("Your move|Pass too|win|draw"))


def saved_game(page, server):
    path = server.folder / f"{page.url.partition('#')[2]}.sgf"
    return next(records_in(path.read_bytes()))


def downloaded(page):
    with page.expect_download() as download:
        page.click("#save")
    return download.value.path().read_bytes()


def shown_margin(page):
    black, white = map(float, page.locator("#sum .total td").all_inner_texts())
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
    with serving(tmp_path, first.port):
        expect(page.locator("#banner")).to_be_hidden()
        page.click("#undo")
        expect(page.locator("#board .stone")).to_have_count(3)
        expect(page.locator(".player.black time")).to_have_text(re.compile(r"(29|30):\d\d"))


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
    expect(page.locator("#game-status")).to_have_text("White wins by resignation.")


def test_a_phone_fits_and_a_small_point_takes_two_taps(visit):
    page = visit(viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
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
    expect(page.locator("#comment")).to_have_text("dropped")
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
    for place in (".player.black b", "#comment", "#facts"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    page.click("#open")
    expect(page.locator("#saved-games")).to_contain_text(MARKUP)
    assert (page.locator("img[src=x]").count(), page.title()) == (0, "kosumi")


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


def test_a_pasted_record_opens(visit):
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


def test_a_game_goes_on_from_a_record(visit):
    upload(page := visit(), "(;SZ[9]KM[2];B[cc];W[gg])")
    page.click("#forward")
    expect(page.locator("#number")).to_have_text("Move 1")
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


def test_a_game_continues_in_its_own_file_after_the_network_drops(visit, server):
    page = visit()
    page.add_init_script(
        """window.WebSocket = class extends WebSocket {
          constructor(address) { super(address); window.socket = this; }
        };"""
    )
    page.reload()
    new_game(page, clock="absolute")
    play(page, "E5")
    address, before = page.url, stones(page)
    # Nothing gets through any more, and neither end is told.
    page.evaluate("() => { socket.onmessage = socket.send = socket.close = () => {}; }")
    click(page, "A1")
    expect(page.locator("#banner")).to_contain_text("cannot be reached")
    assert stones(page) == before
    expect(page.locator("main")).not_to_have_attribute("inert", "")
    play(page, "J1")
    assert (page.url, len(saved_game(page, server).moves)) == (address, 4)
    assert [path.stem for path in server.folder.iterdir()] == [address.partition("#")[2]]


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
    page.click("summary")
    page.dblclick("#remove")
    page.dblclick("#study-pass")
    page.check("#tool [value=white]")
    page.mouse.dblclick(*place_of(page, "A1"))
    text = downloaded(page)
    assert len(next(records_in(text)).moves) == 3
    assert (text.count(b"[]"), b"AW[ai]" in text) == (1, True)


def test_a_reopened_game_is_edited_as_a_copy(visit, server):
    new_game(page := visit())
    play(page, "E5")
    name = Path(shutil.copy(FINISHED_GAME, server.folder)).name
    page.click("#open")
    page.locator("#saved-games button", has_text="W+0.5").dblclick()
    expect(page.locator("#game-status")).to_have_text("White wins by 0.5 points.")
    assert page.url.endswith(FINISHED_GAME.stem)
    page.keyboard.press("u")
    expect(page.locator("#notice")).to_contain_text("working on a copy")
    page.wait_for_url(re.compile("-copy$"))
    assert (server.folder / name).read_bytes() == FINISHED_GAME.read_bytes()


def test_the_page_shows_what_is_open_when_the_engine_plays_on(visit):
    new_game(page := visit(), level="25k")
    play(page, "E5")
    play(page, "pass")
    expect(page.locator("#game-note")).to_contain_text("are still open")
    expect(page.locator("#board .mark.open").first).to_be_visible()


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


def test_a_variation_opens_from_its_button_and_a_repair_is_shown(visit):
    upload(page := visit(), "(;SZ[9](;B[cc])(;B[gg]C[the other way])")
    expect(page.locator("#warnings")).to_contain_text("game.sgf")
    page.locator("#branches").get_by_text("G3").click()
    expect(page.locator("#comment")).to_have_text("the other way")
