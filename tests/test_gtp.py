"""`kosumi gtp`, as a client meets it."""

import os
import subprocess
import time

import pytest
from helpers import KOSUMI, finished, refusal, run

from kosumi import Game, Rules
from kosumi.players.spec import parse_player
from kosumi.protocols.gtp import GAME_COMMANDS
from kosumi.protocols.gtp_table import GtpTable
from kosumi.search.settings import never

PATIENCE = 240  # Seconds. Far less than the searches below would take, and more than compiling.


def talk(script, *flags, **environment):
    """The replies to commands that are set apart by semicolons."""
    text = script.replace(";", "\n") + "\nquit\n"
    done = run("gtp", "--visits", 30, *flags, text=text, **environment)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False)
    *replies, goodbye, rest = done.stdout.split("\n\n")
    assert (goodbye, rest) == ("= ", "")
    return [reply.rstrip() for reply in replies]


def start(*flags):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([*KOSUMI, "gtp", *flags], encoding="utf-8", bufsize=1, **pipes)


def ask(engine, command):
    print(command, file=engine.stdin)
    return "".join(iter(engine.stdout.readline, "\n")).strip()


@pytest.fixture
def table():
    table = GtpTable(parse_player("kosumi:visits=30"), Rules(), ponder=False)

    def send(script):
        for name, *arguments in map(str.split, script.split(";")):
            reply = table.execute(name, arguments, never)
        return reply

    send.table = table
    return send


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
    replies = talk(";".join(name for name in names if name != "quit"))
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
    assert talk("boardsize 5;komi 1e308;genmove b", "--player", "alphago")[2].startswith("= ")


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
    stones = finished(add=[("white", "C2")]).setup
    table("boardsize 9;komi 7.5;" + ";".join(f"play {colour} {point}" for colour, point in stones))
    for _ in range(2):
        assert (table("final_status_list dead"), table("final_score")) == ("C2", "B+1.5")
        assert len(table("final_status_list alive").split()) == len(stones) - 1
        table("play b pass;play w pass")


def test_loadsgf_and_reg_genmove(table, tmp_path):
    path = tmp_path / "my game.sgf"
    path.write_text("(;SZ[9]KM[5.5];B[cc];W[gg];B[cg])", encoding="utf-8")
    assert table(f"loadsgf {path}") == "white"
    assert table(f"loadsgf {path} 3") == "black"
    before = table("printsgf")
    assert "KM[5.5]" in before
    assert before.endswith(";B[cc];W[gg])\n")
    assert table("reg_genmove b") == table("genmove b;undo;reg_genmove b")
    path.write_text("(;SZ[13];B[cc];W[g", encoding="utf-8")
    with pytest.raises(Exception, match=r"cannot load file: .* cut short"):
        table(f"loadsgf {path}")
    assert table("printsgf") == before


def test_a_new_time_setting_can_lengthen_the_clock(table, monkeypatch):
    allowed = []
    monkeypatch.setattr(table.table._player, "choose", lambda _, s, __: allowed.append(s) or "pass")
    table("time_settings 0 1 1;genmove b;time_settings 0 10 1;genmove w")
    table("time_left b 3 1;genmove b;time_settings 0 1 0;genmove w")
    assert 0.5 < allowed[0] < 1 < 2 < allowed[2] < 3 < 8 < allowed[1] < 10
    table("time_left b 30 1;genmove b;genmove b;clear_board;genmove b")
    assert (allowed[3], 25 < allowed[4] == allowed[5] < 30, allowed[6]) == (None, True, None)


@pytest.mark.parametrize("ending", ["end of input", "signal"])
def test_it_exits_while_it_thinks(ending):
    with start("--seconds", "100000") as engine:
        assert ask(engine, "boardsize 9") == "="
        print("genmove b", file=engine.stdin)
        time.sleep(0.2)
        engine.stdin.close() if ending == "end of input" else engine.terminate()
        try:
            engine.wait(PATIENCE)
        finally:
            engine.kill()


def test_pondering_gives_way_to_a_command():
    with start("--ponder", "--visits", "20") as engine:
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


def test_it_plays_with_nowhere_to_write(tmp_path):
    (tmp_path / "file").touch()
    nowhere = str(tmp_path / "file" / "home")
    environment = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "KOSUMI_CACHE_DIR"], nowhere)
    assert talk("boardsize 5;genmove b", **environment)[1].startswith("= ")


def test_copies_that_start_at_once_share_a_cache_even_if_it_is_damaged(tmp_path):
    code = "import kosumi; game = kosumi.Game(5); game.play('C3'); print(game.score())"
    environment = os.environ | {"KOSUMI_CACHE_DIR": str(tmp_path)}
    for _ in range(2):
        command = [KOSUMI[0], "-c", code]
        copies = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in "abc"]
        assert [copy.communicate()[0].strip() for copy in copies] == [b"17.5"] * 3
        compiled = list(tmp_path.rglob("*.nb?"))
        assert compiled
        for path in compiled[::2]:
            path.write_bytes(path.read_bytes()[:50])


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
