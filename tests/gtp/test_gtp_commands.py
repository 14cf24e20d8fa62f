"""The GTP commands for the board, the rules and the count, run in this process."""

import json

import pytest
from helpers import LocalClient, by_play, finished
from hypothesis import given, settings
from hypothesis import strategies as st

from kosumi import KosumiError
from kosumi.game.rules import RULE_SETS
from kosumi.gtp.server import GAME_COMMANDS


@pytest.fixture
def client():
    return LocalClient()


def test_handicap_and_undo(client):
    assert set(client("fixed_handicap 3").split()) == {"D4", "Q16", "D16"}
    assert client("genmove w;undo;showboard").count("X") == 3
    for script, cause in [
        ("undo", "cannot undo"),
        ("set_free_handicap A1 B1", "board not empty"),
        ("clear_board;set_free_handicap A1 A1", "bad vertex list"),
        ("set_free_handicap A1 pass", "bad vertex list"),
        ("fixed_handicap 10", "invalid number of stones"),
    ]:
        with pytest.raises(Exception, match=cause):
            client(script)
    assert len(set(client("place_free_handicap 15").split())) == 15


def test_the_count_before_and_after_two_passes(client):
    game = finished(add=[("white", "C2")])
    client("boardsize 9;komi 7.5;" + by_play(game))
    for _ in range(2):
        assert (client("final_status_list dead"), client("final_score")) == ("C2", "B+1.5")
        assert len(client("final_status_list alive").split()) == len(game.setup) - 1
        client("play b pass;play w pass")


def test_white_is_compensated_for_a_handicap_however_it_is_placed(client):
    rest = by_play(finished(remove=["B5", "E5"]))
    client(f"boardsize 9;komi 0.5;set_free_handicap B5 E5;{rest};play b pass;play w pass")
    assert client("final_score") == "B+6.5"
    assert client("kgs-rules aga;final_score") == "B+7.5"
    assert client("kata-set-rules new-zealand;final_score") == "B+8.5"

    black, white = ([p for c, p in finished().setup if c == each] for each in ("black", "white"))
    moves = [f"b {black.pop()}", f"b {black.pop()}"]  # As OGS sends a fixed handicap.
    moves += [f"w {ours};play b {theirs}" for ours, theirs in zip(white, black[:-1], strict=False)]
    client("kgs-rules chinese;clear_board;" + ";".join(f"play {move}" for move in moves))
    client(f"play w {white[-2]};play b {black[-1]};play w {white[-1]};play b pass;play w pass")
    assert (client("final_score"), "HA[2]" in client("printsgf")) == ("B+6.5", True)


@pytest.mark.parametrize("rules", ["chinese", "aga"])
def test_a_position_from_sabaki_is_no_handicap(client, rules):
    black, white = ([p for c, p in finished().setup if c == each] for each in ("black", "white"))
    client(f"boardsize 9;kgs-rules {rules};komi 7.5;set_free_handicap {' '.join(black)}")
    client(";".join(f"play W {point}" for point in white))
    assert (client("final_score"), "HA[" in client("printsgf")) == ("B+1.5", False)
    client("undo;" * (len(white) - 1) + "undo")
    assert f"HA[{len(black)}]" in client("printsgf")


@pytest.mark.parametrize(
    ("moves", "rule"),
    [
        ("b B1;w A2;b C2;w B2;b D1;w J9;b A1;w C1", "ko SIMPLE"),  # B1 repeats a position.
        ("b A1;w A2;w B2;w C1", "suicide true"),  # B1 is the suicide of two stones.
    ],
)
def test_the_rules_bind_the_engine_but_not_its_opponent(client, moves, rule):
    def considers_b1():
        client("kata-analyze b 2 minmoves 100")
        return "info move B1 " in client.lines[0]

    client("boardsize 9;" + ";".join(f"play {move}" for move in moves.split(";")))
    assert not considers_b1()
    client("play b B1")
    assert client("showboard").splitlines()[-2].split()[1] == "."  # A1 is empty in both cases.
    client("genmove w;undo;undo")
    assert not considers_b1()
    client(f"kata-set-rule {rule}")
    assert considers_b1()


def test_a_move_that_no_rules_allow_is_refused(client):
    client("boardsize 9;play b B1;play b A2;play w C1;play w B2;play w A1")
    for move in ("b B1", "b A2"):  # These retake a ko at once, and play on a stone.
        with pytest.raises(KosumiError, match="illegal move"):
            client(f"play {move}")


