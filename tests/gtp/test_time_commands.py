"""The GTP commands for time."""

import math

import pytest
from helpers import LocalClient

from kosumi import KosumiError


@pytest.fixture
def allowed(monkeypatch):
    """Runs commands, and gives the most seconds that Black's next move may then take."""
    table, seen = LocalClient(), []

    def choose(_, limits):
        seen.append(limits.clock.budget(300, 361, 0.1).most if limits.clock else math.inf)
        return "pass"

    monkeypatch.setattr(table.engine._player, "choose", choose)
    return lambda script: table(f"{script};genmove b") and seen[-1]


@pytest.mark.parametrize(
    ("script", "least", "most"),
    [
        ("time_settings 0 1 1", 0.5, 1),
        ("time_settings 0 1 1;genmove b;time_settings 0 10 1", 8, 10),
        ("time_settings 0 10 1;time_left b 3 1", 2, 3),
        ("time_settings 600 30 5;time_left b 0 0", 5, 15),
        ("time_settings 600 0 0;time_left b 12 0;time_settings 600 0 0", 0.01, 1),
        ("time_settings 0 1 0", math.inf, math.inf),
        ("time_left b 30 1", 25, 30),
        ("time_left b 30 1;clear_board", math.inf, math.inf),
        ("kgs-time_settings byoyomi 600 30 5;time_left b 30 2", 25, 30),
        ("kgs-time_settings canadian 0 300 25;time_left b 20 10", 2, 10),
        ("kgs-time_settings absolute 600;kgs-time_settings none", math.inf, math.inf),
        ("kata-time_settings fischer 600 10;time_left b 4.5 0", 3, 4.5),
        ("kata-time_settings fischer-capped 600 10 -1 5", 4, 5),
    ],
)
def test_the_time_commands(allowed, script, least, most):
    assert least <= allowed(script) <= most


@pytest.mark.parametrize(
    "words",
    [
        "hourglass 5",
        "byoyomi 5",
        "fischer -1 2",
        "absolute x",
        "absolute 1e308",
        "byoyomi 0 1e-200 3",
        "byoyomi 0 5 1e15",
    ],
)
def test_bad_time_settings_are_refused(words):
    with pytest.raises(KosumiError, match="syntax error"):
        LocalClient()(f"kata-time_settings {words}")


def test_the_clock_ends_a_search_that_has_no_other_limit():
    assert LocalClient("kosumi")("boardsize 9;time_settings 0 0.3 1;genmove b")[0] in "BCDEFGH"
