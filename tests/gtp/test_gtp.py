"""`kosumi gtp`, as a client meets it."""

import contextlib
import itertools
import os
import subprocess
import threading
import time
import zipfile

import pytest
from helpers import KOSUMI, LocalClient, ask, refusal, start, talk

from kosumi import Game
from kosumi.gtp.server import GAME_COMMANDS, serve

PATIENCE = 240  # Seconds. Far less than the searches below would take, and more than compiling.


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
        "kata-time_settings byoyomi 0 1e-200 5": "syntax error",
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


def test_control_characters_from_a_record_are_shown_as_text(tmp_path):
    (path := tmp_path / "game.sgf").write_text("(;SZ[9];B[aa];W[aa])", encoding="utf-8")
    with zipfile.ZipFile(tmp_path / "games.zip", "w") as archive:
        archive.write(path, "\x1b[2J.sgf")
    (reply,) = talk(f"loadsgf {tmp_path / 'games.zip'}")
    assert ("[2J.sgf" in reply, "\x1b" in reply) == (True, False)


def test_a_seed_repeats_a_game():
    script = "boardsize 9" + ";genmove b;genmove w" * 5
    replies = talk(script, "--seed", 5)
    assert replies == talk(script, "--seed", 5)
    game = Game(9)
    for reply in replies[1:]:
        game.play(reply[2:])


def test_any_komi_can_be_searched():
    assert talk("boardsize 5;komi 1000;genmove b", "--player", "alphago")[2].startswith("= ")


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


@pytest.mark.parametrize("ponder", [True, False])
def test_it_ponders_only_if_asked_and_until_the_next_command(monkeypatch, ponder):
    engine = LocalClient("kosumi:visits=2,seed=1", ponder=ponder).engine
    search, has_pondered, pondered_visits = engine._search, threading.Event(), []
    run_search = search.run

    def watched_run(game, visits=None, seconds=None, stop=lambda: False, **options):
        """Only pondering searches for White here. It asks `stop` as it goes."""
        if game.to_play == "black":
            return run_search(game, visits, seconds, stop, **options)
        polls = itertools.count()
        result = run_search(
            game, visits, seconds, lambda: (next(polls) == 20 and has_pondered.set()) or stop()
        )
        pondered_visits.append(result.visits)
        return result

    monkeypatch.setattr(search, "run", watched_run)
    with pipe() as (source, commands), pipe() as (replies, sink):
        server = threading.Thread(target=serve, args=(source, sink, lambda: engine, "kosumi"))
        server.start()
        try:
            commands.write(b"boardsize 9\ngenmove b\n")
            assert [replies.readline() for _ in range(4)][2].startswith(b"= ")
            assert not ponder or has_pondered.wait(PATIENCE)
        finally:
            commands.write(b"quit\n")
            commands.close()
            server.join(PATIENCE)
        assert not server.is_alive()
    assert [visits > 2 for visits in pondered_visits] == [True] * ponder


@contextlib.contextmanager
def pipe():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb", buffering=0) as sink:
        yield source, sink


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
