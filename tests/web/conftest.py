import inspect
import json
import types

import pytest

from kosumi.players.spec import PlayerSettings
from kosumi.web import connection
from kosumi.web.session import TabContext


@pytest.fixture
def new_context(request):
    """Makes the context of a tab. Its `sent` lists the messages that the page would receive.

    The network is a stub, unless the test needs real judgement and asks for the `model` fixture.
    """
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
