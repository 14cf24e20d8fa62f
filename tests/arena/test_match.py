"""Matches and round robins, also against programs that misbehave."""

import contextlib
import itertools
import json
import sys

import psutil
import pytest
from helpers import refusal, run

from kosumi import Game, KosumiError, Rules
from kosumi.arena.match import Match, MatchSettings
from kosumi.arena.openings import openings
from kosumi.arena.ratings import MatchScore
from kosumi.arena.standings import describe, summarise
from kosumi.players.spec import parse_player
from kosumi.records.sources import read_record
from kosumi.workers.pool import LocalWorkers

STUBBORN = """
import os, subprocess, sys, time
action, when = sys.argv[1:]
for line in sys.stdin:
    if not line.startswith(when):
        print("=\\n", flush=True)
    elif action == "die":
        sys.exit("out of cheese")
    elif action == "hang":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        with open(__file__ + ".pid", "w") as file:
            file.write(str(child.pid))
        child.wait()
    elif action == "chatter":
        while True:
            print("thinking", flush=True)
            print("noise" * 1000, file=sys.stderr)
            time.sleep(0.01)
    elif action.startswith("flood"):
        print("= ", end="")
        while True:
            print("x" * 1000, end="\\n" * (action == "flood-lines"))
    else:
        print("=", "x" * 10**6 if action == "huge" else action, end="\\n\\n", flush=True)
"""


def stubborn(tmp_path, action, when="genmove"):
    """A GTP program that always gives the same reply to one command, or misbehaves at it."""
    (tmp_path / "stubborn.py").write_text(STUBBORN, encoding="utf-8")
    return f'gtp:"{sys.executable}" "{tmp_path / "stubborn.py"}" {action} {when}'


def play(*players, **settings):
    match = Match([parse_player(player) for player in players], MatchSettings(**settings))
    match.play(LocalWorkers(1))
    return match


def test_a_round_robin_that_is_cut_short_has_given_each_pair_both_colours():
    match = Match([parse_player("random")] * 3, MatchSettings(size=5, games=4))
    match.play(LocalWorkers(1), is_time_up=lambda: True)
    assert [outcome.pairing for outcome in match.outcomes] == [(0, 1), (1, 0)]


def test_the_summary_has_what_it_takes_to_repeat_a_match():
    players = [parse_player(name, {"visits": 3}) for name in ("kosumi", "kosumi:visits=2")]
    match = Match(players, MatchSettings(size=5, games=1, opening_moves=2))
    match.play(LocalWorkers(1))
    summary = summarise(match)
    assert [limits["visits"] for limits in summary["limits"]] == [3, 2]
    assert summary["results"][0]["opening"].split() == match.outcomes[0].opening != []


def test_a_player_that_always_resigns_loses_with_both_colours(tmp_path):
    match = play("random", stubborn(tmp_path, "resign"), size=9, games=10)
    assert match.score() == MatchScore(10, 0, 0)
    assert [outcome.result for outcome in match.outcomes] == ["B+R", "W+R"] * 5


@pytest.mark.parametrize(
    ("action", "when", "cause"),
    [
        ("A1", "genmove", "A1"),
        ("Z99", "genmove", "Z99"),
        ("huge", "genmove", "XXX"),
        ("die", "genmove", "out of cheese"),
        ("die", "protocol_version", "out of cheese"),
        ("die", "boardsize", "out of cheese"),
        ("flood", "genmove", "over 2 MB"),
        ("flood-lines", "protocol_version", "over 2 MB"),
    ],
)
def test_an_illegal_move_a_crash_or_a_flood_is_a_forfeit(tmp_path, action, when, cause):
    match = play(stubborn(tmp_path, action, when), "random", size=9, games=2)
    assert (match.score(), summarise(match)["forfeits"]) == (MatchScore(0, 2, 0), 2)
    assert cause in match.outcomes[0].cause
    assert len(match.outcomes[0].cause) < 400


@pytest.mark.parametrize("action", ["hang", "chatter"])
def test_a_program_that_never_moves_forfeits_at_the_timeout(tmp_path, action):
    (outcome,) = play(stubborn(tmp_path, action), "random", size=5, games=1, timeout=1).outcomes
    assert (outcome.result, "did not answer" in outcome.cause) == ("W+F", True)


