"""Real clients' code drives the engine. For the others, transcripts of what they send."""

import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from helpers import KOSUMI, ask, by_play, finished, records_in, require, start, talk

from kosumi import Rules

CLIENTS = Path(__file__).parents[1] / "clients"
MOVE = r"([A-T]\d+|pass)"


def test_sabakis_library_plays_and_analyses():
    require(shutil.which("node") and (CLIENTS / "node_modules").exists(), "run `make clients`")
    command = ["node", CLIENTS / "sabaki_game.js", *KOSUMI, "gtp", "--visits", "30"]
    heard = json.loads(subprocess.check_output(command, timeout=600))
    assert heard["name"] == "kosumi"
    for lines in heard["streams"].values():
        assert len(lines) >= 2
        assert re.fullmatch(rf"(info move {MOVE} .*? pv( {MOVE})+ ?)+", lines[-1])
    game = next(records_in(heard["sgf"].encode())).replay(Rules(), 0)
    assert (game.handicap, game.komi) == (2, 0.5)
    assert [move for _, move in game.moves] == heard["tracked"] == ["E5", "C7", *heard["moves"]]


def test_katrains_engine_class_analyses_a_game(tmp_path):
    require(importlib.util.find_spec("katrain"), "run `make clients`")
    record = "(;SZ[9]KM[6.5]RU[Japanese];B[ee];W[cc];B[gc];W[cg];B[aa])"
    command = [
        sys.executable,
        CLIENTS / "katrain_game.py",
        shlex.join([*KOSUMI, "analysis"]),
        record,
    ]
    environment = os.environ | {"KIVY_HOME": str(tmp_path)}
    known = json.loads(subprocess.check_output(command, env=environment, timeout=600))
    assert len(known["nodes"]) == 6
    for score, win_rate, ownership, policy in known["nodes"]:
        assert (abs(score) < 30, 0 < win_rate < 1, ownership, policy) == (True, True, 81, 82)
    assert known["lost"] > 1  # Black's move in the corner.
    assert all(re.fullmatch(r"[A-J]\d", move) for move in known["played"])


def test_lizzie():
    with start("gtp") as engine:
        assert not ask(engine, "1 name").startswith("=1 KataGo")
        assert int(ask(engine, "2 version").split()[1].split(".")[1]) >= 15
        for number, line in enumerate(["boardsize 9 9", "komi 0.5", "time_settings 0 1 1"], 3):
            assert ask(engine, f"{number} {line}") == f"={number}"
        assert ask(engine, "6 fixed_handicap 2") == "=6 C3 G7"
        print("7 lz-analyze 10", file=engine.stdin)
        assert engine.stdout.readline() == "=7\n"
        assert re.match(r"info move .* winrate \d+ scoreMean -?\d", engine.stdout.readline())
        ask(engine, "8 name")
        assert ask(engine, "9 boardsize 9 13") == "=8 kosumi"
        assert ask(engine, "") == "?9 unacceptable size"
        engine.stdin.close()


def test_lizzie_with_a_name_that_begins_as_katagos():
    with start("gtp", "--name", "KataGo-compatible kosumi") as engine:
        assert ask(engine, "1 name") == "=1 KataGo-compatible kosumi"
        assert ask(engine, "2 kata-get-param analysisWideRootNoise") == "?2 unknown command"
        assert ask(engine, "3 boardsize 9") == "=3"
        print("4 kata-analyze 10 ownership true pvVisits true", file=engine.stdin)
        assert engine.stdout.readline() == "=4\n"
        moves, ownership = engine.stdout.readline().split(" ownership ")
        assert re.match(r"info move .* winrate 0\.\d+ scoreMean -?\d.* pv .* pvVisits \d", moves)
        assert len(ownership.split()) == 81
        engine.stdin.close()


def test_gtp2ogs():
    clock = (
        "kata-time_settings fischer-capped 120 5 300 -1;time_left black 118 0;time_left white 120 0"
    )
    script = f"boardsize 9;clear_board;komi 0.5;play black C3;play black G7;{clock};genmove white"
    replies = talk(f"list_commands;kata-list_time_settings;{script};printsgf".replace(";", "\r;"))
    assert {"kgs-time_settings", "kata-time_settings", "set_free_handicap"} < {*replies[0].split()}
    assert "fischer-capped" in replies[1].split()
    assert replies[2:-2] == ["="] * 8
    assert re.fullmatch(f"= {MOVE}", replies[-2])
    assert "HA[2]" in replies[-1]


def test_kgsgtp():
    game = finished(add=[("white", "C2")])
    start = "boardsize 9;kgs-rules chinese;komi 7.5;kgs-time_settings byoyomi 600 30 5;clear_board"
    ending = "play w pass;time_left b 30 5;genmove b;final_status_list dead;kgs-game_over"
    replies = talk(f"{start};{by_play(game)};{ending};kgs-genmove_cleanup b")
    assert set(replies[:-4]) == {"="}
    assert replies[-4:-1] == ["= pass", "= C2", "="]
    assert replies[-1] in ("= C1", "= C3", "= D2")


def test_cgos():
    setup = f"boardsize 9;komi 7.5;time_settings 300 0 0;clear_board;{by_play(finished())}"
    turn = "play w pass;time_left b 290 0;kata-genmove_analyze b ownership true"
    replies = talk(f"{setup};play w C2;{turn}" + f";{turn}" * 4, "--capture-dead")
    answers = [reply.splitlines() for reply in replies if reply != "="]
    for opening, info, _ in answers:
        assert (opening, "rootInfo" in info) == ("=", False)
        assert len(info.partition(" ownership ")[2].split()) == 81
    moves = [last.removeprefix("play ") for *_, last in answers]
    assert {"C1", "C3", "D2"} <= set(moves[: moves.index("pass")])


def test_gogui():
    script = "boardsize 9;clear_board;komi 6.5;gogui-setup b C3 w G7 w G3;gogui-setup_player w"
    replies = talk(f"{script};gogui-interrupt;printsgf;genmove w;undo;final_score")
    assert replies[:6] == ["="] * 6
    assert all(part in replies[6] for part in ("AB[cg]", "AW[gc][gg]", "PL[W]"))
    assert re.fullmatch(r"= W\+\d+\.5", replies[-1])
