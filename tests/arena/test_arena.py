"""Matches, ratings, evaluation and the benchmark."""

import itertools
import json
import math
import random
import sys

import pytest
from helpers import refusal, run

from kosumi import Game, Rules
from kosumi.arena.match import Match, MatchSettings
from kosumi.arena.openings import openings
from kosumi.arena.ratings import MatchScore, expected_share, rate_players
from kosumi.arena.standings import describe, summarise
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.records.sgf import write_sgf
from kosumi.records.sources import read_record
from kosumi.workers.pool import LocalWorkers

STUBBORN = """
import sys
for line in sys.stdin:
    if line.startswith("genmove") and sys.argv[1] == "die":
        sys.exit("out of cheese")
    print("=", sys.argv[1] if line.startswith("genmove") else "", end="\\n\\n", flush=True)
"""


def stubborn(tmp_path, move):
    """A GTP program that gives one answer to every request for a move."""
    (tmp_path / "stubborn.py").write_text(STUBBORN, encoding="utf-8")
    return f'gtp:"{sys.executable}" "{tmp_path / "stubborn.py"}" {move}'


def play(*players, **settings):
    match = Match([parse_player(player) for player in players], MatchSettings(**settings))
    match.play(LocalWorkers(1))
    return match


def test_a_round_robin_that_is_cut_short_has_given_each_pair_both_colours():
    match = Match([parse_player("random")] * 3, MatchSettings(size=5, games=4))
    match.play(LocalWorkers(1), seconds=0)
    assert [outcome.bout.seats for outcome in match.outcomes] == [(0, 1), (1, 0)]


def test_the_summary_has_what_it_takes_to_repeat_a_match():
    players = [parse_player(name, {"visits": 3}) for name in ("kosumi", "kosumi:visits=2")]
    match = Match(players, MatchSettings(size=5, games=1, opening_moves=2))
    match.play(LocalWorkers(1))
    summary = summarise(match)
    assert [limits["visits"] for limits in summary["limits"]] == [3, 2]
    assert summary["results"][0]["opening"].split() == match.outcomes[0].bout.opening != []


def test_wilsons_interval_and_elo():
    # Newcombe 1998 gives 0.2553 to 0.3662 for 81 of 263.
    assert MatchScore(81, 182).share()[1:] == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert MatchScore(10, 1).elo().estimate == pytest.approx(400)
    assert MatchScore(3, 3, 4).elo().estimate == 0
    assert 0 < MatchScore(10, 0).elo().low < MatchScore(10, 0).elo().high == math.inf


@pytest.mark.parametrize(("gap", "right"), [(0, "H0"), (100, "H1")])
def test_the_sprt_errs_about_once_in_twenty(gap, right):
    rng, errors = random.Random(1), 0
    for _ in range(1000):
        score = MatchScore()
        while not (verdict := score.sprt(0, 100)):
            won = rng.random() < expected_share(gap)
            score.wins, score.losses = score.wins + won, score.losses + (not won)
        errors += verdict != right
    assert 20 < errors < 65


def test_a_player_that_always_resigns_loses_with_both_colours(tmp_path):
    match = play("random", stubborn(tmp_path, "resign"), size=9, games=10)
    assert match.score() == MatchScore(10, 0, 0)
    assert [outcome.result for outcome in match.outcomes] == ["B+R", "W+R"] * 5


@pytest.mark.parametrize(
    ("move", "cause"), [("A1", "A1"), ("Z99", "Z99"), ("die", "out of cheese")]
)
def test_an_illegal_move_or_a_crash_is_a_forfeit(tmp_path, move, cause):
    match = play(stubborn(tmp_path, move), "random", size=9, games=2)
    assert (match.score(), summarise(match)["forfeits"]) == (MatchScore(0, 2, 0), 2)
    assert cause in match.outcomes[0].cause


def test_a_slow_player_loses_on_time(tmp_path):
    slow = stubborn(tmp_path, "pass")
    script = STUBBORN.replace("    print(", "    __import__('time').sleep(0.3)\n    print(")
    (tmp_path / "stubborn.py").write_text(script, encoding="utf-8")
    match = play("random", slow, size=9, games=2, clock=1)
    assert [(each.ending, each.winner) for each in match.outcomes] == [("time", 0)] * 2


def test_draws_and_repeats_are_counted(tmp_path):
    passer = stubborn(tmp_path, "pass")
    match = play(passer, passer, size=5, games=3, opening_moves=0, komi=0)
    assert (match.score(), summarise(match)["repeated_games"]) == (MatchScore(0, 0, 3), 1)