def test_a_program_that_is_idle_at_its_start_forfeits_without_a_timeout(tmp_path, monkeypatch):
    monkeypatch.setattr("kosumi.players.gtp_process._IDLE_TIMEOUT", 0.5)
    silent = stubborn(tmp_path, "hang", "protocol_version")
    (outcome,) = play("random", silent, size=5, games=1).outcomes
    assert (outcome.result, "did not answer" in outcome.cause) == ("B+F", True)


def test_a_program_that_hangs_loses_when_its_clock_runs_out_and_is_killed(tmp_path):
    match = play("random", stubborn(tmp_path, "hang"), size=9, games=2, clock=1)
    assert [(each.ending, each.winner) for each in match.outcomes] == [("time", 0)] * 2
    with contextlib.suppress(psutil.NoSuchProcess):
        child = psutil.Process(int((tmp_path / "stubborn.py.pid").read_bytes()))
        assert child.status() == psutil.STATUS_ZOMBIE or psutil.wait_procs([child], 10)[0]


def test_only_the_given_pairs_meet():
    match = Match([parse_player("random")] * 3, MatchSettings(size=5, games=2), [(0, 2)])
    match.play(LocalWorkers(1))
    assert [outcome.pairing for outcome in match.outcomes] == [(0, 2), (2, 0)]


def test_draws_and_repeats_are_counted(tmp_path):
    passer = stubborn(tmp_path, "pass")
    match = play(passer, passer, size=5, games=3, opening_moves=0, komi=0)
    assert (match.score(), summarise(match)["repeated_games"]) == (MatchScore(0, 0, 3), 1)


@pytest.mark.parametrize("fault", [("pass", "final_score"), ("die", "protocol_version")])
def test_a_game_survives_a_referee_that_cannot_count(tmp_path, fault):
    referee = parse_player(stubborn(tmp_path, *fault)).command
    (outcome,) = play("policy", "random", size=7, games=1, referee=referee).outcomes
    assert (outcome.winner, "kosumi counted it" in outcome.sgf) == (0, True)


def test_the_sprt_ends_a_match_early():
    match = play("policy", "random", size=7, games=100, sprt=(0, 300))
    assert summarise(match)["sprt"]["accepted"] == "H1"
    assert match.score().games < 20


def test_openings_vary_and_repeat_with_the_seed():
    first, again = (list(itertools.islice(openings(Game(9), 4, 1), 30)) for _ in range(2))
    assert first == again
    assert len(set(map(tuple, first))) == 30


def test_a_parallel_match_against_gnu_go(gnugo, tmp_path):
    flags = ["--size", 7, "--games", 2, "--parallel", 2, "--json", "--out", tmp_path]
    done = run("match", "kosumi:visits=50", f"gtp:{gnugo} --level 1", "--referee", "gnugo", *flags)
    summary = json.loads(done.stdout)
    assert (summary["games"], summary["forfeits"]) == (2, 0)
    assert summary == json.loads((tmp_path / "match.json").read_bytes())
    records = [read_record(path) for path in sorted(tmp_path.glob("*.sgf"))]
    assert [record.result for record in records] == [game["result"] for game in summary["results"]]
    assert [game["black"] for game in summary["results"]] == [0, 1]
    assert records[0].moves[:4] == records[1].moves[:4]
    assert all(record.replay(Rules(), 0).moves for record in records)
    assert "another match" in refusal("match", "random", "random", *flags)


def test_the_first_player_gives_gnu_go_a_handicap_in_every_game(gnugo, tmp_path, command):
    flags = ["--size", 7, "--games", 3, "--handicap", 2, "--parallel", 1, "--out", tmp_path]
    assert "handicap of 2" in command("match", "policy", "gnugo:level=1", *flags).out
    summary = json.loads((tmp_path / "match.json").read_bytes())
    assert [(game["black"], game["white"]) for game in summary["results"]] == [(1, 0)] * 3
    assert (len({game["opening"] for game in summary["results"]}), summary["forfeits"]) == (3, 0)
    game = read_record(tmp_path / "game-0003.sgf").replay(Rules(), 0)
    assert (game.handicap, game.komi, game.moves[0][0]) == (2, 0.5, "white")
    with pytest.raises(KosumiError, match="2 to 4"):
        command("match", "random", "random", "--size", 7, "--handicap", 5)


def test_a_round_robin(tmp_path):
    match = play("policy", "random", stubborn(tmp_path, "resign"), size=7, games=2)
    ratings = [rating["elo"] for rating in summarise(match)["ratings"]]
    assert ratings[0] > ratings[1] > ratings[2] == 0
    assert describe(match).splitlines()[2].split()[:4] == ["2", "0-2", ".", "2-0"]
