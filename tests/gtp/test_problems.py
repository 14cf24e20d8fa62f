"""GTP stays on a life-and-death problem, and on nothing else."""

import re

import pytest
from helpers import LocalClient, by_play, corner

from kosumi import KosumiError
from kosumi.records.sgf import write_sgf

PROBLEM = corner("XXXXX OOOOX ...OX", size=19)
BLACK, WHITE = ([point for c, point in PROBLEM.setup if c == each] for each in ("black", "white"))
WHOLE_BOARD = "The whole board is searched."


@pytest.fixture(scope="module")
def shared():
    return LocalClient("kosumi:visits=60,seed=1,memory_mb=4")


@pytest.fixture
def client(shared):
    shared("boardsize 19;kata-time_settings none;kosumi-problem auto")
    return shared


@pytest.mark.parametrize(
    "script",
    [
        "loadsgf {path}",
        "gogui-setup " + " ".join(f"{colour} {point}" for colour, point in PROBLEM.setup),
        f"set_free_handicap {' '.join(BLACK)};" + ";".join(f"play w {p}" for p in WHITE),
        by_play(PROBLEM),
    ],
    ids=["file", "gogui", "sabaki", "play"],
)
def test_a_problem_is_answered_however_it_is_set_up(client, tmp_path, script):
    (path := tmp_path / "problem.sgf").write_text(write_sgf(PROBLEM), encoding="utf-8")
    client(script.format(path=path))
    assert (client("reg_genmove b"), client("genmove b")) == ("B1", "B1")
    assert client("undo;play b A1;genmove w") == "B1"


def test_analysis_stays_on_the_problem_until_it_is_turned_off(client):
    def moves():
        client("kata-analyze b 2 minmoves 400")
        return set(re.findall(r"info move (\w+)", client.lines[0]))

    client(by_play(PROBLEM) + ";gogui-setup_player b")
    assert client("kosumi-problem") == "Black to play: White dies, starting at B1."
    assert {"B1", "pass"} < moves()
    assert "Q16" not in moves()
    assert client("kosumi-problem off") == WHOLE_BOARD
    assert "Q16" in moves()


def test_a_game_is_searched_whole_unless_a_region_is_marked(client):
    far = ["Q16", "Q4", "D16"]
    for black, white in zip(BLACK, WHITE + far, strict=False):
        client(f"play b {black};play w {white}")
    assert client("kosumi-problem") == WHOLE_BOARD
    assert client("kosumi-problem A1:F4;genmove b") == "B1"
    with pytest.raises(KosumiError, match="both colours"):
        client("kosumi-problem K10:L11")
    assert client("clear_board;kosumi-problem") == WHOLE_BOARD


def test_nothing_is_a_problem_in_a_game_with_a_clock(client):
    assert client(f"{by_play(PROBLEM)};time_settings 60 0 0;kosumi-problem") == WHOLE_BOARD
