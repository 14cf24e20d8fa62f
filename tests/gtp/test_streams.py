"""Live analysis over GTP."""

import re

import pytest
from helpers import LocalClient, ask, by_play, finished, start

from kosumi import KosumiError

MOVE, NUMBER = r"(?:[A-T]\d+|pass)", r"-?\d+\.\d+"
LZ = (
    rf"move {MOVE} visits \d+ winrate \d+ scoreMean {NUMBER} prior \d+ lcb \d+ order \d+ "
    rf"pv( {MOVE})+ ?"
)


@pytest.fixture
def client():
    client = LocalClient()
    client("boardsize 9")
    return client


def blocks(line):
    """Each candidate as a dict, with its variation as a list."""
    for block in re.split(r" rootInfo| ownership", line)[0].split("info ")[1:]:
        facts, _, variation = block.partition(" pv ")
        words = facts.split()
        yield dict(zip(words[::2], words[1::2], strict=True)) | {"pv": variation.split()}


def test_leela_zeros_lines(client):
    client("lz-analyze b 10")
    assert all(re.fullmatch(LZ, block) for block in client.lines[0].split("info ")[1:])
    assert 2000 < int(next(blocks(client.lines[0]))["winrate"]) < 8000


def test_katagos_lines(client):
    client("play b E5;kata-analyze interval 10")
    moves = list(blocks(client.lines[0]))
    assert [int(move["order"]) for move in moves] == list(range(len(moves)))
    best, *others = (int(move["visits"]) for move in moves)
    assert others == sorted(others, reverse=True)
    assert best >= 0.15 * others[0]  # The move to play goes first, and need not have the most.
    for move in moves:
        assert (move["pv"][0], move["scoreMean"]) == (move["move"], move["scoreLead"])
        assert all(re.fullmatch(NUMBER, move[name]) for name in ("winrate", "prior", "scoreStdev"))
        assert 0 <= float(move["lcb"]) < float(move["winrate"]) <= 1
    assert "ownership" not in client.lines[0]
    assert "rootInfo" not in client.lines[0]


@pytest.mark.parametrize(("colour", "sign"), [("b", 1), ("w", -1)])
def test_all_figures_are_for_the_player_to_move(client, colour, sign):
    client(f"{by_play(finished())};komi -20;kata-analyze {colour} 2 ownership true rootInfo true")
    root, ownership = client.lines[0].split(" rootInfo ")[1].split(" ownership ")
    facts = dict(zip(root.split()[::2], map(float, root.split()[1::2]), strict=True))
    assert sign * facts["scoreLead"] > 15
    assert sign * (facts["winrate"] - 0.5) > 0.3
    points = [sign * float(point) for point in ownership.split()]
    assert [point > 0 for point in points] == ([True] * 5 + [False] * 4) * 9


def test_allow_and_avoid(client):
    client("kata-analyze b 5 allow b A1,b2 1 allow b C3:D4 1 avoid b D4 1 minmoves 99")
    assert {move["move"] for move in blocks(client.lines[0])} == {"A1", "B2", "C3", "C4", "D3"}
    client("kata-analyze b 20 allow b E5 1 allow w A1,A2,A3,A4 4")
    (move,) = blocks(client.lines[0])
    assert {*move["pv"][1:4:2]} <= {"A1", "A2", "A3", "A4"}
    assert len(move["pv"]) > 1
    client("lz-analyze b 5 minmoves 99")
    assert len(list(blocks(client.lines[0]))) == 82
    client("kata-analyze b 5 maxmoves 2 minmoves 5")
    assert len(list(blocks(client.lines[0]))) == 2
    assert client("lz-genmove_analyze b allow b A1 1") == "play A1"


@pytest.mark.parametrize(
    "options",
    ["b x", "interval", "avoid b D4", "allow b Z9 1", "ownership yes", "-5", "avoid x D4 1"],
)
def test_bad_options_are_refused_before_the_stream_opens(client, options):
    with pytest.raises(KosumiError):
        client(f"kata-analyze {options}")
    assert not client.lines


@pytest.mark.parametrize("ending", ["8 name", "", "# a comment"])
def test_any_line_ends_a_stream(ending):
    with start("gtp") as engine:
        print("7 lz-analyze 2", file=engine.stdin)
        assert engine.stdout.readline() == "=7\n"
        assert engine.stdout.readline().startswith("info move ")
        assert all(line.startswith("info move ") for line in ask(engine, ending).splitlines())
        assert ask(engine, "9 name") == ("=8 kosumi" if "name" in ending else "=9 kosumi")
        engine.stdin.close()


def test_gogui_can_interrupt():
    with start("gtp", "--seconds", 100_000) as engine:
        assert re.fullmatch(f"= {MOVE}", ask(engine, "genmove b\n# interrupt"))
        engine.stdin.close()


def test_goguis_analysis_window(client):
    client("play b E5")
    forms = {
        "gfx": rf"((LABEL {MOVE} \d+|TEXT .*)\n?)+",
        "var": rf"({MOVE} ?)+",
        "dboard": rf"(({NUMBER} ?){{9}}\n?){{9}}",
        "plist": rf"({MOVE}\s?)*",
        "string": r"(?s).*Rules: Chinese.*|The whole board is searched\.",
    }
    for line in client("gogui-analyze_commands").splitlines():
        kind, _, command = line.split("/")
        assert re.fullmatch(forms[kind], client(command)), command
