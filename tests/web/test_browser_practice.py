"""Practice, the teaching game and the offer of a stronger judge, in a real browser."""

import socket
import threading

import pytest
import uvicorn
from browsing import MARKUP, click, expect_on_screen, new_game, play, press, upload
from nn.model_server import serving_network
from playwright.sync_api import expect
from review.scripted_judge import ScriptedJudge
from studies import reviewed_blunder

from kosumi.nn import catalogue
from kosumi.players.spec import PlayerSettings
from kosumi.web import session, tab
from kosumi.web.judge_choice import JudgeChoice
from kosumi.web.server import make_app


def stop_analysis(page):
    """Live analysis would only use processor time."""
    expect(page.locator("#study")).to_be_visible()
    page.keyboard.press("a")


def test_the_mistakes_of_a_review_are_practised(page):
    upload(page, reviewed_blunder().replace(b"Ann", MARKUP.encode()))
    stop_analysis(page)
    press(page, "#deck-offer button.black")
    expect(page.locator("#deck-offer")).to_contain_text(f"1 of {MARKUP}'s mistakes")
    expect(page.locator("#practise b")).to_have_text("1")
    press(page, "#practise")
    prompt, parts = page.locator("#card-prompt"), ("#board", "#card-prompt", "#card-actions")
    expect(prompt).to_contain_text("Black to play")
    expect(page.locator("#card-source")).to_contain_text(f"Move 5 of {MARKUP}")
    expect_on_screen(page, *parts, "#theme")
    click(page, "H9")
    expect(page.locator("#card-text")).to_contain_text("the move of the game")
    expect(page.locator("#deck-facts")).to_contain_text("comes back in 10 minutes")
    press(page, "#retry-card")
    expect(prompt).to_contain_text("Black to play")
    click(page, "F4")
    expect(prompt).to_have_text("Right.")
    expect(page.locator("#card-text")).to_contain_text("Four stones die")
    expect_on_screen(page, *parts)
    page.reload()
    expect(prompt).to_have_text("That is all for now.")
    expect(page.locator("#practise b")).to_be_empty()


@pytest.fixture
def makers(tmp_path, monkeypatch):
    """Offers a tiny network as the judge. It holds back the last byte until `may_finish` is set."""
    with serving_network(tmp_path, monkeypatch, "MIT, by its makers") as served:
        served.may_finish.clear()
        monkeypatch.setitem(catalogue.OFFERS, catalogue.JUDGE, served.offer)
        yield served


@pytest.fixture
def address(makers, tmp_path, monkeypatch):
    """That of a server in this process, where it sees the test's offer and the test's judge."""
    monkeypatch.setattr(tab, "warm_up", lambda _: None)
    start_tab = tab.prepare(PlayerSettings(), tmp_path / "games", None)
    app = make_app("127.0.0.1", None, lambda: start_tab)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


class PunishingJudge(ScriptedJudge):
    def search(self, game, visits, stop):
        result = super().search(game, visits, stop)
        result.moves[0].variation = ("B2",)
        return result


def test_a_teaching_game_offers_to_take_a_blunder_back(address, visit, screen, monkeypatch):
    judge = PunishingJudge({}, is_strong=True, points={"A1": 20})
    monkeypatch.setattr(session, "Judge", lambda *_: judge)
    (page := visit(address, screen)).check("[name=is_teaching]")
    new_game(page, level="25k", size=19)
    click(page, "A1", 19)
    expect(page.locator("#blunder")).to_contain_text("A1 loses about 20 points")
    expect_on_screen(page, "#board", "#blunder")
    press(page, "#show-why")
    expect(page.locator("#board .variation .white")).to_be_visible()
    press(page, "#take-back")
    expect(page.locator("#board .stone")).to_have_count(0)
    click(page, "A1", 19)
    press(page, "#keep-move")
    expect(page.locator("#game")).to_have_attribute("data-moves", "2")


def test_a_stronger_judge_is_declined_fails_and_is_then_installed(address, visit, screen, makers):
    upload(page := visit(address, screen), "(;SZ[5];B[cc];W[aa])")
    stop_analysis(page)
    offer = page.locator("#judge-offer")
    expect(offer).to_contain_text("1 MB from 127.0.0.1, MIT licence")
    expect_on_screen(page, "#judge-offer")
    press(page, offer.get_by_text("No, thanks"))
    expect(offer).to_have_attribute("data-state", "declined")
    assert (makers.requests, catalogue.judge_to_offer()) == (0, None)

    network, makers.content = makers.content, makers.content[::-1]
    press(page, offer.get_by_text("Get a stronger judge"))
    expect(offer.locator("progress")).to_be_visible()
    makers.may_finish.set()
    expect(offer).to_contain_text("does not have the expected checksum")
    assert not catalogue.installed_models()

    makers.content = network
    press(page, offer.get_by_text("Try again"))
    expect(page.locator("#review-note")).to_contain_text("KataGo's network")
    expect(offer).to_be_hidden()
    new_game(page, level="25k")
    play(page, "E5")


def test_the_next_start_remembers_the_answer(makers, model):
    def start(**settings):
        choice = JudgeChoice(model, PlayerSettings(**settings))
        return choice.view()["state"], choice.model is model

    assert (start(), start(model="shipped")) == (("offered", True), ("settled", True))
    JudgeChoice(model, PlayerSettings()).do_decline_judge()
    assert (start(), makers.requests) == (("declined", True), 0)
    makers.may_finish.set()
    path = catalogue.install(catalogue.JUDGE)
    assert (start(), start(model="shipped")) == (("settled", False), ("settled", True))
    path.write_bytes(b"damaged")
    assert start() == ("failed", True)


def test_a_cancelled_download_leaves_nothing(makers, model):
    (choice := JudgeChoice(model, PlayerSettings())).do_get_judge()
    (thread,) = (each for each in threading.enumerate() if each.name == "install")
    choice.do_decline_judge()
    makers.may_finish.set()
    thread.join()
    assert (choice.view()["state"], choice.model is model) == ("declined", True)
    assert [path.suffix for path in catalogue.models_folder().iterdir()] == [".declined"]