def test_komi(client):
    assert (client("get_komi"), LocalClient(rules="japanese")("get_komi")) == ("7.5", "6.5")
    assert client("komi -5,5;get_komi") == "-5.5"
    with pytest.raises(KosumiError, match="from -1000 to 1000"):
        client("komi 1e308")
    assert client("get_komi") == "-5.5"


def test_rules_in_katagos_words(client):
    assert json.loads(client("kata-set-rules Japanese;kata-get-rules")) == {
        **{"ko": "SIMPLE", "scoring": "TERRITORY", "tax": "SEKI", "suicide": False},
        **{"hasButton": False, "whiteHandicapBonus": "0", "friendlyPassOk": True},
    }
    for name, rules in RULE_SETS.items():
        said = client(f"kata-set-rules {name};kata-get-rules")
        client(f"kata-set-rules aga;kata-set-rules {json.dumps(json.loads(said))}")
        assert client.engine._game.rules == rules
    client("kata-set-rules koPOSITIONALscoreAREAtaxNONEsui1fpok0")
    assert client("kata-get-rules") == said
    for mistake, cause in [
        ("kata-set-rules stone-scoring", "tax on every group"),
        ('kata-set-rules {"ko":"SIMPLE","hasButton":true}', "button"),
        ('kata-set-rules {"ko":', "not valid JSON"),
        ("kata-set-rule ko SPIGHT", "ko must be one of"),
        ("kgs-rules klingon", "unknown rules"),
    ]:
        with pytest.raises(KosumiError, match=cause):
            client(mistake)
        assert client("kata-get-rules") == said


def test_it_passes_under_japanese_rules_where_one_more_stone_would_lose(client):
    client(f"boardsize 9;kgs-rules japanese;komi 7.5;{by_play(finished())};play w pass")
    assert (client("genmove b"), client("final_score")) == ("pass", "B+0.5")


@pytest.mark.parametrize(
    ("settings", "command"),
    [
        ({"capture_dead": True}, "genmove"),
        ({"rules": "tromp-taylor"}, "genmove"),
        ({}, "kgs-genmove_cleanup"),
    ],
)
def test_dead_stones_are_captured_where_they_would_count(settings, command):
    client = LocalClient(**settings)
    client(f"boardsize 9;{by_play(finished(add=[('white', 'C2'), ('white', 'D8')]))}")
    moves = [client(f"play w pass;{command} b") for _ in range(12)]
    assert (client("showboard").count("O"), client("final_score")) == (20, "B+1.5")
    assert moves[-1] == "pass"


def test_a_draw(client):
    client(f"boardsize 9;komi 9;{by_play(finished())};play b pass;play w pass")
    assert client("final_score") == "0"


_WORDS = "b w D4 pass A1 9 5 2 0 -1 1e99 x true allow avoid ownership interval { byoyomi fischer"
_COMMANDS = st.tuples(
    st.sampled_from(GAME_COMMANDS), st.lists(st.sampled_from(_WORDS.split()), max_size=4)
)


@pytest.fixture(scope="module")
def quick_table():
    return LocalClient("kosumi:visits=2,seconds=0.01,memory_mb=2")


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(_COMMANDS, max_size=6))
def test_any_command_is_answered_or_refused_and_a_refusal_changes_nothing(quick_table, commands):
    quick_table("boardsize 5;komi 7.5;kgs-rules chinese;play b C3;kata-time_settings none")
    for name, words in commands:
        before = quick_table("printsgf")
        try:
            assert isinstance(quick_table(" ".join([name, *words])), str)
        except KosumiError:
            assert quick_table("printsgf") == before


def test_loadsgf_and_reg_genmove(client, tmp_path):
    path = tmp_path / "my game.sgf"
    path.write_text("(;SZ[9]KM[5.5];B[cc];W[gg];B[cg])", encoding="utf-8")
    assert client(f"loadsgf {path}") == "white"
    assert client(f"loadsgf {path} 3") == "black"
    before = client("printsgf")
    assert "KM[5.5]" in before
    assert before.replace("\n", "").endswith(";B[cc];W[gg])")
    assert client("reg_genmove b") == client("genmove b;undo;reg_genmove b")
    path.write_text("(;SZ[13];B[cc];W[g", encoding="utf-8")
    with pytest.raises(Exception, match=r"cannot load file: .* cut short"):
        client(f"loadsgf {path}")
    assert client("printsgf") == before
