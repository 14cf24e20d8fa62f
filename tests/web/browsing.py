"""What a user does in the browser, with a mouse or a finger, and what they see."""

import re

from helpers import records_in
from playwright.sync_api import expect

from kosumi.game.notation import COLUMN_LETTERS

MARKUP = "<img src=x onerror=document.title=1>"
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 375, "height": 553}, "has_touch": True, "is_mobile": True},
}


def press(page, control):
    """Click or tap a control, given as a selector or a locator."""
    control = page.locator(control) if isinstance(control, str) else control
    control.tap() if page.has_touch else control.click()


def expect_on_screen(page, *selectors):
    """Check that each of these is wholly on the screen, without scrolling to it."""
    for selector in selectors:
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99, timeout=20_000)


def place_of(page, point, size=9):
    grid = page.locator("#board .grid rect").bounding_box()
    column, row = COLUMN_LETTERS.index(point[0]), size - int(point[1:])
    return tuple(
        grid[at] + grid["width"] * line / (size - 1) for at, line in (("x", column), ("y", row))
    )


def click(page, point, size=9):
    """Choose a point of the board. A finger taps twice where the lines are close together."""
    place = place_of(page, point, size)
    if not page.has_touch:
        return page.mouse.click(*place)
    spacing = page.locator("#board .grid rect").bounding_box()["width"] / (size - 1)
    for _ in range(1 + (spacing < 30)):
        page.touchscreen.tap(*place)


def play(page, point):
    """Play a move, and wait for the reply."""
    moves = page.get_attribute("#game", "data-moves")
    press(page, "#pass") if point == "pass" else click(page, point)
    expect(page.locator("#game")).not_to_have_attribute("data-moves", moves)
    expect(page.locator("#game-status")).to_have_text(re.compile("Your move|Pass too|win|draw"))


def new_game(page, level="13k", size=9, **fields):
    before = page.url
    page.evaluate("document.querySelector('#new-dialog').showModal()")
    page.check(f"[name=size][value='{size}']")
    page.select_option("#new-dialog [name=level]", level)
    for name, value in fields.items():
        field = page.locator(f"#new-dialog [name={name}]")
        field.select_option(value) if name in ("clock", "rules") else field.fill(str(value))
    press(page, "#start")
    page.wait_for_url(lambda url: url != before)
    expect(page.locator("#game")).to_be_visible()
    expect(page.locator("#game-status")).to_contain_text("Your move")


def upload(page, text, name="game.sgf"):
    data = text if isinstance(text, bytes) else text.encode()
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": data})


def stones(page, kind=""):
    found = page.locator(f"#board .stone{kind}")
    return set(found.evaluate_all("all => all.map(stone => stone.dataset.point)"))


def saved_game(page, server):
    path = server.folder / f"{page.url.partition('#')[2]}.sgf"
    return next(records_in(path.read_bytes()))


def downloaded(page):
    with page.expect_download() as download:
        page.click("#save")
    return download.value.path().read_bytes()


def play_from(page, record):
    """Start a game against the engine from the end of a record."""
    upload(page, record)
    expect(page.locator("#study")).to_be_visible()
    page.keyboard.press("End")
    expect(page.locator("#last")).to_be_disabled()
    page.locator("#play-on").dispatch_event("click")
    press(page, "#start")
    expect(page.locator("#game")).to_be_visible()
