"""`kosumi gtp`, as a client meets it."""

import json
import subprocess
import time

import pytest
from helpers import KOSUMI, Table, ask, by_play, finished, refusal, run, start, talk
from hypothesis import given, settings
from hypothesis import strategies as st

from kosumi import Game, KosumiError
from kosumi.game.rules import RULE_SETS
from kosumi.gtp.server import GAME_COMMANDS

PATIENCE = 240  # Seconds. Far less than the searches below would take, and more than compiling.


@pytest.fixture
def table():
    return Table()


def test_framing():
    script = (
        "1 name\r;\t2  protocol_version # why\r;;# only a comment;3 known_command undo;4 oops;5"
    )
    replies = talk(script + ";6 play b D4;7 showboard;8 printsgf;9 " + "x" * 70_000 + ";é")
    assert replies[:5] == [
        "=1 kosumi",
        "=2 2",
        "=3 true",
        "?4 unknown command",
        "?5 unknown command",
    ]
    assert [reply[:2] for reply in replies[5:]] == ["=6", "=7", "=8", "?9", "? "]


def test_every_listed_command_is_known():
    names = talk("list_commands")[0][2:].split()
    assert set(GAME_COMMANDS) < set(names)
    assert not {"analyze", "genmove_analyze", "kgs-chat"} & set(names)
    replies = talk(";".join(name for name in names if name != "quit"), "--seconds", 0.05)
    assert not any("unknown command" in reply for reply in replies)


def test_bad_commands_get_one_line_and_change_nothing():
    mistakes = {
        "genmove": "syntax error",
        "play b": "syntax error",
        "play x D4": "syntax error",
        "play b Z9": "invalid coordinate",
        "play w E5": "illegal move",
        "komi abc": "syntax error",
        "komi nan": "syntax error",
        "boardsize 25": "unacceptable size",
        "fixed_handicap 2": "board not empty",
        "time_settings 1 -2 3": "syntax error",
        "final_status_list happy": "syntax error",
        "loadsgf none.sgf": "cannot load file",
    }
    replies = talk(";".join(["boardsize 9", "play b E5", "printsgf", *mistakes, "printsgf"]))
    for reply, cause in zip(replies[3:-1], mistakes.values(), strict=True):
        assert reply.startswith(f"? {cause}")
        assert "\n" not in reply
    assert replies[2] == replies[-1]


def test_a_seed_repeats_a_game():
    script = "boardsize 9" + ";genmove b;genmove w" * 5
    replies = talk(script, "--seed", 5)
    assert replies == talk(script, "--seed", 5)
    game = Game(9)
    for reply in replies[1:]:
        game.play(reply[2:])


def test_any_komi_can_be_searched():
    assert talk("boardsize 5;komi 1000;genmove b", "--player", "alphago")[2].startswith("= ")


def test_the_rules_flag():
    script = "play b A1;play w A2;play w B2;play w C1;play b B1"
    assert talk(script)[-1].startswith("? illegal move")
    assert talk(script, "--rules", "tromp-taylor")[-1] == "="


def test_handicap_and_undo(table):
    assert set(table("fixed_handicap 3").split()) == {"D4", "Q16", "D16"}
    assert table("genmove w;undo;showboard").count("X") == 3
    for script, cause in [
        ("undo", "cannot undo"),
        ("set_free_handicap A1 B1", "board not empty"),
        ("clear_board;set_free_handicap A1 A1", "bad vertex list"),
        ("set_free_handicap A1 pass", "bad vertex list"),
        ("fixed_handicap 10", "invalid number of stones"),
    ]:
        with pytest.raises(Exception, match=cause):
            table(script)
    assert len(set(table("place_free_handicap 15").split())) == 15


def test_the_count_before_and_after_two_passes(table):
    game = finished(add=[("white", "C2")])
    table("boardsize 9;komi 7.5;" + by_play(game))
    for _ in range(2):
        assert (table("final_status_list dead"), table("final_score")) == ("C2", "B+1.5")
        assert len(table("final_status_list alive").split()) == len(game.setup) - 1
        table("play b pass;play w pass")


def test_white_is_compensated_for_a_handicap_however_it_is_placed(table):
    rest = by_play(finished(remove=["B5", "E5"]))
    table(f"boardsize 9;komi 0.5;set_free_handicap B5 E5;{rest};play b pass;play w pass")
    assert table("final_score") == "B+6.5"
    assert table("kgs-rules aga;final_score") == "B+7.5"
    assert table("kata-set-rules new-zealand;final_score") == "B+8.5"

    black, white = ([p for c, p in finished().setup if c == each] for each in ("black", "white"))
    moves = [f"b {black.pop()}", f"b {black.pop()}"]  # As OGS sends a fixed handicap.
    moves += [f"w {ours};play b {theirs}" for ours, theirs in zip(white, black[:-1], strict=False)]
    table("kgs-rules chinese;clear_board;" + ";".join(f"play {move}" for move in moves))
    table(f"play w {white[-2]};play b {black[-1]};play w {white[-1]};play b pass;play w pass")
    assert (table("final_score"), "HA[2]" in table("printsgf")) == ("B+6.5", True)


def test_superko_follows_the_rules(table):
    table("boardsize 9;play b B1;play w A2;play b C2;play w B2;play b D1;play w J9;play b A1")
    table("play w C1;kata-analyze b 2 minmoves 100")
    assert "info move B1 " not in table.lines[0]
    with pytest.raises(KosumiError, match="illegal move"):
        table("play b B1")
    table("kata-set-rule ko SIMPLE;kata-analyze b 2 minmoves 100")
    assert "info move B1 " in table.lines[0]
    table("play b B1")


