import pytest


@pytest.fixture
def real_plots():
    """A test that asks for this gets real pictures in its reports."""


@pytest.fixture(autouse=True)
def blank_plots(request, monkeypatch):
    """Drawing a report's curves takes longer than a toy run does."""
    if "real_plots" not in request.fixturenames:
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