def test_a_game_survives_a_referee_that_cannot_count(tmp_path):
    referee = parse_player(stubborn(tmp_path, "pass")).command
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
    done = run("match", "kosumi:visits=50", f"gtp:{gnugo} --level 1", "--referee", gnugo, *flags)
    summary = json.loads(done.stdout)
    assert (summary["games"], summary["forfeits"]) == (2, 0)
    assert summary == json.loads((tmp_path / "match.json").read_bytes())
    records = [read_record(path) for path in sorted(tmp_path.glob("*.sgf"))]
    assert [record.result for record in records] == [game["result"] for game in summary["results"]]
    assert [game["black"] for game in summary["results"]] == [0, 1]
    assert records[0].moves[:4] == records[1].moves[:4]
    assert all(record.replay(Rules(), 0).moves for record in records)
    assert "another match" in refusal("match", "random", "random", *flags)


def test_the_first_player_gives_a_handicap_in_every_game(gnugo, tmp_path):
    flags = ["--size", 7, "--games", 3, "--handicap", 2, "--parallel", 1, "--out", tmp_path]
    assert "handicap of 2" in run("match", "policy", f"gtp:{gnugo} --level 1", *flags).stdout
    summary = json.loads((tmp_path / "match.json").read_bytes())
    assert [(game["black"], game["white"]) for game in summary["results"]] == [(1, 0)] * 3
    assert (len({game["opening"] for game in summary["results"]}), summary["forfeits"]) == (3, 0)
    game = read_record(tmp_path / "game-0003.sgf").replay(Rules(), 0)
    assert (game.handicap, game.komi, game.moves[0][0]) == (2, 0.5, "white")
    assert "2 to 4" in refusal("match", "random", "random", "--size", 7, "--handicap", 5)


def test_a_program_that_cannot_start_ends_the_match():
    broken = f'gtp:"{sys.executable}" -c "raise SystemExit(\'no weights\')"'
    assert "no weights" in refusal("match", "random", broken, "--size", 5, "--parallel", 2)


def test_evaluate_tells_its_own_moves_from_random_ones(tmp_path):
    def evaluate(player):
        game, mover = Game(9), make_player(parse_player(player))
        for _ in range(30):
            game.play(mover.choose(game))
        (tmp_path / "a.sgf").write_text(write_sgf(game, RE="B+R") + "(;B[", encoding="utf-8")
        return json.loads(run("evaluate", tmp_path, "--json").stdout)

    own, other = evaluate("policy:symmetry=none"), evaluate("random:seed=1")
    assert own["move_accuracy"] > 0.95 > 0.2 > other["move_accuracy"]
    assert (own["games"], own["positions"]) == (1, 30)
    assert "a.sgf, game 2: the record is cut short" in own["unusable"][0]
    assert "no such file" in refusal("evaluate", tmp_path / "none")


def test_the_benchmark_runs():
    result = json.loads(run("bench", "--json", "--seconds", 0.15).stdout)
    assert len(result["signature"]) == 12
    assert 0 < result["19x19"]["network_share"] < 1
    assert min(result["9x9"].values()) > 0


def test_ratings_recover_the_strengths_behind_the_games():
    true = {"a": 0, "b": 150, "c": 400, "d": -100}
    rng, covered = random.Random(1), 0
    for _ in range(100):
        scores = {}
        for first, second in [("b", "a"), ("c", "b"), ("a", "d"), ("c", "a")]:
            wins = sum(
                rng.random() < expected_share(true[first] - true[second]) for _ in range(200)
            )
            scores[first, second] = MatchScore(wins, 200 - wins)
        rated = rate_players(scores, anchor="a")
        covered += sum(rated[name].low < true[name] < rated[name].high for name in "bcd")
    assert 0.91 < covered / 300 < 0.99
    assert 400 < rate_players({("a", "b"): MatchScore(10, 0)}, "b")["a"].estimate < 1000


def test_a_round_robin(tmp_path):
    match = play("policy", "random", stubborn(tmp_path, "resign"), size=7, games=2)
    ratings = [rating["elo"] for rating in summarise(match)["ratings"]]
    assert ratings[0] > ratings[1] > ratings[2] == 0
    assert describe(match).splitlines()[2].split()[:4] == ["2", "0-2", ".", "2-0"]