def test_rules_in_katagos_words(table):
    assert json.loads(table("kata-set-rules Japanese;kata-get-rules")) == {
        **{"ko": "SIMPLE", "scoring": "TERRITORY", "tax": "SEKI", "suicide": False},
        **{"hasButton": False, "whiteHandicapBonus": "0", "friendlyPassOk": True},
    }
    for name, rules in RULE_SETS.items():
        said = table(f"kata-set-rules {name};kata-get-rules")
        table(f"kata-set-rules aga;kata-set-rules {json.dumps(json.loads(said))}")
        assert table.table._game.rules == rules
    for mistake, cause in [
        ("kata-set-rules stone-scoring", "tax on every group"),
        ('kata-set-rules {"ko":"SIMPLE","hasButton":true}', "button"),
        ('kata-set-rules {"ko":', "not valid JSON"),
        ("kata-set-rule ko SPIGHT", "ko must be one of"),
        ("kgs-rules klingon", "unknown rules"),
    ]:
        with pytest.raises(KosumiError, match=cause):
            table(mistake)
        assert table("kata-get-rules") == said


def test_it_passes_under_japanese_rules_where_one_more_stone_would_lose(table):
    table(f"boardsize 9;kgs-rules japanese;komi 7.5;{by_play(finished())};play w pass")
    assert (table("genmove b"), table("final_score")) == ("pass", "B+0.5")


@pytest.mark.parametrize(
    ("settings", "command"),
    [
        ({"capture_dead": True}, "genmove"),
        ({"rules": "tromp-taylor"}, "genmove"),
        ({}, "kgs-genmove_cleanup"),
    ],
)
def test_dead_stones_are_captured_where_they_would_count(settings, command):
    table = Table(**settings)
    table(f"boardsize 9;{by_play(finished(add=[('white', 'C2'), ('white', 'D8')]))}")
    moves = [table(f"play w pass;{command} b") for _ in range(12)]
    assert (table("showboard").count("O"), table("final_score")) == (20, "B+1.5")
    assert moves[-1] == "pass"


def test_a_draw(table):
    table(f"boardsize 9;komi 9;{by_play(finished())};play b pass;play w pass")
    assert table("final_score") == "0"


_WORDS = "b w D4 pass A1 9 5 2 0 -1 1e99 x true allow avoid ownership interval { byoyomi fischer"
_COMMANDS = st.tuples(
    st.sampled_from(GAME_COMMANDS), st.lists(st.sampled_from(_WORDS.split()), max_size=4)
)


@pytest.fixture(scope="module")
def quick_table():
    return Table("kosumi:visits=2,seconds=0.01,memory_mb=2")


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


def test_loadsgf_and_reg_genmove(table, tmp_path):
    path = tmp_path / "my game.sgf"
    path.write_text("(;SZ[9]KM[5.5];B[cc];W[gg];B[cg])", encoding="utf-8")
    assert table(f"loadsgf {path}") == "white"
    assert table(f"loadsgf {path} 3") == "black"
    before = table("printsgf")
    assert "KM[5.5]" in before
    assert before.replace("\n", "").endswith(";B[cc];W[gg])")
    assert table("reg_genmove b") == table("genmove b;undo;reg_genmove b")
    path.write_text("(;SZ[13];B[cc];W[g", encoding="utf-8")
    with pytest.raises(Exception, match=r"cannot load file: .* cut short"):
        table(f"loadsgf {path}")
    assert table("printsgf") == before


@pytest.mark.parametrize("ending", ["end of input", "signal"])
def test_it_exits_while_it_thinks(ending):
    with start("gtp", "--seconds", "100000") as engine:
        assert ask(engine, "boardsize 9") == "="
        print("genmove b", file=engine.stdin)
        time.sleep(0.2)
        engine.stdin.close() if ending == "end of input" else engine.terminate()
        try:
            engine.wait(PATIENCE)
        finally:
            engine.kill()


def test_pondering_gives_way_to_a_command():
    with start("gtp", "--ponder", "--visits", "20") as engine:
        assert ask(engine, "genmove b").startswith("= ")
        time.sleep(0.2)
        assert ask(engine, "play w A1") == "="
        assert ask(engine, "genmove b").startswith("= ")
        engine.stdin.close()
        assert engine.wait(PATIENCE) == 0


def test_the_handshake_loads_nothing_slow():
    code = (
        "import sys, kosumi.cli.main; print({'numba', 'numpy', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([KOSUMI[0], "-c", code]).strip() == b"set()"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["frobnicate"], "No such command"),
        (["gtp", "--visits"], "--visits"),
        (["gtp", "--threads", "0"], "--threads"),
        (["gtp", "--rules", "klingon"], "unknown rules"),
        (["gtp", "--player", "leela"], "unknown player"),
        (["match", "policy"], "two players"),
        (["train", "default"], "--run"),
    ],
)
def test_a_bad_command_line_gets_one_line(arguments, cause):
    assert cause in refusal(*arguments)


def test_a_game_in_the_terminal():
    done = run("terminal", "--visits", 10, text="E5\nE5\nundo\nundo\nC3\nresign\n")
    assert done.stdout.count("kosumi plays") == 2
    for words in ("occupied", "no move of yours", "You resign"):
        assert words in done.stdout
    assert "Result: W+" in run("terminal", "--size", 4, "--visits", 10, text="pass\n" * 40).stdout
