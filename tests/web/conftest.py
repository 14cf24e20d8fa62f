import functools
import inspect
import json
import os
import shutil
import types

import pytest
from browsing import SCREENS
from helpers import require, serving
from playwright.sync_api import expect, sync_playwright
from tabs import FINISHED, OLD_FILES, STUDY, UNFINISHED, Page
from websockets.sync.client import connect

from kosumi.players.spec import PlayerSettings
from kosumi.review.deck import Deck
from kosumi.web import connection, game_session
from kosumi.web.judge_choice import JudgeChoice
from kosumi.web.library import Library
from kosumi.web.saved_games import SavedGames
from kosumi.web.session import TabContext
from kosumi.web.tab import Shared

PATIENCE = 180_000  # Milliseconds. The kernels may have to be compiled.

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def running_server(tmp_path_factory):
    """The one `kosumi play` that tests share, since starting it takes seconds."""
    with serving(tmp_path_factory.mktemp("data") / "games") as server:
        yield server


@pytest.fixture
def server(running_server):
    """The shared server, with an empty folder. Otherwise a test would resume another's game."""
    # The tabs of the last test may still be saving. Deleting a file waits until they have closed.
    with connect(f"ws://127.0.0.1:{running_server.port}/link", proxy=None) as client:
        for path in list(running_server.folder.glob("*.sgf")):
            client.send(json.dumps({"do": "delete", "name": path.stem}))
        client.send(json.dumps({"do": "list"}))
        while "library" not in json.loads(client.recv()):
            pass
    shutil.rmtree(running_server.folder, ignore_errors=True)
    running_server.folder.mkdir(exist_ok=True)
    return running_server


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    require(program, "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture(scope="session")
def window_for(browser):
    """Gives a blank page that holds a window of each screen open. A new window costs a second."""
    return functools.cache(lambda screen: browser.new_context(**SCREENS[screen]).new_page())


@pytest.fixture
def visit(browser, window_for, server):
    """Opens pages. None may raise an error or ask another host for anything."""
    pages, faults = [], []

    def visit(address=server.address, screen="desktop", **options):
        if pages or options:
            page = browser.new_page(**SCREENS[screen] | options)
        else:
            page = (window := window_for(screen)).context.new_page()
            storage = {"origin": address.rstrip("/"), "storageTypes": "local_storage"}
            window.context.new_cdp_session(page).send("Storage.clearDataForOrigin", storage)
        pages.append(page)
        page.has_touch = screen == "phone"
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        page.wait_for_function("() => document.querySelector('#new-dialog [name=level]').length")
        expect(page.locator("#banner")).to_be_hidden()
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture(params=list(SCREENS))
def screen(request):
    """Runs a test twice: at desktop size with a mouse, and on a small phone with touch."""
    return request.param


@pytest.fixture
def page(visit, screen):
    """An open page on each screen."""
    return visit(screen=screen)


@pytest.fixture
def new_context(request, monkeypatch):
    """Makes the context of a tab. Its `sent` lists the messages that the page would receive.

    The network is a stub, unless the test needs real judgement and asks for the `model` fixture.
    """
    monkeypatch.setattr(game_session, "_QUICKEST_REPLY_SECONDS", 0)
    is_real = "model" in inspect.signature(request.function).parameters
    model = request.getfixturevalue("model" if is_real else "stub_model")

    def new_context():
        sent = []
        send = lambda message: sent.append(json.loads(json.dumps(message, allow_nan=False)))  # noqa: E731
        context = TabContext(model, PlayerSettings(seed=1), connection.Connection(send))
        context.sent = sent
        return context

    return new_context


@pytest.fixture
def context(new_context):
    return new_context()


@pytest.fixture
def fake_time(monkeypatch):
    """Replaces the time of the connections, which the game clocks follow.

    `sleep` lets time pass in silence, and `wait` does so while a page answers every ping.
    """
    time = types.SimpleNamespace(now=0.0)

    def sleep(seconds):
        time.now += seconds

    def wait(seconds, context):
        for _ in range(seconds):
            sleep(1)
            context.connection.receive("")

    time.monotonic, time.sleep, time.wait = lambda: time.now, sleep, wait
    monkeypatch.setattr(connection, "time", time)
    return time


@pytest.fixture
def folder(tmp_path):
    folder = shutil.copytree(OLD_FILES, tmp_path / "games")
    for age, name in enumerate([UNFINISHED, FINISHED, STUDY]):
        os.utime(folder / f"{name}.sgf", (1000 - age, 1000 - age))
    return folder


@pytest.fixture
def deck(folder):
    return Deck(folder / "deck")


@pytest.fixture
def new_page(fake_time, new_context, folder, deck):
    """Makes tabs that share a folder, which holds the files of the first release."""
    judge_choice = JudgeChoice(new_context().model, PlayerSettings())
    shared = Shared(Library(SavedGames(folder)), deck, judge_choice)
    return lambda: Page(new_context(), shared)
