"""Elo, its intervals, and the sequential test."""

import math
import random

import pytest

from kosumi.arena.ratings import MatchScore, expected_share, rate_players
from kosumi.arena.sprt import accepted_hypothesis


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
        while not (verdict := accepted_hypothesis(score, 0, 100)):
            won = rng.random() < expected_share(gap)
            score.wins, score.losses = score.wins + won, score.losses + (not won)
        errors += verdict != right
    assert 20 < errors < 65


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
