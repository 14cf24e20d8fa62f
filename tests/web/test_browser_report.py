"""The report of a review, in Chromium."""

import pytest
from browsing import SCREENS, press
from playwright.sync_api import expect
from review.scripted_judge import ScriptedJudge, quiet_game, reviewed

from kosumi.review.report import report_of


@pytest.fixture(scope="module")
def report():
    tree = quiet_game(60, f"PB[{'Ann' * 20}]")
    review = reviewed(tree, ScriptedJudge({10: 40, 11: 3, 40: 5}, is_strong=True))
    return report_of(tree, review)


def test_the_graph_can_be_read_and_its_dots_lead_to_their_moves(browser, screen, report):
    with browser.new_page(**SCREENS[screen]) as page:
        page.has_touch = screen == "phone"
        page.route("**/*", lambda route: route.fulfill(body=report, content_type="text/html"))
        page.goto("http://127.0.0.1/report.html")
        width = SCREENS[screen]["viewport"]["width"]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator(".graph text").first.bounding_box()["height"] >= 11

        press(page, ".graph a[href='#move-40']")  # This one is folded away at first.
        expect(page.locator("details:has(#move-40) svg").first).to_be_in_viewport()
        press(page, "details:has(#move-40) .back")
        press(page, ".graph a[href='#move-10'] .rank")
        expect(page.locator("section h3")).to_be_in_viewport()

        press(page, "#black")
        expect(page.locator(".card:visible")).to_have_count(1)
